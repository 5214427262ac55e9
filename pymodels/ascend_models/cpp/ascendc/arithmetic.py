"""The vector operations that work lane by lane."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...aicore.core import current_core
from ...base.errors import Fault
from ...base.findings import Kind, Severity
from ...engine.pointer import Pointer
from .lanes import Array, Elements, Form, Lanes, registers, submit
from .rounding import MODES, convert
from .support import require_cast, require_type

__all__: list[str] = []

_Source = Pointer | bytes
"""A tensor, or the bytes of a scalar."""


def _divide(a: Array, b: Array) -> Any:
    return (a - np.fmod(a, b)) // b if a.dtype.kind in "iu" else a / b


def _relu(a: Array) -> Any:
    return np.maximum(a, a.dtype.type(0))


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("Add", "Adds"), np.add),
    **dict.fromkeys(("Mul", "Muls"), np.multiply),
    **dict.fromkeys(("Max", "Maxs"), np.maximum),
    **dict.fromkeys(("Min", "Mins"), np.minimum),
    **dict.fromkeys(("Duplicate", "Copy"), lambda a: a),
    "Sub": np.subtract,
    "Div": _divide,
    "And": np.bitwise_and,
    "Or": np.bitwise_or,
    "Not": lambda a: (~a.view(f"u{a.itemsize}")).view(a.dtype),
    "ShiftLeft": np.left_shift,
    "ShiftRight": np.right_shift,
    "Abs": np.abs,
    "Exp": np.exp,
    "Ln": np.log,
    "Sqrt": np.sqrt,
    "Rsqrt": lambda a: 1 / np.sqrt(a.astype(np.float64)),
    "Reciprocal": np.reciprocal,
    "Relu": _relu,
    "LeakyRelu": lambda a, slope: np.where(a < 0, a * slope, a),
    "AddRelu": lambda a, b: _relu(a + b),
    "SubRelu": lambda a, b: _relu(a - b),
}
_ACCUMULATING: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("Axpy", "MulAddDst"), lambda dst, a, b: a.astype(dst.dtype) * b + dst),
    "FusedMulAdd": lambda dst, a, b: a * dst + b,
}
"""These read their destination too."""
_COMPARISONS = (np.less, np.greater, np.equal, np.less_equal, np.greater_equal, np.not_equal)
"""In the order of ``CMPMODE``."""


class _Inputs:
    """The sources of a call. A scalar has the type of the first tensor, or else of ``dst``."""

    def __init__(self, form: Form, dst: Pointer, *sources: _Source | None, **how: bool) -> None:
        pointers = [each for each in sources if isinstance(each, Pointer)]
        self.lanes = Lanes(form, max(each.itemsize for each in (dst, *pointers)), **how)
        self.tensors = [self.lanes.of(each, place) for place, each in enumerate(pointers, 1)]
        dtype = (*pointers, dst)[0].dtype
        self._scalars = [np.frombuffer(each, dtype) for each in sources if isinstance(each, bytes)]

    def values(self, ub: Array, tensors: Sequence[Elements]) -> list[Array]:
        return [*(each.read(ub) for each in tensors), *self._scalars]

    def map(self, function: Callable[..., Any], dst: Pointer, reads_dst: bool = False) -> None:
        target = self.lanes.of(dst, 0)
        sources = [target, *self.tensors] if reads_dst else self.tensors

        def work(ub: Array) -> None:
            for written, *read in self.lanes.by_repeat([target, *sources]):
                written.write(ub, function(*self.values(ub, read)))

        submit(target, sources, work)


def apply(
    name: str, form: Form, dst: Pointer, first: _Source, second: _Source | None = None
) -> None:
    require_type(name, dst)
    function = _FUNCTIONS.get(name) or _ACCUMULATING[name]
    _Inputs(form, dst, first, second).map(function, dst, name in _ACCUMULATING)


def set_scale(scale: float) -> None:
    registers().scale = scale


def cast(form: Form, dst: Pointer, src: Pointer, mode_number: int) -> None:
    mode = MODES[mode_number]
    require_cast(dst, src, mode)
    if (src.dtype.name, dst.dtype.name) != ("int32", "float16"):
        _Inputs(form, dst, src).map(lambda values: convert(values, dst.dtype, mode), dst)
    elif (scale := registers().scale) is not None or current_core().world.chip.is_950:
        _Inputs(form, dst, src).map(lambda values: values * (1.0 if scale is None else scale), dst)
    else:
        raise Fault("a Cast from int32 to float16 scales its result: call SetDeqScale first")


def create_index(form: Form, dst: Pointer, first: bytes, step: bytes) -> None:
    require_type("CreateVecIndex", dst)
    inputs = _Inputs(form, dst, first, step)
    target, positions = inputs.lanes.of(dst, 0), inputs.lanes.positions

    def work(ub: Array) -> None:
        start, stride = inputs.values(ub, [])
        target.write(ub, start + stride * positions)

    submit(target, [], work)


def compare(form: Form, dst: Pointer, first: Pointer, second: _Source, mode: int) -> None:
    """Each lane gives one bit, and the bits of all repeats follow each other."""
    core, comparison = current_core(), _COMPARISONS[mode]
    require_type("Compare", first)
    is_950 = core.world.chip.is_950
    if not is_950 and first.dtype == np.int32 and comparison is not np.equal:
        raise Fault(f"a {core.world.chip.name} compares int32 only with CMPMODE::EQ")
    if form.is_count and not is_950 and (rest := form.low % (256 // first.itemsize)):
        core.world.report.add(
            Kind.MISUSE,
            f"{core.agent}: {core.here().call} works on whole repeats of 256 B, so of these "
            f"{form.low} elements it leaves out the last {rest}. Round the count up",
            (core.agent, core.here()),
            severity=Severity.WARNING,
        )
        form = form._replace(low=form.low - rest)
    inputs = _Inputs(form, dst.cast(np.uint8), first, second, ignores_mask=not is_950)
    positions = inputs.lanes.positions
    total = form.low if form.is_count else form.repeats * inputs.lanes.per_repeat
    total = max(total, inputs.lanes.count)
    target = Elements(dst.cast(np.uint8), slice(0, -(-total // 8)))

    def work(ub: Array) -> None:
        bits = np.zeros(total, bool)
        bits[positions] = comparison(*inputs.values(ub, inputs.tensors))
        target.write(ub, np.packbits(bits, bitorder="little"))

    submit(target, inputs.tensors, work)


def select(
    form: Form, dst: Pointer, choices: Pointer, first: Pointer, second: _Source, mode: int
) -> None:
    """A bit of 1 chooses ``first``. In mode 0, every repeat takes the same bits."""
    require_type("Select", dst)
    inputs = _Inputs(form, dst, first, second)
    lanes = inputs.lanes
    places = lanes.positions if mode else lanes.positions % lanes.per_repeat
    target, bits = lanes.of(dst, 0), Elements(choices.cast(np.uint8), places // 8)

    def work(ub: Array) -> None:
        is_first = bits.read(ub) >> places % 8 & 1
        target.write(ub, np.where(is_first, *inputs.values(ub, inputs.tensors)))

    submit(target, [bits, *inputs.tensors], work)
