"""Rates of the simulated hardware, in cycles, read off the units' traces."""

from functools import partial
from typing import Any

from ascend_cosim.sim.hardware import HardwareSettings
from ascend_hdl.formats.ccu_ports import ISSUE
from ascend_hdl.formats.port import Port
from ascend_hdl.formats.transport import REQUEST_SENT
from ascend_hdl.formats.udma import DOORBELL
from ascend_models import workloads

from .programs import puts, register_instructions
from .tap import Tap, tapped_run

__all__ = ["measure_rates"]

_FLIT_BYTES = 64
_ALIGNMENTS = ((0, 0), (1, 0), (0, 63), (37, 11), (4095, 2049))
_QUEUED_PUTS = 1000
_FULL_WIDTH = {"rtl_steps": 1, "link_rate": 2000, "switch_rate": 2000}
"""So that a cycle is a clock edge of the RTL, and no link is slower than the transport."""
_run = partial(tapped_run, timing_values=_FULL_WIDTH)


class _OneDoorbell(Tap):
    """Lets only the last doorbell through, so that the puts queue up whatever a post costs."""

    def send(self, pe: int, port: Port, payload: int, ticket: int = 0) -> None:
        if port is not DOORBELL or DOORBELL.codec.unpack(payload).head == _QUEUED_PUTS:
            super().send(pe, port, payload, ticket)


def _payload(tap: Tap) -> tuple[int, range]:
    """The bytes that PE 0 sent, and the cycles from its first payload flit to its last."""
    sent = [(r.cycle, REQUEST_SENT.codec.unpack(r.payload)) for r in tap.records if r.pe == 0]
    first = min(cycle for cycle, packet in sent if packet.first)
    ends = [(cycle, packet.bytes) for cycle, packet in sent if packet.last and packet.flits > 1]
    return sum(size for _, size in ends), range(first, ends[-1][0] + 1)


def _link_use(tap: Tap) -> float:
    size, cycles = _payload(tap)
    return size / (_FLIT_BYTES * len(cycles))


async def _put_link_use(dut: Any, size: int, target: int, source: int) -> float:
    params = {"size": size, "target_offset": target, "source_offset": source}
    await _run(dut, tap := Tap([REQUEST_SENT]), puts, params=params)
    return _link_use(tap)


async def _cycles_per_instruction(dut: Any, missions: int) -> float:
    """Over the middle half of the run, when every mission has started and none has ended."""
    await _run(dut, tap := Tap([ISSUE]), register_instructions, params={"missions": missions})
    quarter = len(tap.records) // 4
    return (tap.records[3 * quarter].cycle - tap.records[quarter].cycle) / (2 * quarter)


async def measure_rates(dut: Any) -> dict[str, float]:
    """How fast the simulated hardware moves data and runs instructions.

    Needs a build of at least 8 PEs.
    """
    figures = {}
    for name, size in (("put_64k_link_use", 64 << 10), ("put_1m_link_use", 1 << 20)):
        figures[name] = min([await _put_link_use(dut, size, *offsets) for offsets in _ALIGNMENTS])

    tap: Tap = _OneDoorbell([REQUEST_SENT])
    await _run(dut, tap, puts, params={"size": 64, "count": _QUEUED_PUTS})
    figures["cycles_per_queued_put"] = (len(_payload(tap)[1]) - 1) / (_QUEUED_PUTS - 1)

    await _run(dut, tap := Tap([REQUEST_SENT]), puts, params={"size": 64})
    rung = next(command.cycle for command in tap.commands if command.port is DOORBELL)
    memory = 2 * HardwareSettings(pes=2).memory_latency
    figures["doorbell_to_flit_less_memory"] = _payload(tap)[1].start - rung - memory

    tap = Tap([REQUEST_SENT])
    await _run(dut, tap, workloads.load("broadcast"), pes=8, params={"size": 1 << 20})
    figures["broadcast_link_use"] = _link_use(tap)
    figures["cycles_per_instruction_one_mission"] = await _cycles_per_instruction(dut, 1)
    figures["cycles_per_instruction_all_missions"] = await _cycles_per_instruction(dut, 16)
    return figures
