"""Which loads a C++ core's values depend on. native/labels.cpp follows them, by these labels.

Label 0 is a constant, and 2n + 1 the core's load n. Label 2n + 2 is the nth pair of labels.
"""

from ...events import UNKNOWN_INPUTS, Inputs

__all__ = ["Labels"]

_TOO_MANY = 0xFFFF_FFFE


class Labels:
    """Those of one core."""

    def __init__(self) -> None:
        self.of_the_call: Inputs | int | None = None
        self._of_the_next_call: Inputs | int | None = None
        self._of_the_reply = 0
        self._pairs: list[Inputs] = []

    def announce(self, label: int, new_pairs: bytes) -> None:
        labels = iter(memoryview(new_pairs).cast("I"))
        for first, second in zip(labels, labels, strict=True):
            self._pairs.append(Inputs((self._inputs(first), self._inputs(second))))
        self._of_the_next_call = self._inputs(label)

    def start_call(self) -> None:
        self.of_the_call, self._of_the_next_call = self._of_the_next_call, None
        self._of_the_reply = 0

    def loaded(self, number: int) -> None:
        self._of_the_reply = 2 * number + 1

    def added_to(self, reply: bytes) -> bytes:
        return reply + self._of_the_reply.to_bytes(4, "little")

    def _inputs(self, label: int) -> Inputs | int:
        if label == _TOO_MANY:
            return UNKNOWN_INPUTS
        return label >> 1 if label & 1 else self._pairs[(label >> 1) - 1]
