"""A core's loads and stores, of any size and alignment: to UB, and through its cache."""

from __future__ import annotations

from ..base.memory import LINE, Allocation, MemorySpace, lines_of
from ..base.origin import Origin
from ..engine.element import Element, element_of
from ..engine.process import Subscripts
from ..events import AccessMode
from .announcer import Announcer, Use
from .cache import ScalarCache
from .pipes import Pipes
from .process import CoreProcess

__all__ = ["ScalarUnit"]

_INTEGERS = {size: element_of(f"i{size}") for size in (1, 2, 4, 8)}
_GM = MemorySpace.GM  # Looking a member up in its enum costs as much as a tenth of a load.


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
        self.announcer = Announcer(core, cache.journal, shares_ub)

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
            is_private = self._reach_ub(allocation) and not core.flagging
            data = allocation.region.read(address, size)
            if origin is not None:
                self.announcer.ub_load(allocation, address, data, origin, use, is_private)
        elif offset + size <= LINE and not core.flagging:
            line = self._cache.line(allocation, address - offset)
            data = bytes(line.data[offset : offset + size])
            if origin is not None:
                data = self.announcer.cached_load(allocation, address, data, origin, use)
        else:
            data = self._load_lines(allocation, address, size, origin, use)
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
            is_private = self._reach_ub(allocation)
            if allocation.region.read(address, size) != data:
                allocation.region.write(address, data)
                core.polls.reset()
            if origin is not None:
                self.announcer.ub_store(allocation, address, data, origin, is_private)
            return
        if offset + size <= LINE:
            line = self._cache.line(allocation, address - offset)
            line.data[offset : offset + size] = data
            line.dirty = True
            if origin is not None:
                self.announcer.cached_store(allocation, address, data, origin, True)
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
        self._cache.journal.give_up()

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
                self.announcer.cached_store(allocation, first, part, origin, False)

    def _load_lines(
        self, allocation: Allocation, address: int, size: int, origin: Origin | None, use: Use
    ) -> bytes:
        parts, mode = [], AccessMode.CACHED_USE if use is Use.VALUE else AccessMode.CACHED_READ
        for start in lines_of(address, size):
            first = max(start, address)
            line = self._cache.line(allocation, start)
            part = bytes(line.data[first - start : address + size - start])
            if origin is not None:
                part = self._core.announce_read(mode, allocation, first, part, origin)
            parts.append(part)
        data = b"".join(parts)
        if origin is not None:
            self.announcer.used(allocation, address, data, origin, use)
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
