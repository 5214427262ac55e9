"""Buffers for typed streams."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Shape, Signal, Value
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

    ``prompt`` names fields of the payload, such as ``flit.last``, that come out of flip-flops too.
    They are early enough to steer a handshake, which the output of a wide RAM is not.

    Latency: 1 cycle.

    Ports:
        i, o: Entries in and out.
        level: How many it holds.
    """

    def __init__(
        self, shape: Any, depth: int, *, reserved: bool = False, prompt: Sequence[str] = ()
    ) -> None:
        if depth < 2 or depth & (depth - 1):
            raise ValueError(f"depth must be a power of two from 2 up, not {depth}")
        self._width = Shape.cast(shape).width
        self._depth, self._reserved = depth, reserved
        self._prompt = sorted(_bits_of(shape, path) for path in prompt)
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
        head = Signal(range(self._depth))
        tail = Signal(range(self._depth))
        push, pop = self.i.valid & self.i.ready, self.o.valid & self.o.ready
        m.d.comb += [
            self.i.ready.eq(~self.level[-1]),
            self.o.valid.eq(self.level != 0),
            write.addr.eq(tail),
            write.data.eq(self.i.payload),
            write.en.eq(push),
            read.addr.eq(head),
            Value.cast(self.o.payload).eq(self._oldest(m, read.data, head, write)),
        ]
        # The handshakes come late, so they only enable these registers, and enter no sum.
        with m.If(pop):
            m.d.sync += head.eq(head + 1)
        with m.If(push):
            m.d.sync += tail.eq(tail + 1)
        with m.If(push != pop):
            m.d.sync += self.level.eq(Mux(pop, self.level - 1, self.level + 1))
        if self._reserved:
            queue_rules(m, self.i)
        return m

    def _oldest(self, m: Module, stored: Value, head: Value, write: Any) -> Value:
        """``stored``, with its prompt fields from a register that is loaded an entry ahead."""
        if not self._prompt:
            return stored
        entering = Cat(write.data[start:stop] for start, stop in self._prompt)
        m.submodules.prompts = prompts = memory.Memory(
            shape=len(entering), depth=self._depth, init=[]
        )
        note, second = prompts.write_port(), prompts.read_port(domain="comb")
        m.d.comb += [
            note.addr.eq(write.addr),
            note.data.eq(entering),
            note.en.eq(write.en),
            second.addr.eq(head + 1),
        ]
        front = Signal(len(entering))
        has_second = self.level[1:].any()
        with m.If(Mux(has_second, self.o.ready, write.en & (self.o.ready | ~self.o.valid))):
            m.d.sync += front.eq(Mux(has_second, second.data, entering))
        pieces, done, rest = [], 0, Value.cast(front)
        for start, stop in self._prompt:
            pieces += [stored[done:start], rest[: stop - start]]
            done, rest = stop, rest[stop - start :]
        return Cat(*pieces, stored[done:])


def _bits_of(shape: Any, path: str) -> tuple[int, int]:
    """Where a field, or a field of a field, starts and stops."""
    start = 0
    for name in path.split("."):
        field = shape[name]
        start, shape = start + field.offset, field.shape
    return start, start + field.width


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
