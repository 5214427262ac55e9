"""How far a run has come, and how long the rest may take, if anything tells."""

from bisect import bisect_left
from functools import cached_property

from ..support import durations
from .messages import Heartbeat
from .request import Request

__all__ = ["Forecast"]

_MOST_MARKS = 100
_LEAST_SHARE = 0.01


class Forecast:
    """For one run. ``seconds`` are those of wall time since it began."""

    def __init__(self, request: Request, has_waves: bool) -> None:
        self._request, self._has_waves = request, has_waves
        self._marks = [(0, 0.0)]
        """The cycle and the seconds of each heartbeat."""
        self._before_traffic = 0.0

    def describe(self, beat: Heartbeat, seconds: float) -> str:
        cycle = max(beat.cycle, self._marks[-1][0])
        self._marks.append((cycle, seconds))
        estimate = self._by_the_last_run(cycle, seconds) or self._by_traffic(beat.sent, seconds)
        return f"Simulating {self._request.name}: cycle {cycle:,}{estimate}"

    def passed(self, cycles: int, seconds: float) -> None:
        """Keep this run's pace for the next of the same command. A failure may have ended early."""
        if seconds >= durations.WORTH_KEEPING and len(self._marks) > 1:
            marks = self._marks[:: len(self._marks) // _MOST_MARKS + 1]
            durations.remember(self._command, [*marks, (max(cycles, marks[-1][0]), seconds)])

    @property
    def _command(self) -> object:
        return self._request.replay, self._has_waves

    @cached_property
    def _last_run(self) -> list[tuple[int, float]]:
        return durations.recall(self._command) or []

    def _by_the_last_run(self, cycle: int, seconds: float) -> str:
        """The machine may be busier now, so what was left then is scaled by the pace so far."""
        marks = self._last_run
        index = bisect_left(marks, cycle, key=lambda mark: mark[0])
        if not 0 < index < len(marks):
            return ""
        (start, began), (end, ended) = marks[index - 1 : index + 1]
        then = began + (ended - began) * (cycle - start) / (end - start)
        if then < _LEAST_SHARE * marks[-1][1]:
            return ""
        left = durations.in_words((marks[-1][1] - then) * seconds / then)
        return f"; about {left} left, going by its last run"

    def _by_traffic(self, sent: int, seconds: float) -> str:
        declared = self._request.declared_bytes
        if not sent:
            self._before_traffic = seconds
        if not declared or not _LEAST_SHARE <= (share := sent / declared) < 1:
            return ""
        left = durations.in_words((seconds - self._before_traffic) * (1 - share) / share)
        return f"; about {left} left, going by its declared traffic ({int(100 * share)}% sent)"
