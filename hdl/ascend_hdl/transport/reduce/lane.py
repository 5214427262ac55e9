"""Eight bytes of a reduction's data path. The transport and the CCU use the same lane."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...config.checks import require_power_of_two
from ...formats.transfer import DataType, ReduceOp
from ...lib.replica import replica
from .adder import ADDER_STAGES, FloatAdder

__all__ = [
    "ELEMENT_BYTES",
    "INT8_BIAS",
    "LANE_BYTES",
    "LANE_STAGES",
    "Control",
    "Lane",
    "add_lanes",
    "require_data_bytes",
]

LANE_BYTES = 8
LANE_STAGES = ADDER_STAGES + 2
INT8_BIAS = 384
"""With this added, every int8 has the same float exponent, and converts by wiring alone."""

ELEMENT_BYTES = {
    DataType.INT8: 1,
    DataType.UINT8: 1,
    DataType.INT16: 2,
    DataType.UINT16: 2,
    DataType.FP16: 2,
    DataType.BF16: 2,
    DataType.BF16_SATURATING: 2,
    DataType.INT32: 4,
    DataType.UINT32: 4,
    DataType.FP32: 4,
    DataType.INT64: 8,
}
_SIGNED = (DataType.INT8, DataType.INT16, DataType.INT32, DataType.INT64)
_HALF_FLOATS = (DataType.FP16, DataType.BF16, DataType.BF16_SATURATING)
_LANE_BITS = 8 * LANE_BYTES

Control = data.StructLayout(
    {
        "op": ReduceOp,  # NONE gives b.
        "dtype": DataType,
        # In place of a, take the unrounded result of the operation ADDER_STAGES before this one.
        "accumulate": 1,
        # b's low bytes are int8 elements. Each stands for the float INT8_BIAS above its value.
        "from_int8": 1,
    }
)


def require_data_bytes(data_bytes: int) -> None:
    require_power_of_two("data_bytes", data_bytes, LANE_BYTES, 256)


def _is_one_of(dtype: Value, choices: tuple[DataType, ...]) -> Value:
    return Const(sum(1 << choice for choice in choices), 16).bit_select(dtype, 1)


def _widen(half: Value, is_fp16: Value) -> Value:
    """The adder's wide form of a 16-bit float."""
    top_of_exponent = Mux(half[10:15].all(), 0b111, 0)
    return Mux(is_fp16, Cat(Const(0, 13), half[:15], top_of_exponent, half[15]), half << 16)[:32]


class Lane(wiring.Component):
    """Reduces eight bytes, element by element.

    Latency: ``LANE_STAGES`` cycles with ``enable``.

    Ports:
        enable: The pipeline moves.
        control: The operation and the type of the elements.
        a, b, result: The operands, and ``op(a, b)``.
    """

    enable: In(1)
    control: In(Control)
    a: In(_LANE_BITS)
    b: In(_LANE_BITS)
    result: Out(_LANE_BITS)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        a, b, result = (
            Signal(_LANE_BITS, name=name, reset_less=True) for name in ("left", "right", "reduced")
        )
        controls = [
            Signal(Control, name=f"control_{stage}", reset_less=True)
            for stage in range(ADDER_STAGES + 1)
        ]
        integers = self._integers(m, controls, a, b)
        singles, halves = self._floats(m, platform, controls, a, b)
        last = controls[-1]
        floats = Mux(last.dtype == DataType.FP32, singles, halves)
        is_float = _is_one_of(last.dtype, (DataType.FP32, *_HALF_FLOATS))
        with m.If(self.enable):
            m.d.sync += [a.eq(self.a), b.eq(self.b)]
            m.d.sync += [
                later.eq(earlier)
                for earlier, later in zip([self.control, *controls], controls, strict=False)
            ]
            m.d.sync += result.eq(Mux(is_float & (last.op != ReduceOp.NONE), floats, integers))
        m.d.comb += self.result.eq(result)
        return m

    def _floats(
        self, m: Module, platform: Any, controls: list[data.View], a: Value, b: Value
    ) -> tuple[Value, Value]:
        """The results as fp32, which uses the first two adders, and as 16-bit floats."""
        first, ending = controls[0], controls[-2]
        is_fp16, is_fp32, to_fp16 = (
            Signal(name=name, reset_less=True) for name in ("is_fp16", "is_fp32", "to_fp16")
        )
        ceiling = Signal(15, reset_less=True)
        ends_fp16 = ending.dtype == DataType.FP16
        saturates = (ending.dtype == DataType.BF16_SATURATING) & (ending.op == ReduceOp.ADD)
        with m.If(self.enable):  # Decoded a stage ahead of their use.
            m.d.sync += [
                is_fp16.eq(self.control.dtype == DataType.FP16),
                is_fp32.eq(self.control.dtype == DataType.FP32),
                to_fp16.eq(ends_fp16),
                ceiling.eq(Mux(ends_fp16, 0x7C00, Mux(saturates, 0x7F7F, 0x7F80))),
            ]
        add = Signal()
        maximum = Signal()
        minimum = Signal()
        int8_exponent = Signal(8)
        m.d.comb += [
            add.eq(first.op == ReduceOp.ADD),
            maximum.eq(first.op == ReduceOp.MAX),
            minimum.eq(first.op == ReduceOp.MIN),
            int8_exponent.eq(Mux(is_fp16, 15 + 8, 127 + 8)),
        ]

        def operand(bits: Value, index: int) -> Value:
            half = _widen(bits.word_select(index, 16), is_fp16)
            return Mux(is_fp32, bits.word_select(index, 32), half) if index < 2 else half

        adders = [FloatAdder() for _ in range(LANE_BYTES // 2)]
        for index, adder in enumerate(adders):
            m.submodules[f"adder_{index}"] = replica(platform, "float_adder", adder)
            biased = Cat(Const(0, 15), b.word_select(index, 8) ^ 0x80, int8_exponent)
            m.d.comb += [
                adder.enable.eq(self.enable),
                adder.add.eq(add),
                adder.maximum.eq(maximum),
                adder.minimum.eq(minimum),
                adder.a.eq(Mux(first.accumulate, adder.result, operand(a, index))),
                adder.b.eq(Mux(first.from_int8, biased, operand(b, index))),
                adder.narrow_to_fp16.eq(to_fp16),
                adder.ceiling.eq(ceiling),
            ]
        return Cat(adder.result for adder in adders[:2]), Cat(adder.narrow for adder in adders)

    def _integers(self, m: Module, controls: list[data.View], a: Value, b: Value) -> Value:
        """All the elements at once. Each element's top bit is kept out of the carry chains."""
        x, y, base, change, chosen, merged, result = (
            Signal(_LANE_BITS, name=f"integer_{name}", reset_less=True)
            for name in ("x", "y", "base", "change", "chosen", "merged", "result")
        )
        tops = Signal(_LANE_BITS)
        top_index = Signal(6)
        chosen_top_index = Signal(6, reset_less=True)
        with m.Switch(controls[1].dtype):
            for size in (1, 2, 4, 8):
                with m.Case(*(dtype for dtype, n in ELEMENT_BYTES.items() if n == size)):
                    m.d.comb += top_index.eq(8 * size - 1)
                    m.d.comb += tops.eq(Const(1 << 8 * size - 1).replicate(LANE_BYTES // size))

        op = controls[1].op
        differ, x_low, y_low = x ^ y, x & ~tops, y & ~tops
        total = (x_low + y_low) ^ differ & tops
        x_wins_on_top = Mux(_is_one_of(controls[1].dtype, _SIGNED), y, x)
        x_not_less = differ & x_wins_on_top | ~differ & ((x | tops) - y_low)[:_LANE_BITS]
        y_wins = Mux(op == ReduceOp.MIN, x_not_less, ~x_not_less) & tops
        whole_elements = chosen | chosen - (chosen >> chosen_top_index)
        with m.If(self.enable):
            m.d.sync += [
                x.eq(Mux(controls[0].accumulate, result, a)),
                y.eq(b),
                base.eq(Mux(op == ReduceOp.ADD, total, Mux(op == ReduceOp.NONE, y, x))),
                change.eq(differ),
                chosen.eq(Mux((op == ReduceOp.MAX) | (op == ReduceOp.MIN), y_wins, 0)),
                chosen_top_index.eq(top_index),
                merged.eq(base ^ change & whole_elements),
                result.eq(merged),
            ]
        return result


def add_lanes(
    m: Module, platform: Any, *, enable: Value, control: data.View, a: Value, b: Value
) -> Value:
    """Add lanes side by side, as wide as ``a`` and ``b``, and return their result."""
    lanes = [Lane() for _ in range(len(a) // _LANE_BITS)]
    for index, lane in enumerate(lanes):
        m.submodules[f"lane_{index}"] = replica(platform, "reduce_lane", lane)
        m.d.comb += [
            lane.enable.eq(enable),
            lane.control.eq(control),
            lane.a.eq(a.word_select(index, _LANE_BITS)),
            lane.b.eq(b.word_select(index, _LANE_BITS)),
        ]
    return Cat(lane.result for lane in lanes)
