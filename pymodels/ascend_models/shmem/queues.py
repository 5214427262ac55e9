"""A PE's send and completion rings for one peer, and the software that drives them."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ascend_hdl.formats.codec import Codec
from ascend_hdl.formats.udma_rings import BLOCK_BYTES, MAX_WQE_BLOCKS, Cqe, CqeStatus, Opcode

from .. import cce
from ..aicore.core import AiCore
from ..aicore.uncached import poll_until
from ..base.agents import Agent
from ..base.errors import Fault, UsageError
from ..base.origin import Origin
from ..base.report import Place
from ..drivers.pe import DrivenPe
from ..drivers.udma.queue import INDEX_MASK
from ..drivers.udma.work import Intent
from ..drivers.udma.wqe import Route, WorkRequest, encode
from ..engine.pointer import Pointer
from ..engine.process import current
from ..events import AccessMode
from ..pto.events import order_pipes
from ..settings.chips import CHIPS
from . import defects
from .library import DataOpEngine, Local, library, local, world_pe

_COUNT_MASK, _CQ_DOORBELL_MASK = 0xFFFF_FFFF, 0xFF_FFFF

_CQE = Codec(Cqe)
_SPARE_SLOTS = 10
"""The vendor's library reads CQEs when its count of WQEs comes this close to the ring's size."""
_OWNER_BIT = _CQE.pack(owner=1)
_COUNTERS = struct.Struct("<4Q")


class Stage(NamedTuple):
    """Where in UB a WQE is built before MTE3 copies it to the ring."""

    buffer: Pointer
    sync_id: int


@dataclass
class _Counters:
    """Free-running. They live in a cache line of their own, which only the queue's core uses."""

    head: int
    """Blocks posted."""
    signalled: int
    """Blocks up to the last WQE that asks for a CQE."""
    tail: int
    """Blocks that are known to be complete."""
    cq_tail: int
    """CQEs read."""

    def pack(self) -> bytes:
        return _COUNTERS.pack(self.head, self.signalled, self.tail, self.cq_tail)


def require_udma() -> None:
    require_udma_unit()
    if library().options.data_op_engine_type is DataOpEngine.MTE:
        process = current()
        mte, udma = map(process.spell, ("DATA_OP_MTE", "DATA_OP_UDMA"))
        raise Fault(
            f"{process.here().call or 'this call'} needs UDMA's queues, and SHMEM makes none when "
            f"it is initialised with {mte}; pass {udma} to {process.spell('init_attr')}"
        )


def require_udma_unit() -> None:
    process = current()
    if "udma" not in process.world.chip.units:
        able = ", ".join(chip.name for chip in CHIPS if "udma" in chip.units)
        raise UsageError(
            f"{process.here().named('this call')} needs UDMA, which {process.world.chip.name} "
            f"lacks; choose from {able}"
        )


def route_to(peer: int) -> Route:
    eid = int.from_bytes(f"ascend-cosim-{peer:03}".encode(), "big")
    return Route(eid, 1 + peer, *library().heaps[peer].token)


def _queues(state: Local) -> dict[int, QueuePair]:
    return {}


def existing_queue(core: AiCore, peer: int) -> QueuePair | None:
    require_udma()
    if local().device is not None:
        raise Fault("the UDMA queues belong to the checkout of SHMEM: make this call in C++")
    return local().state(_queues).get(world_pe(peer))


def queue_to(core: AiCore, peer: int) -> QueuePair:
    """A queue is set up when it is first used, so that idle pairs of PEs cost nothing."""
    if (queue := existing_queue(core, peer)) is not None:
        return queue
    if peer == core.pe.number:
        raise Fault("UDMA has no queue to the caller's own PE; skip it, or use an MTE call for it")
    queue = local().state(_queues)[world_pe(peer)] = QueuePair(core.pe, world_pe(peer))
    return queue


class QueuePair:
    """The library's side of a queue: it builds WQEs, rings the doorbells and polls for CQEs."""

    def __init__(self, pe: DrivenPe, peer: int) -> None:
        shared = library()
        self.peer = peer
        self._depth, self._cq_depth = shared.options.sq_depth, shared.options.cq_depth
        self._route = route_to(peer)
        self._queue = pe.udma.open_queue(peer, self._route.eid, self._depth, self._cq_depth)
        self._true_counters = bytes(_COUNTERS.size)
        self._last_user: tuple[Agent, Origin] | None = None
        self._in_use = False
        self._wqes = 0
        self.is_stock = True
        """Whether all its WQEs are ones that the vendor's library posts."""
        self._add: tuple[bytes | None, Place] | None = None
        """The last atomic add since a quiet, with its operand if that is a float."""
        rule = "its counters have no lock: give each peer to one core"
        self._claim = replace(self._queue.doorbell.allocation, size=1, rule=rule)
        """Stands for the queue in the checker, which then sees two cores' uses of it as a race."""

    def post(
        self, core: AiCore, request: WorkRequest, stage: Stage | None = None, fetches: bool = False
    ) -> None:
        """Write the WQE to the ring, by scalar stores unless staged, and ring the doorbell."""
        with self._counters(core) as counters:
            self._post(core, counters, request, stage, fetches)

    def quiet(self, core: AiCore) -> CqeStatus:
        """Wait for every WQE that this core knows of. Returns the first status that is not OK."""
        known = self._load_counters(core)
        self._add = None
        if known.tail == known.head:
            return CqeStatus.OK
        with self._counters(core) as counters:
            if counters.signalled != counters.head:
                self._post(core, counters, WorkRequest(Opcode.NOP), None, False)
            return self._reap(core, counters, counters.head)

    def scratch(self, core: AiCore) -> Pointer:
        """A word for the next WQE's operand or result. Each slot of the ring has its own."""
        with self._counters(core) as counters:
            self._make_room(core, counters, 1)
            return self._queue.scratch + 8 * (counters.head % self._depth)

    def note_add(self, core: AiCore, float_operand: bytes | None) -> None:
        """Upstream has one word for a float add's operand, and for any integer add's old value."""
        self._warn_of_add(lambda operand: operand != float_operand)
        self._add = float_operand, (core.agent, core.here())

    def note_fetch(self, is_checked: bool) -> None:
        """That word takes a fetch's result too. A later compare-and-swap may check the result."""
        self._warn_of_add(lambda operand: operand is not None or not is_checked)

    def _warn_of_add(self, collides: Callable[[bytes | None], bool]) -> None:
        if self._add is not None and collides(self._add[0]):
            _, place = self._add
            what = (
                f"uses the one scratch word of the UDMA queue to PE {self.peer}, while "
                f"{place[1].named('an add')} may still be using it: one can get the other's value"
            )
            defects.warn(defects.ONE_SCRATCH_WORD, what, place)

    def _load_counters(self, core: AiCore) -> _Counters:
        at = self._queue.context
        data = core.scalar.load(at.allocation, at.address, _COUNTERS.size, None)
        return _Counters(*_COUNTERS.unpack(data))

    @contextmanager
    def _counters(self, core: AiCore) -> Iterator[_Counters]:
        """They have no lock, and pass through the core's cache."""
        counters = self._load_counters(core)
        core.settle()
        if self._last_user and (self._in_use or counters.pack() != self._true_counters):
            agent, origin = self._last_user
            raise Fault(
                f"two cores use the UDMA queue to PE {self.peer}: {agent.name} did so in "
                f"{origin.named('a call')}, and this core has stale counters. Give each peer to "
                f"one core; to hand a peer over, {core.spell('quiet')}() on both cores, with a "
                "sync in between"
            )
        origin = core.here()
        self._in_use, self._last_user = True, (core.agent, origin)
        # Two cores that only this schedule kept apart are as wrong.
        core.events.access(
            core.agent, AccessMode.WRITE, self._claim, self._claim.address, 1, origin
        )
        try:
            yield counters
            self._true_counters = counters.pack()
            _store(core, self._queue.context, self._true_counters)
        finally:
            self._in_use = False

    def _post(
        self,
        core: AiCore,
        counters: _Counters,
        request: WorkRequest,
        stage: Stage | None,
        fetches: bool,
    ) -> None:
        head, depth = counters.head, self._depth
        wqe = encode(request, self._route, head, depth)
        blocks = len(wqe) // BLOCK_BYTES
        if not request.cqe and head + blocks - counters.signalled > depth - MAX_WQE_BLOCKS:
            request = replace(request, cqe=True)  # Or nothing would ever free the ring.
            wqe = encode(request, self._route, head, depth)
        self._make_room(core, counters, blocks)
        if self.is_stock and head % depth + blocks > depth:
            what = (
                f"posts a WQE of {blocks} blocks in the last slot of the ring to PE {self.peer}, "
                "and the library writes its end past the ring"
            )
            defects.warn(defects.PAST_THE_RING, what)
        self._wqes += 1
        slots = [self._queue.sq + (head + i) % depth * BLOCK_BYTES for i in range(blocks)]
        if stage is None:
            for i, slot in enumerate(slots):
                _store(core, slot, wqe[i * BLOCK_BYTES : (i + 1) * BLOCK_BYTES])
                cce.dcci(slot)
        else:
            _copy_through(core, stage, wqe, slots)
        self._queue.intent = Intent.of(request, fetches)
        counters.head += blocks
        if request.cqe:
            counters.signalled = counters.head
        cce.st_dev(counters.head & _COUNT_MASK, self._queue.doorbell)

    def _make_room(self, core: AiCore, counters: _Counters, blocks: int) -> None:
        if (needed := counters.head + blocks - self._depth) > counters.tail:
            if (
                self.is_stock
                and (wqes := self._wqes - counters.cq_tail) < self._depth - _SPARE_SLOTS
            ):
                what = (
                    f"finds the ring to PE {self.peer} full with {wqes} WQEs. The library counts "
                    "WQEs and not their blocks, so it overwrites some that may not have been read"
                )
                defects.warn(defects.RING_OVERRUN, what)
            self._reap(core, counters, needed)

    def _reap(self, core: AiCore, counters: _Counters, up_to: int) -> CqeStatus:
        """Read CQEs until the WQEs before block ``up_to`` are complete."""
        outcome, told = CqeStatus.OK, counters.cq_tail
        while counters.tail < up_to:
            if counters.cq_tail - told == self._cq_depth:  # The engine has no room for the next.
                cce.st_dev((told := counters.cq_tail) & _CQ_DOORBELL_MASK, self._queue.cq_doorbell)
            last_block, status = self._await_cqe(core, counters.cq_tail)
            counters.cq_tail += 1
            counters.tail += (last_block + 1 - counters.tail) & INDEX_MASK
            outcome = outcome or status
        cce.st_dev(counters.cq_tail & _CQ_DOORBELL_MASK, self._queue.cq_doorbell)
        return outcome

    def _await_cqe(self, core: AiCore, number: int) -> tuple[int, CqeStatus]:
        lap, slot = divmod(number, self._cq_depth)
        entry, owner = self._queue.cq + slot * BLOCK_BYTES, 0 if lap % 2 else _OWNER_BIT
        wanted = f"CQE {number} of the UDMA queue to PE {self.peer}"
        word = poll_until(core, entry.cast(np.uint64), lambda w: w & _OWNER_BIT == owner, wanted)
        cqe = _CQE.unpack(word)
        return cqe.entry_idx, CqeStatus(cqe.status << 8 | cqe.substatus)


def _copy_through(core: AiCore, stage: Stage, wqe: bytes, slots: list[Pointer]) -> None:
    buffer, sync_id = stage
    _store(core, buffer, wqe)
    order_pipes(cce.PIPE_S, cce.PIPE_MTE3, sync_id)
    for i, slot in enumerate(slots):
        cce.copy_ubuf_to_gm_align(slot, buffer + i * BLOCK_BYTES, 0, 1, BLOCK_BYTES)
    order_pipes(cce.PIPE_MTE3, cce.PIPE_S, sync_id)


def _store(core: AiCore, start: Pointer, data: bytes) -> None:
    core.scalar.store(start.allocation, start.address, data, None)
