"""A core's record of the scalar accesses that cannot have a finding, in place of an event for each.

The checker *leases* a core the bytes that it can load, or store to, with no finding. It takes
them back before anybody else touches them. Until then the core only notes each access, and the
checker reads the notes in one go. docs/checker.md has the design.
"""

from __future__ import annotations

import struct
from array import array
from collections.abc import Callable, Collection
from enum import IntEnum
from typing import NamedTuple, Protocol

from .base.agents import Agent
from .base.compiled import Compiled
from .base.memory import LINE, Allocation
from .base.origin import Origin
from .base.ranges import Ranges
from .events import UNKNOWN_INPUTS, AccessMode, Inputs

__all__ = [
    "ADDRESS_BITS",
    "LONGEST",
    "STORED",
    "WIDEST",
    "Basis",
    "Entries",
    "Instruction",
    "Journal",
    "Lessor",
    "Window",
]

ADDRESS_BITS = 48
WIDEST = 8
"""The most bytes that an access in a journal has."""
LONGEST = 1 << 15
"""The accesses after which a journal is read, so that reading one takes little room."""
STORED = struct.Struct("8sL")
"""A store's bytes, and four times a number plus the ``Basis`` that says what that number is."""

_MOST_INSTRUCTIONS = 1 << 64 - ADDRESS_BITS
_WORTH_A_JOURNAL = 64
_FIRST_WAIT = 400
"""A core makes this many events first. They cost about as much as one lease and its reading."""
_FIRST_STORES = 20
"""Or this many stores, since each leaves a cell that every later transfer has to look at."""
_LEAST_PATIENCE, _MOST_PATIENCE = 4, 2048


class Basis(IntEnum):
    """What a stored value is made from."""

    LISTED = 0
    """An item of ``Entries.inputs``. The first stands for a constant."""
    LOAD = 1
    COPY = 2
    """One load, which found these very bytes."""
    LABEL = 3
    """What ``Journal.labelled`` gives for the number."""


_LOAD, _COPY = int(Basis.LOAD), int(Basis.COPY)
_pack_stored = STORED.pack


class Instruction(NamedTuple):
    """All that the accesses of one place in a loop have in common."""

    origin: Origin
    allocation: Allocation
    size: int
    mode: AccessMode


class Window(Compiled):
    """An instruction may be noted at the addresses from ``low`` to ``high``, both included."""

    __slots__ = ("allocation", "high", "low", "mode", "origin", "size", "tag")

    def __init__(self, instruction: Instruction, number: int) -> None:
        self.origin, self.allocation, self.size, self.mode = instruction
        self.tag = number << ADDRESS_BITS
        self.low, self.high = 0, -1


class _Windows(Compiled):
    """For each origin, the window of its last load, or else of its last store."""

    def __init__(self) -> None:
        self._by_id: dict[int, Window] = {}
        self._latest: Window | None = None
        """It spares a short loop the lookup."""

    def find(
        self, origin: Origin, allocation: Allocation, size: int, mode: AccessMode
    ) -> Window | None:
        if self._latest is None or self._latest.origin is not origin:
            self._latest = self._by_id.get(id(origin))
        window = self._latest
        if window is None or window.allocation is not allocation:
            return None
        return window if window.size == size and window.mode is mode else None

    def add(self, window: Window) -> None:
        self._by_id[id(window.origin)] = self._latest = window


class Entries(NamedTuple):
    """What a core has noted."""

    places: array[int]
    """For each access, the ``tag`` of its window plus its address."""
    stored: bytearray
    """A ``STORED`` for each store."""
    moves: array[int]
    """For each line that its cache has moved: the accesses so far, and the line's address.

    That has 1 added for a write-back.
    """
    inputs: list[Inputs | None]


class Lessor(Protocol):
    """The checker's side. It may change a journal's leases, and ``close`` it, at any event."""

    def lease(self, journal: Journal, instruction: Instruction, address: int) -> bool:
        """Whether the instruction may be noted, at all. If so, it tries to lease these bytes."""

    def open(self, journal: Journal) -> None:
        """The core is about to note something."""

    def read(self, journal: Journal) -> None:
        """The journal is full."""


class Journal(Compiled):
    """That of one core."""

    def __init__(self, agent: Agent, cached: Collection[int], lessor: Lessor | None) -> None:
        """``cached`` has the lines that are in the core's cache at any moment."""
        self.agent, self.cached, self.lessor = agent, cached, lessor
        self.loadable, self.storable = Ranges(), Ranges()
        self.instructions: list[Instruction] = []
        self.labelled: Callable[[int], Inputs | int] = lambda label: UNKNOWN_INPUTS
        self._loads, self._stores = _Windows(), _Windows()
        self.is_open = False
        self.interruptions = 0
        """How often its windows have been shut."""
        self._numbers: dict[Instruction, int] = {}
        self._patience, self._to_wait = _LEAST_PATIENCE, _FIRST_WAIT
        """Reading a journal costs as much as many events. So after a short one, it makes those."""
        self._first_stores = 0
        self.places, self.stored, self.moves, self.inputs = _no_entries()

    def note_load(
        self, origin: Origin, allocation: Allocation, mode: AccessMode, address: int, size: int
    ) -> bool:
        """Returns whether it has noted it. If not, it has to be an event."""
        if (window := self._window(self._loads, origin, allocation, mode, address, size)) is None:
            return False
        self._note(window, address)
        return True

    def note_store(
        self,
        origin: Origin,
        allocation: Allocation,
        mode: AccessMode,
        address: int,
        data: bytes,
        inputs: Inputs | int | None,
        is_copy: bool,
    ) -> bool:
        """Likewise. The last three are as in ``Computed``, with no ``inputs`` for a constant."""
        window = self._window(self._stores, origin, allocation, mode, address, len(data))
        if window is None:
            return False
        if inputs is None:
            basis = 0
        elif isinstance(inputs, int):
            basis = 4 * inputs + (_COPY if is_copy else _LOAD)
        else:
            basis = 4 * len(self.inputs)
            self.inputs.append(inputs)
        self.stored += _pack_stored(data, basis)
        self._note(window, address)
        return True

    def try_window(
        self, origin: Origin, allocation: Allocation, size: int, mode: AccessMode, address: int
    ) -> Window | None:
        """One in which this access may be noted, for a core that is known to be in a loop."""
        if (lessor := self.lessor) is None or allocation.pe != self.agent.pe or size > WIDEST:
            return None
        if not allocation.holds(address, size):
            return None
        is_load = mode < AccessMode.WRITE
        windows, leased = (self._loads, self.loadable) if is_load else (self._stores, self.storable)
        window = windows.find(origin, allocation, size, mode)
        if window is None or not leased.covers(address, address + size):
            instruction = Instruction(origin, allocation, size, mode)
            if not lessor.lease(self, instruction, address):
                return None
            if (number := self._number_of(instruction)) is None:
                return None
            window = Window(instruction, number)
        start, end = leased.around(address)
        window.low, window.high = max(start, allocation.address), min(end, allocation.end) - size
        if not window.low <= address <= window.high:
            return None
        self.open()
        windows.add(window)
        return window

    def open(self) -> None:
        if not self.is_open and self.lessor is not None:
            self.is_open = True
            self.lessor.open(self)

    def filled(self, line: int) -> bool:
        """Returns whether it has noted that this line of the core's own PE was fetched."""
        if self.is_open:
            self.moves.extend((len(self.places), line))
        return self.is_open

    def written_back(self, line: int) -> bool:
        """Returns whether it has noted it."""
        if self.lessor is None or not self.storable.covers(line, line + LINE):
            return False
        self.open()
        self.moves.extend((len(self.places), line + 1))
        return True

    def hand_over(self) -> None:
        if self.lessor is not None and self.is_open:
            self.lessor.read(self)

    def interrupt(self) -> None:
        """The core has to ask again for each window."""
        self.interruptions += 1
        self._loads, self._stores = _Windows(), _Windows()

    def close(self) -> Entries:
        """For the checker: take all that has been noted."""
        entries = Entries(self.places, self.stored, self.moves, self.inputs)
        self.places, self.stored, self.moves, self.inputs = _no_entries()
        self.is_open = False
        self.interrupt()
        if len(entries.places) >= _WORTH_A_JOURNAL:
            self._patience, self._to_wait = _LEAST_PATIENCE, 0
        else:
            self._wait_longer()
        return entries

    def give_up(self) -> None:
        """Note nothing more. The checker still reads what is there, before the next event."""
        self.lessor, self.is_open = None, False
        self.interrupt()

    def _window(
        self,
        windows: _Windows,
        origin: Origin,
        allocation: Allocation,
        mode: AccessMode,
        address: int,
        size: int,
    ) -> Window | None:
        """One in which this access may be noted, unless it had better be an event."""
        window = windows.find(origin, allocation, size, mode)
        if window is not None and window.low <= address <= window.high:
            return window
        if origin.in_library:  # It gets no lease, so it must not bring the next request nearer.
            return None
        if self._to_wait > 0 and not self.is_open:
            self._to_wait -= 1
            if windows is self._stores:
                self._first_stores += 1
                self._to_wait = 0 if self._first_stores == _FIRST_STORES else self._to_wait
            return None
        window = self.try_window(origin, allocation, size, mode, address)
        if window is None and not self.is_open:
            self._wait_longer()
        return window

    def _note(self, window: Window, address: int) -> None:
        self.places.append(window.tag + address)
        if len(self.places) >= LONGEST:
            self.hand_over()

    def _wait_longer(self) -> None:
        self._to_wait, self._patience = self._patience, min(2 * self._patience, _MOST_PATIENCE)

    def _number_of(self, instruction: Instruction) -> int | None:
        number = self._numbers.get(instruction)
        if number is None and len(self.instructions) < _MOST_INSTRUCTIONS:
            number = self._numbers[instruction] = len(self.instructions)
            self.instructions.append(instruction)
        return number


def _no_entries() -> Entries:
    return Entries(array("L"), bytearray(), array("L"), [None])  # "Q" is as wide, and slower.
