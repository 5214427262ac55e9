"""Turns a context's instruction into a step and the registers that it reads."""

from typing import Any, NamedTuple

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..config import CcuConfig
from ..formats.ccu import (
    BUFFER_BYTES,
    INSTRUCTION_BYTES,
    LAYOUTS,
    MIN_FOLD_INPUTS,
    BufferType,
    MissionStatus,
    Opcode,
    ReduceOpCode,
)
from ..formats.ccu_ports import Engine
from ..formats.transfer import DataType, Guard, Operation, ReduceOp, RegisterFile, Space
from .registers import Reads
from .steps import Kind, Phase, Step, Turn

__all__ = ["Decoder"]


class _Copy(NamedTuple):
    """A Trans instruction as a ``Transfer``. Each side is the stem of its operands' names."""

    engine: Engine
    operation: Operation
    local: str
    remote: str


# A local copy is a READ over the loopback, so its source is the "remote" side.
_COPIES = {
    Opcode.TransLocMemToLocMS: _Copy(Engine.LOCAL, Operation.READ, "locMS", "locGSA"),
    Opcode.TransLocMSToLocMem: _Copy(Engine.LOCAL, Operation.READ, "locGSA", "locMS"),
    Opcode.TransLocMSToLocMS: _Copy(Engine.LOCAL, Operation.READ, "dstMS", "srcMS"),
    Opcode.TransLocMemToLocMem: _Copy(Engine.LOCAL, Operation.READ, "dstGSA", "srcGSA"),
    Opcode.TransRmtMemToLocMS: _Copy(Engine.REMOTE, Operation.READ, "locMS", "rmtGSA"),
    Opcode.TransRmtMSToLocMem: _Copy(Engine.REMOTE, Operation.READ, "locGSA", "rmtMS"),
    Opcode.TransRmtMSToLocMS: _Copy(Engine.REMOTE, Operation.READ, "locMS", "rmtMS"),
    Opcode.TransRmtMemToLocMem: _Copy(Engine.REMOTE, Operation.READ, "locGSA", "rmtGSA"),
    Opcode.TransLocMSToRmtMem: _Copy(Engine.REMOTE, Operation.WRITE, "locMS", "rmtGSA"),
    Opcode.TransLocMSToRmtMS: _Copy(Engine.REMOTE, Operation.WRITE, "locMS", "rmtMS"),
    Opcode.TransLocMemToRmtMem: _Copy(Engine.REMOTE, Operation.WRITE, "locGSA", "rmtGSA"),
}
_LOADS = {
    Opcode.LoadSqeArgsToGSA: (RegisterFile.GSA, "gsaId"),
    Opcode.LoadSqeArgsToXn: (RegisterFile.XN, "xnId"),
    Opcode.LoadImdToGSA: (RegisterFile.GSA, "gsaId"),
    Opcode.LoadImdToXn: (RegisterFile.XN, "xnId"),
    Opcode.LoadGSAXn: (RegisterFile.GSA, "gsAdId"),
    Opcode.LoadGSAGSA: (RegisterFile.GSA, "gsAdId"),
    Opcode.LoadXX: (RegisterFile.XN, "xdId"),
}
_FOLDS = {Opcode.Add: ReduceOp.ADD, Opcode.Max: ReduceOp.MAX, Opcode.Min: ReduceOp.MIN}
_REDUCE_TYPES = [t for t in DataType if t not in (DataType.BF16_SATURATING, DataType.INT64)]
_REDUCE_OPS = {
    ReduceOpCode.SUM: ReduceOp.ADD,
    ReduceOpCode.MAX: ReduceOp.MAX,
    ReduceOpCode.MIN: ReduceOp.MIN,
}


def _read(port: Any, index: Value, used: Value | int = 1) -> list[Any]:
    return [port.used.eq(used), port.index.eq(index)]


class Decoder(wiring.Component):
    """Turns a context's instruction into a step.

    An instruction that waits and then acts takes two steps. So each step touches one CKE, and
    operands are read after the wait that guards them has passed.

    Latency: none.

    Ports:
        turn, word: The context whose turn it is, and its instruction.
        dying: A bit for each mission that has a fault, and so must stop.
        step: What to do.
        reads: The registers that the step needs.
    """

    def __init__(self, config: CcuConfig) -> None:
        self._config = config
        super().__init__(
            {
                "turn": In(Turn),
                "word": In(8 * INSTRUCTION_BYTES),
                "dying": In(config.missions),
                "step": Out(Step),
                "reads": Out(Reads),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        turn, record, step = self.turn, self.turn.record, self.step
        opcode = self.word[:16]
        is_mission = Signal()
        at_end = Signal()
        m.d.comb += [
            is_mission.eq(turn.context < self._config.missions),
            at_end.eq(record.pc == record.end),
            step.ends_iteration.eq(at_end & ~is_mission),
            step.ends_loop.eq(step.ends_iteration & (record.iteration == record.last_iteration)),
            step.context.eq(turn.context),
            step.mission.eq(Mux(is_mission, turn.context, record.mission)),
            step.pc.eq(turn.pc),
            step.record.eq(record),
            step.state.eq(turn.state),
            step.opcode.eq(opcode),
        ]
        with m.Switch(opcode):
            for each, layout in LAYOUTS.items():
                with m.Case(each):
                    self._action(m, each, layout(self.word))
            with m.Default():
                self._fail(m, MissionStatus.UNSUPPORTED_OPCODE)

        # These take the action's place. Its fields stay, and mean nothing to a step of their kind.
        wait = self._wait(m)
        with m.If(turn.probe):
            m.d.comb += [step.kind.eq(Kind.PROBE), step.cke.eq(record.awaited.cke)]
        with m.Elif(self.dying.bit_select(step.mission, 1) | at_end & is_mission):
            m.d.comb += step.kind.eq(Kind.STOP)
        with m.Elif(record.phase == Phase.JOIN):
            m.d.comb += step.kind.eq(Kind.JOIN)
        with m.Elif(turn.pc >= self._config.instructions):
            self._fail(m, MissionStatus.BAD_PC)
        with m.Elif((record.phase == Phase.FORK) & (opcode != Opcode.Loop)):
            self._fail(m, MissionStatus.BAD_LOOP)
        with m.Elif((record.phase != Phase.FORK) & (opcode == Opcode.Loop)):
            self._fail(m, MissionStatus.LOOP_OUTSIDE_GROUP)
        with m.Elif(~is_mission & opcode.matches(Opcode.Jump, Opcode.LoopGroup)):
            self._fail(m, MissionStatus.BRANCH_IN_LOOP)
        with m.Elif((record.phase == Phase.START) & wait["mask"].any()):
            m.d.comb += [
                step.kind.eq(Kind.WAIT),
                step.cke.eq(wait["cke"]),
                step.mask.eq(wait["mask"]),
                step.clear.eq(Mux(wait["consumes"], wait["mask"], 0)),
                step.finishes.eq(wait["finishes"]),
            ]
        return m

    def _fail(self, m: Module, status: MissionStatus) -> None:
        m.d.comb += [self.step.kind.eq(Kind.FAULT), self.step.status.eq(status)]

    def _wait(self, m: Module) -> dict[str, Signal]:
        widths = {"cke": 16, "mask": 16, "consumes": 1, "finishes": 1}
        wait = {name: Signal(width, name=f"wait_{name}") for name, width in widths.items()}
        with m.Switch(self.word[:16]):
            for opcode, layout in LAYOUTS.items():
                if "waitCKEId" not in dict(layout):
                    continue
                fields = layout(self.word)
                with m.Case(opcode):
                    m.d.comb += [
                        wait["cke"].eq(fields.waitCKEId),
                        wait["mask"].eq(fields.waitCKEMask),
                        wait["consumes"].eq(fields.clearType),
                    ]
                    if opcode is Opcode.SetCKE:
                        m.d.comb += wait["finishes"].eq(fields.setCKEMask == 0)
                    if opcode is Opcode.ClearCKE:
                        m.d.comb += wait["finishes"].eq(fields.clearMask == 0)
        return wait

    def _action(self, m: Module, opcode: Opcode, fields: Any) -> None:
        if opcode in _LOADS:
            self._load(m, opcode, fields)
        elif opcode in _COPIES:
            self._copy(m, opcode, fields)
        elif opcode in _FOLDS:
            self._fold(m, opcode, fields)
        elif opcode in (Opcode.SyncCKE, Opcode.SyncGSA, Opcode.SyncXn):
            self._sync(m, opcode, fields)
        else:
            self._control(m, opcode, fields)

    def _load(self, m: Module, opcode: Opcode, fields: Any) -> None:
        """Each is (value | arg | xn[0] | gsa[0]) + (xn[1] | gsa[1]), with unused reads at 0."""
        step, xn, gsa = self.step, self.reads.xn, self.reads.gsa
        file, target = _LOADS[opcode]
        m.d.comb += [step.kind.eq(Kind.LOAD), step.file.eq(file), step.index.eq(fields[target])]
        match opcode:
            case Opcode.LoadSqeArgsToGSA | Opcode.LoadSqeArgsToXn:
                m.d.comb += _read(self.reads.arg, fields.sqeArgsId)
            case Opcode.LoadImdToGSA | Opcode.LoadImdToXn:
                m.d.comb += step.value.eq(fields.immediate)
            case Opcode.LoadGSAXn:
                m.d.comb += _read(gsa[0], fields.gsAmId) + _read(xn[1], fields.xnId)
            case Opcode.LoadGSAGSA:
                m.d.comb += _read(gsa[0], fields.gsAmId) + _read(gsa[1], fields.gsAnId)
            case Opcode.LoadXX:
                m.d.comb += _read(xn[0], fields.xmId) + _read(xn[1], fields.xnId)

    def _control(self, m: Module, opcode: Opcode, fields: Any) -> None:
        step, xn = self.step, self.reads.xn
        match opcode:
            case Opcode.Loop:
                m.d.comb += [
                    step.kind.eq(Kind.FORK),
                    step.index.eq(fields.startInstrId),
                    step.second.eq(fields.endInstrId),
                    *_read(xn[0], fields.xnId),
                ]
            case Opcode.LoopGroup:
                m.d.comb += [step.kind.eq(Kind.GROUP), step.index.eq(fields.startLoopInstrId)]
                m.d.comb += _read(xn[0], fields.xnId) + _read(xn[1], fields.xmId)
            case Opcode.Jump:
                m.d.comb += [step.kind.eq(Kind.JUMP), step.second.eq(fields.expectData)]
                m.d.comb += _read(xn[0], fields.dstInstrXnId) + _read(xn[1], fields.conditionXnId)
            case Opcode.SetCKE:
                m.d.comb += step.kind.eq(Kind.SIGNAL)
                m.d.comb += [step.cke.eq(fields.setCKEId), step.set.eq(fields.setCKEMask)]
            case Opcode.ClearCKE:
                m.d.comb += step.kind.eq(Kind.SIGNAL)
                m.d.comb += [step.cke.eq(fields.clearCKEId), step.clear.eq(fields.clearMask)]

    def _operation(self, m: Module, kind: Kind, engine: Engine, fields: Any) -> None:
        step = self.step
        m.d.comb += [
            step.kind.eq(kind),
            step.engine.eq(engine),
            step.done.cke.eq(fields.setCKEId),
            step.done.mask.eq(fields.setCKEMask),
        ]

    def _notify(self, m: Module, cke: Value, mask: Value) -> None:
        m.d.comb += [self.step.notify.cke.eq(cke), self.step.notify.mask.eq(mask)]

    def _copy(self, m: Module, opcode: Opcode, fields: Any) -> None:
        step, reads, plan = self.step, self.reads, _COPIES[opcode]
        self._operation(m, Kind.TRANSFER, plan.engine, fields)
        m.d.comb += [
            step.operation.eq(plan.operation),
            step.channel.eq(fields.channelId),
            step.length.eq(Mux(fields.lengthEn, 0, BUFFER_BYTES)),
            *_read(reads.xn[2], fields.lengthXnId, fields.lengthEn),
        ]
        for port, (side, stem) in enumerate([(step.local, plan.local), (step.remote, plan.remote)]):
            if stem.endswith("MS"):
                m.d.comb += [
                    side.space.eq(Space.BUFFER),
                    step.buffers[port].eq(fields[f"{stem}Id"]),
                ]
            else:
                m.d.comb += [
                    side.guard.eq(Guard.TOKEN),
                    *_read(reads.gsa[port], fields[f"{stem}Id"]),
                    *_read(reads.xn[port], fields[f"{stem.removesuffix('GSA')}XnId"]),
                ]
        if opcode is Opcode.TransLocMSToRmtMS:
            self._notify(m, fields.setRmtCKEId, fields.setRmtCKEMask)
        if opcode in (Opcode.TransRmtMemToLocMem, Opcode.TransLocMemToRmtMem):
            # The vendor's kernels put the peer's token on the local address of these two.
            m.d.comb += step.local.guard.eq(Guard.BOUNDS)
            with m.If(fields.reduceEn):
                self._reduce(m, fields)

    def _reduce(self, m: Module, fields: Any) -> None:
        m.d.comb += self.step.reduce_type.eq(fields.reduceDataType)
        with m.Switch(fields.reduceOpCode):
            for code, op in _REDUCE_OPS.items():
                with m.Case(code):
                    m.d.comb += self.step.reduce_op.eq(op)
        with m.If(~fields.reduceOpCode.matches(*_REDUCE_OPS)):
            self._fail(m, MissionStatus.BAD_REDUCE)
        with m.If(~fields.reduceDataType.matches(*_REDUCE_TYPES)):
            self._fail(m, MissionStatus.BAD_REDUCE)

    def _sync(self, m: Module, opcode: Opcode, fields: Any) -> None:
        step = self.step
        self._operation(m, Kind.SYNC, Engine.REMOTE, fields)
        m.d.comb += [step.operation.eq(Operation.REGISTER), step.channel.eq(fields.channelId)]
        if opcode is Opcode.SyncCKE:
            m.d.comb += [step.cke.eq(fields.locCKEId), step.mask.eq(fields.locCKEMask)]
            self._notify(m, fields.rmtCKEId, fields.locCKEMask)
            return
        self._notify(m, fields.setRmtCKEId, fields.setRmtCKEMask)
        if opcode is Opcode.SyncXn:
            m.d.comb += [step.file.eq(RegisterFile.XN), step.index.eq(fields.rmtXnId)]
            m.d.comb += _read(self.reads.xn[0], fields.locXnId)
        else:
            m.d.comb += [step.file.eq(RegisterFile.GSA), step.index.eq(fields.rmtGSAId)]
            m.d.comb += _read(self.reads.gsa[0], fields.locGSAId)

    def _fold(self, m: Module, opcode: Opcode, fields: Any) -> None:
        step = self.step
        self._operation(m, Kind.FOLD, Engine.FOLD, fields)
        m.d.comb += [
            step.reduce_op.eq(_FOLDS[opcode]),
            step.count.eq(fields["count"] + MIN_FOLD_INPUTS),
            step.data_type.eq(fields.dataType),
            *(buffer.eq(fields.msId[index]) for index, buffer in enumerate(step.buffers)),
            *_read(self.reads.xn[2], fields.XnIdLength),
        ]
        if opcode is Opcode.Add:
            m.d.comb += step.cast.eq(fields.castEn)
            with m.If(fields.dataType == BufferType.INT8):  # To FP32, or to a 16-bit float.
                m.d.comb += step.widening.eq(Mux(fields.castEn == 0, 2, 1))
