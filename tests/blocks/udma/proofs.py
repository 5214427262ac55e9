# amaranth: UnusedElaboratable=no
"""Formal harnesses. Their inputs are free: one that would break a protocol is ignored."""

import itertools
from enum import IntEnum

from amaranth import Assert, Cover, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from ascend_hdl.config import UdmaConfig
from ascend_hdl.formats.transfer import Completion, Status
from ascend_hdl.formats.udma import Role
from ascend_hdl.formats.udma_rings import CqeStatus
from ascend_hdl.lib.fields import assign
from ascend_hdl.udma.admit import Admit
from ascend_hdl.udma.complete import Complete, _Event
from ascend_hdl.udma.records import Work
from ascend_hdl.udma.retire import Retire, _Step
from tests.blocks.inside import look_inside

TINY = UdmaConfig(queues=2, slots=4, slots_per_queue=3, transfers=4, prefetch_blocks=2)


class CqRoom(wiring.Component):
    """Admission, with any work and any retirements on two queues. It watches queue 0."""

    depth_log2: In(2)
    cq_index: In(16)
    work: In(Work)
    offer: In(1)
    accept: In(1)
    release: In(1)
    released_queue: In(1)
    has_cqe: In(1)
    newly_consumed: In(2)
    snoop: In(1)

    def elaborate(self, platform):
        m = Module()
        admit = Admit(TINY)
        inside = look_inside(m, admit, begun=1, ended=1, contexts=1, consumed=1)
        installed, depth_log2 = Signal(), Signal(2)
        consumed, unread, in_flight = Signal(16), Signal(4), Signal(2)
        opens = admit.opened.valid & (admit.opened.payload.work.queue == 0)
        ends = admit.released.valid & (self.released_queue == 0)
        writes = ends & self.has_cqe
        freed = Mux(self.newly_consumed <= unread, self.newly_consumed, 0)
        m.d.comb += [
            admit.installed.valid.eq(~installed),
            *assign(admit.installed.payload, cq_depth_log2=self.depth_log2, cq_index=self.cq_index),
            admit.work.valid.eq(installed & self.offer),
            admit.work.payload.eq(self.work),
            admit.work.payload.queue.eq(self.work.queue[0]),
            admit.jobs.ready.eq(self.accept),
            admit.warning.ready.eq(1),
            admit.snooped.valid.eq(self.snoop),
            admit.released.valid.eq(
                installed & self.release & (self.released_queue | (in_flight != 0))
            ),
            *assign(admit.released.payload, queue=self.released_queue, has_cqe=self.has_cqe),
            admit.consumed.valid.eq(installed),
            admit.consumed.payload.count.eq(consumed + freed),
        ]
        m.d.sync += installed.eq(1)
        with m.If(~installed):
            m.d.sync += [depth_log2.eq(self.depth_log2), consumed.eq(self.cq_index)]
            m.d.comb += Assert((unread == 0) & (in_flight == 0) & ~admit.opened.valid)
        with m.Else():
            m.d.sync += [
                consumed.eq(consumed + freed),
                unread.eq(unread + writes - freed),
                in_flight.eq(in_flight + opens - ends),
            ]
            with m.If(writes):
                m.d.comb += Assert(unread < 1 << depth_log2)

            # What the induction needs: the stage's tables agree with the counts kept here.
            started, ended = inside["begun"][0].wqes, inside["ended"][0]
            held = in_flight + opens
            m.d.comb += [
                Assert(inside["contexts"][0].cq_depth_log2 == depth_log2),
                Assert(inside["consumed"][0].cqes == consumed),
                Assert((started - ended.without_cqe - consumed)[:16] == unread + held),
                Assert((started - ended.wqes)[:2] == held),
                Assert((held <= TINY.slots_per_queue) & (unread + held <= 1 << depth_log2)),
                Assert(~admit.opened.valid | admit.jobs.valid),
                Cover((unread == 2) & (depth_log2 == 1) & admit.rewind.valid),
            ]
        return m


class Phase(IntEnum):
    CLOSED = 0
    DATA = 1
    SIGNAL_DUE = 2
    SIGNAL_SENT = 3
    FINISHING = 4


class SignalOrder(wiring.Component):
    """Completion, with any traffic in slot 1. It watches the jobs of slot 0."""

    open: In(1)
    opened_slot: In(1)
    pieces: In(4)
    notifies: In(1)
    send: In(1)
    sent_slot: In(1)
    sent_id: In(2)
    sent_role: In(Role)
    skip: In(1)
    complete: In(1)
    completed_id: In(2)
    status: In(Status)

    def elaborate(self, platform):
        m = Module()
        stage = Complete(TINY)
        inside = look_inside(m, stage, in_flight=TINY.transfers, plans=1, progress=1)
        phase, pieces, unsent = Signal(Phase), Signal(4), Signal(4)
        notifies, failed = Signal(), Signal()
        live, ours = Signal(TINY.transfers), Signal(TINY.transfers)
        # Our completions, and the failed ones among them, in the stage's two steps.
        passing, failing = Signal(2), Signal(2)

        in_data = phase == Phase.DATA
        can_open = self.opened_slot | ((phase == Phase.CLOSED) & (self.pieces != 0))
        can_send = self.sent_slot | (in_data & (unsent != 0)) | (phase == Phase.SIGNAL_DUE)
        role = Mux(in_data, Role.DATA, Role.NOTIFY)
        opened, sent, completion = stage.opened, stage.sent, stage.completion
        m.d.comb += [
            opened.valid.eq(self.open & can_open),
            opened.payload.slot.eq(self.opened_slot),
            opened.payload.work.pieces.eq(self.pieces),
            opened.payload.work.follow_up.present.eq(self.notifies),
            sent.valid.eq(self.send & can_send & ~live.bit_select(self.sent_id, 1)),
            sent.payload.slot.eq(self.sent_slot),
            sent.payload.transfer.id.eq(self.sent_id),
            sent.payload.transfer.role.eq(Mux(self.sent_slot, self.sent_role, role)),
            stage.skipped.valid.eq(self.skip),
            stage.skipped.payload.slot.eq(1),
            completion.valid.eq(self.complete & live.bit_select(self.completed_id, 1)),
            *assign(completion.payload, id=self.completed_id, status=self.status),
        ]

        sends = sent.valid & ~self.sent_slot
        completes = completion.valid & ours.bit_select(self.completed_id, 1)
        fails = completes & (self.status != Status.OK)
        staying = ~(completion.valid << self.completed_id)
        m.d.sync += [
            live.eq(live & staying | sent.valid << self.sent_id),
            ours.eq(ours & staying | sends << self.sent_id),
            passing.eq(passing << 1 | completes),
            failing.eq(failing << 1 | fails),
            failed.eq(failed | fails),
            unsent.eq(unsent - (sends & in_data)),
        ]
        with m.If(opened.valid & ~self.opened_slot):
            m.d.sync += [phase.eq(Phase.DATA), failed.eq(0), notifies.eq(self.notifies)]
            m.d.sync += [pieces.eq(self.pieces), unsent.eq(self.pieces)]
        with m.If(sends & ~in_data):
            m.d.sync += phase.eq(Phase.SIGNAL_SENT)
        all_back = (unsent == 0) & (ours == 0) & ~passing[0]
        with m.If(stage.due.valid & (stage.due.payload.slot == 0)):
            m.d.sync += phase.eq(Phase.SIGNAL_DUE)
            m.d.comb += [Assert(in_data & all_back & notifies & ~failed), Cover(pieces == 3)]
        with m.Elif(passing[1] & all_back):
            m.d.sync += phase.eq(Phase.FINISHING)
            m.d.comb += Assert(~in_data | ~notifies | failed)
        finishes = stage.finished.valid & (stage.finished.payload.slot == 0)
        m.d.comb += Assert(finishes == (phase == Phase.FINISHING))
        with m.If(finishes):
            m.d.sync += phase.eq(Phase.CLOSED)
            m.d.comb += Assert((stage.finished.payload.status != CqeStatus.OK) == failed)
            m.d.comb += [Cover(notifies & failed), Cover(notifies & ~failed)]

        # What the induction needs.
        arrived, event = Completion(inside["completion"]), _Event(inside["event"])
        under_way, plan, progress = (
            inside["under_way"][0],
            inside["plans"][0],
            inside["progress"][0],
        )
        m.d.comb += [
            Assert((phase <= Phase.FINISHING) & (ours & ~live == 0) & (failing & ~passing == 0)),
            Assert((~passing[0] | inside["arrived"]) & (~passing[1] | inside["happened"])),
        ]
        for number, row in enumerate(inside["in_flight"]):
            arriving = inside["arrived"] & (arrived.id[:2] == number)
            with m.If(live[number] | arriving):
                is_ours = Mux(arriving, passing[0], ours[number])
                m.d.comb += Assert(~(arriving & live[number]) & (row.slot == ~is_ours))
                m.d.comb += Assert(~is_ours | (row.transfer.role == role))
        with m.If(passing[0]):
            m.d.comb += Assert(failing[0] == (arrived.status != Status.OK))
        with m.If(inside["happened"]):
            m.d.comb += Assert(event.slot == ~passing[1])
        with m.If(passing[1]):
            m.d.comb += Assert((event.is_piece == in_data) & (event.is_follow_up != in_data))
            m.d.comb += Assert(failing[1] == (event.status != CqeStatus.OK))
        out, counted = sum(ours) + sum(passing), Mux(under_way, progress.pieces, 0)
        with m.If(in_data):
            failed_earlier = under_way & (progress.status != CqeStatus.OK)
            m.d.comb += [
                Assert((plan.pieces == pieces) & (plan.has_follow_up == notifies)),
                Assert((counted + out + unsent == pieces) & (counted < pieces)),
                Assert(failed == failing.any() | failed_earlier),
            ]
        with m.Else():
            m.d.comb += Assert(~under_way & (unsent == 0) & (out == (phase == Phase.SIGNAL_SENT)))
            with m.If(phase.matches(Phase.SIGNAL_DUE, Phase.SIGNAL_SENT)):
                m.d.comb += Assert(failed == failing.any())
        return m


class RetireOrder(wiring.Component):
    """Retirement, with jobs of two queues that open in any free slot and finish in any order."""

    open: In(1)
    opened_slot: In(2)
    opened_queue: In(1)
    finish: In(1)
    finished_slot: In(2)
    accept: In(1)

    def elaborate(self, platform):
        m = Module()
        stage, slots = Retire(TINY), range(TINY.slots)
        inside = look_inside(m, stage, oldest=2, newest=2, following=TINY.slots)
        used, done, queues = (Signal(TINY.slots, name=name) for name in ("used", "done", "queues"))
        ahead = [Signal(2, name=f"ahead{slot}") for slot in slots]  # Older jobs of the same queue.
        opened, finished, out = stage.opened, stage.finished, stage.retirements

        def length(queue):
            return sum(used[slot] & (queues[slot] == queue) for slot in slots)

        m.d.comb += [
            opened.valid.eq(self.open & ~used.bit_select(self.opened_slot, 1)),
            opened.payload.slot.eq(self.opened_slot),
            opened.payload.work.queue.eq(self.opened_queue),
            finished.valid.eq(self.finish & (used & ~done).bit_select(self.finished_slot, 1)),
            finished.payload.slot.eq(self.finished_slot),
            finished.payload.queue.eq(queues.bit_select(self.finished_slot, 1)),
            out.ready.eq(self.accept),
        ]

        # Each retirement that is offered comes from one pop, and names the slot of that pop.
        pops, popped, queue = inside["done_discard"], inside["slot"], inside["queue"]
        offering, offered = Signal(), Signal(2)
        m.d.sync += offering.eq(pops | (offering & ~self.accept))
        with m.If(pops):
            m.d.sync += offered.eq(popped)
        m.d.comb += [
            Assert((out.valid == offering) & ~(pops & offering)),
            Assert(~offering | (out.payload.slot == offered)),
            Assert(~pops | (inside["step"] == _Step.POP)),
            Assert((inside["done"] == done) & (done & ~used == 0)),
            Cover(pops & (length(queue) == 3) & (done == used)),
        ]
        for slot in slots:
            with m.If(opened.valid & (self.opened_slot == slot)):
                m.d.sync += [used[slot].eq(1), queues[slot].eq(self.opened_queue)]
                m.d.sync += ahead[slot].eq(length(self.opened_queue))
            with m.If(finished.valid & (self.finished_slot == slot)):
                m.d.sync += done[slot].eq(1)
            with m.If(pops & (popped == slot)):
                m.d.sync += [used[slot].eq(0), done[slot].eq(0)]
            with m.Elif(pops & (queues[slot] == queue)):
                m.d.sync += ahead[slot].eq(ahead[slot] - 1)
            with m.If((inside["step"] == _Step.POP) & (popped == slot)):
                m.d.comb += Assert(done[slot] & (ahead[slot] == 0) & (queues[slot] == queue))

        # The lists hold each queue's jobs in posting order, so none is lost.
        for number in range(2):
            m.d.comb += Assert(inside["occupied"][number] == (length(number) != 0))
            for slot in slots:
                with m.If(used[slot] & (queues[slot] == number)):
                    is_first, is_last = ahead[slot] == 0, ahead[slot] + 1 == length(number)
                    m.d.comb += [
                        Assert(ahead[slot] < length(number)),
                        Assert(is_first == (inside["oldest"][number].slot == slot)),
                        Assert(is_last == (inside["newest"][number].slot == slot)),
                    ]
        for slot, other in itertools.permutations(slots, 2):
            with m.If(used[slot] & used[other] & (queues[slot] == queues[other])):
                is_next = ahead[other] == ahead[slot] + 1
                m.d.comb += Assert(ahead[slot] != ahead[other])
                m.d.comb += Assert(~is_next | (inside["following"][slot].slot == other))
        return m
