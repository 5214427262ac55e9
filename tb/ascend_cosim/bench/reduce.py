"""The reference for reductions: numpy and ml_dtypes, with the rules of docs/hardware/reduce.md."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import ml_dtypes
import numpy as np

from ascend_hdl.formats.transfer import DataType, ReduceOp
from ascend_models.base.reduction import combine, reduced, to_bytes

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
    if op != ReduceOp.ADD or dtype != DataType.BF16_SATURATING:
        return reduced(op, kind, a, b)
    with np.errstate(all="ignore"):
        total = np.frombuffer(a, kind) + np.frombuffer(b, kind)
        largest = float(np.array(0x7F7F, np.uint16).view(kind))
        return to_bytes(np.clip(total.astype(np.float32), -largest, largest), kind)


def fold_bytes(op: ReduceOp, dtype: DataType, output: DataType, inputs: Sequence[bytes]) -> bytes:
    """The CCU's fold of ``inputs``. A float output is computed in fp32 and rounded once."""
    kind = NUMPY_TYPES[output]
    working = kind if np.issubdtype(kind, np.integer) else np.dtype(np.float32)
    with np.errstate(all="ignore"):
        arrays = [np.frombuffer(raw, NUMPY_TYPES[dtype]).astype(working) for raw in inputs]
        return to_bytes(reduce(lambda a, b: combine(op, a, b), arrays), kind)
