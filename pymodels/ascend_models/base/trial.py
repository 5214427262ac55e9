"""The checker's question "what if that read had found other bytes?", and the machine's answer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from .agents import Agent
from .memory import Allocation

__all__ = ["MOST_POLLED_BYTES", "Ending", "Instead", "Seen", "Trace", "Trial", "Trials", "Until"]

MOST_POLLED_BYTES = 1 << 14
"""A longer read is never a poll."""


class Seen(NamedTuple):
    """What a read of global memory, on any PE, found."""

    allocation: Allocation
    address: int
    data: bytes

    @property
    def end(self) -> int:
        return self.address + len(self.data)

    def is_current(self) -> bool:
        return self.allocation.region.read(self.address, len(self.data)) == self.data

    def overlaps(self, other: Seen) -> bool:
        is_here = self.allocation.region is other.allocation.region
        return is_here and self.address < other.end and other.address < self.end

    def part(self, start: int, end: int) -> Seen:
        return Seen(self.allocation, start, self.data[start - self.address : end - self.address])

    def under(self, other: Seen) -> bytes:
        """Its bytes, with the other's in their place where the two overlap."""
        if not self.overlaps(other):
            return self.data
        start, end = max(self.address, other.address), min(self.end, other.end)
        before, after = self.data[: start - self.address], self.data[end - self.address :]
        return before + other.part(start, end).data + after


class Instead(Exception):
    """Comes out of a read's event, in a trial only: the reader is to get these bytes."""

    def __init__(self, data: bytes) -> None:
        self.data = data


class Until(Enum):
    """Where a trial may stop, since the rest would not change the answer."""

    LIMIT = auto()
    FAR_LIMIT = auto()
    """For a reader that may have much other work to do before it comes back."""
    EFFECT = auto()
    """At the first thing that others could see."""
    TURN = auto()
    """Likewise, or when it reads the watched bytes again. That shows whether it ``retries``."""
    RETRY = auto()
    """When it reads the watched bytes again, if it has touched no other global memory."""


class Trial(NamedTuple):
    """Let a core or a host go on from its present read, while no other's code runs."""

    reader: Agent
    first: bytes
    """What the present read gives it."""
    watched: Seen
    is_held: bool = True
    """Whether its later reads of the watched bytes find those, whatever memory holds."""
    until: Until = Until.LIMIT


class Ending(Enum):
    """Why a trial ended."""

    ASLEEP = auto()
    """The reader is in a loop that provably repeats."""
    CUT_SHORT = auto()
    STUCK = auto()
    """It waits for something else."""
    GONE = auto()
    """It has returned, or failed."""


@dataclass
class Trace:
    """What the reader did in a trial. Each list has a hash for each of its steps."""

    lines: list[int] = field(default_factory=list)
    places: list[int] = field(default_factory=list)
    """The addresses and sizes."""
    values: list[int] = field(default_factory=list)
    """What it wrote to global memory."""
    returns: list[int] = field(default_factory=list)
    """The steps that fetched the watched bytes afresh."""
    others: list[int] = field(default_factory=list)
    """Those that read any other global memory."""
    effects: list[int] = field(default_factory=list)
    """Those that others could see."""
    reads: dict[int, tuple[int, int, int]] = field(default_factory=dict)
    """For each step that reads other global memory, or waits on it: the PE, start and end."""
    ending: Ending = Ending.GONE

    @property
    def spins(self) -> bool:
        """Whether it ended in a loop over the watched bytes."""
        if self.ending not in (Ending.ASLEEP, Ending.CUT_SHORT) or len(self.returns) < 3:
            return False
        return len(self.lines) - self.returns[-1] <= self.returns[-1] - self.returns[-3]

    @property
    def sleeps(self) -> bool:
        return self.spins and self.ending is Ending.ASLEEP

    @property
    def spins_idly(self) -> bool:
        return self.spins and not (self.effects and self.effects[-1] > self.returns[-3])

    @property
    def retries(self) -> list[int]:
        """Its returns before it first had an effect."""
        return [step for step in self.returns if not self.effects or step < self.effects[0]]

    @property
    def only_goes_round(self) -> bool:
        """Whether it keeps coming back, and its first turn touches nothing but what those do."""
        if len(retries := self.retries) < 2:
            return False
        return {*self.places[: retries[0]]} <= {*self.places[retries[-2] : retries[-1]]}

    def takes_the_lines_of(self, other: Trace) -> bool:
        if any(ours != theirs for ours, theirs in zip(self.lines, other.lines, strict=False)):
            return False
        shorter, longer = sorted((self, other), key=lambda trace: len(trace.lines))
        is_open = shorter.ending in (Ending.ASLEEP, Ending.CUT_SHORT)
        return is_open or len(shorter.lines) == len(longer.lines)


Trials = Callable[[Trial], Trace]
"""Call it from the event of a read. It returns only in the real run."""
