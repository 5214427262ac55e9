"""Turns the CCUs' trace records into the checker's events.

Each SQE, each copy of a loop and each operation is an agent. An operation comes after the
instruction that issued it, and before whoever waits for the CKE bits that it sets.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ascend_hdl.formats import ccu_ports as ports
from ascend_hdl.formats.ccu import BUFFER_BYTES, Opcode
from ascend_hdl.formats.ccu_ports import Actor, Engine, Flow
from ascend_hdl.formats.port import Port
from ascend_hdl.formats.transfer import RegisterFile, Space

from ...base.agents import Agent, AgentKind
from ...base.findings import Kind
from ...base.memory import MemorySpace
from ...base.origin import Origin
from ...base.vocabulary import spell
from ...engine.process import Process
from ...engine.world import Pe, World
from ...events import AccessMode, SyncPoint
from .image import Image
from .registers import GSA
from .storage import Span, Storage
from .waits import WaitTimer

__all__ = ["Monitor", "UnitMonitor", "transfer_ends"]

_REMOTE_SOURCE = {opcode for opcode in Opcode if opcode.name.startswith("TransRmt")}
_REMOTE_TARGET = {opcode for opcode in Opcode if "ToRmt" in opcode.name}


def transfer_ends(pe: int, transfer: Any) -> tuple[int, int]:
    """The PEs of a TRANSFER record's source and destination."""
    return (
        transfer.peer if transfer.opcode in _REMOTE_SOURCE else pe,
        transfer.peer if transfer.opcode in _REMOTE_TARGET else pe,
    )


@dataclass(eq=False, slots=True)
class _Operation:
    agent: Agent
    origin: Origin
    mission: _Mission
    signals: bool
    """Whether it sets a local CKE when it completes."""
    is_sync: bool
    issued_at: int
    told_peer: bool = False
    """Whether it set a CKE at the peer, which may be the only one to wait for it."""
    spans: tuple[Span, ...] = ()
    """Its bytes in global memory."""


@dataclass(eq=False)
class _Mission:
    agent: Agent
    launched_at: int
    done: SyncPoint = field(default_factory=SyncPoint)
    loops_done: SyncPoint = field(default_factory=SyncPoint)
    unawaited: dict[_Operation, None] = field(default_factory=dict)
    failure: str = ""


class Monitor:
    """Hands each PE's records to its ``UnitMonitor``. Without observers, it only times waits."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._units: dict[int, UnitMonitor] = {}
        self.waits = WaitTimer(world)
        if not world.observed:
            return
        self._route(ports.WAIT, UnitMonitor.on_wait)
        self._route(ports.ISSUE, UnitMonitor.on_issue)
        self._route(ports.TRANSFER, UnitMonitor.on_transfer)
        self._route(ports.SYNC, UnitMonitor.on_sync)
        self._route(ports.FOLD, UnitMonitor.on_fold)
        self._route(ports.COMPLETION, UnitMonitor.on_completion)
        self._route(ports.CKE, UnitMonitor.on_cke)
        self._route(ports.FLOW, UnitMonitor.on_flow)

    def unit(self, pe: int) -> UnitMonitor:
        if pe not in self._units:
            self._units[pe] = UnitMonitor(self, self._world.pes[pe])
        return self._units[pe]

    def _route(self, port: Port, handler: Callable[[UnitMonitor, Any], None]) -> None:
        unit, unpack = self.unit, port.codec.unpack
        self._world.on_record(port, lambda record: handler(unit(record.pe), unpack(record.payload)))


class UnitMonitor:
    def __init__(self, monitor: Monitor, pe: Pe) -> None:
        self._monitor = monitor
        self._pe = pe.number
        self._world = pe.world
        self._events = pe.world.events
        self._now = pe.world.scheduler.moment
        self._waits = monitor.waits
        self._image = pe.state(Image)
        self._storage = Storage(pe, self._image)
        self._missions: dict[int, _Mission] = {}
        self._contexts: dict[int, Agent] = {}
        self._operations: dict[tuple[int, int], _Operation] = {}
        self._setters: dict[int, list[tuple[int, _Operation]]] = defaultdict(list)
        """For each CKE, the completed operations whose bits no wait has seen yet."""
        self._standing: dict[int, list[tuple[int, Agent, Origin]]] = defaultdict(list)
        """For each CKE, the bits that are set, and who set them."""
        pe.world.exit_hooks.append(self._report_standing_bits)

    def forget(self, clean: bool) -> None:
        if clean:
            self._report_standing_bits()
        self._standing.clear()
        self._storage.forget()
        self._setters.clear()

    def launch(self, process: Process, mission: int) -> None:
        wait = spell("synchronize_stream", process.origin)
        agent = self._start(mission, process.agent, process.origin, wait)
        if previous := self._missions.get(mission):  # A mission runs one SQE at a time.
            self._events.acquire(agent, previous.done)
        self._missions[mission] = _Mission(agent, self._now())

    def failure(self, mission: int) -> str:
        """What the mission's first failed transfer was doing, if that is known."""
        return self._missions[mission].failure

    def ended(self, process: Process, number: int, clean: bool) -> None:
        mission = self._missions[number]
        for operation in list(mission.unawaited):
            if clean and self._world.settings.check and not operation.told_peer:
                self._report_unawaited(operation)
            self._events.release(operation.agent, mission.done)
            self._retire(operation)
        if self._world.timed:
            self._events.spent(mission.agent, process.origin, mission.launched_at)
        self._events.acquire(mission.agent, mission.loops_done)
        self._events.release(mission.agent, mission.done)
        self._events.end(mission.agent)
        self._events.acquire(process.agent, mission.done)

    def on_flow(self, flow: Any) -> None:
        mission = self._missions[flow.mission]
        if flow.event == Flow.FORK:
            self._storage.execute(mission.agent, flow.pc)
            self._start(flow.context, mission.agent, self._image.origin(flow.pc), "")
        elif flow.event == Flow.EXIT:
            self._events.release(self._contexts[flow.context], mission.loops_done)
            self._events.end(self._contexts[flow.context])
        elif flow.event == Flow.JOIN:
            self._events.acquire(mission.agent, mission.loops_done)

    def on_issue(self, issue: Any) -> None:
        if issue.opcode != Opcode.Loop:  # That is accounted for at each fork.
            self._storage.execute(self._contexts[issue.context], issue.pc)

    def on_wait(self, wait: Any) -> None:
        if not (wait.passed and wait.mask) or wait.cke == self._image.ones:
            return
        agent, origin = self._contexts[wait.context], self._image.origin(wait.pc)
        if self._world.timed and (start := self._waits.last_start) is not None:
            self._events.spent(agent, origin, start, waiting=True)
        cke = self._storage.cke(wait.cke)
        self._events.wait_bits(agent, cke, wait.mask, origin, bool(wait.consumed))
        if wait.consumed:
            self._lower(wait.cke, wait.mask)
        for mask, operation in self._setters.pop(wait.cke, ()):
            if mask & wait.mask:
                self._retire(operation)
            else:
                self._setters[wait.cke].append((mask, operation))

    def on_cke(self, change: Any) -> None:
        if change.actor == Actor.CONTEXT:
            agent, origin = self._contexts[change.context], self._image.origin(change.pc)
            self._change_bits(agent, change, origin)
        elif change.actor == Actor.PEER:
            operation = self._monitor.unit(change.source)._operations[Engine.REMOTE, change.id]
            operation.told_peer = bool(change.set)
            self._change_bits(operation.agent, change, operation.origin)
        elif change.actor == Actor.OPERATION:
            operation = self._operations[change.engine, change.id]
            self._change_bits(operation.agent, change, operation.origin)
            if operation.is_sync:
                self._events.end(operation.agent)
            else:
                self._setters[change.cke].append((change.set, operation))

    def on_sync(self, sync: Any) -> None:
        if sync.opcode == Opcode.TransLocMSToRmtMS:
            return  # Its data has arrived, and the same operation goes on to set the peer's CKE.
        operation = self._issue(sync, Engine.REMOTE, is_sync=True)
        if sync.file != RegisterFile.NONE:
            key = sync.index + (GSA if sync.file == RegisterFile.GSA else 0)
            defined = self._storage.sends_defined(sync.pc)
            peer = self._monitor.unit(sync.peer)._storage
            peer.write_register(operation.agent, key, operation.origin, defined)

    def on_transfer(self, transfer: Any) -> None:
        operation = self._issue(transfer, transfer.engine, is_sync=False)
        agent, origin, size = operation.agent, operation.origin, transfer.length
        near, far = (self._monitor.unit(pe)._storage for pe in transfer_ends(self._pe, transfer))
        source = transfer.source_space, transfer.source_address, size
        target = transfer.destination_space, transfer.destination_address, size
        sources, targets = list(near.spans(*source)), list(far.spans(*target))
        far.define(far.window_registers(*target))
        ends = sources[0], targets[0]
        operation.spans = tuple(span for span in ends if span.allocation.space is MemorySpace.GM)
        if transfer.reduces or not all(map(_fits, operation.spans)):
            self._access(
                operation, AccessMode.USE if transfer.reduces else AccessMode.READ, sources
            )
            self._access(
                operation, AccessMode.REDUCE if transfer.reduces else AccessMode.WRITE, targets
            )
            return
        for into, out_of in _pieces(targets, sources):
            self._events.copy(agent, into.allocation, into.address, *out_of, origin)

    def on_fold(self, fold: Any) -> None:
        operation = self._issue(fold, Engine.FOLD, is_sync=False)
        written = fold.length << fold.widening

        def buffer(index: int, size: int) -> Iterator[Span]:
            address = getattr(fold, f"buffers_{index}") * BUFFER_BYTES
            return self._storage.spans(Space.BUFFER, address, min(size, BUFFER_BYTES))

        for index in range(fold.count):
            self._access(operation, AccessMode.USE, buffer(index, fold.length))
        for index, start in enumerate(range(0, written, BUFFER_BYTES)):
            self._access(operation, AccessMode.WRITE, buffer(index, written - start))

    def on_completion(self, completion: Any) -> None:
        operation = self._operations[completion.engine, completion.id]
        if self._world.timed:
            track = f"{operation.mission.agent.name} operations"
            self._events.spent(operation.agent, operation.origin, operation.issued_at, track)
        if operation.is_sync and (completion.status or not operation.signals):
            self._events.end(operation.agent)
        if completion.status:
            places = " and ".join(span.allocation.describe(*span[1:]) for span in operation.spans)
            operation.mission.failure = operation.mission.failure or (places and f"on {places}")
        elif self._world.settings.check:
            for span in operation.spans:
                if not _fits(span):
                    self._report_overrun(operation, span)

    def _start(self, context: int, parent: Agent, origin: Origin, settled_by: str) -> Agent:
        name = self._image.context_name(context)
        agent = Agent(self._pe, name, AgentKind.CCU, issuer=parent, settled_by=settled_by)
        self._follow(parent, agent, origin)
        self._contexts[context] = agent
        return agent

    def _follow(self, parent: Agent, child: Agent, origin: Origin) -> None:
        started = SyncPoint()
        self._events.issue(parent, started, origin)
        self._events.acquire(child, started)

    def _issue(self, record: Any, engine: int, is_sync: bool) -> _Operation:
        context, step = self._contexts[record.context], self._image.steps[record.pc]
        mask = step.instruction.operands["setCKEMask"] if step.instruction else 0
        wait = f"event_wait for mask {mask:#x}" if mask else "completion bit, and wait for it,"
        agent = Agent(
            self._pe,
            context.name,
            AgentKind.CCU,
            family=(self._pe, context.name, "operations"),
            issuer=context,
            settled_by="" if is_sync else wait,
        )
        self._follow(context, agent, step.origin)
        operation = _Operation(
            agent, step.origin, self._missions[record.mission], mask != 0, is_sync, self._now()
        )
        self._operations[engine, record.id] = operation
        if not is_sync:
            operation.mission.unawaited[operation] = None
        return operation

    def _retire(self, operation: _Operation) -> None:
        if operation in operation.mission.unawaited:
            del operation.mission.unawaited[operation]
            self._events.end(operation.agent)

    def _change_bits(self, agent: Agent, change: Any, origin: Origin) -> None:
        if change.cke == self._image.ones:
            return
        self._lower(change.cke, change.set | change.cleared)
        if change.set:
            self._standing[change.cke].append((change.set, agent, origin))
            self._events.set_bits(agent, self._storage.cke(change.cke), change.set, origin)
        if change.cleared:
            self._events.clear_bits(agent, self._storage.cke(change.cke), change.cleared, origin)

    def _lower(self, cke: int, mask: int) -> None:
        standing = self._standing[cke]
        standing[:] = [(bits & ~mask, who, at) for bits, who, at in standing if bits & ~mask]

    def _report_standing_bits(self) -> None:
        if self._world.settings.check:
            for cke, standing in self._standing.items():
                for bits, agent, origin in standing:
                    self._world.report.add(
                        Kind.LEFTOVER,
                        f"{agent}: {origin.named('')} set bits {bits:#06x} of "
                        f"{self._image.cke_name(cke)} on PE {self._pe}, and no wait took them\n"
                        "they stay set, and end a wait of the next kernel early",
                        (agent, origin),
                    )

    def _access(self, operation: _Operation, mode: AccessMode, spans: Iterable[Span]) -> None:
        for allocation, address, size in spans:
            if inside := min(size, allocation.end - address):
                agent, origin = operation.agent, operation.origin
                self._events.access(agent, mode, allocation, address, inside, origin)

    def _report_unawaited(self, operation: _Operation) -> None:
        agent, origin = operation.agent, operation.origin
        message = f"{agent}: the mission ended with no wait for {origin.named('')}"
        self._world.report.add(Kind.LEFTOVER, message, (agent, origin))

    def _report_overrun(self, operation: _Operation, span: Span) -> None:
        agent, origin, allocation = operation.agent, operation.origin, span.allocation
        message = f"{agent}: {origin.named('')} reaches {allocation.describe(*span[1:])}"
        if allocation.freed is not None:
            message += f", which was freed at {allocation.freed.place}"
        elif allocation.size:
            message += f", which has {allocation.size} bytes"
        self._world.report.add(Kind.ACCESS_FAULT, message, (agent, origin))


def _fits(span: Span) -> bool:
    return span.address + span.size <= span.allocation.end and span.allocation.freed is None


def _pieces(targets: list[Span], sources: list[Span]) -> Iterator[tuple[Span, Span]]:
    """Cut two lists that cover as many bytes into pairs of one size."""
    while targets and sources:
        size = min(targets[0].size, sources[0].size)
        yield targets[0]._replace(size=size), sources[0]._replace(size=size)
        for spans in (targets, sources):
            allocation, address, left = spans.pop(0)
            if left > size:
                spans.insert(0, Span(allocation, address + size, left - size))
