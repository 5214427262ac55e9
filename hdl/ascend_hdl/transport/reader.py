"""Reads bytes at any alignment, from memory or from the CCU's window."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..config import TransportConfig
from ..formats.transfer import ADDRESS_BITS, DIE_ADDRESS_BIT, Space
from ..lib.axi import FAILURES, ReadPort
from ..lib.fields import assign, moves
from ..lib.interfaces import WindowReadPort
from ..lib.queue import Queue
from . import layouts
from .aligner import Aligner
from .streams import any_valid, steer

__all__ = ["Reader", "reader_ports"]

_LONGEST_BURST = 16


def reader_ports(config: TransportConfig, dies: int) -> dict[str, wiring.Member]:
    ports = {"memory": Out(ReadPort(config.data_bytes))}
    return ports | ({"window": Out(WindowReadPort(config.data_bytes)).array(dies)} if dies else {})


class Reader(wiring.Component):
    """Gives the bytes of each extent in order, packed from byte 0 and padded with zeros.

    From an AXI error on, the flits of that extent are poisoned. Extents overlap in time, so memory
    latency is paid once, and again only on a change from one port to another.

    Latency: 2 cycles from an extent to its first read, and at least 2 from the data to ``o``.

    Ports:
        extents: The runs of bytes to read.
        o: Their bytes, as flits.
        memory, window: AXI4, and the buffers and registers of each die's CCU.
        busy: High while it needs a clock edge.
    """

    def __init__(self, config: TransportConfig, *, dies: int) -> None:
        self._config, self._dies = config, dies
        super().__init__(
            {
                "extents": In(stream.Signature(layouts.Extent)),
                "o": Out(stream.Signature(layouts.flit(config))),
                **reader_ports(config, dies),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, extent = self._config, self.extents.payload
        m.submodules.aligner = aligner = Aligner(config)
        m.submodules.beats = beats = Queue(
            aligner.i.payload.shape(), config.buffer_beats, reserved=True
        )
        m.submodules.fetcher = fetcher = _Fetcher(config, self._dies)
        # Four entries let the aligner's spare cycle and the packet's header share one cycle.
        m.submodules.packed = packed = Queue(layouts.flit(config), 4, prompt=["last"])
        wiring.connect(m, beats.o, aligner.i)
        wiring.connect(m, packed.o, wiring.flipped(self.o))

        m.d.comb += [
            self.extents.ready.eq(fetcher.extents.ready & aligner.runs.ready),
            fetcher.extents.valid.eq(moves(self.extents)),
            fetcher.extents.payload.eq(extent),
            fetcher.arrived.eq(beats.i.valid),
            aligner.runs.valid.eq(moves(self.extents)),
            *assign(aligner.runs.payload, source=extent.address, length=extent.length),
        ]
        m.d.sync += fetcher.drained.eq(moves(beats.o))
        self._join_ports(m, fetcher.reads, beats.i)

        shifted, bits = aligner.o.payload, 8 * config.data_bytes
        wanted = Const((1 << bits) - 1) >> Cat(Const(0, 3), ~shifted.last_lane)
        m.d.comb += [
            packed.i.valid.eq(aligner.o.valid),
            aligner.o.ready.eq(packed.i.ready),
            *assign(
                packed.i.payload,
                data=shifted.data & wanted,
                poison=shifted.poison,
                last=shifted.last,
            ),
            self.busy.eq(any_valid(self.extents, beats.i, self.o) | fetcher.busy | aligner.busy),
        ]
        return m

    def _join_ports(self, m: Module, reads: stream.Interface, beats: stream.Interface) -> None:
        read, memory = reads.payload, self.memory
        m.d.comb += [
            *assign(memory.ar.payload, addr=read.beat << self._config.lane_bits, len=read.len),
            memory.r.ready.eq(1),
            beats.valid.eq(memory.r.valid),
            beats.payload.data.eq(memory.r.payload.data),
            beats.payload.poison.eq(memory.r.valid & memory.r.payload.resp.matches(*FAILURES)),
        ]
        if not self._dies:
            steer(m, reads, (Const(1), memory.ar))
            return
        port = _port_of(self._config, read)
        requests = (memory.ar, *(window.request for window in self.window))
        steer(m, reads, *((port == index, request) for index, request in enumerate(requests)))
        for window in self.window:
            m.d.comb += assign(window.request.payload, space=read.space, beat=read.beat)
            with m.If(window.response.valid):
                m.d.comb += [beats.valid.eq(1), beats.payload.data.eq(window.response.payload)]


def _port_of(config: TransportConfig, read: data.View) -> Value:
    """0 for memory, and then one for the window of each die."""
    die = read.beat[DIE_ADDRESS_BIT - config.lane_bits]
    return Mux(read.space == Space.MEMORY, 0, Cat(~die, die))


class _Fetcher(wiring.Component):
    """Cuts extents into reads, and issues each only when the buffer has room for its data.

    Latency: 2 cycles. It rests for a cycle between extents, as the link does for a header.

    Ports:
        extents: The runs of bytes to read.
        reads: Bursts of memory, or single beats of the window.
        arrived, drained: A beat enters the buffer, and one has left it.
        busy: High while it needs a clock edge.
    """

    def __init__(self, config: TransportConfig, dies: int) -> None:
        self._config, self._dies = config, dies
        read = {
            "space": Space,
            "beat": ADDRESS_BITS - config.lane_bits,
            "len": range(config.packet_beats + 1),
        }
        super().__init__(
            {
                "extents": In(stream.Signature(layouts.Extent)),
                "reads": Out(stream.Signature(data.StructLayout(read))),
                "arrived": In(1),
                "drained": In(1),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, extent, lane = self._config, self.extents.payload, self._config.lane_bits
        m.submodules.queue = queue = Queue(self.reads.payload.shape(), 2)
        wiring.connect(m, queue.o, wiring.flipped(self.reads))

        rest = Signal.like(self.reads.payload)
        active = Signal()
        reserved = Signal(range(config.buffer_beats + 1))
        last = Signal()
        # A burst ends at a multiple of the longest one, so it never crosses a page.
        burst = min(_LONGEST_BURST, config.buffer_beats // 4)
        in_memory = rest.space == Space.MEMORY if self._dies else Const(1)
        most = Mux(in_memory, ~rest.beat & (burst - 1), 0)[: burst.bit_length()]
        beats = Signal(range(burst + 1))
        keeps_order = self._one_port_at_a_time(m, rest, queue.i, beats) if self._dies else 1
        m.d.comb += [
            last.eq(rest.len <= most),
            *assign(
                queue.i.payload, space=rest.space, beat=rest.beat, len=Mux(last, rest.len, most)
            ),
            queue.i.valid.eq(active & keeps_order & (reserved <= config.buffer_beats - burst)),
            beats.eq(Mux(moves(queue.i), queue.i.payload.len + 1, 0)),
            self.extents.ready.eq(~active),
            self.busy.eq(any_valid(queue.i, queue.o) | self.drained),
        ]
        m.d.sync += reserved.eq(reserved + beats - self.drained)
        with m.If(moves(queue.i)):
            m.d.sync += active.eq(~last)
            m.d.sync += assign(rest, beat=rest.beat + most + 1, len=rest.len - most - 1)
        with m.If(moves(self.extents)):
            m.d.sync += active.eq(1)
            m.d.sync += assign(
                rest,
                space=extent.space,
                beat=extent.address[lane:],
                len=(extent.address[:lane] + extent.length - 1)[lane:],
            )
        return m

    def _one_port_at_a_time(
        self, m: Module, read: data.View, reads: stream.Interface, beats: Value
    ) -> Value:
        """Whether this read may go. The ports answer into one buffer, and each at its own pace."""
        port = _port_of(self._config, read)
        awaited = Signal(range(self._config.buffer_beats + 1))
        awaited_port = Signal(2)
        m.d.sync += awaited.eq(awaited + beats - self.arrived)
        with m.If(moves(reads)):
            m.d.sync += awaited_port.eq(port)
        return (awaited == 0) | (awaited_port == port)
