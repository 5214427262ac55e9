"""Finds the earliest of a flag's values with which an author's own loop would have ended."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from functools import cache, cached_property

from ..base.agents import Agent
from ..base.trial import Seen, Trace, Trial, Trials, Until

__all__ = ["Budget", "Earliest"]

_CHANGES_ALWAYS_TRIED = 32
_REPEATS_TRIED = 4


class Budget:
    """A trial takes milliseconds, so a line that keeps seeing new values gets ever fewer."""

    def __init__(self) -> None:
        self._changes: set[int] = set()
        self._repeats = self._falls = 0

    def allows(self, previous: bytes, value: bytes) -> bool:
        changes, change = self._changes, hash((previous, value))
        if change in changes:
            self._repeats += 1
            return self._repeats <= _REPEATS_TRIED
        changes.add(change)
        if value[::-1] < previous[::-1] and self._falls < _REPEATS_TRIED:  # A count may wrap.
            self._falls += 1
            return True
        return len(changes) <= _CHANGES_ALWAYS_TRIED or len(changes).bit_count() == 1


class Earliest:
    """For one read. A value would have done if the reader then takes the same steps."""

    def __init__(
        self,
        trials: Trials,
        budget: Budget,
        reader: Agent,
        seen: Seen,
        refused: bytes | None,
        gives_up: bool,
        is_marked: bool,
    ) -> None:
        """``refused`` is what the reader has really gone round on, if anything."""
        self._trials, self._budget, self._reader = trials, budget, reader
        self.gives_up, self._is_marked = gives_up, is_marked
        self._seen = self._lowered = seen
        self._refused = None if refused is None else seen._replace(data=refused)
        self._is_passed_on = False

    def among(self, address: int, older: Sequence[bytes]) -> tuple[int, bool]:
        """The index of the first of these values that would have done, or else their number.

        Also whether one ends the loop just as well, and is then written on as if it were data.
        """
        self._is_passed_on = False
        index = self._first(address, older)
        return index, self._is_passed_on and not self._is_marked

    def _first(self, address: int, older: Sequence[bytes]) -> int:
        end, first = address + len(older[0]), 0
        if self._refused and (refused := self._refused.part(address, end).data) in older:
            first = len(older) - older[::-1].index(refused)
        if first == len(older) or not self._budget.allows(
            older[-1], self._seen.part(address, end).data
        ):
            return len(older)

        @cache
        def would_do(value: bytes) -> bool:
            return self._would_do(self._seen._replace(address=address, data=value))

        if not would_do(older[first]):
            if not would_do(older[-1]):
                return len(older)
            first = bisect_left(older, True, first, key=would_do)
        # The read's other words are tried beside this value, since a loop may need any one of them.
        word = self._seen._replace(address=address, data=older[first])
        self._lowered = self._seen._replace(data=self._lowered.under(word))
        return first

    def _would_do(self, word: Seen) -> bool:
        trace = self._trace(self._lowered.under(word), Until.RETRY)
        if (trace.returns and not (trace.others or trace.effects)) or trace.only_goes_round:
            return False  # If that is for other words, they may yet change within this turn.
        usual = self._usual
        length = min(len(trace.lines), len(usual.lines))
        if not trace.takes_the_lines_of(usual) or trace.places[:length] != usual.places[:length]:
            return False
        is_passed_on = trace.values[:length] != usual.values[:length]
        self._is_passed_on |= is_passed_on
        return not is_passed_on

    @cached_property
    def _usual(self) -> Trace:
        return self._trace(self._seen.data, Until.LIMIT)

    def _trace(self, first: bytes, until: Until) -> Trace:
        return self._trials(Trial(self._reader, first, self._seen, is_held=False, until=until))
