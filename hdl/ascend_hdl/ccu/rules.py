"""The rules of the CCU. Each checker keeps its own accounts."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value

from ..config import CcuConfig
from ..formats.ccu import BUFFER_BYTES, MAX_LOCAL_BUFFER_BYTES, MissionStatus
from ..formats.ccu_ports import CONTEXT_BITS, ContextState, Engine, Flow
from ..formats.transfer import MAX_TRANSFER_BYTES, Space
from ..lib.rules import checker, outstanding, promise, require
from ..lib.storage import Table
from .steps import Kind

__all__ = ["cke_rules", "commit_rules", "mission_rules", "scheduler_rules"]


@checker
def cke_rules(m: Module, count: int, file: Any) -> None:
    """Compares the file with a plain one, and follows the context that parked last."""
    access = file.access
    reading, current = (Signal.like(file.index, name=name) for name in ("reading", "current"))
    m.d.sync += [reading.eq(file.index), current.eq(reading)]
    values = Table(m, "values", count, value=16)
    written = Signal(count)
    before = Signal(16)
    after = Signal(16)
    m.d.comb += [
        before.eq(Mux(written.bit_select(current, 1), values.read(current).value, 0)),
        after.eq(before & ~access.clear | access.set),
    ]
    require(
        m,
        "cke-keeps-bits",
        "a step sees every bit that was set in its CKE and not cleared since, and no other",
        access.value == before,
    )
    with m.If((access.set | access.clear).any()):
        values.write(current, value=after)
        m.d.sync += written.eq(written | 1 << current)

    context = Signal(CONTEXT_BITS)
    cke = Signal.like(current, name="cke")
    mask = Signal(16)
    woken = file.wake.bit_select(context, 1)
    with m.If(mask.any() & (current == cke) & ((mask & ~after) == 0)):
        require(m, "set-wakes", "a parked context is woken when its wait is met", woken)
    with m.If(access.park.any()):
        m.d.sync += [context.eq(access.context), cke.eq(current), mask.eq(access.park)]
    with m.Elif(woken):
        m.d.sync += mask.eq(0)
    with m.If(access.clear_all):  # It wakes every context.
        m.d.sync += [written.eq(0), mask.eq(0)]


@checker
def commit_rules(m: Module, commit: Any) -> None:
    step, cke = commit.step, commit.cke
    met = (cke.value & step.mask) == step.mask
    with m.If(step.kind == Kind.WAIT):
        require(
            m,
            "wait-needs-all-bits",
            "a wait passes if all the bits of its mask are set, and otherwise parks",
            (commit.outcome.passed == met) & (cke.park == Mux(met, 0, step.mask)),
        )
        require(
            m,
            "wait-clears-its-mask",
            "a wait that passes may clear the bits of its mask, and changes no others",
            (cke.set == 0) & ((cke.clear == 0) | met & (cke.clear == step.mask)),
        )
    with m.If((step.kind == Kind.COMPLETE) & (step.status != MissionStatus.OK)):
        require(m, "failure-sets-nothing", "an operation that fails sets no CKE", cke.set == 0)
    in_buffer = Cat(side.space == Space.BUFFER for side in (step.local, step.remote))
    runs_on = (step.engine == Engine.LOCAL) & ~in_buffer.all()
    most = Mux(
        in_buffer.any(), Mux(runs_on, MAX_LOCAL_BUFFER_BYTES, BUFFER_BYTES), MAX_TRANSFER_BYTES
    )
    with m.If(commit.dispatch.start & (step.kind != Kind.SYNC)):
        require(
            m,
            "length-in-range",
            "an operation moves at least a byte, and no more than its kind can",
            step.length.any() & (step.length <= Mux(step.kind == Kind.FOLD, BUFFER_BYTES, most)),
        )


@checker
def mission_rules(m: Module, config: CcuConfig, commit: Any) -> None:
    step, changes, mission = commit.step, commit.changes, commit.step.mission

    def flows(event: Flow) -> Value:
        return commit.outcome.flows & (commit.outcome.flow == event)

    most = 3 * config.operations + 4  # Over the three engines.
    accounts = Table(
        m, "accounts", config.missions, loops=range(config.contexts), operations=range(most)
    )
    before, starts, ends = accounts.read(mission), commit.dispatch.start, step.kind == Kind.COMPLETE
    with m.If(flows(Flow.LAUNCH)):
        accounts.write(mission, loops=0, operations=0)
    with m.Elif(starts | ends | flows(Flow.FORK) | flows(Flow.EXIT)):
        accounts.write(
            mission,
            loops=before.loops + flows(Flow.FORK) - flows(Flow.EXIT),
            operations=before.operations + starts - ends,
        )
    with m.If(flows(Flow.END)):
        require(
            m,
            "ends-when-drained",
            "a mission ends only after all its loops and operations have",
            (before.loops == 0) & (before.operations == 0),
        )
    with m.If(flows(Flow.JOIN)):
        require(
            m,
            "joins-all-loops",
            "a mission passes its LoopGroup only after all its loops have finished",
            before.loops == 0,
        )

    asleep = Signal(config.missions)
    sleeps = step.kind.matches(Kind.JOIN, Kind.STOP) & (changes.leave.state == ContextState.WAITING)
    wake = changes.wake | changes.wake_mission.valid << changes.wake_mission.context
    m.d.sync += asleep.eq(Mux(changes.wake_all, 0, asleep & ~wake) | sleeps << mission)
    last_loop = flows(Flow.EXIT) & (before.loops == 1)
    last_operation = ends & (before.operations == 1) & (before.loops == 0)
    with m.If(asleep.bit_select(mission, 1) & (last_loop | last_operation)):
        require(
            m,
            "last-wakes-mission",
            "a mission that waits for its loops or operations is woken by the last of them",
            wake.bit_select(mission, 1) | changes.wake_all,
        )
    _contexts(m, config, commit)
    in_flight = outstanding(m, "in_flight", most, starts, ends)
    promise(m, "operation-completes", "every operation completes", in_flight.any() & ~ends)


def _contexts(m: Module, config: CcuConfig, commit: Any) -> None:
    step, outcome, start = commit.step, commit.outcome, commit.changes.start
    in_use = Signal(config.contexts)
    ends = outcome.flows & outcome.flow.matches(Flow.EXIT, Flow.END)
    with m.If(start.valid):
        m.d.sync += in_use.eq(in_use | 1 << start.context)
        require(
            m,
            "context-is-free",
            "a mission or a loop starts only in a context that is not running",
            ~in_use.bit_select(start.context, 1),
        )
    with m.Elif(ends):
        m.d.sync += in_use.eq(in_use & ~(1 << step.context))
    with m.If(step.kind.matches(Kind.JUMP, Kind.GROUP)):
        require(
            m,
            "loops-do-not-branch",
            "only a mission runs a Jump or a LoopGroup",
            step.context < config.missions,
        )

    faults = Table(m, "faults", config.missions, status=MissionStatus)
    first = faults.read(step.mission).status
    with m.If(outcome.flows):
        with m.If(outcome.flow == Flow.LAUNCH):
            faults.write(step.mission, status=MissionStatus.OK)
        with m.Elif((outcome.flow == Flow.FAULT) & (first == MissionStatus.OK)):
            faults.write(step.mission, status=outcome.status)
        with m.Elif(outcome.flow == Flow.END):
            require(
                m,
                "first-fault-wins",
                "a mission ends with the status of its first fault",
                outcome.status == first,
            )


@checker
def scheduler_rules(
    m: Module, take: Value, live: Value, ready: Value, parked: Value, stalled: Sequence[Value]
) -> None:
    seen, twice = parked, []
    for contexts in (ready, *stalled):
        twice.append((seen & contexts).any())
        seen |= contexts
    require(
        m,
        "one-state",
        "only a live context is ready, parked or stalled, and never two of those",
        ~Cat(*twice, seen & ~live).any(),
    )
    promise(m, "gets-a-turn", "a context that is not parked runs", (live & ~parked).any() & ~take)
