"""Carries out software's commands, one at a time."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from ..config import CcuConfig
from ..formats.ccu import SQE_ARGS, MissionStatus
from ..formats.ccu_ports import COMMAND, CONTEXT_BITS, Action, Sqe
from ..lib.fields import bundle
from ..lib.queue import Stage
from .execute import ChannelWrite
from .fetch import InstructionWrite, Probe
from .registers import ArgWrite

__all__ = ["Host", "HostRequest"]

_AT_ONCE = (Action.WRITE_INSTRUCTION, Action.WRITE_CHANNEL, Action.SET_KEY, Action.SET_DIE)

HostRequest = bundle(valid=1, taken=In(1), action=Action, index=16, value=64, status=MissionStatus)
"""A command that needs a step. For a LAUNCH, ``value`` starts as the ``Sqe`` does."""


class Host(wiring.Component):
    """Carries out software's commands, one at a time.

    It writes tables itself. Any other command goes down the pipeline as one or more steps.

    Latency: 1 cycle to write a table; other commands last until their steps commit.

    Ports:
        command: From software.
        die: The number of this CCU's die, as software has set it.
        instruction, channel, arg: Write an instruction, a channel's peer, and an argument of a
            mission.
        request: Asks for a HOST step. Its ``action`` holds for the whole command, so it also says
            what a probe is for.
        probe: Asks for a PROBE step of one context.
        done: That step has committed.
        running: A bit for each mission that is launched.
        busy: High while it needs a clock edge.
    """

    def __init__(self, config: CcuConfig) -> None:
        self._config = config
        super().__init__(
            {
                "command": In(stream.Signature(COMMAND.layout)),
                "die": Out(1),
                "instruction": Out(InstructionWrite),
                "channel": Out(ChannelWrite),
                "arg": Out(ArgWrite),
                "request": Out(HostRequest),
                "probe": Out(Probe),
                "done": In(1),
                "running": In(config.missions),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, request, probe = self._config, self.request, self.probe
        m.submodules.held = held = Stage(COMMAND.layout)
        connect(m, flipped(self.command), held.i)
        command, finished = held.o.payload, held.o.ready
        sqe = Sqe(command.data)
        key = Signal(32)
        sent = Signal()
        progress = Signal(CONTEXT_BITS)  # Arguments stored, or contexts dumped.
        m.d.comb += [
            self.busy.eq(self.command.valid | held.o.valid),
            self.instruction.index.eq(command.index),
            self.instruction.word.eq(command.data),
            self.channel.index.eq(command.index),
            self.channel.entry.eq(command.data),
            self.arg.mission.eq(command.index),
            self.arg.index.eq(progress),
            self.arg.value.eq(sqe.args[self.arg.index]),
            request.action.eq(command.action),
            request.index.eq(command.index),
            request.value.eq(command.data),
            probe.context.eq(command.index),
        ]

        def send(port: Any) -> None:
            m.d.comb += port.valid.eq(~sent)

        # This loads the wide register of the command, so it depends on little.
        dumps_more = (command.action == Action.DUMP_CONTEXTS) & (progress != config.contexts)
        m.d.comb += finished.eq(command.action.matches(*_AT_ONCE) | self.done & ~dumps_more)

        with m.If(held.o.valid), m.Switch(command.action):
            with m.Case(Action.WRITE_INSTRUCTION):
                m.d.comb += self.instruction.valid.eq(1)
            with m.Case(Action.WRITE_CHANNEL):
                m.d.comb += self.channel.valid.eq(1)
            with m.Case(Action.SET_KEY):
                m.d.sync += key.eq(command.data)
            with m.Case(Action.SET_DIE):
                m.d.sync += self.die.eq(command.data)
            with m.Case(Action.LAUNCH):
                with m.If(progress == SQE_ARGS):
                    send(request)
                with m.Else():
                    self._admit(m, command.index, sqe.key != key, progress)
            with m.Case(Action.KILL):
                with m.If(command.index < config.missions):
                    send(probe)
                with m.Else():
                    send(request)  # A step that does nothing.
            with m.Case(Action.READ_CONTEXT):
                with m.If(command.index >= config.contexts):
                    m.d.comb += probe.context.eq(-1)
                send(probe)
            with m.Case(Action.DUMP_CONTEXTS):
                with m.If(progress == config.contexts):
                    send(request)
                with m.Else():
                    m.d.comb += probe.context.eq(progress)
                    m.d.sync += progress.eq(progress + self.done)
                    send(probe)
            with m.Default():
                send(request)

        with m.If(request.taken | probe.taken | self.done):
            m.d.sync += sent.eq(~self.done)
        with m.If(finished):
            m.d.sync += [progress.eq(0), request.status.eq(MissionStatus.OK)]
        return m

    def _admit(self, m: Module, mission: Any, wrong_key: Any, progress: Signal) -> None:
        """Store the next argument, or refuse the SQE and leave a running mission's alone."""
        count = self._config.missions
        with m.If((mission >= count) | self.running.bit_select(self.arg.mission, 1)):
            m.d.sync += [self.request.status.eq(MissionStatus.MISSION_BUSY), progress.eq(SQE_ARGS)]
        with m.Elif(wrong_key):
            m.d.sync += [self.request.status.eq(MissionStatus.KEY_MISMATCH), progress.eq(SQE_ARGS)]
        with m.Else():
            m.d.comb += self.arg.valid.eq(1)
            m.d.sync += progress.eq(progress + 1)
