"""The MS buffers, and the way in to them and to the XN file for the engines that move data."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..formats.ccu import BUFFER_BYTES
from ..formats.transfer import Space
from ..lib.arbiter import RoundRobin
from ..lib.interfaces import WindowReadPort, WindowWritePort
from ..lib.ram import Ram
from .registers import XnPort

__all__ = ["Windows"]


class Windows(wiring.Component):
    """The MS buffers, and the engines' way to them and to the XN file.

    Each reader of the buffers has a RAM port of its own, and the two writers take turns. A beat of
    the XN file goes one register a cycle, and its request is accepted only at the end.

    Latency: a read of a buffer takes 1 cycle for the transport, and 2 for the fold engine.

    Ports:
        source, serve: The transport's reads: for this PE's writes, and for the reads that it
            serves.
        sink: The transport's writes.
        fold_read, fold_write: The fold engine's, which reach only the buffers.
        xn: To the XN file.
        busy: High while it needs a clock edge.
    """

    def __init__(self, buffers: int, data_bytes: int) -> None:
        self._data_bytes = data_bytes
        self._beats = buffers * BUFFER_BYTES // data_bytes
        reader, writer = In(WindowReadPort(data_bytes)), In(WindowWritePort(data_bytes))
        super().__init__(
            {
                **dict.fromkeys(("source", "serve", "fold_read"), reader),
                **dict.fromkeys(("sink", "fold_write"), writer),
                "xn": Out(XnPort),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        readers = (self.source, self.serve, self.fold_read)
        m.submodules.buffers = ram = Ram(
            width=8 * self._data_bytes,
            depth=self._beats,
            lanes=self._data_bytes,
            reads=len(readers),
        )
        # The fold engine computes on a response in the cycle that it comes, so register that one.
        fold_read = self.fold_read.response
        late = stream.Signature(8 * self._data_bytes).create(path=("for_fold",))
        m.d.sync += fold_read.valid.eq(late.valid)
        with m.If(late.valid):
            m.d.sync += fold_read.payload.eq(late.payload)
        responses = (self.source.response, self.serve.response, late)
        for reader, response, port in zip(readers, responses, ram.read, strict=True):
            request = reader.request
            m.d.comb += [
                request.ready.eq(request.payload.space != Space.XN),
                port.enable.eq(request.valid),
                port.address.eq(request.payload.beat),
                response.payload.eq(port.data),
            ]
            m.d.sync += response.valid.eq(request.valid & request.ready)
        self._write_buffers(m, ram.write)
        self._reach_xn(m)
        streams = [port.request for port in (*readers, self.sink, self.fold_write)]
        streams += [*responses, fold_read]
        m.d.comb += self.busy.eq(Cat(each.valid for each in streams).any())
        return m

    def _write_buffers(self, m: Module, port: Any) -> None:
        sink, fold = self.sink.request, self.fold_write.request
        folds_turn = Signal()
        sinks = Signal()
        m.d.comb += [
            sinks.eq(sink.valid & (sink.payload.space != Space.XN)),
            fold.ready.eq(folds_turn | ~sinks),
        ]
        m.d.sync += folds_turn.eq(fold.valid & ~fold.ready)

        def write(beat: Any) -> list[Any]:
            lanes = Mux(beat.beat < self._beats, beat.strobe, 0)
            return [port.lanes.eq(lanes), port.address.eq(beat.beat), port.data.eq(beat.data)]

        with m.If(fold.valid & fold.ready):
            m.d.comb += write(fold.payload)
        with m.Elif(sinks):
            m.d.comb += [*write(sink.payload), sink.ready.eq(1)]

    def _reach_xn(self, m: Module) -> None:
        xn, words = self.xn, self._data_bytes // 8
        readers = (self.source, self.serve)
        requests = [port.request for port in (*readers, self.sink)]
        m.submodules.xn_turn = turn = RoundRobin(len(requests))
        active = Signal()
        owner = Signal(range(len(requests)))
        word = Signal(range(words + 1))
        arriving = Signal()
        gathered = Signal(8 * self._data_bytes, reset_less=True)
        done, slot = word == words, word[:-1]
        m.d.comb += [
            turn.requests.eq(Cat(r.valid & (r.payload.space == Space.XN) for r in requests)),
            turn.take.eq(~active),
        ]
        m.d.sync += arriving.eq(xn.read)
        with m.If(arriving):
            m.d.sync += gathered.eq(Cat(gathered[64:], xn.read_value))

        with m.If(~active):
            m.d.sync += [active.eq(turn.valid), owner.eq(turn.grant), word.eq(0)]
        with m.Elif(done):
            m.d.sync += active.eq(0)
        with m.Elif(owner != len(readers)):
            m.d.comb += xn.read.eq(1)
            m.d.sync += word.eq(word + 1)
        with m.Else():
            m.d.comb += xn.strobe.eq(self.sink.request.payload.strobe.word_select(slot, 8))
            m.d.sync += word.eq(word + xn.written)
        m.d.comb += xn.value.eq(self.sink.request.payload.data.word_select(slot, 64))

        for index, request in enumerate(requests):
            with m.If(active & (owner == index)):
                m.d.comb += [xn.index.eq(Cat(slot, request.payload.beat)), request.ready.eq(done)]
        for index, reader in enumerate(readers):
            answers = Signal(name=f"xn_answers_{index}")
            m.d.sync += answers.eq(active & done & (owner == index))
            with m.If(answers):
                m.d.comb += reader.response.payload.eq(gathered)
