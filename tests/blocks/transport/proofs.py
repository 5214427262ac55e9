# amaranth: UnusedElaboratable=no
"""Harnesses for the formal proofs. Every input is free."""

from dataclasses import replace

from amaranth import Array, Assert, Assume, Cat, Cover, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from ascend_hdl.config.transport import SMALL
from ascend_hdl.lib.arbiter import Intake
from ascend_hdl.transport.footprints import Footprints
from ascend_hdl.transport.link import LinkReceiver, LinkSender
from ascend_hdl.transport.paths import Paths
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
            sender.tx[0].credit.eq(self.deliver_credit & (credits != 0)),
        ]
        m.d.sync += [
            flits.eq(flits + sender.tx[0].valid - receiver.rx.valid),
            credits.eq(credits + receiver.rx.credit - sender.tx[0].credit),
        ]
        outward = sender.tx[0].valid + flits + receiver.level
        homeward = receiver.rx.credit + credits + sender.credits[0]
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
    asks: In(1)

    def elaborate(self, platform):
        m = Module()
        capacity = 8
        footprints = Footprints(capacity, ranges=4)
        inside = look_inside(m, footprints)
        writes, up_to_followed = Signal(4), Signal(4)
        start, end = Signal(3), Signal(3)
        m.d.comb += [
            footprints.start.eq(self.start),
            footprints.end.eq(self.end),
            footprints.add.eq(self.add & ~footprints.full),
            footprints.retire.eq(self.retire & (writes != 0)),
        ]
        m.d.comb += footprints.asks.eq(self.asks)
        overlapped = Signal()
        m.d.sync += overlapped.eq((up_to_followed != 0) & (self.start < end) & (start < self.end))
        next_writes = writes + footprints.add - footprints.retire
        m.d.sync += writes.eq(next_writes)
        with m.If(up_to_followed != 0):
            m.d.sync += up_to_followed.eq(up_to_followed - footprints.retire)
        with m.Elif(footprints.add & self.follow):
            m.d.sync += [up_to_followed.eq(next_writes), start.eq(self.start), end.eq(self.end)]
        m.d.comb += [
            Assert(~(overlapped & footprints.is_clear)),
            Assert(footprints.full == (writes == capacity)),
            Cover(footprints.full & (up_to_followed != 0) & footprints.is_clear),
        ]

        # What the induction needs: each range that has a write is in use, and bounds it.
        m.d.comb += Assert(inside["writes"] == writes)
        m.d.comb += Assert((writes <= capacity) & (up_to_followed <= writes))
        m.d.comb += Assert(inside["newest"] == (inside["oldest"] + writes)[:2])
        for index in range(4):
            turn = (index - inside["oldest"])[:2]
            m.d.comb += Assert(inside["in_use"][index] == (writes > turn))
            with m.If((up_to_followed != 0) & (turn == (up_to_followed - 1)[:2])):
                m.d.comb += Assert(inside[f"start{index}"] <= start)
                m.d.comb += Assert(inside[f"end{index}"] >= end)
        return m


class NoClientStarves(wiring.Component):
    """Each source holds its offer until it is taken, as a stream does."""

    offer: In(4)
    closed: In(1)
    finish: In(1)

    def elaborate(self, platform):
        m = Module()
        m.submodules.intake = intake = Intake(4)
        standing = Signal(4)
        taken = intake.valid & intake.ready
        m.d.comb += [
            intake.valid.eq(self.offer | standing),
            intake.closed.eq(self.closed),
            intake.done.eq(intake.holds & self.finish),
        ]
        m.d.sync += standing.eq(intake.valid & ~intake.ready)
        for source in range(4):
            passed_by = Signal(4, name=f"passed_by{source}")
            waits = intake.valid[source] & ~intake.ready[source]
            m.d.sync += passed_by.eq(Mux(waits, passed_by | taken, 0))
            m.d.comb += [Assert((passed_by & taken) == 0), Cover(passed_by == 15 ^ 1 << source)]
        # And it never idles for two cycles on end while it could take an item.
        idles = intake.valid.any() & ~intake.holds & ~self.closed & ~intake.takes
        idled = Signal()
        m.d.sync += idled.eq(idles)
        m.d.comb += Assert(~(idled & idles))
        return m


class NoTransferStarves(wiring.Component):
    """Follows row 0. Packets that end at any time open and close the paths."""

    join: In(1)
    row: In(2)
    path: In(2)
    take: In(1)
    send: In(1)
    end: In(1)
    loaded_path: In(1)

    def elaborate(self, platform):
        m = Module()
        rows, count = 3, 6
        paths = Paths(replace(SMALL, packet_bytes=SMALL.data_bytes), rows)
        m.submodules.paths = paths
        waiting, before, full = Signal(rows), Signal(rows), Signal(count)
        own_path, passed_by = Signal(2), Signal(count)
        places = Array(Signal(2, name=f"place{row}") for row in range(rows))
        joins = self.join & ~waiting.bit_select(self.row, 1)
        called, is_full = paths.called.payload, full.bit_select(self.loaded_path, 1)
        is_taken = paths.called.valid & paths.called.ready
        m.d.comb += [
            Assume((self.path < 3) & (self.row < rows)),
            paths.joins.valid.eq(joins),
            paths.joins.payload.eq(self.row),
            paths.path.eq(self.path),
            paths.called.ready.eq(self.take & ~joins),
            paths.sent.valid.eq(self.send & ~is_full),
            paths.ended.valid.eq(self.end & is_full),
            own_path.eq(places[0]),
        ]
        for notice in (paths.sent, paths.ended):
            m.d.comb += [notice.payload.path.eq(self.loaded_path), notice.payload.beats.eq(1)]
        m.d.sync += full.eq(full ^ (paths.sent.valid | paths.ended.valid) << self.loaded_path)

        with m.If(joins):
            m.d.sync += [waiting.eq(waiting | 1 << self.row), places[self.row].eq(self.path)]
            with m.If(self.row == 0):
                in_line = Cat(place == self.path for place in places)
                m.d.sync += before.eq(waiting & in_line)
        with m.If(is_taken):
            m.d.sync += [waiting.eq(waiting & ~(1 << called)), before.eq(before & ~(1 << called))]
            m.d.comb += Assert(waiting.bit_select(called, 1))
            with m.If(waiting[0] & (places[called] == own_path)):
                m.d.comb += Assert(Mux(before.any(), before.bit_select(called, 1), called == 0))

        # A call shows three cycles after the room that it was chosen by.
        may_go, earlier, other_kind = Signal(), Signal(3), Signal()
        m.d.comb += may_go.eq(waiting[0] & ~full.bit_select(own_path, 1))
        m.d.sync += earlier.eq(Cat(may_go, earlier))
        chosen = places[paths.row]
        with m.If(~(may_go & earlier.all()) | (paths.calling & (chosen == own_path))):
            m.d.sync += [passed_by.eq(0), other_kind.eq(0)]
        with m.Elif(paths.calling & (chosen[0] == own_path[0])):
            m.d.sync += [passed_by.eq(passed_by | 1 << chosen), other_kind.eq(0)]
            m.d.comb += Assert(~passed_by.bit_select(chosen, 1))
        with m.Elif(paths.calling):
            m.d.sync += other_kind.eq(1)
            m.d.comb += Assert(~other_kind)
        m.d.comb += [
            Assert(~may_go | paths.busy),
            Cover(is_taken & (called == 0) & (waiting == 7)),
            Cover((passed_by == 0b100) & other_kind),
        ]
        return m
