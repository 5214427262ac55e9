"""The CCU's Add, Max and Min over its buffers. docs/hardware/reduce.md has the rules."""

import struct
from typing import Any, NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, fifo, stream, wiring
from amaranth.lib.wiring import In, Out

from ..formats.enums import IntEnum
from ..formats.transfer import TRANSFER_ID_BITS, DataType, ReduceOp, Space, Status
from ..lib.interfaces import WindowReadPort, WindowWritePort
from ..transport.reduce.adder import ADDER_STAGES
from ..transport.reduce.lane import (
    ELEMENT_BYTES,
    INT8_BIAS,
    LANE_BYTES,
    LANE_STAGES,
    Control,
    add_lanes,
    require_data_bytes,
)

__all__ = ["Fold", "FoldCommand", "FoldDone"]

_BUFFER_BYTES = 4096
_MAX_INPUTS = 8
_MAX_GROWTH = 4

FoldCommand = data.StructLayout(
    {
        "id": TRANSFER_ID_BITS,
        "op": ReduceOp,
        "data_type": 5,  # As in the instruction.
        "cast": 2,  # The instruction's castEn. Only a sum looks at it.
        "count": 4,  # Inputs, 2 to 8: the instruction's field plus 2.
        "buffers": data.ArrayLayout(16, _MAX_INPUTS),
        "length": 16,  # Bytes of each input: whole elements, 1 to 4096.
    }
)

FoldDone = data.StructLayout({"id": TRANSFER_ID_BITS, "status": Status})
"""``OK`` once every byte is written; or ``UNSUPPORTED``, with nothing read or written."""

# By the instruction's dataType. The missing codes are the 8-bit floats.
_INPUT_TYPES = {
    0: DataType.FP32,
    1: DataType.FP16,
    2: DataType.BF16,
    6: DataType.INT8,
    7: DataType.UINT8,
    8: DataType.INT16,
    9: DataType.INT32,
}
# By castEn.
_CAST_TYPES = {0: DataType.FP32, 1: DataType.FP16, 2: DataType.BF16}

_Plan = data.StructLayout(
    {
        "supported": 1,
        "dtype": DataType,  # Of the output.
        "growth": 2,  # The output is 2**growth times as long as an input.
        "misaligned": 2,  # The bits of the length that must be 0.
    }
)


class _State(IntEnum, shape=3):
    IDLE = 0
    PLAN = 1
    CHECK = 2
    RUN = 3
    DONE = 4


def _plan(source: DataType, output: DataType) -> data.Const:
    growth = ELEMENT_BYTES[output] // ELEMENT_BYTES[source]
    return _Plan.const(
        {
            "supported": 1,
            "dtype": output,
            "growth": growth.bit_length() - 1,
            "misaligned": ELEMENT_BYTES[source] - 1,
        }
    )


def _sum_types(source: DataType) -> dict[int, DataType]:
    """The output type for each castEn that the vendor's translator can pair with this input."""
    if source is DataType.INT8:
        return _CAST_TYPES
    return {{DataType.FP16: 1, DataType.BF16: 2}.get(source, 0): source}


def _lane_of(value: int, dtype: DataType) -> int:
    """A lane's worth of floats, all of this exactly representable value."""
    packed = struct.pack("<e" if dtype is DataType.FP16 else "<f", value)[-ELEMENT_BYTES[dtype] :]
    return int.from_bytes(packed * (LANE_BYTES // len(packed)), "little")


class _Cursor(NamedTuple):
    """A place in the order of reading: by groups of output beats, then input, then beat.

    A group has one beat for each stage of the adder, so a partial result comes out just as its next
    operand goes in, and needs no storage. The last group is padded.
    """

    active: Signal
    beat: Signal
    next_beat: Signal
    source: Signal


class Fold(wiring.Component):
    """Folds ``count`` buffers, in the order listed, into the first. One command runs at a time.

    It asks for a beat on every cycle, and takes the responses at any latency. A widened sum goes on
    in the next listed buffers, and reads each input beat once for each output beat it feeds.

    Latency: 2 cycles to check a command, 1 for each beat read, and then the depth of the lanes and
    the writes that are left.

    Ports:
        command, done: A fold to do, and its end.
        read, write: To the buffers.
        busy: High while it needs a clock edge.
    """

    def __init__(self, data_bytes: int) -> None:
        require_data_bytes(data_bytes)
        self._data_bytes = data_bytes
        self._byte_bits = (data_bytes - 1).bit_length()
        self._beat_bits = (_BUFFER_BYTES // data_bytes - 1).bit_length()
        self._max_beats = _MAX_GROWTH * _BUFFER_BYTES // data_bytes
        super().__init__(
            {
                "command": In(stream.Signature(FoldCommand)),
                "done": Out(stream.Signature(FoldDone)),
                "read": Out(WindowReadPort(data_bytes)),
                "write": Out(WindowWritePort(data_bytes)),
                "busy": Out(1),
            }
        )
        self._job = Signal(FoldCommand, name="job")
        self._plan = Signal(_Plan, name="plan")
        self._start = Signal(name="start")
        self._last_byte = Signal(range(_MAX_GROWTH * _BUFFER_BYTES), name="last_output_byte")
        self._last_beat = self._last_byte[self._byte_bits :]

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        job, plan = self._job, self._plan
        # It holds a whole output, so the lanes never wait, and a widened sum can be kept back.
        m.submodules.results = results = fifo.SyncFIFOBuffered(
            width=8 * self._data_bytes, depth=self._max_beats + 1
        )
        asked, received = (
            self._cursor(m, "asked", self.read.request),
            self._cursor(m, "received", self.read.response),
        )
        m.d.comb += [
            self.read.request.valid.eq(asked.active),
            self.read.request.payload.space.eq(Space.BUFFER),
            self.read.request.payload.beat.eq(
                self._address(asked.source, asked.beat >> plan.growth)
            ),
        ]
        self._reduce(m, platform, received, results)
        # A widened output overwrites inputs in an order that no order of reading keeps ahead of.
        written = self._write(m, results, hold=received.active & (plan.growth != 0))

        state = Signal(_State)
        valid = (
            plan.supported
            & (job.count >= 2)
            & (job.count <= _MAX_INPUTS)
            & (job.length != 0)
            & (job.length <= _BUFFER_BYTES)
            & ((job.length & plan.misaligned) == 0)
        )
        m.d.comb += [
            self.command.ready.eq(state == _State.IDLE),
            self.done.valid.eq(state == _State.DONE),
            self.done.payload.id.eq(job.id),
            self.busy.eq(self.command.valid | (state != _State.IDLE)),
        ]
        with m.Switch(state):
            with m.Case(_State.IDLE), m.If(self.command.valid):
                m.d.sync += [job.eq(self.command.payload), state.eq(_State.PLAN)]
            with m.Case(_State.PLAN):
                self._decode(m)
                m.d.sync += state.eq(_State.CHECK)
            with m.Case(_State.CHECK):
                m.d.comb += self._start.eq(valid)
                m.d.sync += [
                    self._last_byte.eq((job.length << plan.growth) - 1),
                    self.done.payload.status.eq(Mux(valid, Status.OK, Status.UNSUPPORTED)),
                    state.eq(Mux(valid, _State.RUN, _State.DONE)),
                ]
            with m.Case(_State.RUN), m.If(written & ~received.active):
                m.d.sync += state.eq(_State.DONE)
            with m.Case(_State.DONE), m.If(self.done.ready):
                m.d.sync += state.eq(_State.IDLE)
        return m

    def _decode(self, m: Module) -> None:
        job, plan = self._job, self._plan
        m.d.sync += plan.supported.eq(0)
        with m.Switch(job.data_type):
            for code, source in _INPUT_TYPES.items():
                with m.Case(code):
                    with m.If(job.op == ReduceOp.ADD), m.Switch(job.cast):
                        for cast, output in _sum_types(source).items():
                            with m.Case(cast):
                                m.d.sync += plan.eq(_plan(source, output))
                    with m.Elif(job.op != ReduceOp.NONE):
                        m.d.sync += plan.eq(_plan(source, source))

    def _address(self, position: Value, beat: Value) -> Value:
        """Of a beat of the buffer at this position in the list."""
        return Cat(beat[: self._beat_bits], self._job.buffers[position])

    def _cursor(self, m: Module, name: str, port: stream.Interface) -> _Cursor:
        """A cursor that moves on with each transfer on ``port``."""
        active = Signal(name=f"{name}_active")
        beat = Signal(range(self._max_beats), name=f"{name}_beat")
        source = Signal(range(_MAX_INPUTS), name=f"{name}_source")
        next_beat = Signal.like(beat, name=f"{name}_next_beat")
        m.d.comb += next_beat.eq(beat)
        m.d.sync += beat.eq(next_beat)
        with m.If(self._start):
            m.d.comb += next_beat.eq(0)
            m.d.sync += [active.eq(1), source.eq(0)]
        with m.Elif(port.valid & port.ready):
            m.d.comb += next_beat.eq(beat + 1)
            with m.If(beat % ADDER_STAGES == ADDER_STAGES - 1):
                with m.If(source + 1 == self._job.count):
                    m.d.sync += [source.eq(0), active.eq(beat < self._last_beat)]
                with m.Else():
                    m.d.comb += next_beat.eq(beat - (ADDER_STAGES - 1))
                    m.d.sync += source.eq(source + 1)
        return _Cursor(active, beat, next_beat, source)

    def _reduce(
        self, m: Module, platform: Any, received: _Cursor, results: fifo.FIFOInterface
    ) -> None:
        """The lanes move one step for each response, and then on their own until they are empty."""
        job, plan, response = self._job, self._plan, self.read.response
        lanes = self._data_bytes // LANE_BYTES
        control = Signal(Control)
        step = Signal()
        is_output = Signal(LANE_STAGES - 1)  # By stage: whether it holds a finished beat.
        first, widening = received.source == 0, plan.growth != 0
        m.d.comb += [
            control.op.eq(Mux(first & ~widening, ReduceOp.NONE, job.op)),
            control.dtype.eq(plan.dtype),
            control.accumulate.eq(~first),
            control.from_int8.eq(widening),
            step.eq(response.valid | ~received.active & is_output.any()),
        ]
        finishes = (received.source + 1 == job.count) & (received.beat <= self._last_beat)
        with m.If(step):
            m.d.sync += is_output.eq(Cat(response.valid & finishes, is_output))
        m.d.sync += results.w_en.eq(step & is_output[-1])

        # A widened sum starts from minus the bias that its operands will bring.
        start = Signal(8 * LANE_BYTES)
        with m.Switch(Cat(job.count, job.cast)):
            for cast, dtype in _CAST_TYPES.items():
                for count in range(2, _MAX_INPUTS + 1):
                    with m.Case(Cat(Const(count, len(job.count)), Const(cast, len(job.cast)))):
                        m.d.sync += start.eq(_lane_of(-INT8_BIAS * count, dtype))

        operand = self._operand(m, received)
        m.d.comb += results.w_data.eq(
            add_lanes(
                m, platform, enable=step, control=control, a=start.replicate(lanes), b=operand
            )
        )

    def _operand(self, m: Module, received: _Cursor) -> Value:
        """The part of the response that feeds the cursor's output beat, laid out for the lanes."""
        response, beat = self.read.response.payload, received.beat
        bits, lane_bits = len(response), 8 * LANE_BYTES
        # Bytes past the length may never have been written. Clearing them keeps X out of the lanes.
        tail = Signal(bits)
        kept = Signal(bits)
        is_last = Signal()
        padding = (-self._job.length)[: self._byte_bits]
        m.d.sync += tail.eq(Const((1 << bits) - 1) >> padding.shift_left(3))
        m.d.sync += is_last.eq(((received.next_beat ^ self._last_beat) >> self._plan.growth) == 0)
        m.d.comb += kept.eq(Mux(is_last, response & tail, response))

        operand = Signal(bits)
        m.d.comb += operand.eq(kept)
        for growth in (1, 2):
            part = Signal(bits >> growth, name=f"part_of_{1 << growth}")
            m.d.comb += part.eq(kept.word_select(beat[:growth], len(part)))
            share = lane_bits >> growth
            with m.If(self._plan.growth == growth):
                m.d.comb += operand.eq(
                    Cat(
                        Cat(part.word_select(lane, share), Const(0, lane_bits - share))
                        for lane in range(bits // lane_bits)
                    )
                )
        return operand

    def _write(self, m: Module, results: fifo.FIFOInterface, hold: Value) -> Value:
        """Write the results out. Returns whether the last one has gone."""
        request = self.write.request
        beat = Signal(range(self._max_beats), name="written_beat")
        written = Signal()
        is_last = beat == self._last_beat
        every_byte = Const((1 << self._data_bytes) - 1)
        tail = every_byte >> ~self._last_byte[: self._byte_bits]
        m.d.comb += [
            request.valid.eq(results.r_rdy & ~hold),
            request.payload.space.eq(Space.BUFFER),
            request.payload.beat.eq(self._address(beat[self._beat_bits :], beat)),
            request.payload.data.eq(results.r_data),
            request.payload.strobe.eq(Mux(is_last, tail, every_byte)),
            results.r_en.eq(request.valid & request.ready),
        ]
        with m.If(self._start):
            m.d.sync += [beat.eq(0), written.eq(0)]
        with m.Elif(results.r_en):
            m.d.sync += [beat.eq(beat + 1), written.eq(is_last)]
        return written
