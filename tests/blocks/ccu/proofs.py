"""Formal harnesses. Their inputs are free."""

from dataclasses import replace

from amaranth import Assert, Assume, Cover, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from ascend_hdl.ccu.cke import CkeFile
from ascend_hdl.ccu.commit import Commit
from ascend_hdl.ccu.decode import Decoder
from ascend_hdl.ccu.steps import Context, Kind
from ascend_hdl.config.ccu import SMALL
from ascend_hdl.formats.ccu import Opcode

TINY = replace(SMALL, missions=2, loop_engines=2, ckes=4)
BITS = 2  # Of each CKE that the steps use.


class CkeFileKeepsBits(wiring.Component):
    """Any steps on the file. It follows context 0 while it is parked."""

    index: In(2)
    set: In(BITS)
    clear: In(BITS)
    park: In(BITS)
    context: In(1)
    clear_all: In(1)

    def elaborate(self, platform):
        m = Module()
        m.submodules.file = file = CkeFile(TINY)
        access = file.access
        changes = (self.set | self.clear).any()
        m.d.comb += [
            file.index.eq(self.index),
            *(getattr(access, name).eq(getattr(self, name)) for name in ("set", "clear", "park")),
            access.context.eq(self.context),
            access.clear_all.eq(self.clear_all),
            Assume(changes + self.park.any() + self.clear_all <= 1),  # A step does one thing.
            Assume((self.park == 0) | (self.park & ~access.value).any()),
        ]

        # The RTL's own rule follows only the context that parked last.
        reading, current, cke, mask = Signal(2), Signal(2), Signal(2), Signal(BITS)
        m.d.sync += [reading.eq(self.index), current.eq(reading)]
        after = access.value & ~self.clear | self.set
        met = mask.any() & (current == cke) & ((mask & ~after) == 0)
        with m.If(self.park.any() & (self.context == 0)):
            m.d.sync += [cke.eq(current), mask.eq(self.park)]
        with m.Elif(file.wake[0] | self.clear_all):  # That wakes every context.
            m.d.sync += mask.eq(0)
        m.d.comb += [Assert(~met | file.wake[0]), Cover(met & file.wake[1] & (cke == 3))]
        return m


class WaitClearsOnlyItsMask(wiring.Component):
    """Any instruction, in any context, from the decoder to its commit."""

    word: In(256)
    record: In(Context)
    context: In(2)
    value: In(16)

    def elaborate(self, platform):
        m = Module()
        m.submodules.decoder = decoder = Decoder(TINY)
        m.submodules.commit = commit = Commit(TINY)
        wiring.connect(m, decoder.step, commit.step)
        words = [self.word.word_select(index, 16) for index in range(16)]
        is_control = words[0].matches(Opcode.SetCKE, Opcode.ClearCKE)
        mask, consumes = (
            Mux(is_control, words[5], words[15]),
            Mux(is_control, words[1], words[11])[0],
        )
        waits, met = decoder.step.kind == Kind.WAIT, (self.value & mask) == mask
        clears = (decoder.step.kind == Kind.SIGNAL) & (words[0] == Opcode.ClearCKE)
        m.d.comb += [
            decoder.word.eq(self.word),
            decoder.turn.record.eq(self.record),
            decoder.turn.context.eq(self.context),
            commit.cke.value.eq(self.value),
            Assert(~waits | (decoder.step.mask == mask)),
            Assert(clears | (commit.cke.clear == Mux(waits & met & consumes, mask, 0))),
            Cover(waits & (commit.cke.clear == 0x8001)),
            Cover(waits & ~met & (self.value & mask).any()),
        ]
        return m
