"""The driver of one die's CCU: it loads code, connects channels, exposes memory and runs SQEs."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from ascend_hdl.formats import ccu_ports as ports
from ascend_hdl.formats.ccu import TOKEN, BufferType, MissionStatus, Opcode
from ascend_hdl.formats.transfer import Space

from ...base.agents import Agent, AgentKind
from ...base.errors import UsageError
from ...base.findings import Kind
from ...base.origin import Origin, call_path
from ...engine.process import Process
from ...engine.world import Pe, Stuck, World
from ..driver import Driver
from ..regions import RegionTable
from .image import Image
from .microcode import Sqe, unmodelled_sum
from .monitor import Monitor
from .records import Ended
from .stalls import stalled_contexts

__all__ = ["CcuDriver", "FarEnd"]

_SMALL_FLOATS = (BufferType.HIF8, BufferType.FP8E4M3, BufferType.FP8E5M2)
_ACCESS_FAULTS = {
    MissionStatus.LOCAL_ACCESS,
    MissionStatus.REMOTE_ACCESS,
    MissionStatus.BAD_BUFFER,
    MissionStatus.BAD_ADDRESS,
    MissionStatus.LOCAL_DECODE,
    MissionStatus.LOCAL_TOKEN,
}


class FarEnd(NamedTuple):
    """Where a channel leads."""

    pe: int
    die: int


@dataclass
class _Mission:
    queue: deque[Process] = field(default_factory=deque)
    """Who wants to run it. The first one is doing so."""
    ending: Callable[[Ended], None] | None = None


class CcuDriver(Driver):
    """One die's CCU, as its host commands it."""

    def __init__(self, pe: Pe, regions: RegionTable, die: int) -> None:
        self.image = Image(pe, die)
        super().__init__(pe)
        self.die = die
        self._command = ports.COMMAND.on(die)
        self._regions = regions
        self.channels: dict[int, FarEnd] = {}
        self._missions: dict[int, _Mission] = defaultdict(_Mission)
        self._monitor = Monitor(pe, self.image)
        self._listen(ports.ENDED.on(die), Ended, self._on_ended)
        self.world.state(_every_ccu)[pe.number, die] = self
        if die:
            pe.send(self._command, ports.set_die(die))

    @property
    def running(self) -> bool:
        return any(mission.ending for mission in self._missions.values())

    def load(self, base: int, instructions: Sequence[bytes], origins: Sequence[Origin]) -> None:
        for pc, (instruction, origin) in enumerate(zip(instructions, origins, strict=True), base):
            self.image.put(pc, instruction, origin)
            self.pe.send(self._command, ports.write_instruction(pc, instruction))

    def connect(self, channel: int, far_end: FarEnd) -> None:
        self.channels[channel] = far_end
        self.pe.send(self._command, ports.write_channel(channel, *far_end))

    def expose(self, address: int, size: int, token: int, space: Space = Space.MEMORY) -> int:
        """Let the token word open these addresses. Returns the entry of the region table."""
        fields, die = TOKEN.unpack(token), 0
        if space is Space.XN:
            self.image.xn_window, die = address, self.die
        return self._regions.register(address, size, fields.tokenId, fields.tokenValue, space, die)

    def forget(self, clean: bool) -> None:
        """Zero the CKEs, and count registers and buffers as never written.

        Bits that were still set are a finding if the work so far ended ``clean``, with no fault.
        """
        self.pe.configure(self._command, ports.clear_ckes())
        self._monitor.forget(clean)

    def kill(self) -> None:
        """End the running missions. That is no finding of its own."""
        for number, mission in self._missions.items():
            if mission.ending is not None:
                self.pe.send(self._command, ports.kill(number))

    def run(
        self, process: Process, sqes: Sequence[Sqe], about: str = "", code: range = range(0)
    ) -> bool:
        """Run one mission's SQEs in order. A fault is reported, drops the rest and gives False.

        The waivers of ``process`` hold for the instructions whose ids are in ``code``.
        """
        mission = self._missions[sqes[0].mission]
        process.settle()
        mission.queue.append(process)
        while mission.queue[0] is not process:
            name = self.image.named(f"CCU mission {sqes[0].mission}")
            process.suspend(f"for {name}, which another stream is using")
        with self.image.waiving(code, process.waivers):
            succeeded = all(self._run_sqe(process, mission, sqe, about) for sqe in sqes)
        mission.queue.popleft()
        if mission.queue:
            mission.queue[0].wake()
        return succeeded

    def _run_sqe(self, process: Process, mission: _Mission, sqe: Sqe, about: str) -> bool:
        replies: list[Ended] = []

        def ending(record: Ended) -> None:
            replies.append(record)
            process.wake()

        mission.ending = ending
        self._monitor.launch(process, sqe.mission)
        self.pe.send(self._command, ports.launch(*sqe))
        while not replies:
            process.suspend(f"for {about}" if about else "")
        mission.ending = None
        end = replies[0]
        status = end.status
        if status not in (MissionStatus.OK, MissionStatus.KILLED):
            self._report_fault(status, sqe.mission, end.context, end.pc, about)
        self._monitor.ended(process, sqe.mission, clean=status is MissionStatus.OK)
        return status is MissionStatus.OK

    def _report_fault(
        self, status: MissionStatus, mission: int, context: int, pc: int, about: str
    ) -> None:
        origin = self.image.origin(pc)
        if status is MissionStatus.BAD_REDUCE and (step := self.image.steps[pc].instruction):
            type_ = step.operands.get("dataType")
            if step.opcode is Opcode.Add and type_ in _SMALL_FLOATS:
                raise UsageError(f"{origin.place}: {unmodelled_sum(BufferType(type_).name)}")
        agent = Agent(self.pe.number, self.image.context_name(context), AgentKind.CCU)
        lines = [
            f"{agent}: {origin.named('the instruction')} stopped mission {mission} with status "
            f"{status:#06x}: {status.description}",
            self.image.text(pc),
            self._monitor.failure(mission),
            about and f"in {about}",
        ]
        kind = Kind.ACCESS_FAULT if status in _ACCESS_FAULTS else Kind.MISUSE
        message = "\n  ".join(filter(None, lines))
        place = (agent, origin._replace(waivers=()))
        self.world.report.add(kind, message, place, key=(status, call_path(origin)))

    def _on_ended(self, ended: Ended) -> None:
        if (ending := self._missions[ended.mission].ending) is not None:
            ending(ended)


def _every_ccu(world: World) -> dict[tuple[int, int], CcuDriver]:
    """By PE and die. In a deadlock, one hook asks them all together."""
    drivers: dict[tuple[int, int], CcuDriver] = {}
    world.deadlock_hooks.append(partial(_stalled_contexts, world, drivers))
    return drivers


def _stalled_contexts(world: World, drivers: dict[tuple[int, int], CcuDriver]) -> list[Stuck]:
    busy = {key: each.image for key, each in sorted(drivers.items()) if each.running}
    return stalled_contexts(world.hardware, busy)
