"""Gives each item of three inputs a number on loan: a block made of an intake and a free list."""

from amaranth import Array, Cat, Module, Signal
from amaranth.lib import stream, wiring

from ascend_hdl.lib.arbiter import Intake
from ascend_hdl.lib.fields import moves
from ascend_hdl.lib.queue import FreeList

INPUTS, NUMBERS, ITEM_BITS = 3, 4, 8


class Lender(wiring.Component):
    i: wiring.In(stream.Signature(ITEM_BITS)).array(INPUTS)
    o: wiring.Out(stream.Signature(range(NUMBERS << ITEM_BITS)))  # The number is above the item.
    take_back: wiring.In(stream.Signature(range(NUMBERS)))
    closed: wiring.In(1)
    all_free: wiring.Out(1)
    busy: wiring.Out(1)

    def elaborate(self, platform):
        m = Module()
        m.submodules.intake = intake = Intake(INPUTS)
        m.submodules.free = free = FreeList(NUMBERS)
        item = Signal(ITEM_BITS)
        with m.If(intake.takes):
            m.d.sync += item.eq(Array(port.payload for port in self.i)[intake.chosen])
        m.d.comb += [
            intake.valid.eq(Cat(port.valid for port in self.i)),
            Cat(port.ready for port in self.i).eq(intake.ready),
            intake.closed.eq(self.closed),
            intake.done.eq(moves(self.o)),
            self.o.valid.eq(intake.holds & free.lend.valid),
            self.o.payload.eq(Cat(item, free.lend.payload)),
            free.lend.ready.eq(moves(self.o)),
            free.take_back.valid.eq(self.take_back.valid),
            free.take_back.payload.eq(self.take_back.payload),
            self.take_back.ready.eq(1),
            self.all_free.eq(free.all_free),
            self.busy.eq(intake.valid.any() | intake.holds | self.take_back.valid),
        ]
        return m
