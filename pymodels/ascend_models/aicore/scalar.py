"""A core's loads and stores, of any size and alignment: to UB, and through its cache."""

from __future__ import annotations

from enum import Enum, auto

from ..base.memory import LINE, Allocation, MemorySpace, lines_of
from ..base.origin import Origin
from ..base.trial import Instead, Seen
from ..engine.element import Element, element_of
from ..engine.process import Subscripts
from ..events import AccessMode, Computed, Update
from .cache import ScalarCache
from .pipes import Pipes
from .process import CoreProcess

__all__ = ["ScalarUnit", "Use"]

_INTEGERS = {size: element_of(f"i{size}") for size in (1, 2, 4, 8)}


class Use(Enum):
    """How much of what a load finds matters, and so has to have been written."""

    VALUE = auto()
    """Every byte."""
    PART = auto()
    """Some byte, as in the copy of a struct that has padding."""
    NONE = auto()
    """None, as in the load that comes before the store to a bit-field."""


class ScalarUnit(Subscripts):
    """A core's loads and stores, at 8 bytes a cycle. An ``origin`` of ``None`` is its own line."""

    def __init__(
        self, core: CoreProcess, cache: ScalarCache, pipes: Pipes, shares_ub: bool
    ) -> None:
        """``shares_ub`` says that the block's cube core can write this core's UB."""
        self._core = core
        self._cache = cache
        self._pipes = pipes
        self._ub: Allocation | None = None
        self._shares_ub = shares_ub
        self.loads = 0
        """How many values its code has got from memory. Those of flags are no input."""
        self._last_loaded = b""

    def note_value(self, allocation: Allocation, address: int, data: bytes) -> None:
        core, number = self._core, self.loads
        self.loads, self._last_loaded = number + 1, data
        core.events.value_loaded(core.agent, number, allocation, address, len(data))
        core.source.loaded(number)

    def stored_value(self, data: bytes, origin: Origin) -> bytes | Computed:
        """Tells the checker what comes of the core's loads from a constant."""
        inputs = self._core.source.inputs(origin)
        if inputs is None:
            return data
        return Computed(data, inputs, inputs == self.loads - 1 and data == self._last_loaded)

    def load(
        self,
        allocation: Allocation,
        address: int,
        size: int,
        origin: Origin | None,
        use: Use = Use.VALUE,
        element: Element | None = None,
    ) -> bytes:
        """The report of an endless poll shows the value as ``element``, or else as an integer."""
        core = self._core
        if not size:
            return b""
        if not allocation.address <= address <= allocation.end - size or allocation.freed:
            core.check_range(allocation, address, size, origin)
        core.time += (size + 7) >> 3
        origin = (origin or core.here()) if core.observed else None
        offset = address % LINE
        if allocation.space is not _GM:
            is_private = self._reach_ub(allocation) and use is _VALUE
            data = allocation.region.read(address, size)
            if origin is not None and is_private:
                shared = self._shares_ub
                core.events.private_load(core.agent, allocation, address, size, origin, shared)
            elif origin is not None:
                mode = AccessMode.USE if use is _VALUE else AccessMode.READ
                core.events.access(core.agent, mode, allocation, address, size, origin)
        elif offset + size > LINE or core.flagging or use is not _VALUE:
            data = self._load_lines(allocation, address, size, origin, use)
        else:  # The same as ``_load_lines``, and quicker, for what most loads are.
            data = bytes(
                self._cache.line(allocation, address - offset).data[offset : offset + size]
            )
            if origin is not None:
                try:
                    events = core.events
                    events.access(core.agent, _CACHED_USE, allocation, address, size, origin, data)
                except Instead as instead:
                    data = instead.data
        if origin is not None:
            if not core.flagging:
                self.note_value(allocation, address, data)
            if use is not _VALUE and use is Use.PART:
                core.events.partly_used(core.agent, allocation, address, size, origin)
        core.polls.loaded(allocation, address, data, element or _INTEGERS.get(size))
        return data

    def store(
        self, allocation: Allocation, address: int, data: bytes, origin: Origin | None
    ) -> None:
        core, size = self._core, len(data)
        if not size:
            return
        if not allocation.address <= address <= allocation.end - size or allocation.freed:
            core.check_range(allocation, address, size, origin)
        core.spend((size + 7) >> 3)
        origin = (origin or core.here()) if core.observed else None
        if allocation.space is not _GM:
            self._reach_ub(allocation)
            if allocation.region.read(address, size) != data:
                allocation.region.write(address, data)
                core.polls.reset()
            if origin is not None:
                value = self.stored_value(data, origin)
                core.events.access(
                    core.agent, _POSTED_WRITE, allocation, address, size, origin, value
                )
            return
        for start in lines_of(address, size):
            first = max(start, address)
            part = data[first - address : start + LINE - address]
            line = self._cache.line(allocation, start)
            line.data[first - start : first - start + len(part)] = part
            line.dirty = True
            if origin is not None:
                self._announce_store(allocation, first, part, origin)
        core.polls.reset()

    def _announce_store(
        self, allocation: Allocation, address: int, data: bytes, origin: Origin
    ) -> None:
        agent, events = self._core.agent, self._core.events
        if self._core.flagging:
            events.flag_write(agent, allocation, address, data, origin, Update.CACHED_SET)
        else:
            value = self.stored_value(data, origin)
            events.access(agent, _CACHED_WRITE, allocation, address, len(data), origin, value)

    def _load_lines(
        self, allocation: Allocation, address: int, size: int, origin: Origin | None, use: Use
    ) -> bytes:
        parts, mode = [], _CACHED_USE if use is _VALUE else AccessMode.CACHED_READ
        for start in lines_of(address, size):
            first = max(start, address)
            line = self._cache.line(allocation, start)
            part = bytes(line.data[first - start : address + size - start])
            if origin is not None:
                part = self._core.announce_read(mode, Seen(allocation, first, part), origin)
            parts.append(part)
        return b"".join(parts)

    def _reach_ub(self, allocation: Allocation) -> bool:
        """Catch up with the pipes. Returns whether they are idle."""
        core = self._core
        if allocation is not self._ub:
            core.require_reach("a scalar access", allocation, _GM, MemorySpace.UB)
            self._ub = allocation
        for queue in self._pipes.values():
            if queue.used and queue.busy:
                core.sync()
                return False
        return True


# Looking a member up in its enum costs as much as a tenth of a load.
_GM, _VALUE = MemorySpace.GM, Use.VALUE
_CACHED_USE, _CACHED_WRITE = AccessMode.CACHED_USE, AccessMode.CACHED_WRITE
_POSTED_WRITE = AccessMode.POSTED_WRITE
