"""A sweep's rows as text: the table for the terminal, and sweep.csv."""

import csv
import io
from collections.abc import Sequence

from .sweep import Axis, Row

__all__ = ["csv_text", "is_in_microseconds", "table_lines"]

_IN_CYCLES = {"cycles": "(cycles)", "algbw": "(B/cycle)", "busbw": "(B/cycle)"}
_IN_MICROSECONDS = {"us": "(us)", "algbw_gbs": "(GB/s)", "busbw_gbs": "(GB/s)"}
_LEAST_WIDTH = 10


def is_in_microseconds(rows: Sequence[Row]) -> bool:
    return any(row.us is not None for row in rows)


def table_lines(rows: Sequence[Row], axes: Sequence[Axis]) -> list[str]:
    """A table for each target, laid out as nccl-tests does."""
    figures = _IN_MICROSECONDS if is_in_microseconds(rows) else _IN_CYCLES
    shown = [index for index, axis in enumerate(axes) if axis.name != "size"][::-1]
    titles = [*(axes[index].name for index in shown), "size", "time", "algbw", "busbw", "check"]
    units = [*[""] * len(shown), "(B)", *figures.values(), ""]

    def cells(row: Row) -> list[str]:
        varied = dict(zip((axis.name for axis in axes), row.values, strict=True))
        values = [*(row.values[index] for index in shown), varied.get("size", row.size)]
        values += [*(getattr(row, name) for name in figures), row.check]
        return [
            "-" if v is None else f"{v:.2f}" if isinstance(v, float) else str(v) for v in values
        ]

    columns = zip(titles, *map(cells, rows), strict=True)
    widths = [max(_LEAST_WIDTH, *map(len, column)) for column in columns]

    def line(mark: str, texts: Sequence[str]) -> str:
        return mark + "  ".join(map(str.rjust, texts, widths)).rstrip()

    lines = []
    for target in dict.fromkeys(row.target for row in rows):
        own = [row for row in rows if row.target == target]
        lines += [f"# {target}", line("#", titles), line("#", units)]
        lines += [line(" ", cells(row)) for row in own]
        if any(row.check == "ok" for row in own) and all(row.algbw is None for row in own):
            lines.append("# For bandwidths, declare its bytes, as in --traffic allgather:size")
        lines.append("")
    return lines


def csv_text(rows: Sequence[Row], axes: Sequence[Axis]) -> str:
    """``varied`` and ``value`` are the first axis. In a grid, each axis also has its own column."""
    fixed = ["target", "varied", "value", *Row._fields[2:]]
    own = {
        index: f"varied_{axis.name}" if axis.name in fixed else axis.name
        for index, axis in enumerate(axes)
        if len(axes) > 1 and axis.name != "size"
    }
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_cell, [*fixed, *own.values()]))
    for row in rows:
        varied = dict(zip((axis.name for axis in axes), row.values, strict=True))
        cells = [row.target, axes[0].name, row.values[0], varied.get("size", row.size), *row[3:]]
        writer.writerow(map(_cell, [*cells, *(row.values[index] for index in own)]))
    return text.getvalue()


def _cell(value: object) -> object:
    """A spreadsheet would take a file called ``=cmd.py`` for a formula."""
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{value}"
    return round(value, 4) if isinstance(value, float) else value
