"""The intrinsics whose C++ form differs from ``cce``'s, mostly by keeping state in the core."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import cce
from ..aicore.copies import Padding
from ..aicore.core import AiCore, current_core
from ..aicore.pipes import Pipe
from ..aicore.uncached import announce_set
from ..base.defects import Defect
from ..base.errors import Fault
from ..base.memory import UNIT
from ..cce.buffers import copy_in_padded
from ..engine.pointer import Pointer
from .calls import dtype_named

__all__: list[str] = []

_ATOMIC_TYPES = (None, "float32", "float16", "int16", "int32", "int8", "bfloat16")
"""By ``atomic_type_t``."""
_BYPASS_BLOCK = 128
_WRITE_IS_DROPPED = Defect(
    "keep the word in the first 32 B of an aligned 128 B. Earlier manuals state no such limit",
    "Ascend C's manual, WriteGmBypassDCache, Constraints (asc-devkit, September 2026)",
)


@dataclass
class _Registers:
    core: AiCore
    store_type: str | None = None
    """Of ``st_atomic``."""
    copy_type: str | None = None
    copy_operation: str | None = None
    pad_value: bytes | None = None


def _registers() -> _Registers:
    return current_core().state(_Registers)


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


def set_pad_value(bits: bytes) -> None:
    _registers().pad_value = bits


def padding_of(element_size: int, left: int, right: int, value: bytes | None) -> Padding:
    """``left`` and ``right`` count elements. A ``value`` stays in the core for later copies."""
    registers = _registers()
    registers.pad_value = value or registers.pad_value
    if max(left, right) * element_size > UNIT:
        raise Fault("the padding on each side of a copy may take at most 32 B")
    if not (left or right):
        return Padding()
    element = registers.pad_value and registers.pad_value.ljust(8, b"\0")[:element_size]
    return Padding(left * element_size, right * element_size, element)


def copy_in(
    dst: Pointer,
    src: Pointer,
    bursts: int,
    length: int,
    src_stride: int,
    dst_stride: int,
    left: int,
    right: int,
) -> None:
    padding = padding_of(dst.itemsize, left, right, None)
    copy_in_padded(dst, src, bursts, length, src_stride, dst_stride, padding)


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


def _set_atomic_mode(registers: _Registers) -> None:
    """The type switches the mode on. Until one is chosen, the operation is to add."""
    if registers.copy_type is None:
        cce.set_atomic_none()
    else:
        choose = getattr(cce, f"set_atomic_{registers.copy_operation or 'add'}")
        choose(dtype_named(registers.copy_type))


def exchange(word: Pointer, value: Any) -> Any:
    """A library builds its ``atomic_set`` on this, and gives the old value to nobody."""
    core = current_core()
    if (origin := core.here()).in_library and origin.call.endswith("atomic_set"):
        announce_set(core, word, value)
    return cce.atomic_exch(word, value)


def write_past_the_cache(value: int, word: Pointer) -> None:
    """The manual states its limit for this call of Ascend C, and none for ``st_dev`` itself."""
    core = current_core()
    # aclrtMalloc promises only 64 B of alignment, but the manual's own examples count on more.
    is_from_malloc = core.world.pes[word.pe].device_memory.owns(word.allocation)
    offset = (word.offset if is_from_malloc else word.address) % _BYPASS_BLOCK
    cce.st_dev(value, word)
    if offset >= UNIT and not core.world.chip.is_950:
        what = f"a {core.world.chip.name} drops this write, to byte {offset} of an aligned 128 B"
        _WRITE_IS_DROPPED.warn(core.world.report, what, (core.agent, core.here()))
