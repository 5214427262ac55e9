"""The steps at which a run can be held back: it applies the delays, and notes the steps."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from ..base.origin import Origin, callers
from ..settings.delays import Delay

__all__ = ["Lateness", "Visits"]

_FIRST_STEPS = 32


class Visits(NamedTuple):
    """The steps that one actor took at one line, reached through one path of calls."""

    pe: int
    actor: str
    place: str
    called_from: tuple[int, ...]
    """The callers' lines."""
    steps: list[int]
    """The first few and the last, each as a ``Delay`` would count it."""


class Lateness:
    """A step is a moment at which a host, a stream, a core, a pipe, a queue or a link acts."""

    def __init__(self, delays: Iterable[Delay]) -> None:
        self.unused = {delay[:-1]: delay for delay in delays}
        """The delays whose step has not come."""
        self._taken: Counter[tuple[int, str, str]] = Counter()
        self._visits: dict[tuple[int, str, Origin], Visits] = {}

    @property
    def visits(self) -> tuple[Visits, ...]:
        return tuple(self._visits.values())

    def step(self, pe: int, actor: str, origin: Origin) -> int:
        """The cycles by which this step is late."""
        if origin.file is None:
            return 0
        visits = self._visits.get((pe, actor, origin))
        if visits is None:
            lines = tuple(frame.line for frame in callers(origin.stack))
            visits = Visits(pe, _as_one_word(actor), origin.place, lines, [])
            self._visits[pe, actor, origin] = visits
        who_and_where = visits[:3]
        taken = self._taken[who_and_where]
        self._taken[who_and_where] += 1
        visits.steps[_FIRST_STEPS:] = [taken]
        delay = self.unused.pop((*who_and_where, taken), None)
        return delay.cycles if delay else 0


@cache
def _as_one_word(name: str) -> str:
    return re.sub(r"[^\w.]+", "_", name, flags=re.ASCII)
