"""Joins a write's payload with the old data at its destination."""

from typing import Any

from amaranth import DomainRenamer, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..config import TransportConfig
from ..formats.transfer import Reduce, ReduceOp
from ..lib.fields import assign, moves
from ..lib.queue import Queue
from . import layouts
from .reduce import ReduceUnit

__all__ = ["Combiner", "Recipe"]

Recipe = data.StructLayout(
    {
        "reads_old": 1,
        "reduce": Reduce,
        "compared_words": 2,  # A mask of the 32-bit words of ``compare`` that have to match.
        "compare": 64,
        "returns": 1,  # The result carries the old data if it is read, or else the payload.
    }
)


class Combiner(wiring.Component):
    """Works out the bytes that a write stores, from its payload and the old data.

    Both inputs are packed from byte 0, so no element straddles a beat, whatever its address. Only
    the reduce unit is in the clock domain ``reduce``, and other writes go past it.

    Latency: 1 cycle, at a beat a cycle. A reduction adds the latency of ``ReduceUnit``.

    Ports:
        recipes: What to do, for each write.
        payload, old: The new bytes, and those at the destination if the recipe reads them.
        o: The bytes to store.
        outcomes: As each payload ends: its faults, a failed comparison, and the value to return.
        busy, reduce_busy: High while ``sync``, and ``reduce``, needs a clock edge.
    """

    def __init__(self, config: TransportConfig) -> None:
        self._config = config
        super().__init__(
            {
                "recipes": In(stream.Signature(Recipe)),
                "payload": In(stream.Signature(layouts.flit(config))),
                "old": In(stream.Signature(layouts.flit(config))),
                "o": Out(stream.Signature(8 * config.data_bytes)),
                "outcomes": Out(stream.Signature(layouts.Outcome, always_ready=True)),
                "busy": Out(1),
                "reduce_busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        unit = ReduceUnit(self._config.data_bytes)
        m.submodules.reduce = DomainRenamer("reduce")(unit)
        m.submodules.combined = combined = Queue(8 * self._config.data_bytes, 2)
        wiring.connect(m, combined.o, wiring.flipped(self.o))

        recipe, new, old = self.recipes.payload, self.payload.payload, self.old.payload
        has_operands = Signal()
        advance = Signal()
        poisoned = Signal()
        reducing = Signal(range(unit.LATENCY + 1))  # Beats in the unit, which none may overtake.
        reduces = recipe.reads_old & (recipe.reduce.op != ReduceOp.NONE)
        passes = has_operands & ~reduces & (reducing == 0)
        m.d.sync += reducing.eq(reducing + moves(unit.i) - moves(unit.o))
        m.d.comb += [
            has_operands.eq(
                self.recipes.valid & self.payload.valid & (self.old.valid | ~recipe.reads_old)
            ),
            unit.i.valid.eq(has_operands & reduces),
            *assign(unit.i.payload, a=old.data, b=new.data, reduce=recipe.reduce),
            unit.o.ready.eq(combined.i.ready),
            combined.i.valid.eq(unit.o.valid | passes),
            combined.i.payload.eq(Mux(unit.o.valid, unit.o.payload, new.data)),
            advance.eq(moves(unit.i) | (passes & combined.i.ready)),
            self.payload.ready.eq(advance),
            self.old.ready.eq(advance & recipe.reads_old),
            self.recipes.ready.eq(advance & new.last),
            self.reduce_busy.eq(unit.busy),
            self.busy.eq(has_operands | (reducing != 0) | self.o.valid),
        ]

        outcome = self.outcomes.payload
        low, high = (
            recipe.compared_words[word]
            & (old.data.word_select(word, 32) != recipe.compare.word_select(word, 32))
            for word in range(2)
        )
        m.d.comb += self.outcomes.valid.eq(self.recipes.ready)
        m.d.comb += assign(
            outcome,
            value=Mux(recipe.returns, Mux(recipe.reads_old, old.data[:64], new.data[:64]), 0),
            poisoned=poisoned | new.poison,
            unreadable=recipe.reads_old & old.poison,
            mismatch=low | high,
        )
        with m.If(advance):
            m.d.sync += poisoned.eq(outcome.poisoned & ~new.last)
        return m
