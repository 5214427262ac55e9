"""Decides whether a WQE may start. One that may not is sent back, so it blocks no other queue."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..config import UdmaConfig
from ..formats.udma import CQ_SNOOP, FETCHED, INDEX_BITS, SETUP, WARNING, Anomaly
from ..formats.udma_rings import CqeStatus, PlaceOrder
from ..lib.fields import assign, fields_of
from ..lib.queue import FreeList
from ..lib.storage import Table
from .records import ConsumerCount, Finished, Job, Released, Rewind, Work, notice
from .rules import admit_rules
from .storage import BitSet

__all__ = ["Admit"]


_OVERTAKING = (PlaceOrder.NONE, PlaceOrder.RELAXED)
"""These start without waiting for earlier WQEs. The spare code counts as strong."""


class Admit(wiring.Component):
    """Starts a WQE once it has a slot and room in its CQ, and its fence and order are met.

    A WQE that has to wait is sent back to be fetched again.

    Latency: 1 cycle. That holds for ``rewind`` and ``wake`` alike, so no wake-up is lost.

    Ports:
        installed: A queue has been set up.
        snooped: Software has written a CQ doorbell record.
        consumed: What such a record holds.
        finished: A job has ended; after a fault, the later WQEs of its queue are flushed.
        released: A WQE has retired, and its slot is free.
        work: The WQEs that want to start.
        jobs: One for each of those. One that is turned away has ``discard``, since its pieces have
            gone ahead.
        opened, fetched: A job starts: for the other stages, and as a trace.
        rewind: Fetch this WQE again later.
        wake: A bit for each queue that may be able to go on.
        warning: A CQ is full, or a WQE has the wrong owner bit.
        drained: No WQE is offered or in flight.
        busy: High while it needs a clock edge.
    """

    def __init__(self, config: UdmaConfig) -> None:
        self._config = config
        super().__init__(
            {
                "installed": In(notice(SETUP.layout)),
                "snooped": In(notice(CQ_SNOOP.layout)),
                "consumed": In(notice(ConsumerCount)),
                "finished": In(notice(Finished)),
                "released": In(notice(Released)),
                "work": In(stream.Signature(Work)),
                "jobs": Out(stream.Signature(Job)),
                "opened": Out(notice(Job)),
                "rewind": Out(notice(Rewind)),
                "wake": Out(config.queues),
                "fetched": FETCHED.member,
                "warning": Out(stream.Signature(WARNING.layout)),
                "drained": Out(1),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, count = self._config, self._config.queues
        setup, work, released = self.installed.payload, self.work.payload, self.released.payload
        job, warning, queue = self.jobs.payload, self.warning, self.work.payload.queue
        m.submodules.slots = slots = FreeList(config.slots)

        # Free-running counts of WQEs, kept apart so that each table has one writer.
        tally = range(config.slots_per_queue + 1)
        kinds = {"ordered": tally, "reads": tally}
        begun = Table(m, "begun", count, next_index=INDEX_BITS, wqes=INDEX_BITS, **kinds)
        ended = Table(m, "ended", count, wqes=tally, without_cqe=INDEX_BITS, **kinds)
        consumed = Table(m, "consumed", count, cqes=INDEX_BITS)
        contexts = Table(m, "contexts", count, cq_depth_log2=4)
        failed = BitSet(m, "failed", count)
        rechecked = BitSet(m, "rechecked", count)  # Reading the record again would tell no more.
        stalled = BitSet(m, "stalled", count)  # CQ_FULL has been reported for the next WQE.

        started, retired = begun.read(queue), ended.read(queue)
        cqes_read = consumed.read(queue).cqes
        cq_depth_log2 = contexts.read(queue).cq_depth_log2
        in_flight = Signal.like(retired.wqes)
        promised = Signal(INDEX_BITS)
        cq_full = Signal()
        must_wait = Signal()
        m.d.comb += [
            in_flight.eq(started.wqes - retired.wqes),
            promised.eq(started.wqes - retired.without_cqe - cqes_read),
            cq_full.eq((promised >> cq_depth_log2).any()),
            must_wait.eq(
                (in_flight == config.slots_per_queue)
                | (work.flags.fence & (started.reads != retired.reads))
                | (
                    ~work.flags.place_odr.matches(*_OVERTAKING)
                    & (started.ordered != retired.ordered)
                )
            ),
            self.work.ready.eq(~self.jobs.valid & ~warning.valid & slots.lend.valid),
        ]

        def warn(anomaly: Anomaly) -> None:
            m.d.sync += warning.valid.eq(1)
            m.d.sync += assign(warning.payload, queue=queue, anomaly=anomaly, index=work.index)

        m.d.sync += [self.opened.valid.eq(0), self.rewind.valid.eq(0)]
        with m.If(warning.ready):
            m.d.sync += warning.valid.eq(0)
        with m.If(self.jobs.ready):
            m.d.sync += self.jobs.valid.eq(0)

        with m.If(self.work.valid & self.work.ready):
            m.d.sync += [
                self.jobs.valid.eq(1),
                *assign(job, slot=slots.lend.payload, work=work, discard=1),
                job.work.status.eq(Mux(failed.has(queue), CqeStatus.FLUSHED, work.status)),
                *assign(self.rewind.payload, queue=queue, index=work.index, reread_record=0),
            ]
            with m.If(work.index != started.next_index):
                pass  # It was already on its way when an earlier WQE was sent back.
            with m.Elif(must_wait):
                m.d.sync += self.rewind.valid.eq(1)
            with m.Elif(cq_full):
                m.d.sync += self.rewind.valid.eq(1)
                with m.If(~rechecked.has(queue)):
                    m.d.sync += self.rewind.payload.reread_record.eq(1)
                    rechecked.add(queue)
                with m.Elif(~stalled.has(queue)):
                    stalled.add(queue)
                    warn(Anomaly.CQ_FULL)
            with m.Else():
                m.d.comb += slots.lend.ready.eq(1)
                m.d.sync += [self.opened.valid.eq(1), job.discard.eq(0)]
                begun.write(
                    queue,
                    next_index=work.index + work.blocks,
                    wqes=started.wqes + 1,
                    **{kind: started[kind] + work.kind[kind] for kind in kinds},
                )
                rechecked.discard(queue)
                stalled.discard(queue)
                with m.If(work.wrong_owner):
                    warn(Anomaly.OWNER_MISMATCH)

        with m.If(self.opened.valid & (job.work.status != CqeStatus.OK)):
            failed.add(job.work.queue)
        with m.If(self.finished.valid & (self.finished.payload.status != CqeStatus.OK)):
            failed.add(self.finished.payload.queue)
        with m.If(self.consumed.valid):
            consumed.write(self.consumed.payload.queue, cqes=self.consumed.payload.count)
        so_far = ended.read(released.queue)
        with m.If(self.released.valid):
            ended.write(
                released.queue,
                wqes=so_far.wqes + 1,
                without_cqe=so_far.without_cqe + ~released.has_cqe,
                **{kind: so_far[kind] + released.kind[kind] for kind in kinds},
            )
        with m.If(self.snooped.valid):
            rechecked.discard(self.snooped.payload.queue)
        m.d.sync += self.wake.eq(
            self.released.valid << released.queue | self.snooped.valid << self.snooped.payload.queue
        )

        with m.If(self.installed.valid):
            empty = dict.fromkeys(kinds, 0)
            begun.write(setup.queue, next_index=setup.sq_index, wqes=setup.cq_index, **empty)
            ended.write(setup.queue, wqes=setup.cq_index, without_cqe=0, **empty)
            consumed.write(setup.queue, cqes=setup.cq_index)
            contexts.write(setup.queue, cq_depth_log2=setup.cq_depth_log2)
            for members in (failed, rechecked, stalled):
                members.discard(setup.queue)
        for members in (failed, rechecked, stalled):
            members.finish()

        m.d.comb += [
            slots.take_back.valid.eq(self.released.valid),
            slots.take_back.payload.eq(released.slot),
            self.opened.payload.eq(job),
            self.fetched.valid.eq(self.opened.valid),
            *assign(
                self.fetched.payload,
                **fields_of(job.work, "queue", "index", "blocks", "opcode", "flags"),
            ),
            self.drained.eq(slots.all_free & ~self.work.valid),
            self.busy.eq(self.opened.valid),
        ]
        freed = retired.without_cqe + cqes_read
        admit_rules(m, slots.lend.ready, started.wqes, freed, cq_depth_log2)
        return m
