"""The limit on a loop that cannot be shown to repeat, and runs on while nothing else can change."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Protocol

from ..base.agents import Agent, AgentKind
from .look_ahead import LookAhead, Looper
from .world import World

__all__ = ["Loop", "PollLimit", "Runner"]

SHARED_READS = 500_000
"""With no ``--poll-limit``, what all the loops that run on together may make."""
OWN_READS = 20_000
"""And what each of them may make in any case. That is all that a host gets, or a loop whose reads
go through the RTL, since each of those reads is far slower."""
_READS_WORTH_A_LOOK_AHEAD = 4000
_PAUSE_SHARE = 16
"""A pause of over a sixteenth of the wait so far counts as work, and not as a loop's back-off."""


class Runner(Looper, Protocol):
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

    @property
    def circumstances(self) -> object: ...


@dataclass
class _Course:
    """What is known of one run of a loop."""

    began: int
    kind: object
    """Equal for loops that go the same way, as they were when they began. ``None`` if unknown."""
    counted_at: int
    rate: float = 0
    """Its reads in a cycle."""
    goes_on_to: int = 0
    """How many reads a look-ahead has seen it repeat."""
    ends: bool = False


class PollLimit:
    """Counts each loop's reads, from the last moment at which anything else could happen.

    Loops are stopped at once if a look-ahead shows that all of them would meet the limit. Its
    answers are the number of reads for which a loop is stopped, or 0 to let it go on.
    """

    def __init__(self, world: World) -> None:
        self._world = world
        self._ahead = LookAhead(world)
        self._loops: dict[Runner, Loop] = {}
        self._courses: dict[Runner, _Course] = {}
        self._reads: Counter[Runner] = Counter()
        self._quiet_since = 0
        self._has_stopped_a_loop = False
        self._endless: list[tuple[object, int]] = []
        """The kind and ``goes_on_to`` of each look-ahead that did not end."""
        self._patience = _READS_WORTH_A_LOOK_AHEAD

    def stops_alone(self, process: Runner, loop: Loop, reads: int) -> int:
        """For a loop that fetches nothing, so that nobody else can affect it."""
        if not self._count(process, loop, reads) or process.has_running_pipes:
            return 0
        most = self._most(process, self._has_stopped_a_loop)
        if loop.repeats < most and (self._has_stopped_a_loop or loop.repeats >= self._patience):
            return self._stop(self._look_ahead(process, loop, most))
        return self._stop(loop.repeats * (loop.repeats >= most))

    def stops(self, process: Runner, loop: Loop, reads: int, everyone: Collection[Runner]) -> int:
        """For a loop that has made this many more reads. Its process has synced."""
        if not self._count(process, loop, reads):
            return 0
        self._loops[process] = loop
        since, looping = self._last_activity(loop, everyone)
        courses = [self._courses[each] for each in looping]
        will_change = any(each.ends for each in courses)
        if since > self._quiet_since or will_change:  # The shares are then drawn anew.
            for each in self._courses.values():
                each.goes_on_to = 0
        if since > self._quiet_since:
            self._quiet_since = since
            self._reads.clear()
        if self._quiet_since == self._world.scheduler.now:
            return 0
        self._reads[process] += reads
        own, total = self._reads[process], self._reads.total()
        most = self._most(process, total >= SHARED_READS or self._loops_use_the_rtl(loop))
        if own >= most:
            return self._stop(loop.repeats)
        if will_change or total < self._patience or not all(each.rate for each in courses):
            return 0
        if most == SHARED_READS and self._world.settings.poll_limit is None:
            share = self._courses[process].rate / sum(each.rate for each in courses)
            most = max(OWN_READS, own + int((SHARED_READS - total) * share))
        goal = self._look_ahead(process, loop, loop.repeats + most - own)
        return self._stop(goal * all(each.goes_on_to for each in courses))

    def loop_ended(self, process: Runner) -> None:
        self._ahead.loop_ended()
        self._courses.pop(process, None)

    def _count(self, process: Runner, loop: Loop, reads: int) -> bool:
        """Returns ``False`` in a look-ahead, where nothing is stopped."""
        if self._ahead.goal:
            self._ahead.counted(loop.repeats)
            return False
        course = self._courses.get(process)
        if course is None or course.began != loop.began:
            kind = process.source.loop_kind()
            kind = kind and (kind, loop.circumstances)
            self._courses[process] = _Course(loop.began, kind, process.time)
        else:
            course.rate = reads / (process.time - course.counted_at)
            course.counted_at = process.time
        return True

    def _look_ahead(self, process: Runner, loop: Loop, goal: int) -> int:
        """``goal``, if the loop would repeat that many reads."""
        course = self._courses[process]
        if not course.goes_on_to and course.kind:
            alike = (reads for kind, reads in self._endless if kind == course.kind)
            course.goes_on_to = next((reads for reads in alike if reads >= goal), 0)
        is_far = goal - loop.repeats >= _READS_WORTH_A_LOOK_AHEAD
        if is_far and not (course.goes_on_to or course.ends):
            further = goal + goal // 16  # The others' goals differ a little.
            if self._ahead.goes_on(process, loop.repeats, further):
                course.goes_on_to = further
                self._endless.append((course.kind, further))
            else:  # A program that has one long loop is likely to have more.
                course.ends, self._patience = True, 2 * self._patience
        return min(goal, course.goes_on_to)

    def _stop(self, reads: int) -> int:
        self._has_stopped_a_loop |= reads > 0
        return reads

    def _loops_use_the_rtl(self, asking: Loop) -> bool:
        """If it keeps getting commands while only loops run, then those are their reads."""
        now = self._world.scheduler.now
        return now - self._world.last_command < (now - asking.began) // _PAUSE_SHARE

    def _most(self, process: Runner, has_few: bool) -> int:
        # After an error, the hang that follows from it is not reported.
        has_few |= self._world.failed or process.agent.kind is AgentKind.HOST
        return self._world.settings.poll_limit or (OWN_READS if has_few else SHARED_READS)

    def _last_activity(
        self, asking: Loop, everyone: Collection[Runner]
    ) -> tuple[int, list[Runner]]:
        """Now, if anything but such loops is going on; or else when the last of them began.

        It also gives those that are in the loops.
        """
        now, since = self._world.scheduler.now, 0
        if not self._world.hardware.idle and not self._loops_use_the_rtl(asking):
            return now, []
        longest_pause, looping = (now - asking.began) // _PAUSE_SHARE, []
        for process in everyone:
            loop = self._loops.get(process) if process in self._courses else None
            if loop and loop.repeats and max(process.time, now) - loop.last_read <= longest_pause:
                since = max(since, min(loop.began, now))
                looping.append(process)
            elif process.waiting is None or process.has_running_pipes:
                return now, []
        return since, looping
