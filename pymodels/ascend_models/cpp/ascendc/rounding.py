"""The arithmetic of ``Cast``."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .lanes import Array

__all__ = ["MODES", "convert"]


def _away_from_zero(values: Array) -> Array:
    whole = np.trunc(values)
    return np.where(np.abs(values - whole) >= 0.5, whole + np.sign(values), whole)


def _to_odd(values: Array) -> Array:
    whole = np.trunc(values)
    return np.where((whole != values) & (whole % 2 == 0), whole + np.sign(values), whole)


_ROUND: dict[str, Callable[[Array], Array]] = {
    "NONE": np.rint,
    "RINT": np.rint,
    "FLOOR": np.floor,
    "CEIL": np.ceil,
    "ROUND": _away_from_zero,
    "TRUNC": np.trunc,
    "ODD": _to_odd,
}
MODES = tuple(_ROUND)
"""In the order of ``RoundMode``."""


def convert(values: Array, dtype: np.dtype[Any], mode: str) -> Any:
    """An integer saturates, and is 0 for NaN. A float cast to its own type becomes whole."""
    import ml_dtypes  # It is slow to import, and few kernels cast.

    # x86's long double holds any 64-bit integer.
    is_long = 8 in (values.itemsize, dtype.itemsize)
    exact = values.astype(np.longdouble if is_long else np.float64)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        whole = np.clip(np.nan_to_num(_ROUND[mode](exact)), limits.min, limits.max)
        return whole.astype(dtype)
    if dtype == values.dtype:
        return _ROUND[mode](exact).astype(dtype)
    info = ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
    spacing = np.ldexp(1.0, np.maximum(np.frexp(exact)[1] - 1, info.minexp) - info.nmant)
    rounded = (_ROUND[mode](exact / spacing) * spacing).astype(np.float64)
    # As in IEEE 754, a finite number that is rounded towards zero stays finite.
    largest = float(info.max)
    low = -largest if mode in ("CEIL", "TRUNC", "ODD") else -np.inf
    high = largest if mode in ("FLOOR", "TRUNC", "ODD") else np.inf
    return np.where(np.isfinite(exact), np.clip(rounded, low, high), rounded).astype(dtype)
