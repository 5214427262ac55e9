"""A sweep: settings varied over a grid of runs, and the time and bandwidth of each."""

import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ascend_models.base.errors import UsageError
from ascend_models.settings.options import Options
from ascend_models.settings.parameters import parse_size
from ascend_models.settings.timing import TIMING_KEYS

from .batch import Attempt

__all__ = ["Axis", "Row", "Value", "grid", "measure"]

Value = int | str

_MOST_RUNS = 1024
_OPTIONS = ("pes", "chip", "topology")


@dataclass(frozen=True)
class Axis:
    """An option, a timing key, a field of the RTL or a parameter of the program, and its values."""

    name: str
    values: tuple[Value, ...]

    @classmethod
    def parse(cls, text: str) -> "Axis":
        """``algo=push,pull``; ``size=64..1M``, which doubles; or ``size=64..1M*4``."""
        name, _, listing = text.partition("=")
        try:
            values = [value for part in listing.split(",") for value in _expand(part.strip())]
        except ValueError:
            values = []
        if not (name and values):
            raise UsageError(
                f"cannot vary {text!r}; give values as in algo=push,pull or pes=2,4,8, "
                "or a range as in size=64..1M (doubling) or size=64..1M*4"
            )
        return cls(name.replace("-", "_"), tuple(dict.fromkeys(values)))

    @property
    def is_numeric(self) -> bool:
        return all(isinstance(value, int) for value in self.values)

    @property
    def _holder(self) -> str | None:
        """The option whose mapping holds it, unless it is an option itself."""
        if self.name in _OPTIONS:
            return None
        return (
            "rtl" if "." in self.name else "timing_values" if self.name in TIMING_KEYS else "params"
        )

    def applied(self, options: Options, value: Value) -> Options:
        if self._holder is None:
            return options.changed(**{self.name: value if self.name == "pes" else str(value)})
        values = {**getattr(options, self._holder), self.name: value}
        return options.changed(**{self._holder: values})

    def value_in(self, options: Options) -> Value:
        found = (getattr(options, self._holder) if self._holder else vars(options))[self.name]
        return next(value for value in self.values if str(value) == str(found))


def _expand(part: str) -> list[Value]:
    span = re.fullmatch(r"(.*?)\.\.([^/]*?)(?:\*(\d+))?", part)
    if span is None and part:
        try:
            return [parse_size(part)]
        except ValueError:
            return [part]
    if span is None:
        raise ValueError(part)
    value, last, factor = parse_size(span[1]), parse_size(span[2]), int(span[3] or 2)
    if not 1 <= value <= last or factor < 2:
        raise ValueError(part)
    values: list[Value] = []
    while value <= last:
        values.append(value)
        value *= factor
    return values


def grid(options: Options, axes: Sequence[Axis]) -> list[Options]:
    """The options of each combination of values. The first axis changes fastest."""
    names = [axis.name for axis in axes]
    for name in (name for name in names if names.count(name) > 1):
        raise UsageError(f"{name} is varied twice; give all its values to one --vary")
    if (runs := math.prod(len(axis.values) for axis in axes)) > _MOST_RUNS:
        raise UsageError(f"that is a grid of {runs:,} runs; a sweep has at most {_MOST_RUNS:,}")
    points = []
    for values in itertools.product(*(axis.values for axis in reversed(axes))):
        point = options
        for axis, value in zip(axes, reversed(values), strict=True):
            point = axis.applied(point, value)
        points.append(point)
    return points


class Row(NamedTuple):
    """One run in a sweep's table. ``algbw`` and ``busbw`` are in bytes a cycle."""

    target: str
    values: tuple[Value, ...]
    """One for each axis."""
    size: int | None = None
    """The program's ``size`` parameter, or else the bytes that it declares."""
    cycles: int | None = None
    algbw: float | None = None
    busbw: float | None = None
    check: str = "crash"
    us: float | None = None
    """Only under a device's timing, as are the two that follow."""
    algbw_gbs: float | None = None
    busbw_gbs: float | None = None


def measure(attempt: Attempt, axes: Sequence[Axis]) -> Row:
    """A run that failed gets no bandwidth, since it may not have moved the data."""
    request, result = attempt.request, attempt.result
    row = Row(request.name, tuple(axis.value_in(request.options) for axis in axes))
    if result is None:
        return row
    traffic, size = request.traffic, result.params.get("size")
    declared = traffic.size(result.params, result.pes) if traffic else None
    cycles = result.device_cycles or result.cycles
    row = row._replace(
        size=size if isinstance(size, int) else declared,
        cycles=cycles,
        check="ok" if result.passed else str(result.errors[0].kind),
        us=None if result.device_us is None else cycles / request.chip.core_mhz,
    )
    if not (result.passed and traffic and declared and cycles):
        return row
    total, share = traffic.total(declared, result.pes), traffic.bus_share(result.pes)
    row = row._replace(algbw=total / cycles, busbw=total * share / cycles)
    if row.us:
        row = row._replace(algbw_gbs=total / row.us / 1000, busbw_gbs=total * share / row.us / 1000)
    return row
