"""Follows each posted WQE through the UDMA's records, for the checker and for reports."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ascend_hdl.formats import udma
from ascend_hdl.formats.port import Port
from ascend_hdl.formats.transfer import Operation, ReduceOp, Space
from ascend_hdl.formats.udma import INDEX_BITS, Anomaly, Role
from ascend_hdl.formats.udma_rings import CqeStatus, Opcode, PlaceOrder

from ...aicore.copies import digest
from ...aicore.core import AiCore
from ...base.agents import Agent, AgentKind
from ...base.findings import Kind
from ...base.memory import Allocation
from ...base.origin import Origin
from ...engine.deadlock import Stuck
from ...engine.world import World
from ...events import AccessMode, SyncPoint, Update
from ...hardware import Record
from .wqe import WorkRequest

INDEX_MASK = (1 << INDEX_BITS) - 1

_ATOMICS = (Opcode.FAA, Opcode.CAS)
_FAILURES = {
    CqeStatus.UNSUPPORTED_OPCODE: (Kind.MISUSE, "the engine does not run this opcode"),
    CqeStatus.LOCAL_LENGTH: (Kind.MISUSE, "a WQE moves at most 256 MiB, and an atomic 4 or 8 B"),
    CqeStatus.LOCAL_ACCESS: (Kind.ACCESS_FAULT, "its local address is not mapped"),
    CqeStatus.REMOTE_UNSUPPORTED: (Kind.MISUSE, "an atomic or a reduce needs aligned elements"),
    CqeStatus.REMOTE_ACCESS: (Kind.ACCESS_FAULT, "the token is wrong, or it leaves the heap"),
}


@dataclass(eq=False, slots=True)
class Wqe:
    request: WorkRequest
    agent: Agent
    origin: Origin
    blocks: int
    is_flag: bool
    """It was posted inside ``cce.flag_access()``."""
    fetches: bool
    """Its poster uses the old value of this atomic."""
    posted: SyncPoint = field(default_factory=SyncPoint)
    completed: SyncPoint = field(default_factory=SyncPoint)
    status: CqeStatus = CqeStatus.OK
    fetched_at: int = 0


class Ledger:
    """The WQEs of one queue, from their post until software has seen them complete."""

    def __init__(self, world: World, pe: int, peer: int) -> None:
        self.open: dict[int, Wqe] = {}
        """By ring index, oldest first."""
        self.pe, self.peer = pe, peer
        self.held: int | None = None
        """The latest WQE that had to wait for room in the CQ."""
        self._world = world
        self._events = world.events
        self._ordered, self._reads = SyncPoint(), SyncPoint()
        world.state(_Listener).ledgers[pe, peer] = self

    def post(
        self, core: AiCore, request: WorkRequest, head: int, blocks: int, fetches: bool
    ) -> None:
        """Call it just before the doorbell."""
        agent = Agent(
            self.pe,
            "udma",
            AgentKind.WQE,
            family=(self.pe, "udma", self.peer),
            issuer=core.agent,
            settled_by=f"{core.spell('udma_quiet')}({self.peer})",
        )
        wqe = Wqe(request, agent, core.here(), blocks, core.flagging, fetches)
        self.open[head & INDEX_MASK] = wqe
        self._events.issue(core.agent, wqe.posted, wqe.origin)

    def reap(self, core: AiCore, first: int, last_block: int, status: CqeStatus) -> int:
        """A CQE ends the WQEs from ``first`` to the one with that block. Returns their blocks."""
        index = first
        while True:
            wqe = self.open.pop(index & INDEX_MASK)
            self._events.acquire(core.agent, wqe.completed)
            index += wqe.blocks
            if (index - 1) & INDEX_MASK == last_block:
                self._note(wqe, status)
                return index - first

    def on_fetched(self, record: Any) -> None:
        wqe = self.open[record.index]
        wqe.fetched_at = self._world.scheduler.moment()
        self._events.acquire(wqe.agent, wqe.posted)
        if record.flags_place_odr == PlaceOrder.STRONG:
            self._events.acquire(wqe.agent, self._ordered)
        if record.flags_fence:
            self._events.acquire(wqe.agent, self._reads)

    def on_issued(self, record: Any) -> None:
        wqe = self.open[record.index]
        request, agent, events = wqe.request, wqe.agent, self._events
        assert request.remote is not None
        if record.role == Role.NOTIFY:
            assert request.signal is not None
            word, value = request.signal
            data = value.to_bytes(8, "little")
            events.flag_write(agent, word.allocation, record.remote_address, data, wqe.origin)
        elif record.role == Role.FETCHED_VALUE:
            address, size = record.remote_address, record.length
            if wqe.fetches:
                events.flag_fetch(agent, request.remote.allocation, request.remote.address, size)
            events.access(
                agent, AccessMode.WRITE, self._local(wqe, address), address, size, wqe.origin
            )
        else:
            self._announce_data(wqe, request.remote.allocation, record)
        # A WQE that waits for this one starts after it completes, so an early release is exact.
        if request.place_odr != PlaceOrder.NONE:
            events.release(agent, self._ordered)
        if request.opcode in (Opcode.READ, *_ATOMICS):
            events.release(agent, self._reads)

    def _announce_data(self, wqe: Wqe, remote: Allocation, record: Any) -> None:
        request, agent, origin, events = wqe.request, wqe.agent, wqe.origin, self._events
        far, near, size = record.remote_address, record.local_address, record.length
        if request.opcode in _ATOMICS:
            update = Update.ADD if request.opcode == Opcode.FAA else Update.OTHER
            if update is Update.OTHER or any(request.operands):
                events.flag_write(agent, remote, far, request.operands[:size], origin, update)
            return
        local = None if record.local_space == Space.IMMEDIATE else self._local(wqe, near)
        is_reduce = record.reduce_op != ReduceOp.NONE
        if local is not None and record.operation == Operation.READ:
            if wqe.is_flag:
                events.access(agent, AccessMode.WRITE, local, near, size, origin)
            else:
                events.copy(agent, local, near, remote, far, size, origin)
        elif local is not None and request.inline is None and not (is_reduce or wqe.is_flag):
            value = digest(local.region.read(near, size))
            events.copy(agent, remote, far, local, near, size, origin, value)
        else:
            self._announce_write(wqe, remote, far, local, near, size)

    def _announce_write(
        self, wqe: Wqe, remote: Allocation, far: int, local: Allocation | None, near: int, size: int
    ) -> None:
        """An inline write, a reduce, or the write of a flag."""
        request, agent, origin, events = wqe.request, wqe.agent, wqe.origin, self._events
        assert request.remote is not None
        if local is not None:
            events.access(agent, AccessMode.READ, local, near, size, origin)
        if request.reduce is not None:
            if size == request.remote.itemsize:
                events.flag_write(agent, remote, far, bytes(size), origin, Update.OTHER)
            else:
                events.access(agent, AccessMode.REDUCE, remote, far, size, origin)
        elif not wqe.is_flag:
            events.access(agent, AccessMode.WRITE, remote, far, size, origin)
        elif local is not None:
            events.flag_write(agent, remote, far, local.region.read(near, size), origin)
        else:
            data = (request.inline or b"")[far - request.remote.address :][:size]
            events.flag_write(agent, remote, far, data, origin)

    def _local(self, wqe: Wqe, address: int) -> Allocation:
        """The allocation that the poster meant, even if the address has strayed from it."""
        for start, size in wqe.request.sges:
            if start.address <= address < start.address + size:
                return start.allocation
        return self._world.pes[self.pe].memory.allocation_at(address)

    def on_retired(self, record: Any) -> None:
        wqe = self.open[record.index]
        request, remote = wqe.request, wqe.request.remote
        if wqe.is_flag and request.opcode == Opcode.READ and remote and not record.status:
            seen = b"".join(p.allocation.region.read(p.address, size) for p, size in request.sges)
            if seen:
                self._events.flag_read(
                    wqe.agent, remote.allocation, remote.address, seen, wqe.origin
                )
        if self._world.timed:
            self._events.spent(wqe.agent, wqe.origin, wqe.fetched_at, f"udma to PE {self.peer}")
        self._events.release(wqe.agent, wqe.completed)
        self._events.end(wqe.agent)

    def on_error(self, record: Any) -> None:
        self._note(self.open[record.index], CqeStatus(record.status))

    def on_warning(self, record: Any) -> None:
        anomaly = Anomaly(record.anomaly)
        if anomaly is Anomaly.CQ_FULL:
            self.held = record.index
            return
        wqe = self.open.get(record.index) or next(reversed(self.open.values()), None)
        place = (
            (wqe.agent, wqe.origin) if wqe else (Agent(self.pe, "udma", AgentKind.WQE), Origin())
        )
        problem = anomaly.name.lower().replace("_", " ")
        message = f"PE {self.pe}'s UDMA queue to PE {self.peer} is corrupt: {problem}"
        self._world.report.add(Kind.MISUSE, message, place)

    def _note(self, wqe: Wqe, status: CqeStatus) -> None:
        """Report a failure once, whether or not anybody polls for it."""
        is_news, wqe.status = status is not wqe.status, status
        if is_news and status not in (CqeStatus.OK, CqeStatus.FLUSHED):
            kind, cause = _FAILURES.get(status, (Kind.ACCESS_FAULT, "the engine refused it"))
            message = (
                f"PE {self.pe}: {wqe.origin.named('the WQE')}, to PE {self.peer}, failed with CQE "
                f"status {status_text(status)}: {cause}. The queue flushes every later WQE"
            )
            self._world.report.add(kind, message, (wqe.agent, wqe.origin))


def status_text(status: CqeStatus) -> str:
    return f"{status >> 8}/{status & 0xFF} ({status.name.lower().replace('_', ' ')})"


class _Listener:
    def __init__(self, world: World) -> None:
        self.ledgers: dict[tuple[int, int], Ledger] = {}
        self._world = world
        self._listen(udma.ERROR, Ledger.on_error)
        self._listen(udma.WARNING, Ledger.on_warning)
        if world.observed:
            self._listen(udma.FETCHED, Ledger.on_fetched)
            self._listen(udma.ISSUED, Ledger.on_issued)
            self._listen(udma.RETIRED, Ledger.on_retired)
        world.deadlock_hooks.append(lambda: list(self._held()) if self._others_wait() else [])
        world.exit_hooks.append(self._report_leftovers)

    def _listen(self, port: Port, handler: Callable[[Ledger, Any], None]) -> None:
        def route(record: Record) -> None:
            fields = port.codec.unpack(record.payload)
            handler(self.ledgers[record.pe, fields.queue], fields)

        self._world.on_record(port, route)

    def _others_wait(self) -> bool:
        """A WQE that never starts is only a leftover, if nobody waits for it."""
        return not all(pe.host.returned for pe in self._world.pes)

    def _held(self) -> Iterator[Stuck]:
        for ledger in self.ledgers.values():
            if ledger.held is not None and (wqe := ledger.open.get(ledger.held)):
                what = f"waits for room in the CQ, which only {wqe.agent.settled_by} empties"
                yield Stuck(wqe.agent, wqe.origin, what)

    def _report_leftovers(self) -> None:
        if not self._world.settings.check:
            return
        for ledger in self.ledgers.values():
            if wqe := next(reversed(ledger.open.values()), None):
                message = (
                    f"PE {ledger.pe} ends with no {wqe.agent.settled_by} after "
                    f"{wqe.origin.named('the WQE')}, so the transfer may still be under way"
                )
                self._world.report.add(Kind.LEFTOVER, message, (wqe.agent, wqe.origin))
