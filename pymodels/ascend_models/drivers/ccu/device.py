"""The driver of one PE's CCU: it loads code, connects channels, exposes memory and runs SQEs."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ascend_hdl.formats import ccu_ports as ports
from ascend_hdl.formats.ccu import TOKEN, MissionStatus
from ascend_hdl.formats.transfer import Space

from ...base.agents import Agent, AgentKind
from ...base.findings import Kind
from ...base.origin import Origin, call_path
from ...engine.process import Process
from ...engine.world import Pe, World
from ...hardware import Record
from ..regions import RegionTable
from .image import Image
from .microcode import Sqe
from .monitor import Monitor
from .stalls import stalled_contexts

__all__ = ["Device"]

_ACCESS_FAULTS = {
    MissionStatus.LOCAL_ACCESS,
    MissionStatus.REMOTE_ACCESS,
    MissionStatus.BAD_BUFFER,
    MissionStatus.BAD_ADDRESS,
    MissionStatus.LOCAL_DECODE,
    MissionStatus.LOCAL_TOKEN,
}


@dataclass
class _Mission:
    queue: deque[Process] = field(default_factory=deque)
    """Who wants to run it. The first one is doing so."""
    ending: Callable[[Record], None] | None = None


class Device:
    def __init__(self, pe: Pe) -> None:
        self.pe = pe
        self.image = pe.state(Image)
        self.channels: dict[int, int] = {}
        """Each channel's peer."""
        self._missions: dict[int, _Mission] = defaultdict(_Mission)
        self._monitor = pe.world.state(Monitor).unit(pe.number)
        pe.world.state(_devices)[pe.number] = self

    @property
    def running(self) -> bool:
        return any(mission.ending for mission in self._missions.values())

    def load(self, base: int, instructions: Sequence[bytes], origins: Sequence[Origin]) -> None:
        for pc, (instruction, origin) in enumerate(zip(instructions, origins, strict=True), base):
            self.image.put(pc, instruction, origin)
            self.pe.send(ports.COMMAND, ports.write_instruction(pc, instruction))

    def connect(self, channel: int, peer: int) -> None:
        self.channels[channel] = peer
        self.pe.send(ports.COMMAND, ports.write_channel(channel, peer))

    def expose(self, address: int, size: int, token: int, space: Space = Space.MEMORY) -> int:
        """Let the token word open these addresses. Returns the entry of the region table."""
        if space is Space.XN:
            self.image.xn_window = address
        fields = TOKEN.unpack(token)
        table = self.pe.state(RegionTable)
        return table.register(address, size, fields.tokenId, fields.tokenValue, space)

    def forget(self, clean: bool) -> None:
        """Zero the CKEs, and count registers and buffers as never written.

        Bits that were still set are a finding if the work so far ended ``clean``, with no fault.
        """
        self.pe.configure(ports.COMMAND, ports.clear_ckes())
        self._monitor.forget(clean)

    def kill(self) -> None:
        """End the running missions. That is no finding of its own."""
        for number, mission in self._missions.items():
            if mission.ending is not None:
                self.pe.send(ports.COMMAND, ports.kill(number))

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
            process.suspend(f"for CCU mission {sqes[0].mission}, which another stream is using")
        with self.image.waiving(code, process.waivers):
            succeeded = all(self._run_sqe(process, mission, sqe, about) for sqe in sqes)
        mission.queue.popleft()
        if mission.queue:
            mission.queue[0].wake()
        return succeeded

    def _run_sqe(self, process: Process, mission: _Mission, sqe: Sqe, about: str) -> bool:
        replies: list[Record] = []

        def ending(record: Record) -> None:
            replies.append(record)
            process.wake()

        mission.ending = ending
        self._monitor.launch(process, sqe.mission)
        self.pe.send(ports.COMMAND, ports.launch(*sqe))
        while not replies:
            process.suspend(f"for {about}" if about else "")
        mission.ending = None
        end = ports.ENDED.codec.unpack(replies[0].payload)
        status = MissionStatus(end.status)
        if status not in (MissionStatus.OK, MissionStatus.KILLED):
            self._report_fault(status, sqe.mission, end.context, end.pc, about)
        self._monitor.ended(process, sqe.mission, clean=status is MissionStatus.OK)
        return status is MissionStatus.OK

    def _report_fault(
        self, status: MissionStatus, mission: int, context: int, pc: int, about: str
    ) -> None:
        world, origin = self.pe.world, self.image.origin(pc)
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
        path = call_path(origin)
        world.report.add(kind, message, (agent, origin._replace(waivers=())), key=(status, path))

    def _ended(self, record: Record) -> None:
        ending = self._missions[ports.ENDED.codec.unpack(record.payload).mission].ending
        if ending is not None:
            ending(record)


def _devices(world: World) -> dict[int, Device]:
    devices: dict[int, Device] = {}
    world.on_record(ports.ENDED, lambda record: devices[record.pe]._ended(record))
    world.deadlock_hooks.append(
        lambda: stalled_contexts(
            world.hardware, {pe: each.image for pe, each in sorted(devices.items()) if each.running}
        )
    )
    return devices
