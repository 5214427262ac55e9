"""Sets up a PE's UDMA queues, rings their doorbells, and hands each its records."""

from collections import defaultdict, deque
from collections.abc import Callable
from functools import partial

from ascend_hdl.formats import udma

from ...engine.memory import Store
from ...engine.world import Pe, Stuck
from ..driver import Driver
from .queue import RINGS_BYTES, Queue
from .records import Amiss, Fetched, Issued, Retired

__all__ = ["UdmaDriver"]

_RINGS = 0x1300_0000_0000


class UdmaDriver(Driver):
    """One PE's UDMA engine. The queue to a peer has that peer's number."""

    def __init__(self, pe: Pe) -> None:
        super().__init__(pe)
        self.queues: dict[int, Queue] = {}
        self._held_doorbells: dict[int, deque[tuple[int, Callable[[], None]]]] = defaultdict(deque)
        self._rings = pe.memory.map(_RINGS, len(self.world.pes) * RINGS_BYTES)
        queues = self.queues
        self._listen(udma.ERROR, Retired, lambda each: queues[each.queue].on_error(each))
        self._listen(udma.WARNING, Amiss, lambda each: queues[each.queue].on_warning(each))
        if self.world.observed:
            self._listen(udma.FETCHED, Fetched, lambda each: queues[each.queue].on_fetched(each))
            self._listen(udma.ISSUED, Issued, lambda each: queues[each.queue].on_issued(each))
            self._listen(udma.RETIRED, Retired, lambda each: queues[each.queue].on_retired(each))
        self.world.deadlock_hooks.append(self._stuck)

    def open_queue(self, peer: int, eid: int, sq_depth: int, cq_depth: int) -> Queue:
        """``eid`` is the peer's, as WQEs hold it. Both depths are powers of two."""
        queue = self.queues[peer] = Queue(self.pe, peer, self._rings, sq_depth)
        self._send(
            udma.SETUP,
            queue=peer,
            sq_address=queue.sq.address,
            sq_depth_log2=sq_depth.bit_length() - 1,
            cq_address=queue.cq.address,
            cq_depth_log2=cq_depth.bit_length() - 1,
            cq_doorbell_address=queue.cq_doorbell.address,
            peer=peer,
            eid=eid,
            local_jetty=peer,
            remote_jetty=self.pe.number,
        )
        self.pe.memory.on_store(queue.doorbell.address, partial(self._ring, peer))
        self.pe.memory.on_store(queue.cq_doorbell.address, partial(self._ring_cq, peer))
        self.world.exit_hooks.append(queue.on_exit)
        return queue

    def close_queues(self) -> None:
        """Give the queues that are opened from now on rings that are zeroed."""
        self.pe.memory.unmap(self._rings)
        self._rings = self.pe.memory.map(_RINGS, len(self._rings.array))

    def _ring(self, peer: int, store: Store) -> None:
        self.queues[peer].on_doorbell(store)
        ring = partial(self._send, udma.DOORBELL, queue=peer, head=store.value & 0xFFFF_FFFF)
        scheduler, held = self.world.scheduler, self._held_doorbells[peer]
        late = scheduler.late(self.pe.number, f"udma_to_{peer}", store.origin)
        if not (late or held):
            ring()
            return
        held.append((late, ring))
        if len(held) == 1:
            scheduler.after(late, partial(self._let_through, peer))

    def _let_through(self, peer: int) -> None:
        """A doorbell that is late keeps the later ones of its queue behind it."""
        held = self._held_doorbells[peer]
        held.popleft()[1]()
        if held:
            self.world.scheduler.after(held[0][0], partial(self._let_through, peer))

    def _ring_cq(self, peer: int, store: Store) -> None:
        self.queues[peer].on_cq_doorbell(store)
        self._send(udma.CQ_SNOOP, queue=peer)

    def _stuck(self) -> list[Stuck]:
        if all(pe.returned for pe in self.world.pes):
            return []  # A WQE that never starts is only a leftover, if nobody waits for it.
        return [stuck for queue in self.queues.values() for stuck in queue.stuck()]
