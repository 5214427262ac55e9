"""Who last wrote each part of some bytes, be it a write or a stretch of a scalar loop."""

from __future__ import annotations

from bisect import bisect_right
from functools import partial
from operator import attrgetter
from typing import Protocol

from ..base.compiled import Compiled
from ..base.memory import Allocation
from .provenance import Later, Run, Runs, joined
from .shadow import Write, unwritten

__all__ = ["Holding", "runs_in"]

_END = attrgetter("end")


class _Stretch(Protocol):
    def runs_of(self, allocation: Allocation, address: int, size: int) -> Runs: ...


class Holding(Compiled):
    """The bytes from the end of the holding before it. A stretch knows what is in its own gaps."""

    __slots__ = ("end", "writer")

    def __init__(self, end: int, writer: Write | _Stretch | None) -> None:
        self.end, self.writer = end, writer


def runs_in(holdings: list[Holding], allocation: Allocation, address: int, size: int) -> Runs:
    """Where these bytes came from. The holdings are in order, and have them all."""
    runs: list[Run] = []
    index, end = bisect_right(holdings, address, key=_END), address + size
    while address < end:
        writer, length = holdings[index].writer, min(holdings[index].end, end) - address
        if writer is None:
            runs.append(unwritten(allocation, address, length))
        elif isinstance(writer, Write):
            runs += writer.runs_of(address, length)
        else:
            runs.append((length, Later(partial(writer.runs_of, allocation, address, length)), 0))
        index, address = index + 1, address + length
    return joined(runs)
