"""Follows what each moment of a run had to wait for.

Whatever schedules a callback is the last thing that it waited for. So each callback inherits the
trail of steps that led to it, and the trail at a run's end is its critical path.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import TypeAlias

from ..base.agents import Agent
from ..base.memory import LINE
from ..base.origin import Origin
from ..base.time_use import Cause, Share

__all__ = ["START", "CriticalPath", "Trail", "shares_of"]

_Totals: TypeAlias = Counter[tuple[int, str, Origin, Cause]]
Trail: TypeAlias = tuple[int, int, "Trail | None", "tuple[Agent, Origin, Cause] | _Totals | None"]
"""The cycle at which it ends, its length, the trail before its last step, and that step.

It is a plain tuple because a run makes one for each operation. A step of ``None`` is a host's."""

START: Trail = (0, 0, None, None)

_LONGEST_TRAIL = 4096
"""A longer one is summed up, so that a long run needs no more memory than a short one."""
_MOST_WRITERS = 4096


class CriticalPath:
    """``trail`` is that of the running callback. The scheduler keeps it so."""

    __slots__ = ("_writers", "trail")

    def __init__(self) -> None:
        self.trail = START
        self._writers: dict[tuple[int, int], Trail] = {}

    def note(self, agent: Agent, origin: Origin, cause: Cause, cycle: int) -> None:
        """The cycles from the trail's end until ``cycle`` went on this step."""
        end, length, before, last = trail = self.trail
        if cycle <= end:
            return
        if type(last) is tuple and last[1] is origin and last[0] is agent and last[2] is cause:
            self.trail = (cycle, length, before, last)
            return
        if length >= _LONGEST_TRAIL:
            trail, length = (end, 0, None, _totals(trail)), 0
        self.trail = (cycle, length + 1, trail, (agent, origin, cause))

    def skip_hosts_time(self, cycle: int) -> None:
        if cycle > (trail := self.trail)[0]:
            self.trail = (cycle, trail[1] + 1, trail, None)

    def will_write(self, pe: int, address: int) -> None:
        """The RTL is being asked to write here. Whoever that wakes has waited for this trail."""
        if len(self._writers) >= _MOST_WRITERS:
            self._writers.clear()
        self._writers[pe, address & -LINE] = self.trail

    def writer_of(self, pe: int, line: int) -> Trail:
        """``START`` if it is not known."""
        return self._writers.get((pe, line), START)


def _totals(trail: Trail) -> _Totals:
    steps: dict[tuple[int, int, int], tuple[Agent, Origin, Cause]] = {}
    cycles: dict[tuple[int, int, int], int] = defaultdict(int)
    end, _, before, step = trail
    while before is not None:
        if isinstance(step, tuple):  # By identity first, since an origin is slow to hash.
            steps[key := (id(step[0]), id(step[1]), id(step[2]))] = step
            cycles[key] += end - before[0]
        end, _, before, step = before
    totals: _Totals = Counter()
    for key, (agent, origin, cause) in steps.items():
        totals[agent.pe, agent.name, origin, cause] += cycles[key]
    totals.update(step if isinstance(step, Counter) else {})
    return totals


def shares_of(trail: Trail) -> tuple[Share, ...]:
    """The longest first."""
    return tuple(
        Share(origin.site(pe, agent), origin.call, cause, cycles)
        for (pe, agent, origin, cause), cycles in _totals(trail).most_common()
    )
