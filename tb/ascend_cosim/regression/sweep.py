"""A sweep: one setting varied over many runs, and the time and bandwidth of each."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ascend_models.base.errors import UsageError
from ascend_models.settings.options import Options
from ascend_models.settings.parameters import parse_size
from ascend_models.settings.timing import TIMING_KEYS

from .batch import Attempt

__all__ = ["Axis", "Row", "csv_text", "measure", "table_lines"]

_MOST_VALUES = 256


@dataclass(frozen=True)
class Axis:
    """``pes``, a timing key, a field of the RTL or a parameter of the program, and its values."""

    name: str
    values: tuple[int, ...]

    @classmethod
    def parse(cls, text: str) -> "Axis":
        """``pes=2,3,5``; ``size=64..1M``, which doubles; or ``size=64..1M*4``."""
        name, _, listing = text.partition("=")
        try:
            values = [value for part in listing.split(",") for value in _expand(part)]
        except ValueError:
            values = []
        if not (name and 0 < len(values) <= _MOST_VALUES):
            raise UsageError(
                f"cannot vary {text!r}; give up to {_MOST_VALUES} integers, "
                "as in pes=2,4,8 or size=64..1M (doubling) or size=64..1M*4"
            )
        return cls(name.replace("-", "_"), tuple(dict.fromkeys(values)))

    def applied(self, options: Options, value: int) -> Options:
        if self.name == "pes":
            return replace(options, pes=value)
        if "." in self.name:
            return replace(options, rtl={**options.rtl, self.name: value})
        if self.name in TIMING_KEYS:
            return replace(options, timing_values={**options.timing_values, self.name: value})
        return replace(options, params={**options.params, self.name: value})

    def value_in(self, options: Options) -> int:
        settings = {**options.params, **options.timing_values, **options.rtl, "pes": options.pes}
        return int(str(settings[self.name]))


def _expand(part: str) -> list[int]:
    span = re.fullmatch(r"(.+?)\.\.(.+?)(?:\*(\d+))?", part)
    if span is None:
        return [parse_size(part)]
    value, last, factor = parse_size(span[1]), parse_size(span[2]), int(span[3] or 2)
    if not 1 <= value <= last or factor < 2:
        raise ValueError(part)
    values = []
    while value <= last:
        values.append(value)
        value *= factor
    return values


class _Convention(NamedTuple):
    """How nccl-tests counts a collective of ``n`` PEs, each of which has ``size`` bytes."""

    total: Callable[[int], int]
    """The operation's bytes, as a multiple of ``size``."""
    bus: Callable[[int], float]
    """The share of them that crosses one PE's link."""


_GATHERING = _Convention(lambda n: n, lambda n: (n - 1) / n)
_CONVENTIONS = {
    "allgather": _GATHERING,
    "putsignal": _GATHERING,
    "reducescatter": _GATHERING,
    "alltoall": _GATHERING,
    "allreduce": _Convention(lambda n: 1, lambda n: 2 * (n - 1) / n),
}
_PLAIN = _Convention(lambda n: 1, lambda n: 1)


class Row(NamedTuple):
    """One run in a sweep's table. The bandwidths are in bytes a cycle."""

    target: str
    value: int
    size: int | None = None
    """The program's ``size`` parameter, if it has one."""
    cycles: int | None = None
    algbw: float | None = None
    busbw: float | None = None
    check: str = "crash"


def measure(attempt: Attempt, axis: Axis) -> Row:
    """A run that failed gets no bandwidth, since it may not have moved the data."""
    result = attempt.result
    row = Row(attempt.request.name, axis.value_in(attempt.request.options))
    if result is None:
        return row
    size = result.params.get("size")
    row = row._replace(
        size=size if isinstance(size, int) else None,
        cycles=result.device_cycles or result.cycles,
        check="ok" if result.passed else str(result.errors[0].kind),
    )
    if not (result.passed and row.size is not None and row.cycles):
        return row
    name = re.sub("[-_]", "", row.target.lower())
    convention = next((each for key, each in _CONVENTIONS.items() if key in name), _PLAIN)
    algbw = row.size * convention.total(result.pes) / row.cycles
    return row._replace(algbw=algbw, busbw=algbw * convention.bus(result.pes))


def table_lines(rows: Sequence[Row], axis: Axis) -> list[str]:
    """A table for each target, laid out as nccl-tests does."""
    first = 1 if axis.name == "size" else 0
    widths = (len(axis.name) + 2, 11, 11, 10, 10, 13)[first:]

    def line(mark: str, *cells: object) -> str:
        texts = ("-" if c is None else f"{c:.2f}" if isinstance(c, float) else c for c in cells)
        shown = list(texts)[first:]
        return mark + " ".join(
            f"{text:>{max(w, 8)}}" for text, w in zip(shown, widths, strict=True)
        )

    lines = []
    for target in dict.fromkeys(row.target for row in rows):
        lines += [
            f"# {target}",
            line("#", axis.name, "size", "time", "algbw", "busbw", "check"),
            line("#", "", "(B)", "(cycles)", "(B/cycle)", "(B/cycle)", "").rstrip(),
            *(line(" ", *row[1:]) for row in rows if row.target == target),
            "",
        ]
    return lines


def csv_text(rows: Sequence[Row], axis: Axis) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["target", "varied", *Row._fields[1:]])
    for row in rows:
        numbers = (round(cell, 4) if isinstance(cell, float) else cell for cell in row[1:])
        writer.writerow([_as_text(row.target), _as_text(axis.name), *numbers])
    return text.getvalue()


def _as_text(cell: str) -> str:
    """A spreadsheet would take a file called ``=cmd.py`` for a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell
