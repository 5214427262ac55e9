"""One PE's transport."""

from typing import Any

from amaranth import Cat, Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out, flipped

from ..config import TransportConfig
from ..config.checks import require_range
from ..formats.port import members
from ..formats.transfer import PE_BITS, RemoteRegisterWrite
from ..formats.transport import TRANSPORT_PORTS
from ..lib.axi import ReadPort, WritePort
from ..lib.axi_rules import axi_rules
from ..lib.interfaces import Link, TransferPort, WindowReadPort, WindowWritePort
from ..lib.queue import Queue
from . import layouts
from .collector import Collector
from .guard import RegionTable
from .plane import Plane
from .requester import Requester
from .responder import Responder
from .routes import RouteTable
from .rules import client_rules
from .writer import Writer

__all__ = ["Transport"]

_MOST_CLIENTS = 7


class Transport(wiring.Component):
    """Carries out its clients' transfers, and serves those of every PE.

    It also reaches the buffers and registers of the CCUs of ``dies`` dies, through an array of each
    window port. The parent declares a clock domain ``reduce``, synchronous with ``sync``.

    Latency: that of its blocks, the links and memory. docs/hardware/transport.md has the figures.

    Ports:
        pe: The number of this PE.
        clients: The transfers of the bridge, UDMA and the CCUs, and their completions.
        region: Writes the table of tokens and bounds.
        links: Says which direct links there are, and sets their allowances.
        source_memory, source_window: Read what this PE's WRITEs send.
        serve_memory, serve_window: Read what READs ask for.
        sink_write, sink_window: Write whatever arrives.
        sink_read: Reads the old data for a reduction or an atomic.
        register_writes: The peers' writes to the CCUs' registers.
        request_tx, request_rx, response_tx, response_rx: The links of the two planes. Link 0
            leads to the switch, and link n to the PE whose number is this one's XOR n.
        request_sent, response_sent: Traces of the packets that it sends.
        busy, reduce_busy: High while ``sync``, and ``reduce``, needs a clock edge.
    """

    def __init__(self, config: TransportConfig, *, clients: int, dies: int) -> None:
        require_range("clients", clients, 1, _MOST_CLIENTS)
        require_range("dies", dies, 0, 2)
        self._config, self._dies = config, dies
        width = config.data_bytes
        window_ports = {
            "source_window": Out(WindowReadPort(width)),
            "serve_window": Out(WindowReadPort(width)),
            "sink_window": Out(WindowWritePort(width)),
            "register_writes": Out(stream.Signature(RemoteRegisterWrite)),
        }
        super().__init__(
            {
                "pe": In(PE_BITS),
                "clients": In(TransferPort()).array(clients),
                "source_memory": Out(ReadPort(width)),
                "serve_memory": Out(ReadPort(width)),
                "sink_read": Out(ReadPort(width)),
                "sink_write": Out(WritePort(width)),
                **{name: port.array(dies) for name, port in window_ports.items() if dies},
                "request_tx": Out(Link(width)).array(config.links),
                "request_rx": In(Link(width)).array(config.links),
                "response_tx": Out(Link(width)).array(config.links),
                "response_rx": In(Link(width)).array(config.links),
                **members(TRANSPORT_PORTS),
                "busy": Out(1),
                "reduce_busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, dies = self._config, self._dies
        m.submodules.region_table = table = RegionTable(config)
        m.submodules.route_table = route_table = RouteTable(config)
        m.submodules.requester = requester = Requester(config, clients=len(self.clients), dies=dies)
        m.submodules.requests = requests = Plane(config, dies=dies)
        m.submodules.responder = responder = Responder(config, dies=dies)
        # READs wait here for their turn, rather than on the link, where they would block others.
        m.submodules.reads = reads = Queue(layouts.Parcel, config.tags)
        m.submodules.responses = responses = Plane(config, dies=dies)
        m.submodules.collector = collector = Collector(config)
        m.submodules.writer = writer = Writer(config, dies=dies)

        joins = [
            *zip(map(flipped, self.clients), requester.clients, strict=True),
            (flipped(self.region), table.write),
            (flipped(self.links), route_table.write),
            *((route_table.routes, block.routes) for block in (requester, requests, responses)),
            (table.regions, requester.regions),
            (table.regions, responder.regions),
            (requester.parcels, requests.parcels),
            (requester.bare, requests.bare),
            (requester.landings, collector.landings),
            (requests.memory, flipped(self.source_memory)),
            *zip(requests.tx, map(flipped, self.request_tx), strict=True),
            (requests.trace, flipped(self.request_sent)),
            *zip(map(flipped, self.request_rx), requests.rx, strict=True),
            (requests.received, responder.requests),
            (responder.writes, writer.requests),
            (writer.written, responder.written),
            (responder.parcels, reads.i),
            (reads.o, responses.parcels),
            (responder.bare, responses.bare),
            (responses.memory, flipped(self.serve_memory)),
            *zip(responses.tx, map(flipped, self.response_tx), strict=True),
            (responses.trace, flipped(self.response_sent)),
            *zip(map(flipped, self.response_rx), responses.rx, strict=True),
            (responses.received, collector.responses),
            (collector.acks, requester.acks),
            (collector.writes, writer.responses),
            (writer.landed, requester.landed),
            (writer.old_memory, flipped(self.sink_read)),
            (writer.memory, flipped(self.sink_write)),
        ]
        for die in range(dies):
            joins += [
                (requests.window[die], flipped(self.source_window[die])),
                (responses.window[die], flipped(self.serve_window[die])),
                (writer.window[die], flipped(self.sink_window[die])),
                (responder.register_writes[die], flipped(self.register_writes[die])),
            ]
        for source, sink in joins:
            wiring.connect(m, source, sink)

        blocks = (requester, requests, responder, responses, collector, writer)
        commanded = self.region.valid | self.links.valid
        m.d.comb += [
            route_table.pe.eq(self.pe),
            responder.pe.eq(self.pe),
            self.busy.eq(Cat(commanded, *(block.busy for block in blocks)).any()),
            self.reduce_busy.eq(writer.reduce_busy),
        ]
        client_rules(m, self.clients)
        axi_rules(m, self, "source_memory", "serve_memory", "sink_read", "sink_write")
        return m
