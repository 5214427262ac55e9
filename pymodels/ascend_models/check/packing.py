"""Keeps the numbers that a loop makes in next to no room."""

import numpy as np
from numpy.typing import NDArray

__all__ = ["Packed"]

_Numbers = NDArray[np.int64]


class Packed:
    """Most numbers go on as those of the two turns before did, so it keeps only the others."""

    __slots__ = ("_count", "_indices", "_period", "_values")

    def __init__(self, numbers: _Numbers, period: int) -> None:
        """``period`` is a guess at how many a turn has. A wrong one costs only room."""
        self._count, self._period = len(numbers), period
        changes = numbers.copy()
        changes[period:] -= 2 * numbers[:-period]
        changes[2 * period :] += numbers[: -2 * period]
        self._indices: NDArray[np.intp] | None = np.flatnonzero(changes != 0)
        if 2 * len(self._indices) < len(numbers):
            self._values = changes[self._indices]
        else:
            self._indices, self._values = None, numbers

    def unpacked(self) -> _Numbers:
        if self._indices is None:
            return self._values
        turns = np.zeros((-(-self._count // self._period), self._period), np.int64)
        turns.ravel()[self._indices] = self._values
        return turns.cumsum(0).cumsum(0).ravel()[: self._count]
