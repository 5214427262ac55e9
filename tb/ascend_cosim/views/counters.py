"""Turns the loads of a timeline's pipes, memories and links into Perfetto's counters."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ascend_models.timeline import Load

__all__ = ["counters"]

_WINDOWS = 200
_SHORTEST_WINDOW = 32


def counters(
    loads: Mapping[tuple[int, str], Sequence[Load]],
) -> Iterator[tuple[int, str, int, float]]:
    """A PE, a part, a cycle, and the percentage of the part's peak that it used from then on."""
    every = [load for own in loads.values() for load in own]
    if not every:
        return
    first, last = int(min(load.start for load in every)), int(max(load.end for load in every)) + 1
    width = max(-(-(last - first) // _WINDOWS), _SHORTEST_WINDOW)
    edges = np.arange(first, last + 2 * width, width)
    for (pe, part), own in sorted(loads.items()):
        shown = None
        for cycle, work in zip(edges, np.diff(_work_until(edges, own)), strict=False):
            if (percent := abs(round(100 * float(work) / width, 1))) != shown:
                yield pe, part, int(cycle), percent
                shown = percent


def _work_until(edges: np.ndarray, loads: Sequence[Load]) -> np.ndarray:
    """Each load is spread evenly from its start to its end."""
    starts, ends, cycles = np.array(loads, float).T
    rates = cycles / np.maximum(ends - starts, 1e-9)
    times = np.concatenate([starts, ends])
    order = np.argsort(times, kind="stable")
    times, rate = times[order], np.cumsum(np.concatenate([rates, -rates])[order])
    done = np.concatenate([[0], np.cumsum(rate[:-1] * np.diff(times))])
    return np.asarray(np.interp(edges, times, done))
