"""Waits on, and tests of, words that others write. Each read is a ``dcci`` and a load.

``status`` is ``None``, or int32s of which one that is not 0 leaves its word out. The ``_vector``
forms take a value for each word. Both may be a pointer or a Python sequence.
"""

import operator
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from .. import cce
from ..aicore.core import current_core
from ..aicore.uncached import poll_until
from ..base.arguments import integer
from ..base.errors import Fault
from ..base.memory import LINE, MemorySpace
from ..engine.pointer import Pointer
from ..engine.polling import Seen, sleep_until_changed
from ..host.overlap import took_signal
from .hosted import also_on_host
from .operands import as_type

SIZE_MAX = (1 << 64) - 1
"""The index that the ``any`` forms give when no word matches."""


class Cmp(IntEnum):
    """How a wait compares its word with its value."""

    EQ = 0
    NE = 1
    GT = 2
    GE = 3
    LT = 4
    LE = 5


CMP_EQ, CMP_NE, CMP_GT, CMP_GE, CMP_LT, CMP_LE = Cmp

_OPERATORS: dict[int, tuple[Callable[[Any, Any], Any], str]] = {
    CMP_EQ: (operator.eq, "=="),
    CMP_NE: (operator.ne, "!="),
    CMP_GT: (operator.gt, ">"),
    CMP_GE: (operator.ge, ">="),
    CMP_LT: (operator.lt, "<"),
    CMP_LE: (operator.le, "<="),
}

Values = Pointer | Sequence[Any]


class _Condition(NamedTuple):
    word: Pointer
    cmp: int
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

    def look(self) -> tuple[bool, Seen]:
        """Read the word once. If the condition holds, what follows comes after its writer."""
        core, word = current_core(), self.word
        allocation, address, unpack = word.allocation, word.address, word.element.unpack
        cce.dcci(word)
        line = core.cache.line(allocation, address & -LINE)
        data = bytes(line.data[address % LINE :][: word.itemsize])
        if holds := self.holds_for(unpack(data)):
            took_signal(core)
            core.events.flag_read(
                core.agent,
                allocation,
                address,
                data,
                core.here(),
                lambda written: self.holds_for(unpack(written)),
            )
        return holds, Seen(allocation, address, data)

    def test(self) -> bool:
        """As ``look``, but the author's loop around it may sleep until the word changes."""
        holds, seen = self.look()
        if not holds and (core := current_core()).observed:
            core.events.flag_missed(core.agent, core.here())
        current_core().polls.loaded(seen.allocation, seen.address, seen.data, self.word.element)
        return holds


def _condition(word: Pointer, cmp: int, value: Any) -> _Condition:
    core = current_core()
    core.check_bounds(core.require("the address", word, MemorySpace.GM), word.itemsize)
    if word.address % word.itemsize:
        raise Fault(f"address {word.address:#x} is not aligned for {word.dtype}")
    if cmp not in _OPERATORS:
        names = ", ".join(core.spell(f"CMP_{each.name}") for each in Cmp)
        raise Fault(f"the comparison must be one of {names}, not {cmp!r}")
    return _Condition(word, cmp, word.element.unpack(word.element.pack(value)))


def _conditions(
    ivars: Pointer, count: int, status: Values | None, cmp: int, values: Values
) -> dict[int, _Condition]:
    if isinstance(status, Pointer):
        status = status.cast(np.int32)
    return {
        i: _condition(ivars + i, cmp, values[i])
        for i in range(integer("the count", count))
        if status is None or not status[i]
    }


def _same(value: Any, count: int) -> Sequence[Any]:
    return [value] * integer("the count", count, 0, 1 << 24)


def _wait_for(conditions: dict[int, _Condition], only_first: bool) -> list[int]:
    while conditions:
        matches, unmatched = [], []
        for index, condition in conditions.items():
            holds, seen = condition.look()
            if holds and only_first:
                return [index]
            if holds:
                matches.append(index)
            unmatched.append(seen)
        if matches:
            return matches
        first = next(iter(conditions.values())).describe()
        wanted = f"for one of {len(conditions)} words to match, such as {first}"
        sleep_until_changed(current_core(), unmatched, wanted)
    return []


def _store_indices(indices: Pointer, matches: list[int]) -> int:
    slots = as_type("the indices", indices, np.uint64)
    for slot, index in enumerate(matches):
        slots[slot] = index
    return len(matches)


@also_on_host
def signal_wait_until(sig_addr: Pointer, cmp: Cmp, value: int) -> int:
    """Wait on an int32, here or at a peer's address, and return what it then holds."""
    return int(_condition(as_type("the signal", sig_addr, np.int32), cmp, value).wait())


@also_on_host
def wait_until(ivar: Pointer, cmp: Cmp, value: Any) -> None:
    """Wait on a word of the pointer's own type."""
    _condition(ivar, cmp, value).wait()


@also_on_host
def wait(ivar: Pointer, value: Any) -> None:
    """Wait until the word differs from ``value``."""
    wait_until(ivar, CMP_NE, value)


@also_on_host
def wait_until_all_vector(
    ivars: Pointer, count: int, status: Values | None, cmp: Cmp, values: Values
) -> None:
    for condition in _conditions(ivars, count, status, cmp, values).values():
        condition.wait()


@also_on_host
def wait_until_any_vector(
    ivars: Pointer, count: int, status: Values | None, cmp: Cmp, values: Values
) -> int:
    conditions = _conditions(ivars, count, status, cmp, values)
    return next(iter(_wait_for(conditions, only_first=True)), SIZE_MAX)


@also_on_host
def wait_until_some_vector(
    ivars: Pointer, count: int, indices: Pointer, status: Values | None, cmp: Cmp, values: Values
) -> int:
    conditions = _conditions(ivars, count, status, cmp, values)
    return _store_indices(indices, _wait_for(conditions, only_first=False))


@also_on_host
def wait_until_all(ivars: Pointer, count: int, status: Values | None, cmp: Cmp, value: Any) -> None:
    """Wait on each word in turn."""
    wait_until_all_vector(ivars, count, status, cmp, _same(value, count))


@also_on_host
def wait_until_any(ivars: Pointer, count: int, status: Values | None, cmp: Cmp, value: Any) -> int:
    """Wait until a word matches, and return its index; ``SIZE_MAX`` if all are left out."""
    return wait_until_any_vector(ivars, count, status, cmp, _same(value, count))


@also_on_host
def wait_until_some(
    ivars: Pointer, count: int, indices: Pointer, status: Values | None, cmp: Cmp, value: Any
) -> int:
    """Wait until a word matches. Store the uint64 index of each that does, and return how many."""
    return wait_until_some_vector(ivars, count, indices, status, cmp, _same(value, count))


@also_on_host
def test(ivar: Pointer, cmp: Cmp, value: Any) -> bool:
    """Whether the word matches now. Each ``test`` form is its ``wait_until`` form, tried once."""
    return _condition(ivar, cmp, value).test()


@also_on_host
def test_all_vector(
    ivars: Pointer, count: int, status: Values | None, cmp: Cmp, values: Values
) -> bool:
    return all(each.test() for each in _conditions(ivars, count, status, cmp, values).values())


@also_on_host
def test_any_vector(
    ivars: Pointer, count: int, status: Values | None, cmp: Cmp, values: Values
) -> int:
    conditions = _conditions(ivars, count, status, cmp, values)
    return next((index for index, each in conditions.items() if each.test()), SIZE_MAX)


@also_on_host
def test_some_vector(
    ivars: Pointer, count: int, indices: Pointer, status: Values | None, cmp: Cmp, values: Values
) -> int:
    conditions = _conditions(ivars, count, status, cmp, values)
    return _store_indices(indices, [index for index, each in conditions.items() if each.test()])


@also_on_host
def test_all(ivars: Pointer, count: int, status: Values | None, cmp: Cmp, value: Any) -> bool:
    return test_all_vector(ivars, count, status, cmp, _same(value, count))


@also_on_host
def test_any(ivars: Pointer, count: int, status: Values | None, cmp: Cmp, value: Any) -> int:
    return test_any_vector(ivars, count, status, cmp, _same(value, count))


@also_on_host
def test_some(
    ivars: Pointer, count: int, indices: Pointer, status: Values | None, cmp: Cmp, value: Any
) -> int:
    return test_some_vector(ivars, count, indices, status, cmp, _same(value, count))
