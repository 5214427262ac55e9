"""A sweep's picture: time and bus bandwidth against a setting that was varied."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..support import cache
from .sweep import Axis, Row, Value
from .tables import is_in_microseconds

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["plot"]

_MOST_TICKS = 10
_MOST_IN_LEGEND = 40
_HEADROOM = 1.1
_RANGE_FOR_LOG_SCALE = 10
_MARKERS = "osD^vx+"
"""Hollow, so that curves that coincide all show. With ten colours, 70 curves differ."""
_IN_CYCLES = {"cycles": "time (simulated cycles)", "busbw": "bus bandwidth (B/cycle)"}
_IN_MICROSECONDS = {"us": "time (µs)", "busbw_gbs": "bus bandwidth (GB/s)"}


def plot(rows: Sequence[Row], axes: Sequence[Axis], path: Path) -> None:
    """The first axis of numbers runs across, and the targets and the other axes make the curves.

    Only the runs that passed are drawn.
    """
    os.environ.setdefault("MPLCONFIGDIR", str(cache.cache_dir() / "matplotlib"))
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    across = next((index for index, axis in enumerate(axes) if axis.is_numeric), 0)
    curves = _curves(rows, axes, across)
    time, bandwidth = (_IN_MICROSECONDS if is_in_microseconds(rows) else _IN_CYCLES).items()
    quantities = [time, bandwidth] if any(row.busbw is not None for row in rows) else [time]
    columns = min(len(quantities) * 2, max(len(curves), 1))
    legend_rows = -(-min(len(curves), _MOST_IN_LEGEND) // columns)

    with rc_context({"text.parse_math": False}):  # Names and values are the user's text.
        size = (6 * len(quantities), 4 + 0.25 * legend_rows)
        figure = Figure(figsize=size, layout="constrained")
        panels = figure.subplots(1, len(quantities), squeeze=False)[0]
        for panel, (quantity, title) in zip(panels, quantities, strict=True):
            _draw(panel, curves, axes[across], across, quantity)
            panel.set(xlabel=axes[across].name, ylabel=title)
        if curves:
            lines, names = panels[0].get_lines()[:_MOST_IN_LEGEND], list(curves)[:_MOST_IN_LEGEND]
            figure.legend(lines, names, loc="outside lower center", ncols=columns, frameon=False)
        figure.savefig(path, dpi=120)


def _curves(rows: Sequence[Row], axes: Sequence[Axis], across: int) -> dict[str, list[Row]]:
    has_many_targets = len({row.target for row in rows}) > 1
    curves: dict[str, list[Row]] = {}
    for row in (row for row in rows if row.check == "ok"):
        others = [
            f"{axis.name}={_short(value)}"
            for index, (axis, value) in enumerate(zip(axes, row.values, strict=True))
            if index != across
        ]
        name = " ".join([row.target] * (has_many_targets or not others) + others)
        curves.setdefault(name, []).append(row)
    return curves


def _draw(
    panel: "Axes", curves: dict[str, list[Row]], axis: Axis, across: int, quantity: str
) -> None:
    from matplotlib.ticker import LogLocator, NullFormatter

    places = {
        value: int(value) if axis.is_numeric else index for index, value in enumerate(axis.values)
    }
    heights = []
    for number, rows in enumerate(curves.values()):
        points = [(places[row.values[across]], getattr(row, quantity)) for row in rows]
        points = sorted(point for point in points if point[1] is not None)
        heights += [y for _, y in points]
        style = _MARKERS[number % len(_MARKERS)] + "-" * axis.is_numeric
        panel.plot(
            [x for x, _ in points],
            [y for _, y in points],
            style,
            color=f"C{number}",
            fillstyle="none",
        )
    if not axis.is_numeric:
        panel.set_xlim(-0.5, len(places) - 0.5)
    elif min(places.values()) > 0:
        panel.set_xscale("log", base=2)
    ticks = sorted(places, key=places.__getitem__)[:: -(-len(places) // _MOST_TICKS)]
    panel.set_xticks([places[tick] for tick in ticks], [_short(tick) for tick in ticks])
    is_time = quantity in ("cycles", "us")
    if is_time and heights and max(heights) > _RANGE_FOR_LOG_SCALE * min(heights) > 0:
        panel.set_yscale("log")
        panel.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        panel.yaxis.set_major_formatter("{x:,.12g}")
        panel.yaxis.set_minor_formatter(NullFormatter())
    else:
        panel.set_ylim(0, _HEADROOM * max(heights, default=0) or 1)
    panel.grid(alpha=0.3)


def _short(value: Value) -> str:
    for suffix, shift in (("G", 30), ("M", 20), ("K", 10)):
        if isinstance(value, int) and value and value % (1 << shift) == 0:
            return f"{value >> shift}{suffix}"
    return str(value)
