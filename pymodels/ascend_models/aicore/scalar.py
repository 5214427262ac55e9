"""A core's loads and stores, of any size and alignment: to UB, and through its cache."""

from __future__ import annotations

from enum import Enum, auto

from ..base.memory import LINE, Allocation, MemorySpace, lines_of
from ..base.origin import Origin
from ..engine.element import Element, element_of
from ..engine.process import Subscripts
from ..events import AccessMode, Computed, Update
from ..journal import LONGEST, STORED, Basis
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
        self._journal = cache.journal
        self._ub: Allocation | None = None
        self._shares_ub = shares_ub
        self.loads = 0
        """How many values its code has got from memory. Those of flags are no input."""
        self.last_loaded = b""

    def note_value(self, allocation: Allocation, address: int, data: bytes) -> None:
        """Unless it is a flag's, the value is input to what the core computes."""
        if not (core := self._core).flagging:
            core.events.value_loaded(core.agent, allocation, address, len(data))
            core.source.loaded(self.loads)
            self.loads, self.last_loaded = self.loads + 1, data

    def stored_value(self, data: bytes, origin: Origin) -> bytes | Computed:
        """Tells the checker what comes of the core's loads from a constant."""
        inputs = self._core.source.inputs(origin)
        if inputs is None:
            return data
        return Computed(data, inputs, inputs == self.loads - 1 and data == self.last_loaded)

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
        if is_global := allocation.space is _GM:
            if offset + size > LINE or core.flagging:
                return self._load_lines(allocation, address, size, origin, use, element)
            line = self._cache.line(allocation, address - offset)
            data, mode = bytes(line.data[offset : offset + size]), _CACHED_USE
            may_note = True
        else:
            is_private = self._reach_ub(allocation) and not core.flagging
            data, mode = allocation.region.read(address, size), _USE
            may_note = is_private and offset + size <= LINE and not self._shares_ub
        if origin is not None:
            if use is not _VALUE:
                mode = AccessMode.CACHED_READ if is_global else AccessMode.READ
            journal = self._journal
            if may_note and (
                (
                    (window := journal.loads.get(id(origin)))
                    and window.low <= address <= window.high
                    and window.allocation is allocation
                    and window.size == size
                    and window.mode is mode
                )
                or (window := journal.window(origin, allocation, size, mode, address))
            ):
                places = journal.places
                places.append(window.tag + address)
                if (loaded := window.loaded) is None:
                    loaded = window.loaded = core.source.loads_here()
                loaded(number := self.loads)
                self.loads, self.last_loaded = number + 1, data
                if len(places) >= LONGEST:
                    journal.hand_over()
            elif is_global:
                data = core.announce_read(mode, allocation, address, data, origin)
                self._note_use(allocation, address, data, origin, use)
            elif is_private and use is _VALUE:
                shared = self._shares_ub
                core.events.private_load(core.agent, allocation, address, size, origin, shared)
                core.source.loaded(number := self.loads)
                self.loads, self.last_loaded = number + 1, data
            else:
                core.events.access(core.agent, mode, allocation, address, size, origin)
                self._note_use(allocation, address, data, origin, use)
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
        offset = address % LINE
        if allocation.space is not _GM:
            may_note = self._reach_ub(allocation) and not self._shares_ub and offset + size <= LINE
            if allocation.region.read(address, size) != data:
                allocation.region.write(address, data)
                core.polls.reset()
            if origin is not None:
                self._report_store(_POSTED_WRITE, allocation, address, data, origin, may_note)
            return
        if offset + size <= LINE and not core.flagging:
            line = self._cache.line(allocation, address - offset)
            line.data[offset : offset + size] = data
            line.dirty = True
            if origin is not None:
                self._report_store(_CACHED_WRITE, allocation, address, data, origin, True)
        else:
            self._store_lines(allocation, address, data, origin)
        core.polls.reset()

    def has_to_itself(self, allocation: Allocation) -> bool:
        """Whether only a miss of the cache can make an access to it wait, or find new bytes."""
        core = self._core
        if allocation.space is _GM:
            return allocation.pe == core.pe.number
        if allocation.space is not MemorySpace.UB or self._shares_ub or core.is_cube:
            return False
        return allocation.region is core.buffer(MemorySpace.UB).region and not any(
            queue.used and queue.busy for queue in self._pipes.values()
        )

    def announce_each_access(self) -> None:
        self._journal.give_up()

    def _report_store(
        self,
        mode: AccessMode,
        allocation: Allocation,
        address: int,
        data: bytes,
        origin: Origin,
        may_note: bool,
    ) -> None:
        core, journal, size = self._core, self._journal, len(data)
        window = journal.stores.get(id(origin))
        if may_note and not (
            window
            and window.low <= address <= window.high
            and window.allocation is allocation
            and window.size == size
        ):
            window = journal.window(origin, allocation, size, mode, address)
        if not (window and may_note):
            value = self.stored_value(data, origin)
            core.events.access(core.agent, mode, allocation, address, size, origin, value)
            return
        if (find_inputs := window.inputs) is None:
            find_inputs = window.inputs = core.source.inputs_here(origin)
        if (inputs := find_inputs()) is None:
            basis = 0
        elif isinstance(inputs, int):
            is_copy = inputs == self.loads - 1 and data == self.last_loaded
            basis = 4 * inputs + (_COPY if is_copy else _LOAD)
        else:
            basis = 4 * len(journal.inputs)
            journal.inputs.append(inputs)
        journal.stored += _pack_stored(data, basis)
        places = journal.places
        places.append(window.tag + address)
        if len(places) >= LONGEST:
            journal.hand_over()

    def _note_use(
        self, allocation: Allocation, address: int, data: bytes, origin: Origin, use: Use
    ) -> None:
        core = self._core
        self.note_value(allocation, address, data)
        if use is _PART:
            core.events.partly_used(core.agent, allocation, address, len(data), origin)

    def _store_lines(
        self, allocation: Allocation, address: int, data: bytes, origin: Origin | None
    ) -> None:
        for start in lines_of(address, len(data)):
            first = max(start, address)
            part = data[first - address : start + LINE - address]
            line = self._cache.line(allocation, start)
            line.data[first - start : first - start + len(part)] = part
            line.dirty = True
            if origin is not None:
                self._announce_store(allocation, first, part, origin)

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
        self,
        allocation: Allocation,
        address: int,
        size: int,
        origin: Origin | None,
        use: Use,
        element: Element | None,
    ) -> bytes:
        parts, mode = [], _CACHED_USE if use is _VALUE else AccessMode.CACHED_READ
        for start in lines_of(address, size):
            first = max(start, address)
            line = self._cache.line(allocation, start)
            part = bytes(line.data[first - start : address + size - start])
            if origin is not None:
                part = self._core.announce_read(mode, allocation, first, part, origin)
            parts.append(part)
        data = b"".join(parts)
        if origin is not None:
            self._note_use(allocation, address, data, origin, use)
        self._core.polls.loaded(allocation, address, data, element or _INTEGERS.get(size))
        return data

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
_GM, _VALUE, _PART = MemorySpace.GM, Use.VALUE, Use.PART
_CACHED_USE, _CACHED_WRITE = AccessMode.CACHED_USE, AccessMode.CACHED_WRITE
_USE, _POSTED_WRITE = AccessMode.USE, AccessMode.POSTED_WRITE
_LOAD, _COPY, _pack_stored = int(Basis.LOAD), int(Basis.COPY), STORED.pack
