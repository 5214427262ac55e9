"""A core's scalar data cache: write-back, allocating on a write, and coherent with nothing."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable

from ascend_hdl.formats.transport import AccessKind

from ..base.memory import LINE, Allocation
from ..journal import Journal
from .process import CoreProcess

__all__ = ["Line", "ScalarCache"]


class Line:
    """The core's own copy of 64 bytes."""

    __slots__ = ("allocation", "data", "dirty")

    def __init__(self, allocation: Allocation, data: bytes) -> None:
        self.allocation = allocation
        self.data = bytearray(data)
        self.dirty = False

    def change(self, data: bytes) -> None:
        self.data[:], self.dirty = data, True


class ScalarCache:
    """Fully associative; the line that was used longest ago is evicted."""

    def __init__(self, core: CoreProcess) -> None:
        self.lines: OrderedDict[int, Line] = OrderedDict()
        self.addends: dict[int, list[Callable[[], object]]] = {}
        """By line, the adds of ``st_atomic`` that its next ``dcci`` publishes."""
        self.journal = Journal(core.agent, self.lines, core.world.lessor)
        self._core = core
        self.capacity = core.world.chip.cache_bytes // LINE

    def line(self, allocation: Allocation, address: int) -> Line:
        """The line at this aligned address, fetched if it is absent."""
        line = self.lines.get(address)
        if line is not None:
            self.lines.move_to_end(address)
            return line
        core = self._core
        if self.is_full:
            self.evict()
        if allocation.pe == core.pe.number:
            core.sleep(core.timing.cache_miss)
            data = core.polls.fetch(allocation, address, LINE)
        else:
            self._transfer(AccessKind.LOAD, allocation, address)
            data = core.local_memory.read(core.staging, LINE)
            core.polls.fetched(allocation, address, data)
        return self.fill(allocation, address, data)

    @property
    def is_full(self) -> bool:
        return len(self.lines) >= self.capacity

    def evict(self) -> None:
        self.clean(next(iter(self.lines)))

    def fill(self, allocation: Allocation, address: int, data: bytes) -> Line:
        """These bytes have come from memory, and there is room for them."""
        core = self._core
        if core.observed and not (allocation.pe == core.agent.pe and self.journal.filled(address)):
            core.events.line_filled(core.agent, allocation.pe, address)
        line = self.lines[address] = Line(allocation, data)
        return line

    def clean(self, address: int) -> None:
        """Write the line at this aligned address back, all of it, if it is dirty. Then drop it."""
        line = self.lines.pop(address, None)
        if line is not None and line.dirty:
            self._write_back(address, line)
        if self.addends:
            for publish in self.addends.pop(address, ()):
                publish()

    def clean_range(self, lines: range) -> None:
        held = lines if len(lines) <= len(self.lines) else [*self.lines, *self.addends]
        for address in held:
            if address in lines:
                self.clean(address)

    def clean_all(self) -> None:
        for address in [*self.lines, *self.addends]:
            self.clean(address)

    def _write_back(self, address: int, line: Line) -> None:
        core, allocation = self._core, line.allocation
        is_local = allocation.pe == core.pe.number
        core.polls.reset()
        core.sleep(core.timing.write_back if is_local else 1)
        if core.observed and not self.journal.written_back(address):
            core.events.line_written(core.agent, allocation.pe, address, core.here())
        if is_local and not core.pe.memory.is_contended(address, LINE):
            core.pe.memory.write(allocation.region, address, line.data)
        else:
            core.local_memory.write(core.staging, line.data)
            self._transfer(AccessKind.STORE, allocation, address)

    def _transfer(self, kind: AccessKind, allocation: Allocation, address: int) -> None:
        core = self._core
        core.bridge.perform(core, kind, allocation, address, LINE, core_address=core.staging)
