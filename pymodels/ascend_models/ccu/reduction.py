"""Element types and operators, and their codes in the CCU's two kinds of reduction."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TypeVar

import numpy as np
from numpy.typing import DTypeLike

from ascend_hdl.formats.ccu import BufferType, Opcode, ReduceOpCode
from ascend_hdl.formats.transfer import DataType

from ..base.errors import UsageError
from ..drivers.ccu.microcode import unmodelled_sum
from .assembler import BuildError, here

__all__ = ["BufferReduction", "ReduceOp", "memory_reduction"]

T = TypeVar("T")


class ReduceOp(StrEnum):
    """How a reduction combines two elements."""

    SUM = "sum"
    MAX = "max"
    MIN = "min"


# By name, so that a program without bfloat16 does not pay for importing ml_dtypes.
_BUFFER_TYPES = {
    "float32": BufferType.FP32,
    "float16": BufferType.FP16,
    "bfloat16": BufferType.BF16,
    "int8": BufferType.INT8,
    "uint8": BufferType.UINT8,
    "int16": BufferType.INT16,
    "int32": BufferType.INT32,
}
_MEMORY_TYPES = {
    **{name: DataType[code.name] for name, code in _BUFFER_TYPES.items()},
    "uint16": DataType.UINT16,
    "uint32": DataType.UINT32,
}
_SMALL_FLOATS = ("float8_e4m3", "float8_e5m2", "fp8", "hif8", "hifloat8")
_CASTS = {"float32": 0, "float16": 1, "bfloat16": 2}
_OPCODES = {ReduceOp.SUM: Opcode.Add, ReduceOp.MAX: Opcode.Max, ReduceOp.MIN: Opcode.Min}


def _operator(op: ReduceOp | str) -> ReduceOp:
    try:
        return ReduceOp(op)
    except ValueError:
        raise BuildError(f"op must be one of {', '.join(ReduceOp)}, not {op!r}") from None


def _one_of(name: str, dtype: DTypeLike, known: dict[str, T]) -> str:
    try:
        found = np.dtype(dtype)
    except TypeError:
        found = None
    if found is None or str(found) not in known:
        shown = repr(dtype) if found is None else found
        raise BuildError(f"{name} must be one of {', '.join(known)}, not {shown}")
    return str(found)


def memory_reduction(dtype: DTypeLike, op: ReduceOp | str) -> dict[str, int]:
    """The operands that make a transfer reduce into its destination."""
    return {
        "reduceEn": 1,
        "reduceDataType": _MEMORY_TYPES[_one_of("dtype", dtype, _MEMORY_TYPES)],
        "reduceOpCode": ReduceOpCode[_operator(op).name],
    }


@dataclass(frozen=True)
class BufferReduction:
    """A reduction of buffers, with its types checked."""

    opcode: Opcode
    operands: dict[str, int]
    expansion: int
    """Output bytes per input byte."""

    @classmethod
    def of(
        cls, dtype: DTypeLike, out_dtype: DTypeLike | None, op: ReduceOp | str
    ) -> "BufferReduction":
        op = _operator(op)
        name = str(getattr(dtype, "__name__", dtype))
        if op is ReduceOp.SUM and name.lower().startswith(_SMALL_FLOATS):
            raise UsageError(f"{here().place}: {unmodelled_sum(name)}")
        source = _one_of("dtype", dtype, _BUFFER_TYPES)
        wanted = source if out_dtype is None else out_dtype
        if op is ReduceOp.SUM and source == "int8":
            result = _one_of("a sum of int8 buffers widens, so out_dtype", wanted, _CASTS)
        else:
            result = _one_of(f"out_dtype of a {op} of {source}", wanted, {source: None})
        operands = {"dataType": int(_BUFFER_TYPES[source])}
        if op is ReduceOp.SUM:
            operands["castEn"] = _CASTS.get(result, 0)
        return cls(_OPCODES[op], operands, np.dtype(result).itemsize // np.dtype(source).itemsize)
