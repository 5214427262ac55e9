"""Replies and trace records, one cycle after their step."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..formats import ccu_ports as ports
from ..formats.ccu import MissionStatus
from ..formats.ccu_ports import CONTEXT_BITS, Action, Actor, ContextState, Flow
from ..formats.port import Port, PortKind, members
from ..formats.transfer import TRANSFER_ID_BITS, Operation, ReduceOp
from ..lib.fields import bundle
from .steps import Kind, Phase, Step

__all__ = ["OUTPUTS", "Outcome", "Report"]

OUTPUTS = tuple(port for port in ports.PORTS if port.kind is not PortKind.COMMAND)

Outcome = bundle(
    issued=1,
    passed=1,
    cke_value=16,
    id=TRANSFER_ID_BITS,
    notify_mask=16,
    flows=1,
    flow=Flow,
    ended=1,
    # What the flow record, or the end, is about.
    context=CONTEXT_BITS,
    pc=16,
    copy=7,
    status=MissionStatus,
)
"""What came of the committing step."""


class Report(wiring.Component):
    """Makes the replies and trace records of each committing step.

    Latency: 1 cycle.

    Ports:
        step, outcome: The step, and what came of it.
        action: The command that a HOST or PROBE step serves.
        ended, value, context: The replies of ``Ccu``.
        wait, issue, transfer, sync, fold, completion, cke, flow: Its traces.
        busy: High while it needs a clock edge.
    """

    def __init__(self) -> None:
        inputs = {"step": In(Step), "outcome": In(Outcome), "action": In(Action)}
        super().__init__({**inputs, **members(OUTPUTS), "busy": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        self._instructions(m)
        self._events(m)
        self._replies(m)
        m.d.comb += self.busy.eq(Cat(getattr(self, port.name).valid for port in OUTPUTS).any())
        return m

    def _emit(
        self, m: Module, port: Port, when: Value, provided: Value | int = 1, /, **fields: Any
    ) -> None:
        """A field that is not given is the step's own of that name.

        ``provided`` is the part of the condition that comes too late to enable the whole payload.
        """
        output, step = getattr(self, port.name), self.step
        fields = {"iteration": step.record.iteration} | fields
        m.d.sync += output.valid.eq(when & provided)
        with m.If(when):
            for name, _ in port.layout:
                value = fields[name] if name in fields else getattr(step, name)
                m.d.sync += output.payload[name].eq(value)

    def _instructions(self, m: Module) -> None:
        step, outcome = self.step, self.outcome

        self._emit(m, ports.ISSUE, step.kind != Kind.NONE, outcome.issued)
        self._emit(
            m,
            ports.WAIT,
            step.kind == Kind.WAIT,
            value=outcome.cke_value,
            passed=outcome.passed,
            consumed=outcome.passed & step.clear.any(),
        )
        local, remote = (Cat(side.space, side.address) for side in (step.local, step.remote))
        writes = step.operation == Operation.WRITE
        self._emit(
            m,
            ports.TRANSFER,
            step.kind == Kind.TRANSFER,
            outcome.issued,
            id=outcome.id,
            source=Mux(writes, local, remote),
            destination=Mux(writes, remote, local),
            reduces=step.reduce_op != ReduceOp.NONE,
        )
        self._emit(
            m,
            ports.SYNC,
            step.kind.matches(Kind.SYNC, Kind.NOTIFY),
            outcome.issued | (step.kind == Kind.NOTIFY),
            id=outcome.id,
            cke=step.notify.cke,
            mask=outcome.notify_mask,
        )
        buffers = Cat(buffer[:16] for buffer in step.buffers)
        self._emit(
            m, ports.FOLD, step.kind == Kind.FOLD, outcome.issued, id=outcome.id, buffers=buffers
        )

    def _events(self, m: Module) -> None:
        step, outcome = self.step, self.outcome
        self._emit(m, ports.COMPLETION, step.kind == Kind.COMPLETE)
        actors = {
            Kind.SIGNAL: Actor.CONTEXT,
            Kind.COMPLETE: Actor.OPERATION,
            Kind.PEER: Actor.PEER,
            Kind.HOST: Actor.HOST,
        }
        actor = Signal(Actor)
        with m.Switch(step.kind):
            for kind, each in actors.items():
                with m.Case(kind):
                    m.d.comb += actor.eq(each)
        self._emit(
            m,
            ports.CKE,
            step.kind.matches(*actors) & (step.set | step.clear).any() | (step.kind == Kind.PEER),
            actor=actor,
            source=step.peer,
            source_die=step.die,
            cleared=step.clear,
            before=outcome.cke_value,
        )
        about = {"context": outcome.context, "pc": outcome.pc, "status": outcome.status}
        self._emit(
            m,
            ports.FLOW,
            step.kind != Kind.NONE,
            outcome.flows,
            event=outcome.flow,
            copy=outcome.copy,
            **about,
        )
        self._emit(m, ports.ENDED, step.kind.matches(Kind.STOP, Kind.HOST), outcome.ended, **about)

    def _replies(self, m: Module) -> None:
        step, record, action = self.step, self.step.record, self.action
        reads = (Action.READ_XN, Action.READ_GSA, Action.READ_CKE, Action.DUMP_CONTEXTS)
        self._emit(
            m,
            ports.VALUE,
            (step.kind == Kind.HOST) & action.matches(*reads),
            action=action,
            value=Mux(action == Action.READ_CKE, self.outcome.cke_value, step.value),
        )

        state = Signal(ContextState)
        m.d.comb += state.eq(step.state)
        with m.If(step.state == ContextState.WAITING):
            with m.If(record.phase == Phase.JOIN):
                m.d.comb += state.eq(ContextState.JOINING)
            with m.If(record.phase == Phase.DRAIN):
                m.d.comb += state.eq(ContextState.DRAINING)
        live, waiting = state != ContextState.IDLE, state == ContextState.WAITING
        asked = (action == Action.READ_CONTEXT) | (action == Action.DUMP_CONTEXTS) & live
        self._emit(
            m,
            ports.CONTEXT,
            (step.kind == Kind.PROBE) & asked,
            state=state,
            mission=Mux(live, step.mission, 0),
            pc=Mux(live, record.pc, 0),
            iteration=Mux(live, record.iteration, 0),
            copy=Mux(live, record.copy, 0),
            cke=Mux(waiting, record.awaited.cke, 0),
            mask=Mux(waiting, record.awaited.mask, 0),
            value=Mux(waiting, self.outcome.cke_value, 0),
        )
