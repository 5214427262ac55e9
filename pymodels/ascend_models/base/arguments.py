"""Checks of the numbers that users pass."""

from operator import index
from typing import Any

from .errors import Fault

__all__ = ["integer"]


def integer(name: str, value: Any, low: int = 0, high: int = 1 << 48) -> int:
    """``value`` as a Python integer. Raises ``Fault`` unless it is from ``low`` to ``high``."""
    try:
        number = index(value)
    except TypeError:
        raise Fault(f"{name} must be an integer, not {value!r}") from None
    if not low <= number <= high:
        limits = f"at least {low}" if number < low and high == 1 << 48 else f"{low} to {high}"
        raise Fault(f"{name} must be {limits}, not {number}")
    return number
