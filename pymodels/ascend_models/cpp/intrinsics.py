"""The intrinsics whose C++ form differs from ``cce``'s, mostly by keeping state in the core."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import cce
from ..aicore.core import AiCore, current_core
from ..aicore.pipes import Pipe
from ..base.errors import Fault
from ..base.memory import MemorySpace
from ..engine.pointer import Pointer
from .calls import dtype_named

__all__: list[str] = []

_ATOMIC_TYPES = (None, "float32", "float16", "int16", "int32", "int8", "bfloat16")
"""By ``atomic_type_t``."""


@dataclass
class _AtomicRegisters:
    core: AiCore
    store_type: str | None = None
    """Of ``st_atomic``."""
    copy_type: str | None = None
    copy_operation: str | None = None


def _registers() -> _AtomicRegisters:
    return current_core().state(_AtomicRegisters)


def _atomic_type(code: int) -> str | None:
    if not 0 <= code < len(_ATOMIC_TYPES):
        raise Fault(f"{code} is no atomic_type_t")
    return _ATOMIC_TYPES[code]


def wait_flag_dev(pipe: Pipe, flag: int) -> None:
    cce.wait_flag_dev(pipe, flag)


def create_cbuf_matrix(dst: Pointer, config: int, value: Any) -> None:
    """An integer gives the bits of each element, whatever the element's type."""
    is_bits = isinstance(value, int)
    cce.create_cbuf_matrix(
        dst.cast(np.dtype(f"u{dst.itemsize}")) if is_bits else dst, config, value
    )


def leave_tile(start: int, size: int, offset: int, length: int) -> None:
    """A ``LocalTensor`` is about to reach these bytes of UB, outside its own."""
    core = current_core()
    ub = core.buffer(MemorySpace.UB)
    tile = replace(ub, address=ub.address + start, size=size, name=f"the tensor at UB byte {start}")
    core.check_range(tile, ub.address + offset, length)


def set_st_atomic_cfg(code: int) -> None:
    _registers().store_type = _atomic_type(code)


def st_atomic(value: Any, pointer: Pointer) -> None:
    configured = _registers().store_type
    if configured != pointer.dtype.name:
        raise Fault(
            f"st_atomic adds {pointer.dtype}, but set_st_atomic_cfg chose {configured or 'no type'}"
        )
    cce.st_atomic(value, pointer)


def set_atomic_type(code: int) -> None:
    registers = _registers()
    registers.copy_type = _atomic_type(code)
    _set_atomic_mode(registers)


def set_atomic_operation(operation: str) -> None:
    registers = _registers()
    registers.copy_operation = operation
    _set_atomic_mode(registers)


def _set_atomic_mode(registers: _AtomicRegisters) -> None:
    """The type switches the mode on. Until one is chosen, the operation is to add."""
    if registers.copy_type is None:
        cce.set_atomic_none()
    else:
        choose = getattr(cce, f"set_atomic_{registers.copy_operation or 'add'}")
        choose(dtype_named(registers.copy_type))
