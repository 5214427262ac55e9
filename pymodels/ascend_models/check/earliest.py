"""Finds the earliest of a flag's values with which an author's own loop would have ended."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import cache, cached_property

from ..base.agents import Agent
from ..base.trial import Seen, Trace, Trial, Trials, Until

__all__ = ["Budget", "Earliest"]

_CHANGES_ALWAYS_TRIED = 32
_REPEATS_TRIED = 4
_BYTES_COMPARED = 4


class Budget:
    """A trial takes milliseconds, so a line that keeps seeing new values gets ever fewer."""

    def __init__(self) -> None:
        self._changes: set[int] = set()
        self._repeats = self._falls = 0
        self.probes = 0
        self.is_exact: bool | None = None
        """Whether the line waits for one value and no other. ``None`` until that is known."""
        self.refuses_zero = False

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

    def refusal(self, start: int, end: int) -> Callable[[bytes], bool] | None:
        """If this read ends its loop: tells values of these bytes that surely would not have."""
        budget, word = self._budget, self._seen.part(start, min(end, start + _BYTES_COMPARED))
        size = len(word.data)
        is_lenient = budget.is_exact is False and not budget.refuses_zero
        most = _CHANGES_ALWAYS_TRIED if budget.is_exact else 2 * _REPEATS_TRIED
        if is_lenient or budget.probes >= most or not any(word.data):
            return None
        budget.probes += 1
        if self._held(word, Until.TURN).retries:
            return None  # It may want another value yet, or wait for other words.
        if budget.is_exact is None:
            value = int.from_bytes(word.data, "little")
            near = (value + 1, value - 1, value ^ 0x40, value ^ 0x40 << 8 * (size - 1))
            others = ((each % (1 << 8 * size)).to_bytes(size, "little") for each in near)
            budget.is_exact = all(self._holds_up(word._replace(data=each)) for each in others)
            zeros = self._seen._replace(address=start, data=bytes(end - start))
            budget.refuses_zero = self._holds_up(zeros)
        return lambda data: bool(
            (budget.is_exact and data[:size] != word.data)
            or (budget.refuses_zero and not any(data))
        )

    def _holds_up(self, word: Seen) -> bool:
        """Whether the reader would wait for ever on these bytes, whatever else may change."""
        trace = self._held(word, Until.EFFECT)
        return trace.spins and not trace.effects and not trace.others

    def _held(self, word: Seen, until: Until) -> Trace:
        watched = self._seen._replace(data=self._seen.under(word))
        return self._trials(Trial(self._reader, watched.data, watched, until=until))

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
