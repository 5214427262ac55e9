"""A PE's end of one plane of the network: the requests, or the responses."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..config import TransportConfig
from ..formats.packet import Header
from ..formats.transfer import Space
from ..formats.transport import REQUEST_SENT
from ..lib.fields import assign, moves
from ..lib.interfaces import Link
from ..lib.queue import Queue
from . import layouts
from .link import LinkReceiver, LinkSender, LinkTracer
from .reader import Reader, reader_ports
from .routes import Routes, route, route_to
from .rules import packet_rules
from .streams import PacketMerge, any_valid, join, steer

__all__ = ["Plane"]

_BARE_DEPTH = 8


class Plane(wiring.Component):
    """A PE's end of one plane: sends packets, loops back those for itself, and receives.

    A parcel is a packet whose payload has still to be read. A bare packet is only a header, and
    passes the parcels.

    Latency: 2 cycles from ``bare`` to a link, and 1 from a link to ``received``. A parcel also
    waits for its payload.

    Ports:
        routes: The number of this PE, and its links.
        parcels, bare: The packets to send.
        memory, window: Read the payloads: by AXI4, and from the CCU of each die.
        tx, rx: The links: first that of the switch, and then the direct ones.
        received: The flits for this PE, from the links and the loopback in turn.
        trace: What is sent on the links.
        busy: High while it needs a clock edge.
    """

    def __init__(self, config: TransportConfig, *, dies: int) -> None:
        self._config, self._dies = config, dies
        super().__init__(
            {
                "routes": In(Routes(config)),
                "parcels": In(stream.Signature(layouts.Parcel)),
                "bare": In(stream.Signature(Header)),
                "received": Out(stream.Signature(layouts.received_flit(config))),
                "tx": Out(Link(config.data_bytes)).array(config.links),
                "rx": In(Link(config.data_bytes)).array(config.links),
                **reader_ports(config, dies),
                "trace": REQUEST_SENT.member,
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, flit = self._config, layouts.flit(self._config)
        m.submodules.bare = bare = Queue(
            data.StructLayout({"header": Header, "route": route(config)}),
            _BARE_DEPTH,
            prompt=["route"],
        )
        m.submodules.reader = reader = Reader(config, dies=self._dies)
        m.submodules.framer = framer = _Framer(config)
        m.submodules.to_link = to_link = PacketMerge(flit)
        m.submodules.to_self = to_self = PacketMerge(flit)
        m.submodules.loopback = loopback = Queue(flit, 2, prompt=["last"])
        m.submodules.sender = sender = LinkSender(config, config.links)
        m.submodules.tracer = tracer = LinkTracer(config)

        for source, sink in (
            (wiring.flipped(self.routes), framer.routes),
            (wiring.flipped(self.parcels), framer.parcels),
            (framer.extents, reader.extents),
            (reader.o, framer.payload),
            (to_link.o, sender.i),
            *zip(sender.tx, map(wiring.flipped, self.tx), strict=True),
            (tracer.trace, wiring.flipped(self.trace)),
            (to_self.o, loopback.i),
        ):
            wiring.connect(m, source, sink)
        join(m, reader, self, reader_ports(config, self._dies))

        way = route_to(m, config, self.routes, self.bare.payload.destination)
        m.d.comb += [
            bare.i.valid.eq(self.bare.valid),
            self.bare.ready.eq(bare.i.ready),
            *assign(bare.i.payload, header=self.bare.payload, route=way),
        ]
        ways = (framer.route, bare.o.payload.route)
        for index, (source, way) in enumerate(zip((framer.o, bare.o), ways, strict=True)):
            steer(m, source, (way.is_local, to_self.i[index]), (~way.is_local, to_link.i[index]))
        for merge in (to_link, to_self):
            m.d.comb += merge.i[0].payload.eq(framer.o.payload)
            m.d.comb += assign(merge.i[1].payload, data=bare.o.payload.header, last=1)

        receiving = self._receive(m, loopback.o)
        m.d.comb += [
            sender.chosen.eq(1 << Mux(to_link.source, ways[1].link, ways[0].link)),
            tracer.valid.eq(any_valid(*sender.tx)),
            tracer.flit.eq(sender.tx[0].flit),
            self.busy.eq(
                any_valid(self.parcels, self.bare, bare.o, framer.o, loopback.o)
                | reader.busy
                | sender.busy
                | receiving
            ),
        ]
        packet_rules(m, config, self.received, self.routes.pe)
        return m

    def _receive(self, m: Module, loopback: stream.Interface) -> Value:
        """Returns whether any receiver is busy."""
        config = self._config
        m.submodules.arrivals = arrivals = PacketMerge(layouts.flit(config), config.links + 1)
        receivers = [LinkReceiver(config) for _ in self.rx]
        for link, receiver in enumerate(receivers):
            m.submodules[f"receiver{link}"] = receiver
            wiring.connect(m, wiring.flipped(self.rx[link]), receiver.rx)
            wiring.connect(m, receiver.o, arrivals.i[link])
        wiring.connect(m, loopback, arrivals.i[config.links])
        in_payload = Signal()
        with m.If(moves(arrivals.o)):
            m.d.sync += in_payload.eq(~arrivals.o.payload.last)
        m.d.comb += [
            self.received.valid.eq(arrivals.o.valid),
            arrivals.o.ready.eq(self.received.ready),
            *assign(self.received.payload, flit=arrivals.o.payload, is_header=~in_payload),
        ]
        return Cat(receiver.busy for receiver in receivers).any()


class _Framer(wiring.Component):
    """Has each parcel's payload read, and sends its header once the first of that is at hand.

    Latency: 1 cycle, if the payload is at hand.

    Ports:
        routes: The number of this PE, and its links.
        parcels: The packets to send.
        extents, payload: The bytes to read, and what was read.
        o: Each packet's header, and then its payload.
        route: The way of the packet on ``o``.
    """

    def __init__(self, config: TransportConfig) -> None:
        self._config = config
        super().__init__(
            {
                "routes": In(Routes(config)),
                "parcels": In(stream.Signature(layouts.Parcel)),
                "extents": Out(stream.Signature(layouts.Extent)),
                "payload": In(stream.Signature(layouts.flit(config))),
                "o": Out(stream.Signature(layouts.flit(config))),
                "route": Out(route(config)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config = self._config
        framing = {"header": Header, "route": route(config), "inline": 1, "immediate": 64}
        m.submodules.waiting = waiting = Queue(
            data.StructLayout(framing), config.queue_depth, prompt=("route", "inline")
        )
        parcel, packet, beat = self.parcels.payload, waiting.o.payload, self.payload.payload
        inline = parcel.payload.space == Space.IMMEDIATE
        way = route_to(m, config, self.routes, parcel.header.destination)
        m.d.comb += [
            self.extents.valid.eq(self.parcels.valid & ~inline & waiting.i.ready),
            self.extents.payload.eq(parcel.payload),
            self.parcels.ready.eq(waiting.i.ready & (inline | self.extents.ready)),
            waiting.i.valid.eq(moves(self.parcels)),
            *assign(
                waiting.i.payload,
                header=parcel.header,
                route=way,
                inline=inline,
                immediate=parcel.immediate,
            ),
        ]

        flit = self.o.payload
        in_payload = Signal()
        is_read = in_payload & ~packet.inline
        m.d.comb += [
            self.route.eq(packet.route),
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
