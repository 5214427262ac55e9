"""One queue pair, followed from the hardware's side: doorbells, the ring and the engine's records.

So it makes no difference which software fills the ring. A WQE comes after whoever rang the doorbell
for it, and before whoever tells the engine, through the CQ's doorbell, that its CQE has been read.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import repeat
from typing import NamedTuple

import numpy as np

from ascend_hdl.formats.udma import INDEX_BITS, Anomaly
from ascend_hdl.formats.udma_rings import BLOCK_BYTES, CqeStatus, Opcode, PlaceOrder

from ...base.agents import Agent, AgentKind
from ...base.consequences import FLUSHES
from ...base.findings import Kind
from ...base.memory import LINE, Allocation, MemorySpace, Region
from ...base.origin import Origin
from ...base.vocabulary import spell
from ...engine.memory import Store
from ...engine.pointer import Pointer
from ...engine.world import Pe, Stuck
from ...events import AccessMode, SyncPoint
from .compiled import CompiledPoster
from .records import Amiss, Fetched, Issued, Retired
from .work import ATOMICS, Intent, Posting, Transfers
from .wqe import WorkRequest, combined_address, decode

__all__ = ["INDEX_MASK", "RINGS_BYTES", "Queue", "status_text"]

INDEX_MASK = (1 << INDEX_BITS) - 1
RINGS_BYTES = 8 << 20
"""Of all that one queue keeps in memory."""

_CQ_OFFSET, _SCRATCH_OFFSET, _CONTEXT_OFFSET = 2 << 20, 4 << 20, 5 << 20
_DOORBELL_PAGES, _PAGE, _DOORBELL_OFFSET = 0x1380_0000_0000, 4096, 0x80
_FAILURES = {
    CqeStatus.UNSUPPORTED_OPCODE: (Kind.MISUSE, "the engine does not run this opcode"),
    CqeStatus.LOCAL_LENGTH: (Kind.MISUSE, "a WQE moves at most 256 MiB, and an atomic 4 or 8 B"),
    CqeStatus.LOCAL_ACCESS: (Kind.ACCESS_FAULT, "its local address is not mapped"),
    CqeStatus.REMOTE_UNSUPPORTED: (Kind.MISUSE, "an atomic or a reduce needs aligned elements"),
    CqeStatus.REMOTE_ACCESS: (Kind.ACCESS_FAULT, "the token is wrong, or it leaves the heap"),
}


def status_text(status: CqeStatus) -> str:
    return f"{status >> 8}/{status & 0xFF} ({status.name.lower().replace('_', ' ')})"


@dataclass(slots=True)
class _Started:
    transfers: Transfers
    blocks: int
    cycle: int


class _Finished(NamedTuple):
    cqe: int | None
    """The count of the queue's CQEs before its own, if it has one."""
    end: int
    """The index of the WQE after it."""
    point: SyncPoint


class Queue:
    """A PE's send ring and completion ring for one peer. Software needs only its pointers."""

    def __init__(self, pe: Pe, peer: int, rings: Region, depth: int) -> None:
        name, base = f"the UDMA queue to PE {peer}", rings.address + peer * RINGS_BYTES
        memory = Allocation(pe.number, base, RINGS_BYTES, name, rings, zeroed=True, checked=False)
        self.sq = Pointer(pe.memory.add(memory))
        self.cq = self.sq + _CQ_OFFSET
        self.scratch = self.sq + _SCRATCH_OFFSET
        """Room for a word for each block of the ring, such as an atomic's old value."""
        self.context = self.sq + _CONTEXT_OFFSET
        """A cache line for software's own counters."""
        self.cq_doorbell = (self.context + LINE).cast(np.uint32)
        page = Allocation(
            pe.number, _DOORBELL_PAGES + peer * _PAGE, _PAGE, name, space=MemorySpace.DEVICE
        )
        self.doorbell = (Pointer(page) + _DOORBELL_OFFSET).cast(np.uint32)
        self.intent: Intent | None = None
        """A library may set it before it rings the doorbell for one WQE, for sharper findings."""
        self._pe, self._peer, self._depth = pe, peer, depth
        self._world, self._events = pe.world, pe.world.events
        self._head = self._cq_tail = self._reaped_to = 0
        self._postings: dict[int, Posting] = {}
        """The latest for each block of the ring."""
        self._latest: Posting | None = None
        self._started: dict[int, _Started] = {}
        self._finished: deque[_Finished] = deque()
        self._held: int | None = None
        """The WQE that waits for room in the CQ."""
        self._ordered, self._reads = SyncPoint(), SyncPoint()
        self._compiled: CompiledPoster | None = None

    def give_to_compiled_code(
        self, scratch: Allocation, find: Callable[[int], tuple[Allocation, int] | None]
    ) -> Allocation:
        """Returns the send ring. The checker watches it, since that code may be wrong."""
        name, size = f"the UDMA send ring to PE {self._peer}", self._depth * BLOCK_BYTES
        ring = self._pe.memory.add(replace(self.sq.allocation, size=size, name=name, checked=True))
        self._compiled = CompiledPoster(ring, scratch, self._pe, self._peer, find)
        return ring

    def on_doorbell(self, store: Store) -> None:
        wait = f"{spell('udma_quiet', store.origin)}({self._peer})"
        agent = self._agent(store.agent, wait)
        posting = Posting(agent, store.origin, store.is_flag, SyncPoint(), self.intent)
        self._events.issue(store.agent, posting.point, store.origin)
        self._latest, self.intent = posting, None
        added = (store.value - self._head) & INDEX_MASK
        if added <= self._depth:  # The engine ignores any other head, and warns of it.
            compiled = self._compiled
            intents = compiled.intents(self._head, added) if compiled else repeat(posting.intent)
            for index, intent in zip(range(self._head, self._head + added), intents, strict=False):
                self._postings[index % self._depth] = posting._replace(intent=intent)
                if intent is not None and intent.request.opcode != Opcode.READ:
                    self._note_writes(intent.request)
            for index in range(self._head, self._head + added):
                self._note_combining(self.sq.address + index % self._depth * BLOCK_BYTES)
            self._head = store.value & INDEX_MASK

    def _note_writes(self, request: WorkRequest) -> None:
        for target in (request.remote, request.signal and request.signal[0]):
            if target is not None:
                self._world.scheduler.path.will_write(self._peer, target.address)

    def _note_combining(self, block: int) -> None:
        """A later block of a WQE may pass for a first one. That errs on the safe side."""
        address = combined_address(self.sq.allocation.region.read(block, BLOCK_BYTES))
        peer = self._world.pes[self._peer]
        if address is not None and (allocation := peer.memory.find(address)):
            peer.combining.by_udma.add((allocation.address, allocation.end))

    def on_cq_doorbell(self, store: Store) -> None:
        """A CQE ends its own WQE, and the earlier ones that have none."""
        read, finished = (store.value - self._cq_tail) & INDEX_MASK, self._finished
        self._held, covered = None, 0
        for position, each in enumerate(finished, 1):
            if each.cqe is not None:
                if (each.cqe - self._cq_tail) & INDEX_MASK >= read:
                    break
                covered = position
        for _ in range(covered):
            cqe, self._reaped_to, point = finished.popleft()
            self._events.acquire(store.agent, point)
            if cqe is not None:
                self._cq_tail = (cqe + 1) & INDEX_MASK

    def on_fetched(self, record: Fetched) -> None:
        posting, events = self._postings[record.index % self._depth], self._events
        slots = ((record.index + block) % self._depth for block in range(record.blocks))
        starts = [self.sq.address + slot * BLOCK_BYTES for slot in slots]
        wqe = decode(b"".join(self.sq.allocation.region.read(at, BLOCK_BYTES) for at in starts))
        agent = self._agent(posting.agent.issuer, posting.agent.settled_by)
        transfers = Transfers(self._pe, self._peer, wqe, posting, agent)
        cycle = self._world.scheduler.moment()
        self._started[record.index] = _Started(transfers, record.blocks, cycle)
        events.acquire(agent, posting.point)
        if self._compiled is not None:
            for at in starts:
                ring = self._compiled.ring
                events.access(agent, AccessMode.READ, ring, at, BLOCK_BYTES, posting.origin)
        if wqe.place_odr == PlaceOrder.STRONG:
            events.acquire(agent, self._ordered)
        if wqe.fence:
            events.acquire(agent, self._reads)

    def on_issued(self, record: Issued) -> None:
        transfers = self._started[record.index].transfers
        transfers.issued(record)
        # A WQE that waits for this one starts after it completes, so an early release is exact.
        if transfers.wqe.place_odr != PlaceOrder.NONE:
            self._events.release(transfers.agent, self._ordered)
        if transfers.wqe.opcode in (Opcode.READ, *ATOMICS):
            self._events.release(transfers.agent, self._reads)

    def on_retired(self, record: Retired) -> None:
        started, completed = self._started.pop(record.index), SyncPoint()
        agent, origin = started.transfers.agent, started.transfers.origin
        if record.status is CqeStatus.OK:
            started.transfers.succeeded()
        if self._world.timed:
            self._events.spent(agent, origin, started.cycle, f"udma to PE {self._peer}")
        self._events.release(agent, completed)
        self._events.end(agent)
        cqe, end = record.cq_index if record.has_cqe else None, record.index + started.blocks
        self._finished.append(_Finished(cqe, end & INDEX_MASK, completed))

    def on_error(self, record: Retired) -> None:
        """Report a failure, whether or not anybody polls for it."""
        agent, origin, *_ = self._postings[record.index % self._depth]
        kind, cause = _FAILURES.get(record.status, (Kind.ACCESS_FAULT, "the engine refused it"))
        message = (
            f"PE {agent.pe}: {origin.named('the WQE')}, to PE {self._peer}, failed with CQE "
            f"status {status_text(record.status)}: {cause}. {FLUSHES}"
        )
        self._world.report.add(kind, message, (agent, origin))

    def on_warning(self, record: Amiss) -> None:
        if record.anomaly is Anomaly.CQ_FULL:
            self._held = record.index
            return
        is_of_a_wqe = record.anomaly in (Anomaly.OWNER_MISMATCH, Anomaly.CQE_LOST)
        posting = self._postings[record.index % self._depth] if is_of_a_wqe else self._latest
        place = (posting.agent, posting.origin) if posting else (self._agent(None, ""), Origin())
        problem = record.anomaly.name.lower().replace("_", " ")
        message = f"PE {self._pe.number}'s UDMA queue to PE {self._peer} is corrupt: {problem}"
        self._world.report.add(Kind.MISUSE, message, place)

    def stuck(self) -> list[Stuck]:
        if self._held is None:
            return []
        agent, origin, *_ = self._postings[self._held % self._depth]
        what = f"waits for room in the CQ, which only {agent.settled_by} empties"
        return [Stuck(agent, origin, what)]

    def on_exit(self) -> None:
        is_open = self._reaped_to != self._head or self._finished or self._started
        if self._latest is not None and is_open:
            self._events.abandoned(self._latest.agent, self._latest.origin)

    def _agent(self, poster: Agent | None, wait: str) -> Agent:
        pe, kind = self._pe.number, AgentKind.WQE
        family = (pe, "udma", self._peer)
        return Agent(pe, "udma", kind, family=family, issuer=poster, settled_by=wait)
