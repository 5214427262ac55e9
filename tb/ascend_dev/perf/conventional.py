"""The usual cocotb set-up, for comparison: one flat design, cocotb's clock, cocotbext-axi's RAM."""

import logging
import os
from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any

import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiRamRead, AxiRamWrite, AxiReadBus, AxiWriteBus
from greenlet import getcurrent, greenlet
from numpy.typing import NDArray

from ascend_cosim.sim.hardware import sparse_bytes
from ascend_hdl.config import ASCEND_950
from ascend_hdl.formats.chip import ports_of
from ascend_hdl.formats.port import Port, PortKind
from ascend_hdl.formats.transfer import ADDRESS_BITS
from ascend_models import workloads
from ascend_models.hardware import Accepted, HardwareEvent, Record, Written

from .speed import REFERENCE
from .tap import timed

__all__ = ["measure_conventional"]

_READ_PORTS = (
    "transport_source_memory",
    "transport_serve_memory",
    "transport_sink_read",
    "udma_memory_read",
)
_WRITE_PORTS = ("transport_sink_write", "udma_memory_write")
_QUIET_CYCLES = 16
"""With no unit busy for this long, no RAM is about to answer either."""


class _Memory:
    """One PE's address space, as cocotbext-axi's RAM slices it."""

    def __init__(self, hardware: "_Conventional", pe: int) -> None:
        self.regions: dict[int, NDArray[np.uint8]] = {}
        self.watched: set[int] = set()
        self._hardware, self._pe = hardware, pe

    def __len__(self) -> int:
        return 1 << ADDRESS_BITS

    def _view(self, span: slice) -> NDArray[np.uint8]:
        base = max(base for base in self.regions if base <= span.start)
        return self.regions[base][span.start - base : span.stop - base]

    def __getitem__(self, span: slice) -> bytes:
        return self._view(span).tobytes()

    def __setitem__(self, span: slice, content: bytes) -> None:
        self._view(span)[:] = np.frombuffer(content, np.uint8)
        if (line := span.start & -64) in self.watched:
            self.watched.remove(line)
            self._hardware.events.append(Written(self._hardware.now, self._pe, line))


class _Conventional:
    """``Hardware`` with Python awake at every edge."""

    def __init__(self, dut: Any, pes: int) -> None:
        self.now, self.idle = 0, True
        self.events: list[HardwareEvent] = []
        self.memories = [_Memory(self, pe) for pe in range(pes)]
        self._dut, self._simulator, self._quiet = dut, getcurrent(), 0
        self._commands: dict[tuple[int, Port], deque[tuple[int, int]]] = defaultdict(deque)
        self._offered: dict[tuple[int, Port], int] = {}
        self._outputs: list[tuple[Any, int, Port]] = []
        for port in ports_of(ASCEND_950):
            if port.kind is PortKind.REPLY:
                self.subscribe(port)

    def _pin(self, pe: int, port: Port, name: str) -> Any:
        return self._dut[f"pe{pe}_{port.path}_{name}"]

    def allow_lead(self, cycles: int) -> None:
        """One clock drives all the PEs."""

    def subscribe(self, port: Port) -> None:
        self._outputs += [
            (self._pin(pe, port, "valid"), pe, port) for pe in range(len(self.memories))
        ]

    def send(self, pe: int, port: Port, payload: int, ticket: int = 0) -> None:
        self._commands[pe, port].append((payload, ticket))
        self.idle, self._quiet = False, 0

    def map(self, pe: int, address: int, size: int, in_core: bool = False) -> NDArray[np.uint8]:
        return self.memories[pe].regions.setdefault(address, sparse_bytes(size))

    def memory_traffic(self, pe: int) -> int:
        return 0

    def unmap(self, pe: int, address: int) -> None:
        del self.memories[pe].regions[address]

    def watch(self, pe: int, address: int, size: int) -> None:
        self.memories[pe].watched.update(range(address & -64, address + size, 64))

    def advance(
        self, until: int, meanwhile: Callable[[], None] | None = None
    ) -> list[HardwareEvent]:
        if meanwhile:
            meanwhile()
        while self.now < until and not self.idle and not self.events:
            self._simulator.switch()
            self.now += 1
            self._after_edge()
        if self.idle and not self.events:
            self.now = max(self.now, until)
        events, self.events = self.events, []
        return events

    def _after_edge(self) -> None:
        for valid, pe, port in self._outputs:
            if valid.value:
                self.events.append(
                    Record(self.now, pe, port, int(self._pin(pe, port, "bits").value))
                )
        for (pe, port), queue in list(self._commands.items()):
            if (pe, port) in self._offered:
                if not self._pin(pe, port, "ready").value:
                    continue
                if ticket := self._offered.pop((pe, port)):
                    self.events.append(Accepted(self.now, pe, ticket))
            self._pin(pe, port, "valid").value = bool(queue)
            if queue:
                self._pin(pe, port, "bits").value, self._offered[pe, port] = queue.popleft()
            else:
                del self._commands[pe, port]
        self._quiet = 0 if self._dut.working.value or self._commands else self._quiet + 1
        self.idle = self._quiet >= _QUIET_CYCLES


async def measure_conventional(dut: Any) -> dict[str, float]:
    allgather = workloads.load("allgather")
    settings = allgather.settings(check=False, **REFERENCE)
    hardware = _Conventional(dut, settings.pes)
    # cocotbext-axi logs every burst, under the name of the top level.
    logging.getLogger(f"cocotb.{os.environ['COCOTB_TOPLEVEL']}").setLevel(logging.WARNING)
    for pe, memory in enumerate(hardware.memories):
        for name in _READ_PORTS:
            AxiRamRead(
                AxiReadBus.from_prefix(dut, f"m_axi_pe{pe}_{name}"), dut.clk, dut.rst, mem=memory
            )
        for name in _WRITE_PORTS:
            AxiRamWrite(
                AxiWriteBus.from_prefix(dut, f"m_axi_pe{pe}_{name}"), dut.clk, dut.rst, mem=memory
            )
    dut.rst.value = 1
    Clock(dut.clk, 1, unit="ns", impl="gpi").start(start_high=False)
    await ClockCycles(dut.clk, 3)
    dut.rst.value = 0
    await ClockCycles(dut.clk, 2)
    while dut.working.value:
        await dut.clk.rising_edge

    runner = greenlet(lambda: timed(allgather, settings, hardware))
    result = runner.switch()
    while not runner.dead:
        await dut.clk.rising_edge
        result = runner.switch()
    return {"conventional_seconds": result.seconds, "conventional_cycles": result.cycles}
