"""Remembers which bytes the writes in flight may touch."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..formats.transfer import ADDRESS_BITS

__all__ = ["Footprints"]

_RANGES = 4


class Footprints(wiring.Component):
    """Tells whether some bytes may be touched by one of up to ``capacity`` writes in flight.

    Writes are dealt in turn to four bounding ranges. So ``overlaps`` is exact for up to four
    writes, as when several PEs stream full packets, and errs on the safe side for more.

    Latency: none to ask; a change shows in the next cycle.

    Ports:
        start, end: The bytes to ask about, or to add.
        overlaps: A write in flight may touch them.
        add: Remember them as a new write.
        retire: Forget the oldest write.
        full: No write may be added.
    """

    start: In(ADDRESS_BITS)
    end: In(ADDRESS_BITS + 1)
    overlaps: Out(1)
    full: Out(1)
    add: In(1)
    retire: In(1)

    def __init__(self, capacity: int) -> None:
        self._share = capacity // _RANGES
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        newest = Signal(range(_RANGES))
        oldest = Signal(range(_RANGES))
        m.d.sync += [newest.eq(newest + self.add), oldest.eq(oldest + self.retire)]
        overlapping, full = [], []
        for index in range(_RANGES):
            writes = Signal(range(self._share + 1), name=f"writes{index}")
            start = Signal.like(self.start, name=f"start{index}", reset_less=True)
            end = Signal.like(self.end, name=f"end{index}", reset_less=True)
            adds, retires = self.add & (newest == index), self.retire & (oldest == index)
            m.d.sync += writes.eq(writes + adds - retires)
            with m.If(adds & ((writes == 0) | (self.start < start))):
                m.d.sync += start.eq(self.start)
            with m.If(adds & ((writes == 0) | (self.end > end))):
                m.d.sync += end.eq(self.end)
            overlapping.append((writes != 0) & (self.start < end) & (start < self.end))
            full.append(writes[-1])
        m.d.comb += [self.overlaps.eq(Cat(overlapping).any()), self.full.eq(Cat(full).all())]
        return m
