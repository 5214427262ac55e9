"""``DataCopy`` and ``DataCopyPad``."""

from ...aicore.copies import Padding
from ...aicore.core import current_core
from ...aicore.pipes import Pipe
from ...base.errors import Fault
from ...base.findings import Kind, Severity
from ...base.memory import UNIT, MemorySpace
from ...cce import buffers
from ...engine.pointer import Pointer
from ..intrinsics import padding_of
from .tiles import order_with_scalar_unit

__all__: list[str] = []

_GM, _UB, _L1 = MemorySpace.GM, MemorySpace.UB, MemorySpace.L1
_ROUTES = {
    (_GM, _UB): (Pipe.MTE2, buffers.copy_gm_to_ubuf),
    (_UB, _GM): (Pipe.MTE3, buffers.copy_ubuf_to_gm),
    (_UB, _UB): (Pipe.V, buffers.copy_ubuf_to_ubuf),
    (_GM, _L1): (Pipe.MTE2, buffers.copy_gm_to_cbuf),
    (_L1, _GM): (Pipe.MTE3, buffers.copy_cbuf_to_gm),
}


def in_units(
    dst: Pointer, src: Pointer, bursts: int, length: int, src_gap: int, dst_gap: int
) -> None:
    if (route := (src.space, dst.space)) not in _ROUTES:
        raise Fault(
            f"ascend-cosim does not model a DataCopy from {src.space.value} to {dst.space.value}"
        )
    pipe, copy = _ROUTES[route]
    order_with_scalar_unit(pipe, dst, [src])
    copy(dst, src, 0, bursts, length, src_gap, dst_gap)


def by_count(dst: Pointer, src: Pointer, size: int) -> None:
    if rest := size % UNIT:
        core = current_core()
        core.world.report.add(
            Kind.MISUSE,
            f"{core.agent}: DataCopy moves whole units of 32 B, so of these {size} bytes it leaves "
            f"out the last {rest}. Use DataCopyPad",
            (core.agent, core.here()),
            severity=Severity.WARNING,
        )
    in_units(dst, src, 1, size // UNIT, 0, 0)


def pad_in(
    dst: Pointer,
    src: Pointer,
    bursts: int,
    length: int,
    src_gap: int,
    dst_gap: int,
    is_compact: int,
    left: int,
    right: int,
    value: bytes | None,
) -> None:
    """``dst_gap`` counts units, ``left`` and ``right`` elements, and the rest bytes."""
    padding = Padding() if is_compact else padding_of(dst.itemsize, left, right, value)
    stride = length if is_compact else _ub_stride(padding.left + length + padding.right, dst_gap)
    order_with_scalar_unit(Pipe.MTE2, dst, [])
    buffers.copy_in_padded(dst, src, bursts, length, length + src_gap, stride, padding)


def pad_out(
    dst: Pointer, src: Pointer, bursts: int, length: int, src_gap: int, dst_gap: int, compact: int
) -> None:
    """``src_gap`` counts units, and the rest bytes."""
    stride = length if compact else _ub_stride(length, src_gap)
    order_with_scalar_unit(Pipe.MTE3, dst, [src])
    buffers.copy_ubuf_to_gm_align(
        dst, src, 0, bursts, length, src_stride=stride, dst_stride=length + dst_gap
    )


def _ub_stride(length: int, gap: int) -> int:
    return (-(-length // UNIT) + gap) * UNIT
