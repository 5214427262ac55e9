"""Fair choice between requesters."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

__all__ = ["Intake", "Merge", "RoundRobin", "lowest_set"]


def lowest_set(m: Module, bits: Value) -> Value:
    """The index of the lowest set bit, or 0. Word-wide operations only, so it simulates quickly."""
    width = len(bits)
    lowest = Signal(width)
    m.d.comb += lowest.eq(bits & -bits)
    return Cat(
        (lowest & sum(1 << index for index in range(width) if index >> digit & 1)).any()
        for digit in range((width - 1).bit_length())
    )


class RoundRobin(wiring.Component):
    """Chooses fairly among requesters: the first one after the last that was taken.

    Latency: none.

    Ports:
        requests: A bit for each requester.
        valid, grant: Whether there is a request, and the number of the chosen one.
        take: The choice is used, so the turn moves on.
    """

    def __init__(self, count: int) -> None:
        super().__init__(
            {"requests": In(count), "take": In(1), "valid": Out(1), "grant": Out(range(count))}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        ahead, later, candidates = (
            Signal.like(self.requests, name=n) for n in ("ahead", "later", "candidates")
        )
        m.d.comb += [
            later.eq(self.requests & ahead),
            candidates.eq(Mux(later.any(), later, self.requests)),
            self.valid.eq(self.requests.any()),
            self.grant.eq(lowest_set(m, candidates)),
        ]
        with m.If(self.take & self.valid):
            m.d.sync += ahead.eq(candidates ^ -candidates)  # Every bit above the lowest set one.
        return m


class Merge(wiring.Component):
    """Joins ``count`` streams into one, round-robin.

    The choice holds while ``o`` is stalled, so ``o`` keeps the stream rules.

    Latency: none.

    Ports:
        i: The streams to join.
        o: The joined stream.
        source: Which of ``i`` is on ``o``.
    """

    def __init__(self, shape: Any, count: int) -> None:
        super().__init__(
            {
                "i": In(stream.Signature(shape)).array(count),
                "o": Out(stream.Signature(shape)),
                "source": Out(range(count)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.turn = turn = RoundRobin(len(self.i))
        stalled = Signal()
        chosen = Signal.like(self.source, name="chosen")
        m.d.comb += [
            turn.requests.eq(Cat(port.valid for port in self.i)),
            turn.take.eq(~stalled),
            self.source.eq(Mux(stalled, chosen, turn.grant)),
            self.o.valid.eq(turn.valid),
        ]
        m.d.sync += [stalled.eq(self.o.valid & ~self.o.ready), chosen.eq(self.source)]
        with m.Switch(self.source):
            for index, port in enumerate(self.i):
                with m.Case(index):
                    m.d.comb += [self.o.payload.eq(port.payload), port.ready.eq(self.o.ready)]
        return m


class Intake(wiring.Component):
    """Takes one item at a time from several sources in turn, and holds it until it is done with.

    The choice is a register, so it can steer a wide multiplexer. It rests on the last source.

    Latency: none from that source, and 1 cycle from another. It takes an item every other cycle.

    Ports:
        valid, ready: A bit of each for each source.
        chosen, takes: The source whose turn it is, and that its item is taken.
        closed: Nothing may be taken.
        holds, done: An item is in hand, and this is its last cycle.
    """

    def __init__(self, count: int) -> None:
        super().__init__(
            {
                "valid": In(count),
                "ready": Out(count),
                "chosen": Out(range(count), init=count - 1),
                "takes": Out(1),
                "closed": In(1),
                "holds": Out(1),
                "done": In(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.turn = turn = RoundRobin(len(self.valid))
        is_open = ~self.holds & ~self.closed
        m.d.comb += [
            self.ready.eq(is_open << self.chosen),
            self.takes.eq((self.valid & self.ready).any()),
            turn.requests.eq(self.valid),
            turn.take.eq(self.done | (is_open & ~self.takes)),
        ]
        m.d.sync += self.holds.eq(self.takes | (self.holds & ~self.done))
        with m.If(turn.take & turn.valid):
            m.d.sync += self.chosen.eq(turn.grant)
        return m
