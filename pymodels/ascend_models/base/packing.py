"""Keeps the numbers that a loop makes in next to no room."""

import numpy as np
from numpy.typing import NDArray

__all__ = ["Packed"]

_Numbers = NDArray[np.int64]
_LONGEST_TURN, _SAMPLES = 128, 64


class Packed:
    """Most numbers go on as those of the two turns before did, so it keeps only the others."""

    __slots__ = ("_count", "_indices", "_period", "_values")

    def __init__(self, numbers: _Numbers) -> None:
        self._count = len(numbers)
        self._period = period = _period_of(numbers)
        changes = numbers.copy()
        changes[period:] -= 2 * numbers[:-period]
        changes[2 * period :] += numbers[: -2 * period]
        self._indices: NDArray[np.intp] | None = np.flatnonzero(changes != 0)
        if 2 * len(self._indices) < len(numbers):
            self._values = changes[self._indices]
        else:
            self._indices, self._values = None, numbers

    @property
    def kept(self) -> int:
        return len(self._values)

    def unpacked(self) -> _Numbers:
        if self._indices is None:
            return self._values
        turns = np.zeros((-(-self._count // self._period), self._period), np.int64)
        turns.ravel()[self._indices] = self._values
        return turns.cumsum(0).cumsum(0).ravel()[: self._count]


def _period_of(numbers: _Numbers) -> int:
    """A guess at how many numbers a turn makes. A wrong one costs only room."""
    if len(numbers) < 8 * _LONGEST_TURN:
        return 1
    samples, periods = len(numbers) // 2 + np.arange(_SAMPLES), np.arange(1, _LONGEST_TURN)[:, None]
    foreseen = 2 * numbers[samples - periods] - numbers[samples - 2 * periods]
    return int((foreseen == numbers[samples]).sum(1).argmax()) + 1
