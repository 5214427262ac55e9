"""Where the stages keep their state, by queue, by slot or by transfer."""

from typing import Any

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import data, memory, stream, wiring
from amaranth.lib.wiring import In, Out

from ..lib.fields import assign
from ..lib.queue import Queue

__all__ = ["BitSet", "FreeList", "Table"]


class Table:
    """A RAM of structures, with one write port and combinational reads. Reset does not clear it."""

    def __init__(self, m: Module, name: str, depth: int, **fields: Any) -> None:
        self._m = m
        self._ram = memory.Memory(shape=data.StructLayout(fields), depth=depth, init=[])
        self._write = self._ram.write_port()
        m.submodules[name] = self._ram

    def read(self, address: Value) -> Any:
        """A new read port. Call it outside any ``m.If``."""
        port = self._ram.read_port(domain="comb")
        self._m.d.comb += port.addr.eq(address)
        return port.data

    def write(self, address: Value, **fields: Any) -> None:
        """Replace a whole row, under the enclosing conditions. Fields left out are zero."""
        self._m.d.comb += [
            self._write.en.eq(1),
            self._write.addr.eq(address),
            *assign(self._write.data, **fields),
        ]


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
    """Lends the numbers below ``count``, a power of two. It needs no sweep after reset."""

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
