"""Moves a run of bytes from one position in the beat to another."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..config import TransportConfig
from ..formats.packet import LENGTH_BITS
from ..lib.fields import assign
from ..lib.queue import Queue

__all__ = ["Aligner"]


class Aligner(wiring.Component):
    """Shifts runs of bytes from one position in the beat to another.

    A run takes at most one cycle more than its beats, with no gap between runs.

    Latency: none for a beat; a run can start 1 cycle after it was announced.

    Ports:
        runs: For each run: its ``length``, the lane that it starts in, and the lane that it is to
            start in.
        i: The beats that hold the runs.
        o: The shifted beats. Lanes outside ``first_lane`` to ``last_lane`` hold anything, and
            ``poison`` lasts to the end of its run.
        busy: High while it needs a clock edge.
    """

    def __init__(self, config: TransportConfig) -> None:
        self._config = config
        lane, bits = config.lane_bits, 8 * config.data_bytes
        run = {"source": lane, "destination": lane, "length": LENGTH_BITS}
        shifted = {"data": bits, "poison": 1, "last": 1, "first_lane": lane, "last_lane": lane}
        super().__init__(
            {
                "runs": In(stream.Signature(data.StructLayout(run))),
                "i": In(stream.Signature(data.StructLayout({"data": bits, "poison": 1}))),
                "o": Out(stream.Signature(data.StructLayout(shifted))),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, beat = self._config, self.i.payload
        plans = self._plan(m)
        plan = plans.payload
        step = Signal.like(plan.last_step, name="step")
        previous = Signal(8 * config.data_bytes - 8, reset_less=True)
        poisoned = Signal()
        consumes = Signal()
        emits = Signal()
        advance = Signal()
        last = step == plan.last_step
        m.d.comb += [
            consumes.eq(step <= plan.last_input),
            emits.eq(~plan.primes | (step != 0)),
            self.busy.eq(plans.valid & (self.i.valid | ~consumes)),
            advance.eq(self.busy & (self.o.ready | ~emits)),
            self.o.valid.eq(self.busy & emits),
            self.i.ready.eq(advance & consumes),
            plans.ready.eq(advance & last),
        ]
        m.d.comb += assign(
            self.o.payload,
            data=Cat(previous, beat.data) >> Cat(Const(0, 3), plan.shift),
            poison=poisoned | (consumes & beat.poison),
            last=last,
            first_lane=Mux(step == plan.primes, plan.first_lane, 0),
            last_lane=Mux(last, plan.last_lane, config.data_bytes - 1),
        )
        with m.If(advance):
            m.d.sync += [
                step.eq(Mux(last, 0, step + 1)),
                poisoned.eq(self.o.payload.poison & ~last),
            ]
        with m.If(self.i.ready):
            m.d.sync += previous.eq(beat.data[8:])
        return m

    def _plan(self, m: Module) -> stream.Interface:
        lane, steps = self._config.lane_bits, range(self._config.packet_beats + 1)
        layout = data.StructLayout(
            {
                "shift": lane,
                "primes": 1,  # The first beat in gives no beat out.
                "last_input": steps,
                "last_step": steps,
                "first_lane": lane,
                "last_lane": lane,
            }
        )
        m.submodules.plans = plans = Queue(
            layout, self._config.queue_depth, prompt=("shift", "primes", "last_input", "last_step")
        )
        run = self.runs.payload
        primes = run.source > run.destination
        last_byte = run.destination + run.length - 1
        m.d.comb += [plans.i.valid.eq(self.runs.valid), self.runs.ready.eq(plans.i.ready)]
        m.d.comb += assign(
            plans.i.payload,
            shift=run.source - run.destination - 1,
            primes=primes,
            last_input=(run.source + run.length - 1)[lane:],
            last_step=last_byte[lane:] + primes,
            first_lane=run.destination,
            last_lane=last_byte,
        )
        return plans.o
