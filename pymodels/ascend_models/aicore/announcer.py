"""Tells the observers of a core's scalar accesses, by an event or by a note in its journal."""

from __future__ import annotations

from enum import Enum, auto

from ..base.compiled import Compiled
from ..base.memory import LINE, Allocation
from ..base.origin import Origin
from ..base.trial import Instead
from ..events import AccessMode, Computed, Update
from ..journal import Journal
from .process import CoreProcess

__all__ = ["Announcer", "Use"]


class Use(Enum):
    """How much of what a load finds matters, and so has to have been written."""

    VALUE = auto()
    """Every byte."""
    PART = auto()
    """Some byte, as in the copy of a struct that has padding."""
    NONE = auto()
    """None, as in the load that comes before the store to a bit-field."""


# Looking a member up in its enum costs as much as a tenth of a load.
_VALUE, _PART = Use.VALUE, Use.PART
_CACHED_USE, _CACHED_READ = AccessMode.CACHED_USE, AccessMode.CACHED_READ
_USE, _READ = AccessMode.USE, AccessMode.READ
_CACHED_WRITE, _POSTED_WRITE = AccessMode.CACHED_WRITE, AccessMode.POSTED_WRITE


class Announcer(Compiled):
    """It also numbers the core's loads, so that a store can say which it depends on."""

    def __init__(self, core: CoreProcess, journal: Journal, shares_ub: bool) -> None:
        """``shares_ub`` says that the block's cube core can write this core's UB."""
        self._core, self._agent, self._events = core, core.agent, core.events
        self._journal, self._shares_ub = journal, shares_ub
        self.loads = 0
        """How many values its code has got from memory. Those of flags are no input."""
        self.last_loaded = b""

    def cached_load(
        self, allocation: Allocation, address: int, data: bytes, origin: Origin, use: Use
    ) -> bytes:
        """Within one line, and not of a flag. Returns the bytes, which a trial may replace."""
        mode = _CACHED_USE if use is _VALUE else _CACHED_READ
        if self._journal.note_load(origin, allocation, mode, address, len(data)):
            self._count(data)
            return data
        try:
            self._events.access(self._agent, mode, allocation, address, len(data), origin, data)
        except Instead as instead:
            data = instead.data
        self.used(allocation, address, data, origin, use)
        return data

    def ub_load(
        self,
        allocation: Allocation,
        address: int,
        data: bytes,
        origin: Origin,
        use: Use,
        is_private: bool,
    ) -> None:
        """It ``is_private`` if the core's pipes are idle, and it is not of a flag."""
        mode, size = _USE if use is _VALUE else _READ, len(data)
        may_note = is_private and self._may_note_in_ub(address, size)
        if may_note and self._journal.note_load(origin, allocation, mode, address, size):
            self._count(data)
        elif is_private and use is _VALUE:
            shared = self._shares_ub
            self._events.private_load(self._agent, allocation, address, size, origin, shared)
            self._count(data)
        else:
            self._events.access(self._agent, mode, allocation, address, size, origin)
            self.used(allocation, address, data, origin, use)

    def used(
        self, allocation: Allocation, address: int, data: bytes, origin: Origin, use: Use = _VALUE
    ) -> None:
        """After a load's event. Unless it is a flag's, the value is input to what is computed."""
        if not self._core.flagging:
            self._events.value_loaded(self._agent, allocation, address, len(data))
            self._count(data)
        if use is _PART:
            self._events.partly_used(self._agent, allocation, address, len(data), origin)

    def cached_store(
        self, allocation: Allocation, address: int, data: bytes, origin: Origin, may_note: bool
    ) -> None:
        """Within one line."""
        if self._core.flagging:
            update = Update.CACHED_SET
            self._events.flag_write(self._agent, allocation, address, data, origin, update)
        else:
            self.store(_CACHED_WRITE, allocation, address, data, origin, may_note)

    def ub_store(
        self, allocation: Allocation, address: int, data: bytes, origin: Origin, is_private: bool
    ) -> None:
        may_note = is_private and self._may_note_in_ub(address, len(data))
        self.store(_POSTED_WRITE, allocation, address, data, origin, may_note)

    def store(
        self,
        mode: AccessMode,
        allocation: Allocation,
        address: int,
        data: bytes,
        origin: Origin,
        may_note: bool = False,
    ) -> None:
        """Its value tells the checker what comes of the core's loads from a constant."""
        inputs = self._core.source.inputs(origin)
        is_copy = inputs == self.loads - 1 and data == self.last_loaded
        if not (
            may_note
            and self._journal.note_store(origin, allocation, mode, address, data, inputs, is_copy)
        ):
            value = data if inputs is None else Computed(data, inputs, is_copy)
            self._events.access(self._agent, mode, allocation, address, len(data), origin, value)

    def _may_note_in_ub(self, address: int, size: int) -> bool:
        return not self._shares_ub and address % LINE + size <= LINE

    def _count(self, data: bytes) -> None:
        self._core.source.loaded(self.loads)
        self.loads, self.last_loaded = self.loads + 1, data
