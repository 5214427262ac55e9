"""One fp32 adder that serves every float type.

Narrower types are added in a *wide form*. A bf16 number is the top half of an fp32 one. An fp16
number keeps its own exponent bias, so its wide form is its value times 2**-112: its subnormals are
then fp32's, and neither widening nor narrowing has to normalise. Scaling changes no rounding of a
sum, because a sum is exact wherever it is subnormal.

There are hundreds of these in a system, so the logic is written in few, word-wide operations.
"""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

__all__ = ["ADDER_STAGES", "FloatAdder"]

ADDER_STAGES = 4

_Float = data.StructLayout({"fraction": 23, "exponent": 8, "sign": 1})
_INFINITY = 0x7F80_0000
_NAN = 0x7FC0_0000
_SUM_BITS = 28  # A carry, 24 bits of significand, and guard, round and sticky bits.


def _register(width: int, name: str) -> Signal:
    """Data needs no reset: whoever uses the adder knows which stages hold an operation."""
    return Signal(width, name=name, reset_less=True)


def _magnitude(number: data.View) -> Value:
    return number.as_value()[:31]


def _scale(number: data.View) -> Value:
    """The exponent that applies: a subnormal's is 1."""
    return number.exponent | (number.exponent == 0)


def _significand(number: data.View) -> Value:
    return Cat(number.fraction, number.exponent != 0)


def _leading_zeros(m: Module, bits: Value) -> Value:
    """Of 32 bits that are not all zero, by halving."""
    digits: list[Value] = []
    for half in (16, 8, 4, 2):
        empty, rest = Signal(name=f"top_{half}_empty"), Signal(half, name=f"leading_{half}")
        m.d.comb += [empty.eq(bits[half:] == 0), rest.eq(Mux(empty, bits[:half], bits[half:]))]
        digits.append(empty)
        bits = rest
    return Cat(~bits[1], *reversed(digits))


class FloatAdder(wiring.Component):
    """Adds or compares two FP32 numbers, and can round the result to 16 bits.

    Latency: ``ADDER_STAGES`` cycles with ``enable``; none from ``result`` to ``narrow``.

    Ports:
        enable: The pipeline moves.
        add, maximum, minimum: The operation. With none of them, the result is ``b``.
        a, b, result: The operands, and the result.
        narrow: ``result`` rounded to 16 bits.
        narrow_to_fp16: ``narrow`` is FP16, and not BF16.
        ceiling: The largest magnitude of ``narrow``, unless it is NaN.
    """

    enable: In(1)
    add: In(1)
    maximum: In(1)
    minimum: In(1)
    a: In(32)
    b: In(32)
    result: Out(32)

    narrow_to_fp16: In(1)
    ceiling: In(15)
    narrow: Out(16)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        stages: list[Any] = []

        # Stage 1 orders the operands. Any operation but a sum adds nothing to the chosen one.
        a, b = _Float(self.a), _Float(self.b)
        b_bigger, opposed, b_greater, b_leads, summing = (
            Signal(name=name) for name in ("b_bigger", "opposed", "b_greater", "b_leads", "summing")
        )
        a_scale = Signal(8)
        b_scale = Signal(8)
        gap = Signal(8)
        a_special, b_special = a.exponent.all(), b.exponent.all()  # Infinite or NaN.
        m.d.comb += [
            b_bigger.eq(_magnitude(b) > _magnitude(a)),
            opposed.eq(a.sign ^ b.sign),
            b_greater.eq(a.sign ^ (b_bigger & ~opposed)),
            b_leads.eq(Mux(self.add, b_bigger, ~Mux(b_greater, self.minimum, self.maximum))),
            summing.eq(self.add & ~(a_special | b_special)),
            a_scale.eq(_scale(a)),
            b_scale.eq(_scale(b)),
            gap.eq(Mux(b_bigger, b_scale - a_scale, a_scale - b_scale)),
        ]
        uses_a = self.add | self.maximum | self.minimum
        invalid = (
            (_magnitude(b) > _INFINITY)
            | uses_a & (_magnitude(a) > _INFINITY)
            | self.add & opposed & a_special & b_special
        )
        big, small = _Float(_register(32, "big")), _register(24, "small")
        distance, subtract = _register(5, "distance"), _register(1, "subtract")
        is_nan = _register(ADDER_STAGES, "is_nan")  # One bit for each stage.
        stages += [
            big.eq(Mux(b_leads, b, a)),
            small.eq(Mux(summing, Mux(b_bigger, _significand(a), _significand(b)), 0)),
            distance.eq(Mux(gap[5:].any(), 31, gap[:5])),
            subtract.eq(summing & opposed),
            is_nan.eq(Cat(invalid, is_nan)),
        ]

        # Stage 2 aligns and adds.
        shifted = Signal(55)
        addend = Signal(_SUM_BITS)
        augend = _significand(big).shift_left(3)
        m.d.comb += [
            shifted.eq(small.shift_left(31) >> distance),
            addend.eq(Cat(shifted[:29].any(), shifted[29:])),
        ]
        total, scale = _register(_SUM_BITS, "total"), _register(8, "scale")
        sign, subtracted = _register(1, "sign"), _register(1, "subtracted")
        stages += [
            total.eq(augend + Mux(subtract, ~addend, addend) + subtract),
            scale.eq(_scale(big)),
            sign.eq(big.sign),
            subtracted.eq(subtract),
        ]

        # Stage 3 finds the leading one. A marker stops the search at the subnormals' exponent.
        marked = (total.shift_left(32 - _SUM_BITS) | Const(1 << 31) >> scale)[:32]
        is_zero = total == 0
        raw, shift = _register(_SUM_BITS, "raw"), _register(5, "shift")
        exponent, negative = _register(8, "exponent"), _register(1, "negative")
        zeros = _leading_zeros(m, marked)
        stages += [
            raw.eq(total),
            shift.eq(zeros),
            exponent.eq(Mux(is_zero, 0, scale - zeros)),
            negative.eq(sign & ~(is_zero & subtracted)),
        ]

        # Stage 4 normalises and rounds. The leading one, and any carry, run into the exponent.
        normal = Signal(_SUM_BITS)
        rounded = Signal(32)
        m.d.comb += [
            normal.eq(raw << shift),
            rounded.eq(exponent.shift_left(23) + _round(normal, 4)),
        ]
        result = _register(32, "rounded_result")
        finite = Mux(rounded[31] | rounded[23:31].all(), _INFINITY, rounded[:31])
        stages.append(result.eq(Mux(is_nan[-2], _NAN, Cat(finite, negative))))
        with m.If(self.enable):
            m.d.sync += stages

        aligned = Signal(34)
        half = Signal(15)
        m.d.comb += [
            self.result.eq(result),
            aligned.eq(Mux(self.narrow_to_fp16, result[:31].shift_left(3), result[:31])),
            half.eq(_round(aligned, 16)),
            self.narrow.eq(
                Mux(
                    is_nan[-1],
                    Mux(self.narrow_to_fp16, 0x7E00, _NAN >> 16),
                    # Rounding adds at most one, so the comparison need not wait for it.
                    Cat(Mux(aligned[16:] >= self.ceiling, self.ceiling, half), result[31]),
                )
            ),
        ]
        return m


def _round(bits: Value, dropped: int) -> Value:
    """``bits`` without its ``dropped`` low bits, to nearest with ties to even."""
    odd_or_past_half = 1 << dropped | (1 << dropped - 1) - 1
    return bits[dropped:] + (bits[dropped - 1] & (bits[: dropped + 1] & odd_or_past_half).any())
