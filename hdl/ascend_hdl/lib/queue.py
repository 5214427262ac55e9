"""Buffers for typed streams."""

from typing import Any

from amaranth import Module, Mux, Shape, Signal, Value
from amaranth.lib import memory, stream, wiring
from amaranth.lib.wiring import In, Out

from .rules import checker, require

__all__ = ["FreeList", "Queue", "Stage"]


@checker
def queue_rules(m: Module, entries: stream.Interface) -> None:
    with m.If(entries.valid):
        require(m, "no-overflow", "an entry comes only when its queue has room", entries.ready)


class Queue(wiring.Component):
    """A FIFO of ``depth`` entries, a power of two.

    ``i.ready`` and ``o.valid`` come from registers, so it also cuts timing paths. The payload is
    never X, and the storage maps to distributed RAM. If it is ``reserved``, its producer counts
    on room without looking at ``i.ready``, and an assertion holds it to that.

    Latency: 1 cycle.

    Ports:
        i, o: Entries in and out.
        level: How many it holds.
    """

    def __init__(self, shape: Any, depth: int, *, reserved: bool = False) -> None:
        if depth < 2 or depth & (depth - 1):
            raise ValueError(f"depth must be a power of two from 2 up, not {depth}")
        self._width = Shape.cast(shape).width
        self._depth, self._reserved = depth, reserved
        super().__init__(
            {
                "i": In(stream.Signature(shape)),
                "o": Out(stream.Signature(shape)),
                "level": Out(range(depth + 1)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.slots = slots = memory.Memory(shape=self._width, depth=self._depth, init=[])
        write, read = slots.write_port(), slots.read_port(domain="comb")
        head, tail = Signal(range(self._depth)), Signal(range(self._depth))
        push, pop = self.i.valid & self.i.ready, self.o.valid & self.o.ready
        m.d.comb += [
            self.i.ready.eq(~self.level[-1]),
            self.o.valid.eq(self.level != 0),
            write.addr.eq(tail),
            write.data.eq(self.i.payload),
            write.en.eq(push),
            read.addr.eq(head),
            Value.cast(self.o.payload).eq(read.data),
        ]
        m.d.sync += [
            head.eq(head + pop),
            tail.eq(tail + push),
            self.level.eq(self.level + push - pop),
        ]
        if self._reserved:
            queue_rules(m, self.i)
        return m


class Stage(wiring.Component):
    """One register on a stream, at full rate. ``ready`` passes through combinationally.

    Latency: 1 cycle.

    Ports:
        i, o: The stream in and out.
    """

    def __init__(self, shape: Any) -> None:
        super().__init__({"i": In(stream.Signature(shape)), "o": Out(stream.Signature(shape))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        held = Signal(len(Value.cast(self.o.payload)), reset_less=True)
        m.d.comb += [
            self.i.ready.eq(~self.o.valid | self.o.ready),
            Value.cast(self.o.payload).eq(held),
        ]
        with m.If(self.i.ready):
            m.d.sync += self.o.valid.eq(self.i.valid)
        with m.If(self.i.ready & self.i.valid):
            m.d.sync += held.eq(self.i.payload)
        return m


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
