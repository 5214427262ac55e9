"""The arithmetic of the RTL's reduce unit, which is verified against these functions.

The rules are in docs/hardware/reduce.md.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ascend_hdl.formats.transfer import ReduceOp

__all__ = ["combine", "reduced", "to_bytes"]


def reduced(op: ReduceOp, kind: np.dtype[Any], a: bytes, b: bytes) -> bytes:
    """What a reducing transfer of ``b`` leaves at a destination that held ``a``."""
    with np.errstate(all="ignore"):
        return to_bytes(combine(op, np.frombuffer(a, kind), np.frombuffer(b, kind)), kind)


def combine(op: ReduceOp, a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    if op == ReduceOp.ADD:
        total: NDArray[Any] = a + b
        return total
    chosen = np.maximum(a, b) if op == ReduceOp.MAX else np.minimum(a, b)
    # Between +0 and -0, numpy's choice depends on the processor.
    return np.where(a == b, np.where(np.signbit(a) == (op == ReduceOp.MIN), a, b), chosen)


def to_bytes(values: NDArray[Any], kind: np.dtype[Any]) -> bytes:
    """Every NaN becomes the same one, since the sign and payload of numpy's vary too."""
    if not np.issubdtype(kind, np.integer):
        values = np.where(np.isnan(values), np.float32("nan"), values.astype(np.float32))
    return values.astype(kind).tobytes()
