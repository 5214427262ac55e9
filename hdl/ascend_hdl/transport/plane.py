"""A PE's end of one plane of the network: the requests, or the responses."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..config import TransportConfig
from ..formats.packet import Header
from ..formats.transfer import PE_BITS, Space
from ..formats.transport import REQUEST_SENT
from ..lib.fields import assign, moves
from ..lib.interfaces import Link
from ..lib.queue import Queue
from . import layouts
from .link import LinkReceiver, LinkSender, LinkTracer
from .reader import Reader, reader_ports
from .rules import packet_rules
from .streams import PacketMerge, any_valid, steer

__all__ = ["Plane"]

_BARE_DEPTH = 8

_Bare = data.StructLayout({"header": Header, "is_local": 1})
_Framing = data.StructLayout({"header": Header, "is_local": 1, "inline": 1, "immediate": 64})


class Plane(wiring.Component):
    """A PE's end of one plane: sends packets, loops back those for itself, and receives.

    A parcel is a packet whose payload has still to be read. A bare packet is only a header, and
    passes the parcels.

    Latency: 2 cycles from ``bare`` to the link, and 1 from the link to ``received``. A parcel also
    waits for its payload.

    Ports:
        pe: The number of this PE.
        parcels, bare: The packets to send.
        parcel_room, bare_room: At most one of that kind is waiting to start.
        memory, window: Read the payloads: by AXI4, and from the CCU if there is one.
        tx, rx: The links to and from the switch.
        received: The flits for this PE, from the link or the loopback.
        trace: What is sent on the link.
        busy: High while it needs a clock edge.
    """

    def __init__(self, config: TransportConfig, *, window: bool, parcel_depth: int) -> None:
        self._config, self._has_window, self._parcel_depth = config, window, parcel_depth
        super().__init__(
            {
                "pe": In(PE_BITS),
                "parcels": In(stream.Signature(layouts.Parcel)),
                "parcel_room": Out(1),
                "bare": In(stream.Signature(Header)),
                "bare_room": Out(1),
                "received": Out(stream.Signature(layouts.received_flit(config))),
                "tx": Out(Link(config.data_bytes)),
                "rx": In(Link(config.data_bytes)),
                **reader_ports(config, window),
                "trace": REQUEST_SENT.member,
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, flit = self._config, layouts.flit(self._config)
        m.submodules.parcels = parcels = Queue(layouts.Parcel, self._parcel_depth)
        m.submodules.bare = bare = Queue(_Bare, _BARE_DEPTH)
        m.submodules.reader = reader = Reader(config, window=self._has_window)
        m.submodules.framer = framer = _Framer(config)
        m.submodules.to_link = to_link = PacketMerge(flit)
        m.submodules.to_self = to_self = PacketMerge(flit)
        m.submodules.loopback = loopback = Queue(flit, 2)
        m.submodules.sender = sender = LinkSender(config)
        m.submodules.tracer = tracer = LinkTracer(config)
        m.submodules.receiver = receiver = LinkReceiver(config)
        m.submodules.arrivals = arrivals = PacketMerge(flit)

        for source, sink in (
            (wiring.flipped(self.parcels), parcels.i),
            (parcels.o, framer.parcels),
            (framer.extents, reader.extents),
            (reader.o, framer.payload),
            (to_link.o, sender.i),
            (sender.tx, wiring.flipped(self.tx)),
            (tracer.trace, wiring.flipped(self.trace)),
            (to_self.o, loopback.i),
            (wiring.flipped(self.rx), receiver.rx),
            (receiver.o, arrivals.i[0]),
            (loopback.o, arrivals.i[1]),
        ):
            wiring.connect(m, source, sink)
        for name in reader_ports(config, self._has_window):
            wiring.connect(m, getattr(reader, name), wiring.flipped(getattr(self, name)))

        m.d.comb += [
            framer.pe.eq(self.pe),
            bare.i.valid.eq(self.bare.valid),
            self.bare.ready.eq(bare.i.ready),
            bare.i.payload.header.eq(self.bare.payload),
            bare.i.payload.is_local.eq(self.bare.payload.destination == self.pe),
        ]
        bare_is_local = bare.o.payload.is_local
        steer(m, framer.o, (framer.is_local, to_self.i[0]), (~framer.is_local, to_link.i[0]))
        steer(m, bare.o, (bare_is_local, to_self.i[1]), (~bare_is_local, to_link.i[1]))
        for merge in (to_link, to_self):
            m.d.comb += merge.i[0].payload.eq(framer.o.payload)
            m.d.comb += assign(merge.i[1].payload, data=bare.o.payload.header, last=1)

        in_payload = Signal()
        with m.If(moves(arrivals.o)):
            m.d.sync += in_payload.eq(~arrivals.o.payload.last)
        m.d.comb += [
            self.received.valid.eq(arrivals.o.valid),
            arrivals.o.ready.eq(self.received.ready),
            *assign(self.received.payload, flit=arrivals.o.payload, is_header=~in_payload),
            tracer.valid.eq(sender.tx.valid),
            tracer.flit.eq(sender.tx.flit),
            self.parcel_room.eq(parcels.level[1:] == 0),
            self.bare_room.eq(bare.level[1:] == 0),
            self.busy.eq(
                any_valid(self.parcels, self.bare, parcels.o, bare.o, framer.o, loopback.o)
                | reader.busy
                | sender.busy
                | receiver.busy
            ),
        ]
        packet_rules(m, config, self.received, self.pe)
        return m


class _Framer(wiring.Component):
    """Has each parcel's payload read, and sends its header once the first of that is at hand.

    Latency: 1 cycle, if the payload is at hand.

    Ports:
        pe: The number of this PE.
        parcels: The packets to send.
        extents, payload: The bytes to read, and what was read.
        o: Each packet's header, and then its payload.
        is_local: The packet on ``o`` is for this PE.
    """

    def __init__(self, config: TransportConfig) -> None:
        self._config = config
        super().__init__(
            {
                "pe": In(PE_BITS),
                "parcels": In(stream.Signature(layouts.Parcel)),
                "extents": Out(stream.Signature(layouts.Extent)),
                "payload": In(stream.Signature(layouts.flit(config))),
                "o": Out(stream.Signature(layouts.flit(config))),
                "is_local": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.waiting = waiting = Queue(_Framing, self._config.queue_depth)
        parcel, packet, beat = self.parcels.payload, waiting.o.payload, self.payload.payload
        inline = parcel.payload.space == Space.IMMEDIATE
        m.d.comb += [
            self.extents.valid.eq(self.parcels.valid & ~inline & waiting.i.ready),
            self.extents.payload.eq(parcel.payload),
            self.parcels.ready.eq(waiting.i.ready & (inline | self.extents.ready)),
            waiting.i.valid.eq(moves(self.parcels)),
            *assign(
                waiting.i.payload,
                header=parcel.header,
                is_local=parcel.header.destination == self.pe,
                inline=inline,
                immediate=parcel.immediate,
            ),
        ]

        flit = self.o.payload
        in_payload = Signal()
        is_read = in_payload & ~packet.inline
        m.d.comb += [
            self.is_local.eq(packet.is_local),
            self.o.valid.eq(waiting.o.valid & (packet.inline | self.payload.valid)),
            *assign(
                flit,
                data=Mux(is_read, beat.data, Mux(in_payload, packet.immediate, packet.header)),
                poison=is_read & beat.poison,
                last=in_payload & (packet.inline | beat.last),
            ),
            self.payload.ready.eq(self.o.ready & is_read),
            waiting.o.ready.eq(moves(self.o) & flit.last),
        ]
        with m.If(moves(self.o)):
            m.d.sync += in_payload.eq(~flit.last)
        return m
