"""Typed test data and expected results for the CCU workloads."""

from collections.abc import Sequence
from functools import lru_cache
from importlib import import_module
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ascend_hdl.config import MAX_PES
from ascend_models import Pointer, Settings, UsageError, acl

from ._checks import Guarded, expect, limit_gathered_bytes

TypeName = Literal["fp32", "fp16", "bf16", "int8", "uint8", "int16", "int32"]
OpName = Literal["sum", "max", "min"]

OPERATORS: dict[str, np.ufunc] = {"sum": np.add, "max": np.maximum, "min": np.minimum}
FOLD_INPUTS = 8


def dtype_of(name: str) -> np.dtype[Any]:
    if name == "bf16":
        import_module("ml_dtypes")  # It teaches numpy the name, and is slow to import.
    return np.dtype(name.replace("fp", "float").replace("bf", "bfloat"))


def check_size(settings: Settings) -> None:
    size, name = settings.params["size"], settings.params["dtype"]
    if size % dtype_of(name).itemsize:
        raise UsageError(
            f"size must be a multiple of {dtype_of(name).itemsize} for {name}, not {size}"
        )
    limit_gathered_bytes(settings)


def check_fold(settings: Settings) -> None:
    check_size(settings)
    name, op = settings.params["dtype"], settings.params["op"]
    if result_type(name, op) != dtype_of(name) and settings.pes > FOLD_INPUTS:
        raise UsageError(
            f"a sum of int8 widens, and so takes 2 to {FOLD_INPUTS} PEs, not {settings.pes}"
        )


def result_type(name: str, op: str) -> np.dtype[Any]:
    """The CCU's buffers cannot sum int8 into int8."""
    return dtype_of("fp32" if (name, op) == ("int8", "sum") else name)


@lru_cache(MAX_PES)  # Every host asks for every PE's.
def sample(dtype: np.dtype[Any], size: int, *key: int) -> NDArray[Any]:
    """``size`` bytes of random elements, the same on every host for one ``key``."""
    random = np.random.default_rng(key)
    if dtype.kind in "iu":
        return np.frombuffer(random.bytes(size), dtype)
    return random.standard_normal(size // dtype.itemsize, np.float32).astype(dtype)


def folded(
    inputs: Sequence[NDArray[Any]], last: int, op: str, dtype: np.dtype[Any]
) -> NDArray[Any]:
    """What ``group_reduce`` gives on the PE ``last``: floats in fp32, eight inputs at a time."""
    waiting = [*inputs[:last], *inputs[last + 1 :], inputs[last]]
    working = dtype if dtype.kind in "iu" else dtype_of("fp32")
    while len(waiting) > 1:
        result = waiting[0].astype(working)
        for operand in waiting[1:FOLD_INPUTS]:
            result = OPERATORS[op](result, operand.astype(working))
        waiting[:FOLD_INPUTS] = [result.astype(dtype)]
    return waiting[0]


def to_device(array: NDArray[Any]) -> Pointer:
    pointer = acl.malloc(max(array.nbytes, 1))
    acl.write(pointer, array)
    return pointer


def verify(output: Guarded, expected: NDArray[Any]) -> None:
    expect(output.data, expected, "the output")
    output.check_guards()
