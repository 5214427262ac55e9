# amaranth: UnusedElaboratable=no
"""Harnesses for the formal proofs. Every input is free."""

from amaranth import Assert, Cover, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from ascend_hdl.config.transport import SMALL
from ascend_hdl.transport.footprints import Footprints
from ascend_hdl.transport.link import LinkReceiver, LinkSender
from ascend_hdl.transport.streams import PacketArbiter
from tests.blocks.inside import look_inside


class CreditLoop(wiring.Component):
    """A sender and a receiver, joined by a wire that delays flits and credits as it likes."""

    offer: In(1)
    accept: In(1)
    deliver_flit: In(1)
    deliver_credit: In(1)

    def elaborate(self, platform):
        m = Module()
        m.submodules.sender = sender = LinkSender(SMALL)
        m.submodules.receiver = receiver = LinkReceiver(SMALL)
        flits, credits = Signal(4), Signal(4)
        m.d.comb += [
            sender.i.valid.eq(self.offer),
            receiver.o.ready.eq(self.accept),
            receiver.rx.valid.eq(self.deliver_flit & (flits != 0)),
            sender.tx.credit.eq(self.deliver_credit & (credits != 0)),
        ]
        m.d.sync += [
            flits.eq(flits + sender.tx.valid - receiver.rx.valid),
            credits.eq(credits + receiver.rx.credit - sender.tx.credit),
        ]
        outward = sender.tx.valid + flits + receiver.level
        homeward = receiver.rx.credit + credits + sender.credits
        m.d.comb += [
            Assert(outward + homeward == SMALL.link_credits),
            Cover(receiver.level == SMALL.link_credits),
            Cover(credits == SMALL.link_credits),
        ]
        return m


class WholePackets(wiring.Component):
    requests: In(3)
    ready: In(1)
    last: In(1)

    def elaborate(self, platform):
        m = Module()
        m.submodules.arbiter = arbiter = PacketArbiter(3)
        m.d.comb += [
            arbiter.requests.eq(self.requests),
            arbiter.ready.eq(self.ready),
            arbiter.last.eq(self.last),
        ]
        with m.If(arbiter.valid):
            m.d.comb += Assert(self.requests.bit_select(arbiter.source, 1))
        with m.If(~arbiter.locked):
            m.d.comb += Assert(arbiter.valid == self.requests.any())
        m.d.comb += Cover(arbiter.locked & (arbiter.source == 2) & (self.requests == 0b011))
        return m


class NoMissedOverlap(wiring.Component):
    """Follows one write, of the solver's choice, from when it is added until it retires."""

    start: In(3)
    end: In(3)
    add: In(1)
    retire: In(1)
    follow: In(1)

    def elaborate(self, platform):
        m = Module()
        capacity = 8
        footprints = Footprints(capacity)
        inside = look_inside(m, footprints)
        writes, up_to_followed = Signal(4), Signal(4)
        start, end = Signal(3), Signal(3)
        m.d.comb += [
            footprints.start.eq(self.start),
            footprints.end.eq(self.end),
            footprints.add.eq(self.add & ~footprints.full),
            footprints.retire.eq(self.retire & (writes != 0)),
        ]
        next_writes = writes + footprints.add - footprints.retire
        m.d.sync += writes.eq(next_writes)
        with m.If(up_to_followed != 0):
            m.d.sync += up_to_followed.eq(up_to_followed - footprints.retire)
            m.d.comb += Assert(footprints.overlaps | (self.start >= end) | (start >= self.end))
        with m.Elif(footprints.add & self.follow):
            m.d.sync += [up_to_followed.eq(next_writes), start.eq(self.start), end.eq(self.end)]
        m.d.comb += [
            Assert(footprints.full == (writes == capacity)),
            Cover(footprints.full & (up_to_followed != 0) & ~footprints.overlaps),
        ]

        # What the induction needs: each range has its share of the writes, and bounds them.
        m.d.comb += Assert((writes <= capacity) & (up_to_followed <= writes))
        m.d.comb += Assert(inside["newest"] == (inside["oldest"] + writes)[:2])
        for index in range(4):
            turn = (index - inside["oldest"])[:2]
            m.d.comb += Assert(inside[f"writes{index}"] == (writes + 3 - turn) >> 2)
            with m.If((up_to_followed != 0) & (turn == (up_to_followed - 1)[:2])):
                m.d.comb += Assert(inside[f"start{index}"] <= start)
                m.d.comb += Assert(inside[f"end{index}"] >= end)
        return m
