"""Transfers and atomics by a vector core's own copy pipes, over the load/store path."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ascend_hdl.formats.transfer import ReduceOp

from .. import cce
from ..aicore.core import AiCore, current_core
from ..aicore.pipes import Pipe
from ..aicore.uncached import fetch_reduce
from ..base.arguments import integer
from ..base.errors import Fault
from ..base.memory import MemorySpace
from ..engine.pointer import Pointer
from ..engine.polling import fetching
from ..pto.events import order_pipes
from .heap import translate
from .hosted import also_on_host
from .library import local
from .operands import INTEGERS, byte_count, element_size, vector_core, word_of

_UB_BLOCK = 32
_MOST_BURSTS = 4095
_ADDED_BY_COPY = ("int8", "int16", "int32", "float16", "bfloat16", "float32")
_SWAPPED = (*INTEGERS, "float32")


class NonContiguousCopyParam(NamedTuple):
    """``repeat`` rows of ``length`` elements, whose starts are ``src_ld`` and ``dst_ld`` apart."""

    repeat: int
    length: int
    src_ld: int
    dst_ld: int


Extent = int | NonContiguousCopyParam


@also_on_host
def mte_put_nbi(
    dst: Pointer,
    src: Pointer,
    count: Extent,
    pe: int,
    *,
    buf: Pointer | None = None,
    ub_size: int | None = None,
    sync_id: int | None = None,
) -> None:
    """Start to copy ``count`` elements to ``pe``, from global memory through ``buf``, or from UB.

    The last piece is still in ``buf`` when it returns: quiet, or wait for MTE3, before reusing it.
    """
    _copy(translate("the destination", dst, pe), src, count, buf, ub_size, sync_id)


@also_on_host
def mte_get_nbi(
    dst: Pointer,
    src: Pointer,
    count: Extent,
    pe: int,
    *,
    buf: Pointer | None = None,
    ub_size: int | None = None,
    sync_id: int | None = None,
) -> None:
    """Start to copy ``count`` elements from ``pe``, to global memory through ``buf``, or to UB."""
    remote, rows = translate("the source", src, pe), _rows(dst, src, count)
    reach = max(rows.number - 1, 0) * rows.source_stride + rows.length
    with fetching(current_core(), remote.allocation, remote.address, reach):
        _copy(dst, remote, count, buf, ub_size, sync_id)


@also_on_host
def mte_quiet() -> None:
    """Drain every pipe, and then clean the whole cache. It does not wait for UDMA."""
    cce.pipe_barrier(cce.PIPE_ALL)
    cce.dcci(None, cce.ENTIRE_DATA_CACHE)
    current_core().state(_Addend).is_staged = False


class _Rows(NamedTuple):
    """In bytes."""

    number: int
    length: int
    source_stride: int
    target_stride: int


def _rows(dst: Pointer, src: Pointer, count: Extent) -> _Rows:
    if not isinstance(count, NonContiguousCopyParam):
        size = byte_count(dst, src, count)
        return _Rows(1, size, size, size)
    size, length = element_size(dst, src), integer("length", count.length)
    return _Rows(
        integer("repeat", count.repeat),
        size * length,
        size * integer("the source's stride", count.src_ld, low=length),
        size * integer("the destination's stride", count.dst_ld, low=length),
    )


def _copy(
    dst: Pointer,
    src: Pointer,
    count: Extent,
    buf: Pointer | None,
    ub_size: int | None,
    sync_id: int | None,
) -> None:
    core, rows, default = vector_core(), _rows(dst, src, count), local().mte
    if not rows.number or not rows.length:
        return
    if MemorySpace.UB in (dst.space, src.space):
        copy = (
            cce.copy_gm_to_ubuf_align if dst.space is MemorySpace.UB else cce.copy_ubuf_to_gm_align
        )
        strides = {"src_stride": rows.source_stride, "dst_stride": rows.target_stride}
        copy(dst, src, 0, rows.number, rows.length, **strides)
        return
    buf = cce.ubuf(default.offset) if buf is None else core.require("buf", buf, MemorySpace.UB)
    room = default.size if ub_size is None else integer("ub_size", ub_size, low=dst.itemsize)
    sync_id = default.sync_id if sync_id is None else sync_id
    _await_addend(core)
    _copy_through(dst, src, rows, buf, room - room % dst.itemsize, sync_id)


def _copy_through(
    dst: Pointer, src: Pointer, rows: _Rows, buf: Pointer, room: int, sync_id: int
) -> None:
    """Take as many whole rows at a time as fit in ``room`` bytes, or else a part of one."""
    pitch = -(-rows.length // _UB_BLOCK) * _UB_BLOCK
    batch = min(max(room // pitch, 1), _MOST_BURSTS)
    for row in range(0, rows.number, batch):
        for start in range(0, rows.length, room):
            if row or start:
                order_pipes(cce.PIPE_MTE3, cce.PIPE_MTE2, sync_id)
            shape = min(batch, rows.number - row), min(room, rows.length - start)
            source = src.cast(np.uint8) + row * rows.source_stride + start
            target = dst.cast(np.uint8) + row * rows.target_stride + start
            cce.copy_gm_to_ubuf_align(
                buf, source, 0, *shape, src_stride=rows.source_stride, dst_stride=pitch
            )
            order_pipes(cce.PIPE_MTE2, cce.PIPE_MTE3, sync_id)
            cce.copy_ubuf_to_gm_align(
                target.cast(dst.dtype),
                buf,
                0,
                *shape,
                src_stride=pitch,
                dst_stride=rows.target_stride,
            )


@dataclass
class _Addend:
    """Whether MTE3 may have yet to read an atomic add's operand from the staging area."""

    core: AiCore
    is_staged: bool = False


def _await_addend(core: AiCore) -> None:
    """The vendor's library reuses the area at once. This uses no event id, which may be taken."""
    addend = core.state(_Addend)
    if addend.is_staged:
        addend.is_staged = False
        core.pipe(Pipe.MTE3).drain("for its last atomic add")


def add_by_copy(word: Pointer, value: Any) -> None:
    """Start an MTE3 copy of one element, in atomic-add mode, to a translated address."""
    core, default = vector_core(), local().mte
    _await_addend(core)
    buffer = cce.ubuf(default.offset, word.dtype)
    buffer[0] = value
    order_pipes(cce.PIPE_S, cce.PIPE_MTE3, default.sync_id)
    cce.set_atomic_add(word.dtype)
    cce.copy_ubuf_to_gm_align(word, buffer, 0, 1, word.itemsize)
    cce.set_atomic_none()


@also_on_host
def mte_atomic_add(dst: Pointer, value: Any, pe: int) -> None:
    """Floats and signed types up to 32 bits go by a copy, which ``quiet`` completes.

    The other 32- and 64-bit integers need a 950, as all the atomics below do.
    """
    word = _target(dst, pe, tuple(dict.fromkeys((*_ADDED_BY_COPY, *INTEGERS))))
    if word.dtype.name in _ADDED_BY_COPY:
        add_by_copy(word, value)
        current_core().state(_Addend).is_staged = True
    else:
        _add_by_scalar_unit(word, value)


@also_on_host
def mte_atomic_inc(dst: Pointer, pe: int) -> None:
    _add_by_scalar_unit(_target(dst, pe), 1)


@also_on_host
def mte_atomic_fetch_add(dst: Pointer, value: int, pe: int) -> int:
    return int(cce.atomic_add(_target(dst, pe), value))


@also_on_host
def mte_atomic_fetch_inc(dst: Pointer, pe: int) -> int:
    return mte_atomic_fetch_add(dst, 1, pe)


@also_on_host
def mte_atomic_fetch(src: Pointer, pe: int) -> int:
    return mte_atomic_fetch_add(src, 0, pe)


@also_on_host
def mte_atomic_compare_swap(dst: Pointer, cond: int, value: int, pe: int) -> int:
    """Store ``value`` if the word holds ``cond``, and return what it held."""
    return int(cce.atomic_cas(_target(dst, pe), cond, value))


@also_on_host
def mte_atomic_swap(dst: Pointer, value: Any, pe: int) -> Any:
    """It takes float32 too."""
    word = _target(dst, pe, _SWAPPED)
    bits = word.cast(f"u{word.itemsize}")
    old = cce.atomic_exch(bits, bits.element.unpack(word.element.pack(value)))
    return word.element.unpack(bits.element.pack(old))


@also_on_host
def mte_atomic_set(dst: Pointer, value: Any, pe: int) -> None:
    mte_atomic_swap(dst, value, pe)


def _target(dst: Pointer, pe: int, dtypes: tuple[str, ...] = INTEGERS) -> Pointer:
    word = translate("the address", word_of(dst, dtypes), pe)
    if word.address % word.itemsize:
        raise Fault(f"address {word.address:#x} is not aligned for {word.dtype}")
    return word


def _add_by_scalar_unit(word: Pointer, value: int) -> None:
    core = current_core()
    core.require_950(f"{core.here().call} of {word.dtype}")
    fetch_reduce(core, word, ReduceOp.ADD, value, fetches=False)
