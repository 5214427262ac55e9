"""Runs a loop on by itself, in a fork with no observers, to learn whether it is going to end.

That is several times as quick as the real run, which it leaves as it was.
"""

from __future__ import annotations

import os
from typing import Protocol

from ..events import Observer
from .alone import fork_alone
from .source import Source
from .world import World

__all__ = ["LookAhead", "Looper"]

_CPU_SECONDS = 60
_GOES_ON, _ENDS = 0, 1


class Looper(Protocol):
    """What a look-ahead needs of a ``Process``."""

    source: Source
    observed: bool
    timed: bool


class LookAhead:
    """Those of one run."""

    def __init__(self, world: World) -> None:
        self._world = world
        self.goal = 0
        """In a fork, the number of repeated reads at which it has its answer."""

    def goes_on(self, process: Looper, repeats: int, goal: int) -> bool:
        """Whether the running loop gets from so many repeated reads to ``goal``.

        In the fork it returns ``False``, so that the loop runs on.
        """
        world = self._world
        if fork := fork_alone(world, process, Observer(), cpu_seconds=_CPU_SECONDS):
            return os.waitpid(fork, 0)[1] == _GOES_ON
        world.cleanup.callback(os._exit, _ENDS)
        world.observed = world.timed = process.observed = process.timed = False
        self.goal = goal
        process.source.hurry(goal - repeats)
        return False

    def counted(self, repeats: int) -> None:
        if repeats >= self.goal:
            os._exit(_GOES_ON)

    def loop_ended(self) -> None:
        if self.goal:
            os._exit(_ENDS)
