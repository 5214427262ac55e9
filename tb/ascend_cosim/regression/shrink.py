"""Shrinks a failing schedule to the delays that matter, each as short as it can be."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from ascend_models.settings.delays import Delay

from ..runs.request import Request
from .batch import Attempt
from .causes import Cause

__all__ = ["Shrinker"]

_ROUND_LENGTHS = [digit * 10**power for power in range(1, 12) for digit in (1, 3)]


class Shrinker:
    """``run`` makes attempts, in any order. Causes often share them, so they are remembered."""

    def __init__(self, run: Callable[[Sequence[Request]], Iterable[Attempt]]) -> None:
        self._run = run
        self._attempts: dict[str, Attempt] = {}

    def shrink(self, cause: Cause) -> None:
        """Replace the cause's example, step by step, so that an interrupt keeps the best so far."""
        for attempt in self._attempts.values():
            if cause.is_in(attempt) and _size(attempt.request) < _size(cause.example.request):
                cause.example = attempt
        request = cause.example.request
        self._take_first(cause, [request.with_delays(()), request.with_seed(0)])
        self._drop_delays(cause)
        self._take_first(cause, [cause.example.request.with_seed(0)])
        for index in range(len(cause.example.request.delays)):
            self._shorten(cause, index)
        cause.is_shrunk = True

    def _drop_delays(self, cause: Cause) -> None:
        """Try halves, then quarters and so on: each alone, and all but each (delta debugging)."""
        parts = 2
        while len(delays := cause.example.request.delays) > 1:
            parts = min(parts, len(delays))
            alone = [delays[first::parts] for first in range(parts)]
            without = [[each for each in delays if each not in part] for part in alone]
            keep = cause.example.request.with_delays
            if self._take_first(cause, map(keep, alone)):
                parts = 2
            elif self._take_first(cause, map(keep, without)):
                parts = max(parts - 1, 2)
            elif parts == len(delays):
                return
            else:
                parts *= 2

    def _shorten(self, cause: Cause, index: int) -> None:
        request = cause.example.request

        def lasting(cycles: int) -> list[Delay]:
            delays = list(request.delays)
            delays[index] = delays[index]._replace(cycles=cycles)
            return delays

        shorter = [each for each in _ROUND_LENGTHS if each < request.delays[index].cycles]
        self._take_first(cause, (request.with_delays(lasting(each)) for each in shorter))

    def _take_first(self, cause: Cause, candidates: Iterable[Request]) -> bool:
        """Run them side by side. Returns whether any showed the cause."""
        requests = {each.replay: replace(each, notes_steps=False) for each in candidates}
        self._attempts.setdefault(cause.example.request.replay, cause.example)
        if new := [each for replay, each in requests.items() if replay not in self._attempts]:
            self._attempts |= {attempt.request.replay: attempt for attempt in self._run(new)}
        for replay in requests:
            if cause.is_in(self._attempts[replay]):
                cause.example = self._attempts[replay]
                return True
        return False


def _size(request: Request) -> tuple[int, int]:
    return len(request.delays), sum(delay.cycles for delay in request.delays)
