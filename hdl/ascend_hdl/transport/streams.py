"""Shorthand for wiring streams, and arbitration that keeps packets whole."""

from collections.abc import Iterable
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..formats.packet import Header
from ..lib.arbiter import RoundRobin
from .rules import arbiter_rules

__all__ = ["PacketArbiter", "PacketMerge", "any_valid", "header_of", "join", "steer"]


def any_valid(*ports: stream.Interface) -> Value:
    return Cat(port.valid for port in ports).any()


def header_of(flit: data.View) -> data.View:
    return data.View(Header, flit.data[: Header.size])


def join(m: Module, inner: Any, outer: Any, names: Iterable[str]) -> None:
    """Make these ports of a block, which may be arrays, the ports of its parent."""
    for name in names:
        ends = getattr(inner, name), getattr(outer, name)
        is_array = inner.signature.members[name].dimensions
        for ours, theirs in zip(*ends, strict=True) if is_array else [ends]:
            wiring.connect(m, ours, wiring.flipped(theirs))


def steer(m: Module, source: stream.Interface, *routes: tuple[Value, stream.Interface]) -> None:
    """Join the handshake of ``source`` to the sink whose condition holds. At most one may."""
    m.d.comb += [sink.valid.eq(source.valid & chosen) for chosen, sink in routes]
    m.d.comb += source.ready.eq(Cat(chosen & sink.ready for chosen, sink in routes).any())


class PacketArbiter(wiring.Component):
    """Chooses between packets round-robin, with no gap, and keeps each whole.

    Latency: none.

    Ports:
        requests: A bit for each source that offers a flit.
        valid, source: Whether the chosen source offers one, and its number.
        ready, last: That flit is taken, and ends its packet.
        locked: A packet is under way, so ``source`` holds.
    """

    def __init__(self, count: int) -> None:
        super().__init__(
            {
                "requests": In(count),
                "ready": In(1),
                "last": In(1),
                "valid": Out(1),
                "source": Out(range(count)),
                "locked": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.turn = turn = RoundRobin(len(self.requests))
        owner = Signal.like(self.source)
        m.d.comb += [
            turn.requests.eq(self.requests),
            turn.take.eq(~self.locked),
            self.source.eq(Mux(self.locked, owner, turn.grant)),
            self.valid.eq(Mux(self.locked, self.requests.bit_select(owner, 1), turn.valid)),
        ]
        with m.If(self.valid):
            m.d.sync += [self.locked.eq(~(self.ready & self.last)), owner.eq(self.source)]
        arbiter_rules(m, self)
        return m


class PacketMerge(wiring.Component):
    """Joins ``count`` streams of packets. A payload is a flit, or has a ``flit``.

    Latency: none.

    Ports:
        i: The streams.
        o: Their packets, each whole.
        source: Which of ``i`` is on ``o``.
    """

    def __init__(self, layout: data.StructLayout, count: int = 2) -> None:
        self._is_flit = "last" in layout.members
        port = stream.Signature(layout)
        super().__init__({"i": In(port).array(count), "o": Out(port), "source": Out(range(count))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.arbiter = arbiter = PacketArbiter(len(self.i))
        flit = self.o.payload if self._is_flit else self.o.payload.flit
        m.d.comb += [
            arbiter.requests.eq(Cat(port.valid for port in self.i)),
            arbiter.ready.eq(self.o.ready),
            arbiter.last.eq(flit.last),
            self.o.valid.eq(arbiter.valid),
            self.source.eq(arbiter.source),
        ]
        with m.Switch(arbiter.source):
            for index, port in enumerate(self.i):
                with m.Case(index) if index < len(self.i) - 1 else m.Default():
                    m.d.comb += self.o.payload.eq(port.payload)
        for index, port in enumerate(self.i):
            m.d.comb += port.ready.eq(self.o.ready & (arbiter.source == index))
        return m
