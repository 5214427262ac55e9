"""The bandwidth of one PE's memory, which its cores' copies share in equal parts."""

import heapq
import itertools
import math
from collections.abc import Callable

from .critical_path import Trail
from .scheduler import Scheduler

__all__ = ["Bandwidth", "Flow"]

_LEAST_FOR_CORES = 1 / 16
"""The RTL is not slowed by a memory that is set slower than its links, but cores still go on."""
_ROUNDING = 1e-3
"""In bytes."""


class Flow:
    """The bytes of one copy, on their way through memory."""

    __slots__ = ("cycles", "is_done", "on_done", "trail")

    def __init__(self, cycles: float, trail: Trail) -> None:
        self.cycles = cycles
        """Those that it would take with memory to itself."""
        self.trail = trail
        self.is_done = False
        self.on_done: Callable[[], None] | None = None


class Bandwidth:
    """Engines are served first. Every open flow gets the same share of what they leave.

    So one number, the bytes that each flow has been given, says which flows are done. It is brought
    up to date only when somebody asks, and a memory that holds nobody up schedules nothing.
    """

    def __init__(self, scheduler: Scheduler, rate: float, engine_bytes: Callable[[], int]) -> None:
        """``rate`` is in bytes a cycle. ``engine_bytes`` gives all that the RTL has moved."""
        self._scheduler = scheduler
        self._rate = rate
        self._engine_bytes = engine_bytes
        self._cores_moved = self._engines_moved = self._updated = 0
        self._given = 0.0
        self._flows: list[tuple[float, int, Flow]] = []
        """A heap, by the value of ``_given`` at which each is done."""
        self._order = itertools.count()
        self._awaited = 0
        self._next_look: int | None = None

    @property
    def busy_cycles(self) -> int:
        """Those that all the bytes so far would take at its full rate."""
        return round((self._cores_moved + self._engine_bytes()) / self._rate)

    def open(self, size: int) -> Flow:
        self._update()
        self._cores_moved += size
        flow = Flow(size / self._rate, self._scheduler.path.trail)
        heapq.heappush(self._flows, (self._given + size, next(self._order), flow))
        return flow

    def holds_up(self, flow: Flow, on_done: Callable[[], None]) -> bool:
        """Whether the flow has bytes left. Only then is ``on_done`` called, when it has none."""
        self._update()
        if not flow.is_done:
            flow.on_done = on_done
            self._awaited += 1
            self._plan_a_look()
        return not flow.is_done

    def _update(self) -> None:
        now, flows = self._scheduler.now, self._flows
        if now == self._updated:
            return
        moved, offered = self._engine_bytes(), self._rate * (now - self._updated)
        left = max(offered - (moved - self._engines_moved), offered * _LEAST_FOR_CORES)
        self._engines_moved, self._updated = moved, now
        while flows and (needed := (flows[0][0] - self._given) * len(flows)) <= left + _ROUNDING:
            left -= needed
            self._given, _, flow = heapq.heappop(flows)
            flow.is_done = True
            if flow.on_done is not None:
                self._awaited -= 1
                self._scheduler.follow(flow.trail, flow.on_done)
        self._given = self._given + left / len(flows) if flows else 0.0

    def _plan_a_look(self) -> None:
        """At the first cycle in which a flow can end. New flows and engines only put that off."""
        needed = (self._flows[0][0] - self._given) * len(self._flows)
        cycle = self._scheduler.now + max(math.ceil((needed - _ROUNDING) / self._rate), 1)
        if self._next_look is None or cycle < self._next_look:
            self._next_look = cycle
            self._scheduler.at(cycle, self._look)

    def _look(self) -> None:
        if self._next_look == self._scheduler.now:
            self._next_look = None
            self._update()
            if self._awaited:
                self._plan_a_look()
