"""Which loads a C++ core's values depend on. native/labels.cpp follows them, by these labels.

Label 0 is a constant, and 2n + 1 the core's load n. Label 2n + 2 is the nth pair of labels.
"""

from __future__ import annotations

from array import array
from bisect import bisect_right
from functools import lru_cache

import numpy as np

from ...base.packing import Packed
from ...events import UNKNOWN_INPUTS, Inputs

__all__ = ["Labels"]

_TOO_MANY = 0xFFFF_FFFE
_WORTH_PACKING = 1 << 14
_unpacked = lru_cache(maxsize=8)(Packed.unpacked)


class Labels:
    """Those of one core."""

    def __init__(self) -> None:
        self.of_the_call: Inputs | int | None = None
        self._of_the_next_call: Inputs | int | None = None
        self._of_the_reply = 0
        self._packed: list[Packed] = []
        self._starts = [0]
        """Where each of those begins among the labels of all pairs, and then where the rest do."""
        self._rest = array("I")
        self._made: dict[int, Inputs] = {}

    def announce(self, label: int) -> None:
        self._of_the_next_call = self.inputs(label)

    def add_pairs(self, first: int, pairs: bytes) -> None:
        """They replace those from ``first`` on, which a core that goes back has taken back."""
        del self._rest[2 * first - self._starts[-1] :]
        if len(self._rest) >= _WORTH_PACKING:
            self._packed.append(Packed(np.array(self._rest, np.int64)))
            self._starts.append(2 * first)
            self._rest = array("I")
        self._rest.frombytes(pairs)

    def start_call(self) -> None:
        self.of_the_call, self._of_the_next_call = self._of_the_next_call, None
        self._of_the_reply = 0

    def loaded(self, number: int) -> None:
        self._of_the_reply = 2 * number + 1

    def added_to(self, reply: bytes) -> bytes:
        return reply + self._of_the_reply.to_bytes(4, "little")

    def inputs(self, label: int) -> Inputs | int:
        if label == _TOO_MANY:
            return UNKNOWN_INPUTS
        if label & 1:
            return label >> 1
        return self._made.get(label) or self._made.setdefault(label, _Pair(self, label))

    def parts_of(self, label: int) -> tuple[Inputs | int, ...]:
        index = bisect_right(self._starts, label - 2) - 1
        labels = _unpacked(self._packed[index]) if index < len(self._packed) else self._rest
        at = label - 2 - self._starts[index]
        return self.inputs(int(labels[at])), self.inputs(int(labels[at + 1]))


class _Pair(Inputs):
    """It gets its ``parts`` on first use, which for most never comes."""

    __slots__ = ("_label", "_labels")

    def __init__(self, labels: Labels, label: int) -> None:
        self._labels, self._label, self.is_choice = labels, label, False

    def __getattr__(self, name: str) -> object:
        if name != "parts":
            raise AttributeError(name)
        self.parts = self._labels.parts_of(self._label)
        return self.parts
