"""A random design with every kind of logic, for comparing two forms of its Verilog."""

import operator
import random

from amaranth import Cat, Const, Module, Mux, Signal, signed
from amaranth.lib import memory, wiring

WIDTHS = (1, 1, 2, 3, 8, 31, 33, 64, 65, 130)
ARITHMETIC = (operator.add, operator.sub, operator.mul, operator.and_, operator.or_, operator.xor)
COMPARISONS = (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge)


class Tangle(wiring.Component):
    """Submodules that read each other's registers and RAMs. The outputs show all their state."""

    def __init__(self, seed, parts=12):
        self.seed, self.parts = seed, parts
        inputs = {f"i{n}": wiring.In(width) for n, width in enumerate(WIDTHS)}
        super().__init__(inputs | {f"o{n}": wiring.Out(130) for n in range(parts)})

    def elaborate(self, platform):
        m, rng = Module(), random.Random(self.seed)
        self.rng = rng
        owned = [
            [Signal(w, init=rng.getrandbits(w), reset_less=rng.random() < 0.2) for w in widths]
            for widths in (rng.choices(WIDTHS, k=5) for _ in range(self.parts))
        ]
        inputs = [getattr(self, f"i{n}") for n in range(len(WIDTHS))]
        shared = []
        for index, registers in enumerate(owned):
            m.submodules[f"part{index}"] = part = Module()
            # With few sources, a part often has nothing new to read.
            self.pool = [*rng.sample(inputs, 2), *rng.sample(rng.choice(owned), 2), *shared[-2:]]
            self.pool += registers[:2]
            shown = [*registers, *self.ram(part)]
            wire = Signal(rng.choice(WIDTHS), init=1)
            self.statements(part, "comb", [wire], 2)
            self.pool.append(wire)
            shared.append(rng.choice([wire, shown[-1]]))
            for _ in range(2):
                self.statements(part, "sync", registers, 2)
            m.d.comb += getattr(self, f"o{index}").eq(sum(shown[: -1 - index % 2]) + wire)
        return m

    def ram(self, m):
        rng = self.rng
        width = rng.choice((4, 40, 136))
        init = [rng.getrandbits(width) for _ in range(rng.choice((0, 4)))]
        m.submodules.ram = ram = memory.Memory(shape=width, depth=4, init=init)
        write = ram.write_port(granularity=rng.choice((None, width // 4)))
        reads = (
            ram.read_port(transparent_for=[write] * rng.randrange(2)),
            ram.read_port(domain="comb"),
        )
        inputs = (write.addr, write.data, write.en, reads[0].en, *(read.addr for read in reads))
        m.d.comb += [each.eq(self.value(1)) for each in inputs]
        self.pool += [read.data for read in reads]
        return [read.data for read in reads]

    def statements(self, m, domain, targets, depth):
        rng = self.rng
        kind = rng.randrange(3) if depth else None
        if kind == 0:
            with m.If(self.value(1)[0]):
                self.statements(m, domain, targets, depth - 1)
            with m.Elif(self.value(1)[0]):
                self.statements(m, domain, targets, depth - 1)
        elif kind == 1:
            with m.Switch(Cat(self.value(1), 0, 0)[:3]):
                for patterns in (["1-0"], [1, 2], ["-1-"]):
                    with m.Case(*patterns):
                        self.statements(m, domain, targets, depth - 1)
                with m.Default():
                    self.statements(m, domain, targets, depth - 1)
        for target in rng.sample(targets, min(2, len(targets))) * (kind in (None, 2)):
            m.d[domain] += rng.choice((target, self.part_of(target))).eq(self.value(2))

    def part_of(self, value):
        start = self.rng.randrange(len(value))
        return value[start : self.rng.randint(start + 1, len(value))]

    def value(self, depth):
        rng = self.rng
        if not depth:
            return rng.choice([*self.pool, Const(rng.getrandbits(9), signed(9))])
        a, b = self.value(depth - 1), self.value(rng.randrange(depth))
        a = a.as_signed() if rng.random() < 0.2 else a
        amount = b[:3].as_unsigned()
        forms = [
            *[lambda: rng.choice(ARITHMETIC + COMPARISONS)(a, b)] * 5,
            lambda: rng.choice((operator.neg, operator.invert))(a),
            lambda: rng.choice((a.any, a.all, a.xor))(),
            lambda: rng.choice((operator.lshift, operator.rshift))(a, amount),
            lambda: rng.choice((operator.floordiv, operator.mod))(a[:20].as_unsigned(), amount),
            lambda: a.as_unsigned().bit_select(b[:7].as_unsigned(), rng.choice((1, 70))),
            lambda: a.as_unsigned().word_select(amount, rng.choice((3, 16))),
            lambda: Mux(b[0], a, self.value(depth - 1)),
            lambda: a[0] & b[0] | self.value(depth - 1)[0],
            lambda: Cat(self.part_of(a), b),
        ]
        return rng.choice(forms)()[:200]
