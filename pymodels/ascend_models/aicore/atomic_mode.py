"""The mode in which a core's copies combine with global memory. It outlives a kernel."""

from typing import NamedTuple

from ascend_hdl.formats.transfer import ReduceOp

from ..base.errors import Fault
from ..base.origin import Origin
from ..engine.element import Element
from ..engine.world import Pe
from .launch import Launch

__all__ = ["AtomicMode", "atomic_modes", "require_summable"]

_SUMMABLE = ("int8", "int16", "int32", "float16", "bfloat16", "float32")


class AtomicMode(NamedTuple):
    """What ``set_atomic_add`` and its kin chose, and where."""

    op: ReduceOp
    element: Element | None
    """``None`` stands for each destination's own type."""
    origin: Origin
    launch: Launch


def atomic_modes(pe: Pe) -> dict[int, AtomicMode]:
    """By physical core, for those that have it on."""
    return {}


def require_summable(what: str, element: Element) -> None:
    """The types that an atomic copy and ``st_atomic`` take, on every chip."""
    if element.dtype.name not in _SUMMABLE:
        raise Fault(f"{what} takes {', '.join(_SUMMABLE)}; no chip has it for {element.dtype}")
