"""How long the rest of a campaign may take."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ..runs.request import Request
from ..support.durations import in_words
from .batch import Attempt

__all__ = ["Pace"]


class Pace:
    """Runs are alike if only their seeds and delays differ. ``now`` is wall time in seconds."""

    def __init__(self, requests: Sequence[Request]) -> None:
        self._left = Counter(map(_kind, requests))
        self._ended: Counter[str] = Counter()
        self._seconds: dict[str, float] = defaultdict(float)
        self._began = float("inf")

    def ended(self, attempt: Attempt, now: float) -> None:
        kind = _kind(attempt.request)
        self._left[kind] -= 1
        self._ended[kind] += 1
        self._seconds[kind] += attempt.seconds
        self._began = min(self._began, now - attempt.seconds)  # So that builds do not count.

    def estimate(self, now: float) -> str:
        """Words to follow the tally, or none."""
        left, worked = +self._left, sum(self._seconds.values())
        if not (left and worked):
            return ""
        means = {kind: self._seconds[kind] / count for kind, count in self._ended.items()}
        usual = worked / self._ended.total()
        work = sum(count * means.get(kind, usual) for kind, count in left.items())
        basis = "going by other seeds"
        if not left.keys() <= means.keys():
            basis = "if the rest are like those so far"
        return f"; about {in_words(work * (now - self._began) / worked)} left, {basis}"


def _kind(request: Request) -> str:
    return repr((request.target.arguments, replace(request.options, seed=0, late=())))
