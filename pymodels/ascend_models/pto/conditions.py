"""A comparison with a word that others write, as SHMEM's and PTO's waits and tests make it."""

import operator
from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple

from .. import cce
from ..aicore.core import current_core
from ..aicore.uncached import poll_until
from ..base.errors import Fault
from ..base.memory import LINE, MemorySpace
from ..base.trial import Instead, Seen
from ..engine.pointer import Pointer
from ..host.overlap import took_signal


class Cmp(IntEnum):
    """How a wait compares its word with its value."""

    EQ = 0
    NE = 1
    GT = 2
    GE = 3
    LT = 4
    LE = 5


_OPERATORS: dict[Cmp, tuple[Callable[[Any, Any], Any], str]] = {
    Cmp.EQ: (operator.eq, "=="),
    Cmp.NE: (operator.ne, "!="),
    Cmp.GT: (operator.gt, ">"),
    Cmp.GE: (operator.ge, ">="),
    Cmp.LT: (operator.lt, "<"),
    Cmp.LE: (operator.le, "<="),
}


class Condition(NamedTuple):
    """Each read of the word is a ``dcci`` and a load."""

    word: Pointer
    cmp: Cmp
    value: Any

    def holds_for(self, seen: Any) -> bool:
        return bool(_OPERATORS[self.cmp][0](seen, self.value))

    def describe(self) -> str:
        where = self.word.allocation.describe(self.word.address, self.word.itemsize)
        return f"{where} to be {_OPERATORS[self.cmp][1]} {self.value}"

    def wait(self) -> Any:
        seen = poll_until(core := current_core(), self.word, self.holds_for, self.describe)
        took_signal(core)
        return seen

    def look(self, polling: bool = False, insists: bool = False) -> tuple[bool, Seen]:
        """Read the word once. If the condition holds, what follows comes after its writer."""
        core, word = current_core(), self.word
        allocation, address = word.allocation, word.address
        cce.dcci(word)
        line = core.cache.line(allocation, address & -LINE)
        seen = Seen(allocation, address, bytes(line.data[address % LINE :][: word.itemsize]))
        try:
            if self._is_met_by(seen.data):
                took_signal(core)
                core.events.flag_read(
                    core.agent,
                    *seen,
                    core.here(),
                    self._is_met_by,
                    polling=polling,
                    insists=insists,
                )
            elif polling and core.observed:
                core.events.flag_missed(core.agent, seen, core.here())
        except Instead as instead:
            seen = seen._replace(data=instead.data)
        return self._is_met_by(seen.data), seen

    def test(self) -> bool:
        """As ``look``, but the author's loop around it may sleep until the word changes."""
        holds, seen = self.look(polling=True)
        current_core().polls.loaded(seen.allocation, seen.address, seen.data, self.word.element)
        return holds

    def _is_met_by(self, data: bytes) -> bool:
        return self.holds_for(self.word.element.unpack(data))


def condition(word: Pointer, cmp: Cmp, value: Any) -> Condition:
    """Checks the word, and gives the value its type."""
    core = current_core()
    core.check_bounds(core.require("the address", word, MemorySpace.GM), word.itemsize)
    if word.address % word.itemsize:
        raise Fault(f"address {word.address:#x} is not aligned for {word.dtype}")
    return Condition(word, cmp, word.element.unpack(word.element.pack(value)))
