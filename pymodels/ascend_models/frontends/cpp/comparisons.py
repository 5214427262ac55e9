"""The test that a compiled loop makes of a word that it has just loaded."""

import operator
from collections.abc import Callable
from typing import Any

__all__ = ["PREDICATES", "comparison"]

_ORDERS = {"lt": operator.lt, "le": operator.le, "gt": operator.gt, "ge": operator.ge}
PREDICATES = {
    "eq": operator.eq,
    "ne": operator.ne,
    **{f"{sign}{name}": order for sign in "su" for name, order in _ORDERS.items()},
}
"""By LLVM's names. On the wire, each is its place here."""


def comparison(code: int, bits: int, other: int) -> Callable[[Any], bool]:
    """Both sides are taken as integers of that width, as the instruction takes them."""
    name, holds = list(PREDICATES.items())[code]
    bias = 1 << bits - 1 if name.startswith("s") else 0
    return lambda value: holds((value + bias) % (1 << bits), (other + bias) % (1 << bits))
