"""Turns what comes from outside the microcode into steps."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..formats.ccu import MissionStatus, Opcode
from ..formats.ccu_ports import Action
from ..formats.transfer import Operation, RegisterFile, RemoteRegisterWrite
from .host import HostRequest
from .operations import Finished
from .registers import Reads
from .steps import Kind, Step

__all__ = ["Events"]


class Events(wiring.Component):
    """Makes a step of each completion, peer's write and command from software.

    A peer's write goes first, so it is applied before anything that its acknowledgement can cause.
    The next write is not accepted until one other event has had its turn.

    Latency: 1 cycle for a peer's write, and none for the others.

    Ports:
        peer: A peer's write to a register or a CKE.
        finished: An operation has ended.
        host: A command.
        valid, step, reads: The step on offer, and the registers that it needs.
        take: The step enters the pipeline.
    """

    peer: In(stream.Signature(RemoteRegisterWrite))
    finished: In(stream.Signature(Finished))
    host: In(HostRequest)
    step: Out(Step)
    reads: Out(Reads)
    valid: Out(1)
    take: In(1)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        write = Signal(RemoteRegisterWrite)
        has_write = Signal()
        owed = Signal()
        others = self.host.valid | self.finished.valid
        m.d.comb += [self.peer.ready.eq(~has_write & ~owed), self.valid.eq(has_write | others)]
        with m.If(self.peer.valid & self.peer.ready):
            m.d.sync += [write.eq(self.peer.payload), has_write.eq(1)]
        with m.If(self.take & self.valid):
            m.d.sync += owed.eq(has_write & others)

        # Only a command's step looks at what is read, so this need not wait for the choice below.
        for read, action in (
            (self.reads.xn[0], Action.READ_XN),
            (self.reads.gsa[0], Action.READ_GSA),
        ):
            m.d.comb += [read.index.eq(self.host.index), read.used.eq(self.host.action == action)]
        with m.If(has_write):
            self._peer_write(m, write)
            m.d.sync += has_write.eq(~self.take)
        with m.Elif(self.host.valid):  # One command is in flight at most, so it starves nothing.
            self._command(m)
            m.d.comb += self.host.taken.eq(self.take)
        with m.Elif(self.finished.valid):
            self._completion(m)
            m.d.comb += self.finished.ready.eq(self.take)
        return m

    def _peer_write(self, m: Module, arrival: Any) -> None:
        step, write = self.step, arrival.write
        m.d.comb += [
            step.kind.eq(Kind.PEER),
            step.peer.eq(arrival.source),
            step.die.eq(write.source_die),
            step.id.eq(arrival.id),
            step.file.eq(write.file),
            step.index.eq(write.index),
            step.value.eq(write.value),
            step.cke.eq(write.cke),
            step.set.eq(write.mask),
        ]

    def _command(self, m: Module) -> None:
        step, host = self.step, self.host
        m.d.comb += [
            step.kind.eq(Kind.HOST),
            step.index.eq(host.index),
            step.cke.eq(host.index),
        ]
        with m.Switch(host.action):
            with m.Case(Action.LAUNCH):
                m.d.comb += [
                    step.context.eq(host.index),
                    step.mission.eq(host.index),
                    step.pc.eq(host.value[:16]),
                    step.value.eq(host.value[16:32]),
                    step.status.eq(host.status),
                ]
            with m.Case(Action.WRITE_XN):
                m.d.comb += [step.file.eq(RegisterFile.XN), step.value.eq(host.value)]
            with m.Case(Action.WRITE_GSA):
                m.d.comb += [step.file.eq(RegisterFile.GSA), step.value.eq(host.value)]
            with m.Case(Action.WRITE_CKE):
                m.d.comb += [step.set.eq(host.value), step.clear.eq(~host.value)]

    def _completion(self, m: Module) -> None:
        step, finished = self.step, self.finished.payload
        record, succeeded = finished.record, finished.status == MissionStatus.OK
        m.d.comb += [
            step.context.eq(record.context),
            step.mission.eq(record.mission),
            step.pc.eq(record.pc),
            step.engine.eq(finished.engine),
            step.id.eq(finished.id),
            step.status.eq(finished.status),
        ]
        with m.If(succeeded & record.notify.mask.any()):
            m.d.comb += [
                step.kind.eq(Kind.NOTIFY),
                step.opcode.eq(Opcode.TransLocMSToRmtMS),
                step.operation.eq(Operation.REGISTER),
                step.peer.eq(record.peer),
                step.die.eq(record.die),
                step.notify.cke.eq(record.notify.cke),
                step.notify.mask.eq(record.notify.mask),
                step.done.cke.eq(record.done.cke),
                step.done.mask.eq(record.done.mask),
            ]
        with m.Else():
            m.d.comb += [
                step.kind.eq(Kind.COMPLETE),
                step.cke.eq(record.done.cke),
                step.set.eq(Mux(succeeded, record.done.mask, 0)),
            ]
