"""The end of the pipeline, where each step takes effect. Steps do so one a cycle, in order."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..config import CcuConfig
from ..formats.ccu import MissionStatus
from ..formats.ccu_ports import Action, ContextState, Engine, Flow
from .cke import CkeAccess
from .fetch import RecordWrite
from .loops import Forking
from .missions import Missions
from .operations import Dispatch
from .report import Outcome
from .rules import commit_rules, mission_rules
from .scheduler import changes
from .steps import TURNS, Kind, Phase, Step

__all__ = ["Commit"]


class Commit(wiring.Component):
    """Makes each step take effect: on its context, its mission, a CKE and the engines.

    Latency: none; the parts that it drives register the effects.

    Ports:
        step: The step that commits.
        action: The command that a HOST or PROBE step serves.
        room: A bit for each engine that can take an operation.
        cke: The one CKE that the step touches.
        cke_wake: The contexts that this access to it wakes.
        forking: Starts the loops of a LoopGroup, and frees their engines.
        dispatch: Starts an operation.
        store: The new record of the step's own context.
        spawn: The record of a loop that the step starts.
        changes: Tells the scheduler which contexts leave, start and wake.
        running, dying: A bit for each mission that is launched, and for each that has a fault.
        outcome: What came of the step, for the reports.
    """

    def __init__(self, config: CcuConfig) -> None:
        self._config = config
        self._missions = Missions(config.missions)
        super().__init__(
            {
                "step": In(Step),
                "action": In(Action),
                "room": In(len(Engine)),
                "cke": Out(CkeAccess),
                "cke_wake": In(config.contexts),
                "forking": Out(Forking),
                "dispatch": Out(Dispatch),
                "store": Out(RecordWrite),
                "spawn": Out(RecordWrite),
                "changes": Out(changes(config.contexts)),
                "running": Out(config.missions),
                "dying": Out(config.missions),
                "outcome": Out(Outcome),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.missions = missions = self._missions
        step, outcome, leave = self.step, self.outcome, self.changes.leave
        is_turn = step.kind.matches(*TURNS)
        is_cke = step.cke < self._config.ckes
        m.d.comb += [
            # Unless the step decides otherwise, its context runs on from where it is.
            self.store.valid.eq(is_turn),
            self.store.context.eq(step.context),
            self.store.record.eq(step.record),
            self.changes.valid.eq(step.kind != Kind.NONE),
            leave.valid.eq(is_turn & ~step.chained),
            leave.context.eq(step.context),
            leave.state.eq(ContextState.RUNNING),
            leave.engine.eq(step.engine),
            self.changes.wake.eq(self.cke_wake),
            self.changes.wake_mission.valid.eq(missions.wake),
            self.changes.wake_mission.context.eq(step.mission),
            self.changes.wake_all.eq(missions.first_fault | self.cke.clear_all),
            self.cke.context.eq(step.context),
            self.forking.mission.eq(step.mission),
            self.dispatch.notify_mask.eq(step.notify.mask),
            missions.mission.eq(step.mission),
            missions.fault.context.eq(step.context),
            missions.fault.pc.eq(step.pc),
            self.running.eq(missions.running),
            self.dying.eq(missions.dying),
            outcome.cke_value.eq(Mux(is_cke, self.cke.value, 0)),
            outcome.id.eq(self.dispatch.id),
            outcome.notify_mask.eq(self.dispatch.notify_mask),
            outcome.context.eq(step.context),
            outcome.pc.eq(step.pc),
            outcome.copy.eq(step.record.copy),
        ]
        with m.If(step.kind.matches(Kind.SIGNAL, Kind.COMPLETE, Kind.PEER, Kind.HOST) & is_cke):
            m.d.comb += [self.cke.set.eq(step.set), self.cke.clear.eq(step.clear)]

        advances = Signal()
        passes_on = Signal()
        with m.Switch(step.kind):
            with m.Case(Kind.LOAD, Kind.SIGNAL):
                m.d.comb += advances.eq(1)
            with m.Case(Kind.JUMP):
                m.d.comb += [advances.eq(~step.taken), outcome.issued.eq(1)]
                m.d.comb += self.store.record.pc.eq(step.value)
            with m.Case(Kind.WAIT):
                self._wait(m, passes_on)
            with m.Case(Kind.TRANSFER, Kind.SYNC, Kind.FOLD):
                self._operation(m, advances)
            with m.Case(Kind.GROUP):
                self._fork_on(m)
            with m.Case(Kind.FORK):
                self._fork(m)
            with m.Case(Kind.JOIN):
                self._join(m)
            with m.Case(Kind.STOP):
                self._stop(m)
            with m.Case(Kind.FAULT):
                self._fail(m, step.status)
            with m.Case(Kind.COMPLETE):
                m.d.comb += missions.operation_done.eq(1)
                with m.If(step.status != MissionStatus.OK):
                    self._fail(m, step.status)
            with m.Case(Kind.PROBE), m.If(self.action == Action.KILL):
                self._fail(m, MissionStatus.KILLED)
            with m.Case(Kind.HOST):
                m.d.comb += self.cke.clear_all.eq(self.action == Action.CLEAR_CKES)
                with m.If(self.action == Action.LAUNCH):
                    self._launch(m)
        with m.If(advances | passes_on):
            self._advance(m)
        with m.If(advances & step.ends_loop):
            self._exit(m)
        with m.If(missions.first_fault):
            self._flow(m, Flow.FAULT)
            m.d.comb += outcome.status.eq(missions.fault.status)
        commit_rules(m, self)
        mission_rules(m, self._config, self)
        return m

    def _flow(self, m: Module, event: Flow) -> None:
        m.d.comb += [self.outcome.flows.eq(1), self.outcome.flow.eq(event)]

    def _fail(self, m: Module, status: Value | MissionStatus) -> None:
        """Every context of the mission is woken, and stops at its next turn."""
        m.d.comb += [self._missions.fail.eq(1), self._missions.fault.status.eq(status)]

    def _sleep(self, m: Module, state: ContextState) -> None:
        """Unless a fault has come since the step was decoded, whose wake-up it would miss."""
        with m.If(~self.dying.bit_select(self.step.mission, 1)):
            m.d.comb += self.changes.leave.state.eq(state)

    def _block(self, m: Module) -> None:
        m.d.comb += [self._missions.block.eq(1), self.changes.leave.state.eq(ContextState.WAITING)]

    def _advance(self, m: Module) -> None:
        record, stored = self.step.record, self.store.record
        m.d.comb += [
            self.outcome.issued.eq(1),
            stored.pc.eq(record.pc + 1),
            stored.phase.eq(Phase.START),
        ]
        with m.If(self.step.ends_iteration):
            m.d.comb += [
                stored.pc.eq(record.start),
                stored.iteration.eq(record.iteration + 1),
                stored.offsets.address.eq(record.offsets.address + record.stride),
            ]

    def _exit(self, m: Module) -> None:
        m.d.comb += [self.changes.leave.state.eq(ContextState.IDLE), self._missions.loop_done.eq(1)]
        self._flow(m, Flow.EXIT)

    def _wait(self, m: Module, passes_on: Signal) -> None:
        """A wait is decided too late in the cycle to end a loop, so that takes a further step."""
        step, stored = self.step, self.store.record
        m.d.comb += [stored.awaited.cke.eq(step.cke), stored.awaited.mask.eq(step.mask)]
        with m.If((step.mask & ~self.cke.value) == 0):
            m.d.comb += [
                self.outcome.passed.eq(1),
                self.cke.clear.eq(step.clear),
                stored.phase.eq(Phase.WAITED),
                passes_on.eq(step.finishes & ~step.ends_loop),
            ]
        with m.Else():
            m.d.comb += self.cke.park.eq(step.mask)
            self._sleep(m, ContextState.WAITING)

    def _operation(self, m: Module, advances: Signal) -> None:
        step = self.step
        with m.If(step.mask.any()):  # SyncCKE passes on only the bits that are set here.
            m.d.comb += self.dispatch.notify_mask.eq(step.mask & self.cke.value)
        with m.If(self.room.bit_select(step.engine, 1)):
            m.d.comb += [
                self.dispatch.start.eq(1),
                self._missions.operation_started.eq(1),
                advances.eq(1),
            ]
        with m.Else():
            self._sleep(m, ContextState.STALLED)

    def _fork_on(self, m: Module) -> None:
        stored, forking = self.store.record, self.forking
        m.d.comb += [
            self.outcome.issued.eq(1),
            forking.advance.eq(1),
            stored.start.eq(forking.next_loop),
            stored.phase.eq(Mux(forking.more, Phase.FORK, Phase.JOIN)),
        ]

    def _fork(self, m: Module) -> None:
        forking = self.forking
        m.d.comb += [self.spawn.context.eq(forking.context), self.spawn.record.eq(forking.record)]
        with m.If(forking.engine_busy):
            self._fail(m, MissionStatus.LOOP_ENGINE_BUSY)
        with m.Else():
            self._fork_on(m)
            self._flow(m, Flow.FORK)
            m.d.comb += [
                self.spawn.valid.eq(1),
                self.changes.start.valid.eq(1),
                self.changes.start.context.eq(forking.context),
                forking.reserve.eq(1),
                self._missions.loop_started.eq(1),
                self.outcome.context.eq(forking.context),
                self.outcome.copy.eq(forking.record.copy),
            ]

    def _join(self, m: Module) -> None:
        stored = self.store.record
        with m.If(self._missions.account.loops == 0):
            m.d.comb += [
                self.forking.release.eq(1),
                stored.pc.eq(self.step.record.pc + 1),
                stored.phase.eq(Phase.START),
            ]
            self._flow(m, Flow.JOIN)
        with m.Else():
            self._block(m)

    def _stop(self, m: Module) -> None:
        outcome, account = self.outcome, self._missions.account
        with m.If(self.step.context >= self._config.missions):
            self._exit(m)
        with m.Elif((account.loops == 0) & (account.operations == 0)):
            m.d.comb += [
                self.changes.leave.state.eq(ContextState.IDLE),
                self.forking.release.eq(1),
                self._missions.end.eq(1),
                outcome.ended.eq(1),
                outcome.status.eq(account.fault.status),
            ]
            self._flow(m, Flow.END)
            with m.If(account.fault.status != MissionStatus.OK):
                m.d.comb += [
                    outcome.context.eq(account.fault.context),
                    outcome.pc.eq(account.fault.pc),
                ]
        with m.Else():
            m.d.comb += self.store.record.phase.eq(Phase.DRAIN)
            self._block(m)

    def _launch(self, m: Module) -> None:
        step, stored = self.step, self.store.record
        with m.If(step.status != MissionStatus.OK):
            m.d.comb += [self.outcome.ended.eq(1), self.outcome.status.eq(step.status)]
        with m.Else():
            m.d.comb += [
                self.store.valid.eq(1),
                stored.pc.eq(step.pc),
                stored.end.eq(step.pc + step.value[:16]),
                self.changes.start.valid.eq(1),
                self.changes.start.context.eq(step.context),
                self._missions.launch.eq(1),
                self.forking.forget.eq(1),
            ]
            self._flow(m, Flow.LAUNCH)
