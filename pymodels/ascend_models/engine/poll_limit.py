"""The limit on a loop that cannot be shown to repeat, and runs on while nothing else can change."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from typing import Protocol

from ..base.agents import Agent, AgentKind
from .world import World

__all__ = ["Loop", "PollLimit", "Runner"]

SHARED_READS = 500_000
"""With no ``--poll-limit``, what all the loops that run on together may make."""
OWN_READS = 20_000
"""And what each of them may make in any case. That is all that a host gets, or a loop whose reads
go through the RTL, since each of those reads is far slower."""
_PAUSE_SHARE = 16
"""A pause of over a sixteenth of the wait so far counts as work, and not as a loop's back-off."""


class Runner(Protocol):
    """What the limit needs of a ``Process``."""

    agent: Agent
    time: int

    @property
    def waiting(self) -> object: ...

    @property
    def has_running_pipes(self) -> bool: ...


class Loop(Protocol):
    """What it needs of a ``PollDetector``."""

    repeats: int
    began: int
    last_read: int


class PollLimit:
    """Counts each loop's reads, from the last moment at which anything else could happen."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._loops: dict[Runner, Loop] = {}
        self._reads: Counter[Runner] = Counter()
        self._quiet_since = 0
        self._has_stopped_a_loop = False

    def stops_alone(self, process: Runner, loop: Loop) -> bool:
        """Whether to stop a loop that fetches nothing, so that nobody else can affect it."""
        if process.has_running_pipes:
            return False
        return self._is_over(process, loop.repeats, self._has_stopped_a_loop)

    def stops(self, process: Runner, loop: Loop, reads: int, everyone: Collection[Runner]) -> bool:
        """Whether to stop a loop that has made this many more reads. Its process has synced."""
        self._loops[process] = loop
        if (since := self._last_activity(loop, everyone)) > self._quiet_since:
            self._quiet_since = since
            self._reads.clear()
        if self._quiet_since == self._world.scheduler.now:
            return False
        self._reads[process] += reads
        has_few = self._reads.total() >= SHARED_READS or self._loops_use_the_rtl(loop)
        return self._is_over(process, self._reads[process], has_few)

    def _loops_use_the_rtl(self, asking: Loop) -> bool:
        """If it keeps getting commands while only loops run, then those are their reads."""
        now = self._world.scheduler.now
        return now - self._world.last_command < (now - asking.began) // _PAUSE_SHARE

    def _is_over(self, process: Runner, reads: int, has_few: bool) -> bool:
        most = self._world.settings.poll_limit
        if most is None:
            # After an error, the hang that follows from it is not reported.
            has_few |= self._world.failed or process.agent.kind is AgentKind.HOST
            most = OWN_READS if has_few else SHARED_READS
        self._has_stopped_a_loop |= reads >= most
        return reads >= most

    def _last_activity(self, asking: Loop, everyone: Collection[Runner]) -> int:
        """Now, if anything but such loops is going on; or else when the last of them began."""
        now, since = self._world.scheduler.now, 0
        if not self._world.hardware.idle and not self._loops_use_the_rtl(asking):
            return now
        longest_pause = (now - asking.began) // _PAUSE_SHARE
        for process in everyone:
            loop = self._loops.get(process)
            if loop and loop.repeats and max(process.time, now) - loop.last_read <= longest_pause:
                since = max(since, min(loop.began, now))
            elif process.waiting is None or process.has_running_pipes:
                return now
        return since
