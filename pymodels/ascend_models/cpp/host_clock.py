"""The time that a C++ host sees, and its sleeps and time-outs.

It is simulated time, plus the stretches that were skipped since nothing but a timer was pending. So
a sleep of a minute costs no more cycles than a short one, and a time-out ends only what is stuck.
"""

from ..engine.process import Process, current
from ..engine.world import World

__all__ = ["HostClock"]

_HOST_CALLS_OF_A_TICK = 100
_SHARE_OF_THE_LIMIT = 20
_LEAST_READING, _MOST_READING = 100, 1_000_000


class HostClock:
    """Get it with ``world.state(HostClock)``. Times are in nanoseconds from the run's start."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._skipped = 0
        self._deadlines: dict[Process, int] = {}
        self._cut_short_at: dict[Process, int] = {}
        self._is_ticking = False
        self._last_read, self._reading = -1, 0

    @property
    def now(self) -> int:
        return self._world.scheduler.now * 1000 // self._world.chip.core_mhz + self._skipped

    def read(self) -> int:
        """A loop that only watches the clock sees it run ever faster."""
        is_repeat = self._last_read == self._world.scheduler.now
        self._reading = min(self._reading * 9 // 8, _MOST_READING) if is_repeat else _LEAST_READING
        self._last_read = self._world.scheduler.now
        self._skipped += self._reading
        return self.now

    def suspend(self, process: Process, description: str, deadline: int) -> bool:
        """As ``process.suspend``. Returns whether it was woken before the deadline."""
        self._deadlines[process] = deadline
        self._keep_ticking()
        try:
            process.suspend(description)
            return process in self._deadlines
        finally:
            self._deadlines.pop(process, None)

    def sleep(self, process: Process, length: int) -> None:
        """A kernel may spin until the sleep is over, so only so much of it is simulated."""
        most = self._world.timing.cycle_limit // _SHARE_OF_THE_LIMIT
        self._cut_short_at[process] = self._world.scheduler.now + most
        try:
            self.suspend(process, "in a sleep", self.now + length)
        finally:
            del self._cut_short_at[process]

    def _keep_ticking(self) -> None:
        if self._deadlines and not self._is_ticking and not self._world.failed:
            self._is_ticking = True
            tick = _HOST_CALLS_OF_A_TICK * max(self._world.timing.host_call, 1)
            self._world.scheduler.after(tick, self._tick)

    def _tick(self) -> None:
        self._is_ticking = False
        scheduler = self._world.scheduler
        is_long = any(cycle <= scheduler.now for cycle in self._cut_short_at.values())
        if self._deadlines and (scheduler.is_idle or is_long):
            self._skipped += max(min(self._deadlines.values()) - self.now, 0)
        for process in [each for each, at in self._deadlines.items() if at <= self.now]:
            del self._deadlines[process]
            process.wake()
        self._keep_ticking()


def read() -> int:
    return current().world.state(HostClock).read()


def sleep(length: int) -> None:
    current().world.state(HostClock).sleep(current(), length)
