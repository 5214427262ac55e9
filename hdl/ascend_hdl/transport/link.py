"""The two ends of a credited link, and the trace of what is sent on it."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..config import TransportConfig
from ..formats.transport import REQUEST_SENT
from ..lib.fields import assign, moves
from ..lib.interfaces import Link
from ..lib.queue import Queue
from . import layouts
from .rules import receiver_rules, sender_rules
from .streams import header_of

__all__ = ["LinkReceiver", "LinkSender", "LinkTracer"]


class LinkSender(wiring.Component):
    """Puts each flit on one of its links, for one credit of that link.

    Latency: 1 cycle.

    Ports:
        i, chosen: The flits, and a bit for the link of the one on offer.
        tx: The links.
        credits: How many more flits each receiver has room for.
        busy: High while it needs a clock edge.
    """

    def __init__(self, config: TransportConfig, links: int = 1) -> None:
        self._config = config
        credits = Out(range(config.link_credits + 1), init=config.link_credits)
        super().__init__(
            {
                "i": In(stream.Signature(layouts.flit(config))),
                "chosen": In(links, init=1),
                "tx": Out(Link(config.data_bytes)).array(links),
                "credits": credits.array(links),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        flit = Signal(layouts.flit(self._config), reset_less=True)
        m.d.comb += [
            self.i.ready.eq((self.chosen & Cat(each != 0 for each in self.credits)).any()),
            self.busy.eq(self.i.valid | Cat(link.valid | link.credit for link in self.tx).any()),
        ]
        for link, credits, is_chosen in zip(self.tx, self.credits, self.chosen, strict=True):
            sends = moves(self.i) & is_chosen
            m.d.comb += link.flit.eq(flit)
            m.d.sync += [credits.eq(credits + link.credit - sends), link.valid.eq(sends)]
        with m.If(self.i.valid):  # Sooner known than that it moves.
            m.d.sync += flit.eq(self.i.payload)
        sender_rules(m, self._config.link_credits, self)
        return m


class LinkReceiver(wiring.Component):
    """Buffers the flits of a link, and returns a credit for each that leaves.

    Latency: 1 cycle for a flit, and 1 for its credit.

    Ports:
        rx: The link.
        o: The flits.
        level: How many it holds.
        busy: High while it needs a clock edge.
    """

    def __init__(self, config: TransportConfig) -> None:
        self._config = config
        super().__init__(
            {
                "rx": In(Link(config.data_bytes)),
                "o": Out(stream.Signature(layouts.flit(config))),
                "level": Out(range(config.link_credits + 1)),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        credits = self._config.link_credits
        m.submodules.flits = flits = Queue(layouts.flit(self._config), credits, reserved=True)
        wiring.connect(m, flits.o, wiring.flipped(self.o))
        m.d.comb += [
            flits.i.valid.eq(self.rx.valid),
            flits.i.payload.eq(self.rx.flit),
            self.level.eq(flits.level),
            self.busy.eq(self.rx.valid | self.rx.credit | self.o.valid),
        ]
        m.d.sync += self.rx.credit.eq(moves(self.o))
        receiver_rules(m, credits, self)
        return m


class LinkTracer(wiring.Component):
    """Reports each packet's first payload flit and its last flit.

    Latency: none.

    Ports:
        valid, flit: What is on any of the links.
        trace: The records.
    """

    def __init__(self, config: TransportConfig) -> None:
        super().__init__(
            {"valid": In(1), "flit": In(layouts.flit(config)), "trace": REQUEST_SENT.member}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        header, record = header_of(self.flit), self.trace.payload
        earlier = Signal.like(record, name="earlier")
        in_payload = Signal()
        m.d.comb += self.trace.valid.eq(self.valid & (record.first | record.last))
        m.d.comb += assign(
            record,
            kind=Mux(in_payload, earlier.kind, header.kind),
            peer=Mux(in_payload, earlier.peer, header.destination),
            bytes=Mux(in_payload, earlier.bytes, Mux(self.flit.last, 0, header.length)),
            flits=Mux(in_payload, earlier.flits + 1, 1),
            first=in_payload & (earlier.flits == 1),
            last=self.flit.last,
        )
        with m.If(self.valid):
            m.d.sync += [earlier.eq(record), in_payload.eq(~self.flit.last)]
        return m
