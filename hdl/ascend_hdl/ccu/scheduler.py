"""Which contexts may run, and whose turn it is."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..formats.ccu_ports import CONTEXT_BITS, MISSION_BITS, ContextState, Engine
from ..lib.arbiter import RoundRobin
from ..lib.fields import bundle, copy
from .rules import scheduler_rules

__all__ = ["Scheduler", "changes"]


def changes(contexts: int) -> wiring.Signature:
    """What one committed step does to the contexts."""
    return bundle(
        valid=1,
        # The step's own context leaves the pipeline. WAITING stands for every kind of parking.
        leave=bundle(valid=1, context=CONTEXT_BITS, state=ContextState, engine=Engine),
        start=bundle(valid=1, context=CONTEXT_BITS),
        wake=contexts,
        wake_mission=bundle(valid=1, context=MISSION_BITS),
        wake_all=1,
    )


class Scheduler(wiring.Component):
    """Gives the contexts that can run their turns, round-robin.

    A live context is ready, in the pipeline, parked, or stalled on a full engine. Waking one is
    always safe: it looks again at what it waits for.

    Latency: a change affects the choice 2 cycles later.

    Ports:
        changes: What the committing step did to the contexts.
        room: A bit for each engine that has room, which gives the contexts stalled on it a turn. It
            alters only together with ``changes``.
        valid, context, take: The context whose turn it is, and whether it enters the pipeline.
        inspect, inspected: A context, and its state.
        busy: High while it needs a clock edge.
    """

    def __init__(self, contexts: int) -> None:
        self._contexts = contexts
        super().__init__(
            {
                "changes": In(changes(contexts)),
                "room": In(len(Engine)),
                "valid": Out(1),
                "context": Out(CONTEXT_BITS),
                "take": In(1),
                "inspect": In(CONTEXT_BITS),
                "inspected": Out(ContextState),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        count, change = self._contexts, changes(self._contexts).create(path=("change",))
        pending = Signal()
        room = Signal.like(self.room, name="room")
        m.d.sync += [
            *copy(change, self.changes),
            pending.eq(self.changes.valid),
            room.eq(self.room),
        ]
        m.submodules.turn = turn = RoundRobin(count)
        live, ready, parked = (Signal(count, name=name) for name in ("live", "ready", "parked"))
        stalled = [Signal(count, name=f"stalled_{engine.name.lower()}") for engine in Engine]

        def only(name: str, valid: Value, context: Value) -> Value:
            bit = Signal(count, name=name)
            m.d.comb += bit.eq(valid << context[: (count - 1).bit_length()])
            return bit

        taken = only("taken", self.take & self.valid, self.context)
        leaving = only("leaving", change.leave.valid, change.leave.context)
        starting = only("starting", change.start.valid, change.start.context)
        wake = change.wake | only("joined", change.wake_mission.valid, change.wake_mission.context)

        def leaving_as(state: ContextState, also: Value | bool = True) -> Value:
            return Mux((change.leave.state == state) & also, leaving, 0)

        unblocked = Signal(count)
        woken = Signal(count)
        remote, local, fold = (Mux(room[e], stalled[e], 0) for e in Engine)
        any_stalled = stalled[Engine.REMOTE] | stalled[Engine.LOCAL] | stalled[Engine.FOLD]
        m.d.comb += [
            unblocked.eq(remote | local | fold),
            woken.eq(Mux(change.wake_all, parked | any_stalled, parked & wake)),
            turn.requests.eq(ready | unblocked),
            turn.take.eq(self.take),
            self.valid.eq(turn.valid),
            self.busy.eq(turn.valid | pending),
            self.context.eq(turn.grant),
        ]
        with m.If(self.take | pending):
            m.d.sync += [
                live.eq(live & ~leaving_as(ContextState.IDLE) | starting),
                ready.eq((ready | woken) & ~taken | starting | leaving_as(ContextState.RUNNING)),
                parked.eq(parked & ~woken | leaving_as(ContextState.WAITING)),
            ]
            for engine in Engine:
                joining = leaving_as(ContextState.STALLED, change.leave.engine == engine)
                m.d.sync += stalled[engine].eq(stalled[engine] & ~(taken | woken) | joining)

        is_live, is_parked, is_stalled = (
            bits.bit_select(self.inspect, 1) for bits in (live, parked, any_stalled)
        )
        with m.Switch(Cat(is_live, is_parked, is_stalled)):
            with m.Case("001"):
                m.d.comb += self.inspected.eq(ContextState.RUNNING)
            with m.Case("-11"):
                m.d.comb += self.inspected.eq(ContextState.WAITING)
            with m.Case("1-1"):
                m.d.comb += self.inspected.eq(ContextState.STALLED)
        scheduler_rules(m, self.take, live, ready, parked, stalled)
        return m
