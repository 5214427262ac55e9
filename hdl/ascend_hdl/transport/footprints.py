"""Remembers which bytes the writes in flight may touch."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..formats.transfer import ADDRESS_BITS

__all__ = ["Footprints"]

_MOST_RANGES = 32


class Footprints(wiring.Component):
    """Tells whether some bytes may be touched by one of up to ``capacity`` writes in flight.

    Writes are dealt in turn to some bounding ranges. So ``is_clear`` is exact while each has one
    write, as when several PEs stream full packets, and errs on the safe side for more.

    Latency: 1 cycle to ask; a change counts from the next cycle.

    Ports:
        start, end: The bytes to ask about, or to add.
        asks, is_clear: Asks about them, and says that no write in flight could touch them.
        add: Remember them as a new write.
        retire: Forget the oldest write.
        full: No write may be added.
    """

    start: In(ADDRESS_BITS)
    end: In(ADDRESS_BITS + 1)
    asks: In(1)
    is_clear: Out(1)
    full: Out(1)
    add: In(1)
    retire: In(1)

    def __init__(self, capacity: int, ranges: int = _MOST_RANGES) -> None:
        self._capacity, self._ranges = capacity, min(capacity, ranges)
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        count = self._ranges
        newest = Signal(range(count))
        oldest = Signal(range(count))
        writes = Signal(range(self._capacity + 1))
        in_use = Signal(count)
        m.d.comb += self.full.eq(writes[-1])
        m.d.sync += [newest.eq(newest + self.add), oldest.eq(oldest + self.retire)]
        with m.If(self.add != self.retire):
            m.d.sync += writes.eq(Mux(self.add, writes + 1, writes - 1))
        frees = self.retire & (writes <= count)
        with m.If(self.add | self.retire):
            m.d.sync += in_use.eq(in_use & ~(frees << oldest) | self.add << newest)

        overlapping = []
        for index in range(count):
            start = Signal.like(self.start, name=f"start{index}", reset_less=True)
            end = Signal.like(self.end, name=f"end{index}", reset_less=True)
            is_new = ~in_use[index] | (count == self._capacity)
            with m.If(self.add), m.If(newest == index):
                with m.If(is_new | (self.start < start)):
                    m.d.sync += start.eq(self.start)
                with m.If(is_new | (self.end > end)):
                    m.d.sync += end.eq(self.end)
            overlapping.append(in_use[index] & (self.start < end) & (start < self.end))
        m.d.sync += self.is_clear.eq(0)
        with m.If(self.asks):
            m.d.sync += self.is_clear.eq(~Cat(overlapping).any())
        return m
