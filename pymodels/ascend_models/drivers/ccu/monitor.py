"""Turns the CCUs' trace records into the checker's events.

Each SQE, each copy of a loop and each operation is an agent. An operation comes after the
instruction that issued it, and before whoever waits for the CKE bits that it sets.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from operator import itemgetter

from ascend_hdl.formats import ccu_ports as ports
from ascend_hdl.formats.ccu import BUFFER_BYTES, Opcode
from ascend_hdl.formats.ccu_ports import Actor, Engine, Flow
from ascend_hdl.formats.transfer import RegisterFile, Space

from ...base.agents import Agent, AgentKind
from ...base.defects import Defect
from ...base.findings import Kind
from ...base.memory import MemorySpace
from ...base.origin import Origin
from ...base.time_use import Cause
from ...base.vocabulary import spell
from ...engine.critical_path import START
from ...engine.process import Process
from ...engine.world import Pe, World
from ...events import AccessMode, SyncPoint
from ..driver import Driver
from .image import Image
from .records import CkeChange, Completion, FlowChange, Fold, Issue, Sync, Transfer, WaitTry
from .registers import GSA
from .storage import Span, Storage

__all__ = ["Monitor"]

_CLEARED_LAST = Defect(
    "set another bit than the one that the instruction waits for",
    "hcomm at 8958adbf03, WaitCkeProcess in test/hccl_vm's ccu_executor_base.cc",
)
_UNRESERVED = Defect(
    "count the copies too in the group's largest number of loops",
    "hcomm's manual at 8958adbf03, maxLoopNum in LoopGroup.md",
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


def _monitors(world: World) -> dict[int, dict[int, Monitor]]:
    """By PE and die."""
    return defaultdict(dict)


class Monitor(Driver):
    """Follows one CCU's trace. Without observers, it only times waits."""

    def __init__(self, pe: Pe, image: Image) -> None:
        super().__init__(pe)
        self.storage = Storage(pe, image)
        self.operations: dict[tuple[Engine, int], _Operation] = {}
        """The latest of each engine and id."""
        self._pe = pe.number
        self._now = pe.world.scheduler.moment
        self._image = image
        self._parked_since: dict[int, int] = {}
        self._missions: dict[int, _Mission] = {}
        self._contexts: dict[int, Agent] = {}
        self._setters: dict[int, list[tuple[int, _Operation]]] = defaultdict(list)
        """For each CKE, the completed operations whose bits no wait has seen yet."""
        self._set_again: dict[int, tuple[int, Origin]] = {}
        """For each CKE, the bits that its last wait both cleared and set."""
        self._path = pe.world.scheduler.path
        self._trail = self.launch_trail = START
        """One trail stands for all its contexts: that of the wait that ended last."""
        die, self._all = image.die, self.world.state(_monitors)
        self._all[pe.number][die] = self
        self.is_passive = not self.world.is_watched
        self._listen(ports.WAIT.on(die), WaitTry, self._on_wait)
        if self.world.observed:
            self._listen(ports.ISSUE.on(die), Issue, self._on_issue)
            self._listen(ports.TRANSFER.on(die), Transfer, self._on_transfer)
            self._listen(ports.SYNC.on(die), Sync, self._on_sync)
            self._listen(ports.FOLD.on(die), Fold, self._on_fold)
            self._listen(ports.COMPLETION.on(die), Completion, self._on_completion)
            self._listen(ports.CKE.on(die), CkeChange, self._on_cke)
            self._listen(ports.FLOW.on(die), FlowChange, self._on_flow)

    def forget(self, clean: bool) -> None:
        self.storage.forget(clean)
        self._setters.clear()
        self._set_again.clear()

    def launch(self, process: Process, mission: int) -> None:
        wait = spell("synchronize_stream", process.origin)
        agent = self._start(mission, process.agent, process.origin, wait)
        if previous := self._missions.get(mission):  # A mission runs one SQE at a time.
            self.events.acquire(agent, previous.done)
        self._missions[mission] = _Mission(agent, self._now())
        self._path.note(process.agent, process.origin, Cause.LATENCY, self._now())
        self._trail = self.launch_trail = self._path.trail

    def failure(self, mission: int) -> str:
        """What the mission's first failed transfer was doing, if that is known."""
        return self._missions[mission].failure

    def ended(self, process: Process, number: int, clean: bool) -> None:
        mission = self._missions[number]
        self._path.trail = self._trail
        self._path.note(mission.agent, process.origin, Cause.TRANSFER, self._now())
        for operation in list(mission.unawaited):
            if clean and not operation.told_peer:
                self.events.abandoned(operation.agent, operation.origin)
            self.events.release(operation.agent, mission.done)
            self._retire(operation)
        if self.world.timed:
            self.events.spent(mission.agent, process.origin, mission.launched_at)
        self.events.acquire(mission.agent, mission.loops_done)
        self.events.release(mission.agent, mission.done)
        self.events.end(mission.agent)
        self.events.acquire(process.agent, mission.done)

    def _on_flow(self, flow: FlowChange) -> None:
        mission = self._missions[flow.mission]
        if flow.event == Flow.FORK:
            self.storage.execute(mission.agent, flow.pc)
            self._check_engine(mission.agent, flow)
            self._start(flow.context, mission.agent, self._image.origin(flow.pc), "")
        elif flow.event == Flow.EXIT:
            self.events.release(self._contexts[flow.context], mission.loops_done)
            self.events.end(self._contexts[flow.context])
        elif flow.event == Flow.JOIN:
            self.events.acquire(mission.agent, mission.loops_done)

    def _check_engine(self, agent: Agent, fork: FlowChange) -> None:
        """A group whose width is in a variable can be wider than the kernel said."""
        reserved, origin = self._image.engines.get(fork.pc), self._image.origin(fork.pc)
        if reserved is not None and fork.context - self._image.config.missions >= reserved.stop:
            what = (
                f"the loop group at {origin.place} runs more loops than the {len(reserved)} loop "
                "engines that its kernel has reserved. It takes the next ones, and so stops a "
                "kernel that holds those and runs at the same time, or is stopped by it"
            )
            _UNRESERVED.warn(self.world.report, what, (agent, origin))

    def _on_issue(self, issue: Issue) -> None:
        if issue.opcode != Opcode.Loop:  # That is accounted for at each fork.
            self.storage.execute(self._contexts[issue.context], issue.pc)

    def _on_wait(self, wait: WaitTry) -> None:
        if not wait.passed:
            self._parked_since.setdefault(wait.context, self._now())
            return
        start, origin = self._parked_since.pop(wait.context, None), self._image.origin(wait.pc)
        if start is not None:
            name = self._image.context_name(wait.context)
            self.world.waits.add(self._pe, name, origin, self._now() - start)
            self._note_wait(Agent(self._pe, name, AgentKind.CCU), origin, wait.cke, start)
        if not (self.world.observed and wait.mask) or wait.cke in self._image.ones:
            return
        agent = self._contexts[wait.context]
        self._check_set_again(agent, wait, origin)
        if self.world.timed and start is not None:
            self.events.spent(agent, origin, start, waiting=True)
        cke = self.storage.cke(wait.cke)
        self.events.wait_bits(agent, cke, wait.mask, origin, bool(wait.consumed))
        for mask, operation in self._setters.pop(wait.cke, ()):
            if mask & wait.mask:
                self._retire(operation)
            else:
                self._setters[wait.cke].append((mask, operation))

    def _note_wait(self, agent: Agent, origin: Origin, cke: int, start: int) -> None:
        """A wait for a peer is blamed on the last launch that came while it waited, if any did."""
        self._path.trail = self._trail
        if cke in self._image.cke_roles:
            trails = (each.launch_trail for dies in self._all.values() for each in dies.values())
            latest = max(trails, key=itemgetter(0))
            if start < latest[0] <= self._now():
                self._path.trail = latest
        self._path.note(agent, origin, Cause.TRANSFER, self._now())
        self._trail = self._path.trail

    def _check_set_again(self, agent: Agent, wait: WaitTry, origin: Origin) -> None:
        """Our RTL clears first and sets last. The vendor's models do the opposite."""
        bits, setter = self._set_again.pop(wait.cke, (0, origin))
        if bits & wait.mask:
            what = (
                f"{origin.named('a wait')} waits for bits {bits & wait.mask:#x} of "
                f"{self._image.cke_name(wait.cke)}, which the one instruction at {setter.place} "
                "both cleared and set. In the vendor's models they end up 0, and this never ends"
            )
            _CLEARED_LAST.warn(self.world.report, what, (agent, origin), (agent, setter))
        instruction = self._image.steps[wait.pc].instruction
        operands = instruction.operands if instruction and wait.consumed else {}
        if (
            operands
            and operands.get("setCKEId") == operands["waitCKEId"]
            and (both := wait.mask & operands["setCKEMask"])
        ):
            self._set_again[wait.cke] = both, origin
        elif left := bits & ~wait.mask:
            self._set_again[wait.cke] = left, setter

    def _check_overlap(self, operation: _Operation, source: Span, target: Span) -> None:
        """A copy of bytes onto themselves is let through, since in-place collectives make it."""
        distance = abs(source.address - target.address)
        if source.allocation is target.allocation and 0 < distance < source.size:
            agent, origin, describe = operation.agent, operation.origin, source.allocation.describe
            message = (
                f"{agent}: {origin.named('a transfer')} reads {describe(*source[1:])}, and writes "
                f"{describe(*target[1:])}\nthe result is undefined where the two overlap: move the "
                "data through other memory"
            )
            self.world.report.add(Kind.MISUSE, message, (agent, origin))

    def _on_cke(self, change: CkeChange) -> None:
        if change.actor == Actor.CONTEXT:
            agent, origin = self._contexts[change.context], self._image.origin(change.pc)
            self._change_bits(agent, change, origin)
        elif change.actor == Actor.PEER:
            sender = self._all[change.source][change.source_die]
            operation = sender.operations[Engine.REMOTE, change.id]
            operation.told_peer = bool(change.set)
            self._change_bits(operation.agent, change, operation.origin)
        elif change.actor == Actor.OPERATION:
            operation = self.operations[change.engine, change.id]
            self._change_bits(operation.agent, change, operation.origin)
            if operation.is_sync:
                self.events.end(operation.agent)
            else:
                self._setters[change.cke].append((change.set, operation))

    def _on_sync(self, sync: Sync) -> None:
        if sync.opcode == Opcode.TransLocMSToRmtMS:
            return  # Its data has arrived, and the same operation goes on to set the peer's CKE.
        operation = self._issue(sync, Engine.REMOTE, is_sync=True)
        if sync.file != RegisterFile.NONE:
            key = sync.index + (GSA if sync.file == RegisterFile.GSA else 0)
            peer = self._all[sync.peer][sync.die].storage
            peer.write_register(
                operation.agent, key, self.storage.sources(sync.pc), operation.origin
            )

    def _on_transfer(self, transfer: Transfer) -> None:
        operation = self._issue(transfer, transfer.engine, is_sync=False)
        agent, origin, size = operation.agent, operation.origin, transfer.length
        source = transfer.source_space, transfer.source_address, size
        target = transfer.destination_space, transfer.destination_address, size
        near, far = map(self._storage_of, transfer.ends(self._pe), (source, target))
        sources, targets = list(near.spans(*source)), list(far.spans(*target))
        far.define(agent, far.window_registers(*target), origin)
        ends = sources[0], targets[0]
        operation.spans = tuple(span for span in ends if span.allocation.space is MemorySpace.GM)
        if len(operation.spans) == len(ends):
            self._check_overlap(operation, *ends)
        if transfer.reduces or not all(span.fits for span in operation.spans):
            self._access(
                operation, AccessMode.USE if transfer.reduces else AccessMode.READ, sources
            )
            self._access(
                operation, AccessMode.REDUCE if transfer.reduces else AccessMode.WRITE, targets
            )
            return
        for into, out_of in _pieces(targets, sources):
            self.events.copy(agent, into.allocation, into.address, *out_of, origin)

    def _storage_of(self, pe: int, place: tuple[Space, int, int]) -> Storage:
        """That of the die whose buffers or registers these bytes are. Any will do for memory."""
        dies = self._all[pe].values()
        for each in dies:
            if each.storage.owns(*place):
                return each.storage
        return next(iter(dies)).storage

    def _on_fold(self, fold: Fold) -> None:
        operation = self._issue(fold, Engine.FOLD, is_sync=False)
        written = fold.length << fold.widening

        def buffer(index: int, size: int) -> Iterator[Span]:
            address = fold.buffers[index] * BUFFER_BYTES
            return self.storage.spans(Space.BUFFER, address, min(size, BUFFER_BYTES))

        for index in range(fold.count):
            self._access(operation, AccessMode.USE, buffer(index, fold.length))
        for index, start in enumerate(range(0, written, BUFFER_BYTES)):
            self._access(operation, AccessMode.WRITE, buffer(index, written - start))

    def _on_completion(self, completion: Completion) -> None:
        operation = self.operations[completion.engine, completion.id]
        if self.world.timed:
            track = f"{operation.mission.agent.name} operations"
            self.events.spent(operation.agent, operation.origin, operation.issued_at, track)
        if operation.is_sync and (completion.status or not operation.signals):
            self.events.end(operation.agent)
        if completion.status:
            places = " and ".join(span.allocation.describe(*span[1:]) for span in operation.spans)
            operation.mission.failure = operation.mission.failure or (places and f"on {places}")
        else:
            for span in operation.spans:
                if not span.fits:
                    self.events.strayed(operation.agent, *span, operation.origin)

    def _start(self, context: int, parent: Agent, origin: Origin, settled_by: str) -> Agent:
        name = self._image.context_name(context)
        agent = Agent(self._pe, name, AgentKind.CCU, issuer=parent, settled_by=settled_by)
        self._follow(parent, agent, origin)
        self._contexts[context] = agent
        return agent

    def _follow(self, parent: Agent, child: Agent, origin: Origin) -> None:
        started = SyncPoint()
        self.events.issue(parent, started, origin)
        self.events.acquire(child, started)

    def _issue(self, record: Transfer | Sync | Fold, engine: Engine, is_sync: bool) -> _Operation:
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
        self.operations[engine, record.id] = operation
        if not is_sync:
            operation.mission.unawaited[operation] = None
        return operation

    def _retire(self, operation: _Operation) -> None:
        if operation in operation.mission.unawaited:
            del operation.mission.unawaited[operation]
            self.events.end(operation.agent)

    def _change_bits(self, agent: Agent, change: CkeChange, origin: Origin) -> None:
        if change.cke in self._image.ones:
            return
        if change.set:
            self.events.set_bits(agent, self.storage.cke(change.cke), change.set, origin)
        if change.cleared:
            self.events.clear_bits(agent, self.storage.cke(change.cke), change.cleared, origin)

    def _access(self, operation: _Operation, mode: AccessMode, spans: Iterable[Span]) -> None:
        for allocation, address, size in spans:
            if inside := min(size, allocation.end - address):
                agent, origin = operation.agent, operation.origin
                self.events.access(agent, mode, allocation, address, inside, origin)


def _pieces(targets: list[Span], sources: list[Span]) -> Iterator[tuple[Span, Span]]:
    """Cut two lists that cover as many bytes into pairs of one size."""
    while targets and sources:
        size = min(targets[0].size, sources[0].size)
        yield _take(targets, size), _take(sources, size)


def _take(spans: list[Span], size: int) -> Span:
    allocation, address, length = spans[0]
    if length == size:
        return spans.pop(0)
    spans[0] = Span(allocation, address + size, length - size)
    return Span(allocation, address, size)
