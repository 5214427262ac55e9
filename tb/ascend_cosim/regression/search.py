"""Chooses the schedules of ``explore``: random priorities, and a few points where they change.

This is PCT (Burckhardt and others, ASPLOS 2010) in simulated time. There, a thread runs only while
all of higher priority are blocked. Here, an actor is held back for a number of *turns*, each longer
than the whole plain run, so that all who are held for fewer can go as far as they can without it.
"""

import math
import random
import re
from collections import Counter
from dataclasses import dataclass, field

from ascend_models.engine.lateness import Visits
from ascend_models.settings.delays import Delay

from ..runs.request import Request
from .batch import Attempt

__all__ = ["Search", "round_size"]

_Actor = tuple[int, str]

_LEAST_TURN = 50
_LONG_HOLD = 1000
"""Both in units of the timing key ``skew``. The second outlasts a loop that counts its tries."""
_FEW_STEPS = 12
_MOST_STEPS_OF_ONE = 8
_MOST_SHUFFLED = 32
_MOST_CHANGE_POINTS = 3


def round_size(done: int) -> int:
    """How many runs to choose before looking at their results. It must not depend on ``-j``."""
    return max(8, done // 2) if done else 1


@dataclass
class _Site:
    """A line, reached through one path of calls by one kind of actor."""

    reached_by: tuple[Delay, ...]
    """The delays of the first run that came here."""
    visitors: dict[_Actor, Visits] = field(default_factory=dict)
    tries: Counter[_Actor] = field(default_factory=Counter)

    @property
    def steps(self) -> int:
        return sum(len(each.steps) for each in self.visitors.values())

    @property
    def wear(self) -> float:
        """How well it has been tried. One with more steps needs more tries."""
        return self.tries.total() / math.log2(1 + min(self.steps, _MOST_SHUFFLED))


class Search:
    """Learns from each run where the next can be held back. It is a function of ``seed``."""

    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self._sites: dict[tuple[str, str, tuple[int, ...]], _Site] = {}
        self._starts: dict[_Actor, Visits] = {}
        self._plain_cycles = 0

    def learn(self, attempt: Attempt) -> None:
        if attempt.result is None:
            return
        self._plain_cycles = self._plain_cycles or attempt.result.cycles
        reached_by = attempt.request.delays if self._sites else ()
        for visits in attempt.visits:
            actor, kind = (visits.pe, visits.actor), re.sub(r"(?<![A-Z])\d+", "", visits.actor)
            site = self._sites.setdefault((kind, *visits[2:4]), _Site(reached_by))
            site.visitors.setdefault(actor, visits)
            self._starts.setdefault(actor, visits)

    def schedule(self, request: Request) -> Request:
        """The request with delays of its own. Until a run has been seen, it has none."""
        if not self._sites:
            return request
        skew = max(request.timing.skew, 1)
        turn = max(2 * self._plain_cycles, _LEAST_TURN * skew)
        sites = self._least_tried(self._random.randint(1, _MOST_CHANGE_POINTS))
        delays = [*sites[0].reached_by, *self._priorities(turn)]
        for site in sites:
            delays += self._change_point(site, turn, _LONG_HOLD * skew)
        by_step = {delay[:-1]: delay for delay in (*delays, *request.delays)}
        return request.with_delays(by_step.values())

    def _least_tried(self, count: int) -> list[_Site]:
        ranked = sorted(self._sites.values(), key=lambda site: (site.wear, self._random.random()))
        return ranked[:count]

    def _priorities(self, turn: int) -> list[Delay]:
        """A few actors start in a random order, after all the others."""
        count = min(self._random.randint(0, 2), len(self._starts))
        lowest = self._random.sample(list(self._starts.values()), count)
        return [_delay(each, each.steps[0], rank * turn) for rank, each in enumerate(lowest, 1)]

    def _change_point(self, site: _Site, turn: int, long_hold: int) -> list[Delay]:
        """One visitor falls behind all others here, or else the whole site is shuffled."""
        draw = self._random
        actor = min(site.visitors, key=lambda each: (site.tries[each], draw.random()))
        site.tries[actor] += 1
        if draw.random() < (0.6 if site.steps > _FEW_STEPS else 0.2):
            return self._shuffle(site, turn)
        cycles = max(draw.randint(3, 5) * turn, long_hold if draw.random() < 0.2 else 0)
        visits = site.visitors[actor]
        return [_delay(visits, draw.choice(visits.steps), cycles)]

    def _shuffle(self, site: _Site, turn: int) -> list[Delay]:
        """New priorities at each pass. One step at a time is too slow for many cores or rounds."""
        draw = self._random
        steps = [
            (visits, step)
            for visits in site.visitors.values()
            for step in draw.sample(visits.steps, min(len(visits.steps), _MOST_STEPS_OF_ONE))
        ]
        chosen = draw.sample(steps, min(-(-len(steps) // 2), _MOST_SHUFFLED))
        return [_delay(visits, step, draw.randint(1, 3) * turn) for visits, step in chosen]


def _delay(visits: Visits, step: int, cycles: int) -> Delay:
    return Delay(visits.pe, visits.actor, visits.place, step, cycles)
