"""The reference for reductions: numpy and ml_dtypes, with the rules of docs/hardware/reduce.md."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from ascend_hdl.formats.transfer import DataType, ReduceOp

__all__ = ["NUMPY_TYPES", "fold_bytes", "reduce_bytes"]

NUMPY_TYPES: dict[DataType, np.dtype[Any]] = {
    DataType.INT8: np.dtype(np.int8),
    DataType.INT16: np.dtype(np.int16),
    DataType.INT32: np.dtype(np.int32),
    DataType.INT64: np.dtype(np.int64),
    DataType.UINT8: np.dtype(np.uint8),
    DataType.UINT16: np.dtype(np.uint16),
    DataType.UINT32: np.dtype(np.uint32),
    DataType.FP16: np.dtype(np.float16),
    DataType.FP32: np.dtype(np.float32),
    DataType.BF16: np.dtype(ml_dtypes.bfloat16),
    DataType.BF16_SATURATING: np.dtype(ml_dtypes.bfloat16),
}


def reduce_bytes(op: ReduceOp, dtype: DataType, a: bytes, b: bytes) -> bytes:
    """What a transfer of ``b`` leaves at a destination that held ``a``."""
    if op == ReduceOp.NONE:
        return b
    kind = NUMPY_TYPES[dtype]
    with np.errstate(all="ignore"):
        result = _combine(op, np.frombuffer(a, kind), np.frombuffer(b, kind))
        if op == ReduceOp.ADD and dtype == DataType.BF16_SATURATING:
            largest = float(np.array(0x7F7F, np.uint16).view(kind))
            result = np.clip(result.astype(np.float32), -largest, largest)
        return _to_bytes(result, kind)


def fold_bytes(op: ReduceOp, dtype: DataType, output: DataType, inputs: Sequence[bytes]) -> bytes:
    """The CCU's fold of ``inputs``. A float output is computed in fp32 and rounded once."""
    kind = NUMPY_TYPES[output]
    working = kind if np.issubdtype(kind, np.integer) else np.dtype(np.float32)
    with np.errstate(all="ignore"):
        arrays = [np.frombuffer(raw, NUMPY_TYPES[dtype]).astype(working) for raw in inputs]
        return _to_bytes(reduce(lambda a, b: _combine(op, a, b), arrays), kind)


def _combine(op: ReduceOp, a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    if op == ReduceOp.ADD:
        total: NDArray[Any] = a + b
        return total
    chosen = np.maximum(a, b) if op == ReduceOp.MAX else np.minimum(a, b)
    # Between +0 and -0, numpy's choice depends on the processor.
    return np.where(a == b, np.where(np.signbit(a) == (op == ReduceOp.MIN), a, b), chosen)


def _to_bytes(values: NDArray[Any], kind: np.dtype[Any]) -> bytes:
    """So does the sign and payload of a NaN that it computes."""
    if not np.issubdtype(kind, np.integer):
        values = np.where(np.isnan(values), np.float32("nan"), values.astype(np.float32))
    return values.astype(kind).tobytes()
