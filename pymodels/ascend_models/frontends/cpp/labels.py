"""Which loads a C++ core's values depend on. native/labels.cpp follows them, by these labels.

Label 0 is a constant, and 2n + 1 the core's load n. Label 2n + 2 is the nth pair of labels.
"""

from __future__ import annotations

from array import array

from ...events import UNKNOWN_INPUTS, Inputs

__all__ = ["Labels"]

_TOO_MANY = 0xFFFF_FFFE


class Labels:
    """Those of one core."""

    def __init__(self) -> None:
        self.of_the_call: Inputs | int | None = None
        self._of_the_next_call: Inputs | int | None = None
        self._of_the_reply = 0
        self._pairs = array("I")
        self._made: dict[int, Inputs] = {}

    def announce(self, label: int) -> None:
        self._of_the_next_call = self.inputs(label)

    def add_pairs(self, first: int, pairs: bytes) -> None:
        """They replace those from ``first`` on, which a core that goes back has taken back."""
        del self._pairs[2 * first :]
        self._pairs.frombytes(pairs)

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
        return tuple(map(self.inputs, self._pairs[label - 2 : label]))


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
