"""Sets and pools of small numbers: of queues, of slots or of transfer ids."""

from typing import Any

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..lib.queue import Queue

__all__ = ["BitSet", "FreeList"]


class BitSet:
    """A set of small numbers in a register, empty after reset.

    ``add`` and ``discard`` act under the enclosing conditions. Call ``finish`` after the last of
    them, outside any ``m.If``. If both name one number in a cycle, ``add`` wins.
    """

    def __init__(self, m: Module, name: str, size: int) -> None:
        self._m = m
        self.bits = Signal(size, name=name)
        self._added: Value = Const(0, size)
        self._discarded: Value = Const(0, size)

    def has(self, number: Value) -> Value:
        return self.bits.bit_select(number, 1)

    def add(self, number: Value) -> None:
        self._added |= self._mask(number, "add")

    def discard(self, number: Value) -> None:
        self._discarded |= self._mask(number, "discard")

    def finish(self, except_for: Value | None = None) -> None:
        """``except_for`` has a bit for each number to leave out, even if it was just added."""
        members = self.bits & ~self._discarded | self._added
        self._m.d.sync += self.bits.eq(members if except_for is None else members & ~except_for)

    def _mask(self, number: Value, verb: str) -> Value:
        active = Signal(name=f"{self.bits.name}_{verb}")
        self._m.d.comb += active.eq(1)
        size = len(self.bits)
        return (active << number[: (size - 1).bit_length()])[:size]


class FreeList(wiring.Component):
    """Lends the numbers below ``count``, a power of two. It needs no sweep after reset.

    Latency: a number can be lent again 1 cycle after it came back.

    Ports:
        lend: A free number.
        take_back: A number that is no longer in use.
        all_free: None is on loan.
    """

    def __init__(self, count: int) -> None:
        self._count = count
        super().__init__(
            {
                "lend": Out(stream.Signature(range(count))),
                "take_back": In(stream.Signature(range(count), always_ready=True)),
                "all_free": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.returned = returned = Queue(range(self._count), self._count)
        ever_lent = Signal(range(self._count + 1))
        recycling = ever_lent[-1]
        m.d.comb += [
            returned.i.valid.eq(self.take_back.valid),
            returned.i.payload.eq(self.take_back.payload),
            returned.o.ready.eq(self.lend.ready & recycling),
            self.lend.valid.eq(~recycling | returned.o.valid),
            self.lend.payload.eq(Mux(recycling, returned.o.payload, ever_lent)),
            self.all_free.eq(returned.level == ever_lent),
        ]
        with m.If(self.lend.ready & ~recycling):
            m.d.sync += ever_lent.eq(ever_lent + 1)
        return m
