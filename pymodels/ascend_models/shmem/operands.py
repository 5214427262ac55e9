"""Checks that several calls share."""

import numpy as np
from numpy.typing import DTypeLike

from ..aicore.core import AiCore, current_core
from ..base.arguments import integer
from ..base.errors import Fault
from ..base.memory import MemorySpace
from ..engine.pointer import Pointer

INTEGERS = ("int32", "uint32", "int64", "uint64")


def pointer(role: str, value: object) -> Pointer:
    if not isinstance(value, Pointer):
        raise Fault(f"{role} must be a pointer, not {type(value).__name__}")
    return value


def as_type(role: str, value: object, dtype: DTypeLike = np.uint8) -> Pointer:
    return pointer(role, value).cast(dtype)


def element_size(dst: Pointer, src: Pointer) -> int:
    if pointer("the destination", dst).itemsize != pointer("the source", src).itemsize:
        raise Fault(
            f"the destination is {dst.dtype} and the source {src.dtype}, so a count of elements "
            "is ambiguous; cast one of them"
        )
    return dst.itemsize


def byte_count(dst: Pointer, src: Pointer, count: int) -> int:
    return integer("the count", count, 0, (1 << 32) - 1) * element_size(dst, src)


def own_memory(core: AiCore, role: str, value: object) -> Pointer:
    found = core.require(role, value, MemorySpace.GM)
    if found.pe != core.pe.number:
        raise Fault(f"{role} must be in this PE's own memory, not in PE {found.pe}'s")
    return found


def vector_core(otherwise: str = "") -> AiCore:
    core = current_core()
    if core.is_cube:
        hint = otherwise and f", or {core.spell(otherwise)}"
        raise Fault(
            f"{core.here().call} goes through UB, which a cube core lacks; "
            f"call it on vector cores only{hint}"
        )
    return core


def lacks_ub(core: AiCore) -> bool:
    """Ascend C drops a cube core's copies through UB, so in a mixed kernel they need no guard."""
    if not core.launch.vectors:
        vector_core()
    return core.is_cube


def word_of(value: object, dtypes: tuple[str, ...]) -> Pointer:
    """Check the type of an atomic's target."""
    found = pointer("the address", value)
    if str(found.dtype) not in dtypes:
        names = ", ".join(dtypes)
        raise Fault(f"{current_core().here().call} takes {names}, not {found.dtype}")
    return found
