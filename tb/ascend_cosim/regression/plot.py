"""A sweep's picture: time and bus bandwidth against the setting that was varied."""

import os
from collections.abc import Sequence
from pathlib import Path

from ..support import cache
from .sweep import Axis, Row

__all__ = ["plot"]

_MOST_TICKS = 10


def plot(rows: Sequence[Row], axis: Axis, path: Path) -> None:
    """Only the runs that passed are drawn."""
    os.environ.setdefault("MPLCONFIGDIR", str(cache.cache_dir() / "matplotlib"))
    from matplotlib.figure import Figure

    passed = sorted((row for row in rows if row.check == "ok"), key=lambda row: row.value)
    targets = list(dict.fromkeys(row.target for row in rows))
    quantities = {"cycles": "time (simulated cycles)"}
    if any(row.busbw is not None for row in passed):
        quantities["busbw"] = "bus bandwidth (B/cycle)"

    figure = Figure(figsize=(5.5 * len(quantities), 4), layout="constrained")
    panels = figure.subplots(1, len(quantities), squeeze=False)[0]
    ticks = sorted(axis.values)[:: -(-len(axis.values) // _MOST_TICKS)]
    for panel, (quantity, title) in zip(panels, quantities.items(), strict=True):
        for target in targets:
            own = [row for row in passed if row.target == target]
            panel.plot([row.value for row in own], [getattr(row, quantity) for row in own], "o-")
        if ticks[0] > 0:
            panel.set_xscale("log", base=2)
        if quantity == "cycles" and passed and axis.name == "size":
            panel.set_yscale("log")
        else:
            panel.set_ylim(bottom=0)
        panel.set_xticks(ticks, [_short(tick) for tick in ticks])
        panel.set(xlabel=axis.name, ylabel=title)
        panel.grid(alpha=0.3)
    for label in panels[0].legend(panels[0].get_lines(), targets).get_texts():
        label.set_parse_math(False)
    figure.savefig(path, dpi=120)


def _short(value: int) -> str:
    for suffix, shift in (("G", 30), ("M", 20), ("K", 10)):
        if value and value % (1 << shift) == 0:
            return f"{value >> shift}{suffix}"
    return str(value)
