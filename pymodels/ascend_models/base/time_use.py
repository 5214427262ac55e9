"""What a run's time depended on, and how busy the chip's parts were."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from .findings import Site

__all__ = ["Cause", "PathLine", "Share", "TimeUse", "Use"]


class Cause(Enum):
    """Why a step of the critical path took its time."""

    COMPUTE = auto()
    PIPE = auto()
    """A copy streamed at its pipe's rate."""
    MEMORY = auto()
    """A copy streamed at its share of memory's."""
    LATENCY = auto()
    TRANSFER = auto()
    """Data or a signal was in the RTL. Only the links' use tells how much of that is latency."""


class Share(NamedTuple):
    """All that one agent spent on the critical path at one line, for one cause."""

    site: Site
    call: str
    cause: Cause
    cycles: int


@dataclass(frozen=True)
class PathLine:
    """A line's cycles on the critical path. The site is that of the agent that spent most."""

    site: Site
    call: str
    cycles: int


@dataclass(frozen=True)
class Use:
    """The cycles that one part of a PE would need for its work, at its peak rate."""

    pe: int
    name: str
    """``memory``, ``transport``, ``links``, or a pipe: ``aiv3.MTE2``, or the scalar ``aiv3.S``."""
    busy_cycles: int


@dataclass(frozen=True)
class TimeUse:
    """The raw figures of a run, from which its bottleneck is found."""

    path: tuple[Share, ...] = ()
    uses: tuple[Use, ...] = ()
    remote_uses: tuple[Use, ...] = ()
    """The part of each pipe's use that was for copies that the RTL carried."""
