"""The bytes that a program says it moves, for ``sweep``'s bandwidths and a run's progress."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ..base.errors import UsageError

__all__ = ["Traffic"]


class _Convention(NamedTuple):
    """How nccl-tests counts a collective of ``n`` PEs."""

    total: Callable[[int], int]
    """The operation's bytes, as a multiple of the declared ones."""
    bus: Callable[[int], float]
    """The share of them that leaves or enters one PE."""


_GATHERING = _Convention(lambda n: n, lambda n: (n - 1) / n)
_PLAIN = _Convention(lambda n: 1, lambda n: 1)
_CONVENTIONS = {
    "allgather": _GATHERING,
    "reducescatter": _GATHERING,
    "alltoall": _GATHERING,
    "allreduce": _Convention(lambda n: 1, lambda n: 2 * (n - 1) / n),
    "broadcast": _PLAIN,
    "reduce": _PLAIN,
    "sendrecv": _PLAIN,
}


@dataclass(frozen=True)
class Traffic:
    """An operation, and the factors of the bytes of one PE's part in it."""

    operation: str
    factors: tuple[str, ...]
    """Each is a number, a parameter or ``pes``."""

    @classmethod
    def parse(cls, text: object, parameters: Collection[str]) -> "Traffic":
        """Such as ``allgather:size`` or ``allreduce:4*rows*columns``. Raises ``UsageError``."""
        operation, _, product = (part.strip() for part in str(text).partition(":"))
        if operation not in _CONVENTIONS or not product:
            raise UsageError(
                f"traffic must be OPERATION:BYTES, such as allgather:size or allreduce:4*count, "
                f"not {text!r}; the operations are {', '.join(_CONVENTIONS)}"
            )
        factors, names = tuple(each.strip() for each in product.split("*")), [*parameters, "pes"]
        for factor in factors:
            if factor not in names and not (factor.isdecimal() and len(factor) < 20):
                raise UsageError(
                    f"the traffic {text!r} has the factor {factor!r}; each must be a number or "
                    f"one of {', '.join(names)}"
                )
        return cls(operation, factors)

    def size(self, params: Mapping[str, object], pes: int) -> int:
        """The declared bytes. Raises ``UsageError``."""
        numbers = []
        for factor in self.factors:
            number = int(factor) if factor.isdecimal() else {"pes": pes, **params}[factor]
            if not isinstance(number, int):
                raise UsageError(f"{factor} counts bytes of traffic, so it cannot be {number!r}")
            numbers.append(number)
        return math.prod(numbers)

    def total(self, size: int, pes: int) -> int:
        return size * _CONVENTIONS[self.operation].total(pes)

    def on_links(self, size: int, pes: int) -> int:
        """The least that all the PEs send together. A root has no need to send to itself."""
        senders = pes - 1 if self.operation in ("broadcast", "reduce") else pes
        return round(senders * self.total(size, pes) * self.bus_share(pes))

    def bus_share(self, pes: int) -> float:
        return _CONVENTIONS[self.operation].bus(pes)
