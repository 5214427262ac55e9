"""Element types and operators, and their codes in the CCU's two kinds of reduction."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, TypeVar

import ml_dtypes
import numpy as np
from numpy.typing import DTypeLike

from ascend_hdl.formats.ccu import BufferType, Opcode, ReduceOpCode
from ascend_hdl.formats.transfer import DataType

from .assembler import BuildError

__all__ = ["BufferReduction", "ReduceOp", "memory_reduction"]

T = TypeVar("T")


class ReduceOp(StrEnum):
    SUM = "sum"
    MAX = "max"
    MIN = "min"


_FP32, _FP16, _BF16 = np.dtype(np.float32), np.dtype(np.float16), np.dtype(ml_dtypes.bfloat16)
_INT8 = np.dtype(np.int8)

_BUFFER_TYPES: dict[np.dtype[Any], BufferType] = {
    _FP32: BufferType.FP32,
    _FP16: BufferType.FP16,
    _BF16: BufferType.BF16,
    _INT8: BufferType.INT8,
    np.dtype(np.uint8): BufferType.UINT8,
    np.dtype(np.int16): BufferType.INT16,
    np.dtype(np.int32): BufferType.INT32,
}
_MEMORY_TYPES: dict[np.dtype[Any], DataType] = {
    **{dtype: DataType[code.name] for dtype, code in _BUFFER_TYPES.items()},
    np.dtype(np.uint16): DataType.UINT16,
    np.dtype(np.uint32): DataType.UINT32,
}
_CASTS: dict[np.dtype[Any], int] = {_FP32: 0, _FP16: 1, _BF16: 2}
_OPCODES = {ReduceOp.SUM: Opcode.Add, ReduceOp.MAX: Opcode.Max, ReduceOp.MIN: Opcode.Min}


def _operator(op: ReduceOp | str) -> ReduceOp:
    try:
        return ReduceOp(op)
    except ValueError:
        raise BuildError(f"op must be one of {', '.join(ReduceOp)}, not {op!r}") from None


def _one_of(name: str, dtype: DTypeLike, known: dict[np.dtype[Any], T]) -> np.dtype[Any]:
    try:
        found = np.dtype(dtype)
    except TypeError:
        found = None
    if found is None or found not in known:
        shown = repr(dtype) if found is None else found
        raise BuildError(f"{name} must be one of {', '.join(map(str, known))}, not {shown}")
    return found


def memory_reduction(dtype: DTypeLike, op: ReduceOp | str) -> dict[str, int]:
    """The operands that make a transfer reduce into its destination."""
    return {
        "reduceEn": 1,
        "reduceDataType": _MEMORY_TYPES[_one_of("dtype", dtype, _MEMORY_TYPES)],
        "reduceOpCode": ReduceOpCode[_operator(op).name],
    }


@dataclass(frozen=True)
class BufferReduction:
    opcode: Opcode
    operands: dict[str, int]
    expansion: int
    """Output bytes per input byte."""

    @classmethod
    def of(
        cls, dtype: DTypeLike, out_dtype: DTypeLike | None, op: ReduceOp | str
    ) -> "BufferReduction":
        op = _operator(op)
        source = _one_of("dtype", dtype, _BUFFER_TYPES)
        wanted = source if out_dtype is None else out_dtype
        if op is ReduceOp.SUM and source == _INT8:
            result = _one_of("a sum of int8 buffers widens, so out_dtype", wanted, _CASTS)
        else:
            result = _one_of(f"out_dtype of a {op} of {source}", wanted, {source: None})
        operands = {"dataType": int(_BUFFER_TYPES[source])}
        if op is ReduceOp.SUM:
            operands["castEn"] = _CASTS.get(result, 0)
        return cls(_OPCODES[op], operands, result.itemsize // source.itemsize)
