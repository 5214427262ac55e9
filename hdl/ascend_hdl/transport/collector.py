"""Sorts the responses to this PE's own requests."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import data, memory, stream, wiring
from amaranth.lib.wiring import In, Out

from ..config import TransportConfig
from ..formats.packet import PacketKind
from ..lib.fields import assign, fields_of
from ..lib.queue import Queue
from . import layouts
from .streams import any_valid, header_of, steer

__all__ = ["Collector"]


class Collector(wiring.Component):
    """Sorts the responses to this PE's requests into results and data to write.

    Latency: 1 cycle.

    Ports:
        landings: Where the data of each READ is to go, by tag.
        responses: The flits from the response plane.
        acks: The result that an ACK brings.
        writes: The payload of a DATA packet, with its place.
        busy: High while it needs a clock edge.
    """

    def __init__(self, config: TransportConfig) -> None:
        self._config = config
        super().__init__(
            {
                "landings": In(stream.Signature(layouts.Landing, always_ready=True)),
                "responses": In(stream.Signature(layouts.received_flit(config))),
                "acks": Out(stream.Signature(layouts.Result)),
                "writes": Out(stream.Signature(layouts.write_beat(config))),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.places = places = memory.Memory(
            shape=layouts.Landing.size, depth=self._config.tags, init=[]
        )
        record, lookup = places.write_port(), places.read_port(domain="comb")
        m.submodules.flits = flits = Queue(
            data.StructLayout({"flit": layouts.flit(self._config), "is_header": 1, "is_ack": 1}),
            2,
            prompt=("flit.last", "is_header", "is_ack"),
        )
        arriving, received = self.responses.payload, flits.o.payload
        m.d.comb += [flits.i.valid.eq(self.responses.valid), self.responses.ready.eq(flits.i.ready)]
        m.d.comb += assign(
            flits.i.payload,
            **fields_of(arriving, "flit", "is_header"),
            is_ack=header_of(arriving.flit).kind == PacketKind.ACK,
        )
        header, is_ack = header_of(received.flit), received.is_ack
        place = Signal(layouts.Landing)
        steer(
            m,
            flits.o,
            (received.is_header & is_ack, self.acks),
            (~received.is_header, self.writes),
        )
        with m.If(flits.o.valid & received.is_header & ~is_ack):
            m.d.comb += flits.o.ready.eq(1)
            m.d.sync += place.eq(lookup.data)

        ack, job = header.body.ack, self.writes.payload.job
        m.d.comb += [
            record.addr.eq(self.landings.payload.tag),
            record.data.eq(self.landings.payload),
            record.en.eq(self.landings.valid),
            lookup.addr.eq(header.tag),
            *assign(self.acks.payload, tag=header.tag, status=ack.status, value=ack.value),
            self.writes.payload.flit.eq(received.flit),
            *assign(job, extent=place.extent, reduce=place.reduce),
            job.ticket.tag.eq(place.tag),
            self.busy.eq(any_valid(self.responses, flits.o)),
        ]
        return m
