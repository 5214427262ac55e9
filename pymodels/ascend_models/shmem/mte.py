"""Transfers and atomics by a vector core's own copy pipes, over the load/store path."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from ascend_hdl.formats.transfer import ReduceOp

from .. import cce
from ..aicore.core import AiCore, current_core
from ..aicore.uncached import announce_set, fetch_reduce
from ..base.arguments import integer
from ..base.errors import Fault
from ..base.memory import MemorySpace
from ..engine.pointer import Pointer
from ..engine.polling import fetching
from ..pto.events import order_pipes
from . import defects
from .heap import translate
from .hosted import also_on_host
from .library import local
from .operands import INTEGERS, byte_count, element_size, lacks_ub, word_of

_UB_BLOCK = 32
_MOST_BURSTS = 4095
_ADDED_BY_COPY = ("int8", "int16", "int32", "float16", "bfloat16", "float32")
_ADDED_BY_SCALAR_UNIT = (*INTEGERS, "float32")
_SWAPPED = ("uint32", "uint64")
_UB_LIMIT = 192 << 10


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
    core = current_core()
    core.events.fence(core.agent)  # The vendor's has no dsb, and still promises completion.
    core.state(_Addend).staged = None


class _Rows(NamedTuple):
    """In bytes."""

    number: int
    length: int
    source_stride: int
    target_stride: int

    @property
    def pitch(self) -> int:
        """From one row to the next, in a staging area."""
        return -(-self.length // _UB_BLOCK) * _UB_BLOCK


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
    core, rows, default = current_core(), _rows(dst, src, count), local().mte
    if lacks_ub(core) or not rows.number or not rows.length:
        return
    if MemorySpace.UB in (dst.space, src.space):
        _copy_with_tile(dst, src, rows)
        return
    buf = cce.ubuf(default.offset) if buf is None else core.require("buf", buf, MemorySpace.UB)
    room = default.size if ub_size is None else integer("ub_size", ub_size, low=dst.itemsize)
    sync_id = default.sync_id if sync_id is None else sync_id
    if isinstance(count, NonContiguousCopyParam):
        integer("repeat", rows.number, 0, _MOST_BURSTS)
        _copy_through(dst, src, rows, buf, sync_id)  # All at once, whatever the room.
        return
    room -= room % dst.itemsize
    for start in range(0, rows.length, room):
        if start:
            order_pipes(cce.PIPE_MTE3, cce.PIPE_MTE2, sync_id)
        piece, skipped = min(room, rows.length - start), start // dst.itemsize
        _copy_through(dst + skipped, src + skipped, _Rows(1, piece, piece, piece), buf, sync_id)


def copy_elements(dst: Pointer, src: Pointer, dst_stride: int, src_stride: int, count: int) -> None:
    """A strided copy between translated addresses. It ends with MTE2 waiting for MTE3."""
    core, default = current_core(), local().mte
    rows = _rows(dst, src, NonContiguousCopyParam(count, 1, src_stride, dst_stride))
    if lacks_ub(core):
        return
    batch, buf = min(default.size // rows.length, _MOST_BURSTS), cce.ubuf(default.offset)
    for first in range(0, rows.number, batch):
        some = rows._replace(number=min(batch, rows.number - first))
        target, source = dst + first * dst_stride, src + first * src_stride
        _copy_through(target, source, some, buf, default.sync_id)
        order_pipes(cce.PIPE_MTE3, cce.PIPE_MTE2, default.sync_id)


def _copy_with_tile(dst: Pointer, src: Pointer, rows: _Rows) -> None:
    """The library gives the gap between rows in UB in whole units of 32 B."""
    is_get = dst.space is MemorySpace.UB
    tile, asked = (dst, rows.target_stride) if is_get else (src, rows.source_stride)
    stride = rows.pitch + (asked - rows.length) // _UB_BLOCK * _UB_BLOCK
    if rows.number > 1 and stride != asked:
        what = f"asks for rows {asked} B apart in UB, and the library takes {stride} B"
        defects.warn(defects.UB_ROWS_ROUNDED, what)
    offset = tile.address - cce.ubuf().address
    if (end := offset + (rows.number - 1) * asked + rows.length) > _UB_LIMIT:
        what = f"reaches byte {end - 1} of UB, and past 192 KiB the library copies nothing"
        defects.warn(defects.PAST_THE_UB_LIMIT, what)
    shape = 0, rows.number, rows.length
    if is_get:
        cce.copy_gm_to_ubuf_align(
            dst, src, *shape, src_stride=rows.source_stride, dst_stride=stride
        )
    else:
        cce.copy_ubuf_to_gm_align(
            dst, src, *shape, src_stride=stride, dst_stride=rows.target_stride
        )


def _copy_through(dst: Pointer, src: Pointer, rows: _Rows, buf: Pointer, sync_id: int) -> None:
    current_core().state(_Addend).staged = None
    shape = 0, rows.number, rows.length
    cce.copy_gm_to_ubuf_align(
        buf, src, *shape, src_stride=rows.source_stride, dst_stride=rows.pitch
    )
    order_pipes(cce.PIPE_MTE2, cce.PIPE_MTE3, sync_id)
    cce.copy_ubuf_to_gm_align(
        dst, buf, *shape, src_stride=rows.pitch, dst_stride=rows.target_stride
    )


@dataclass
class _Addend:
    """The address and the bytes of the last operand that a core has stored in UB."""

    core: AiCore
    staged: tuple[int, bytes] | None = None


def add_by_copy(word: Pointer, value: Any) -> None:
    """Start an MTE3 copy of one element, in atomic-add mode, to a translated address.

    Its operand goes through UB, with no wait for the add before it to have read its own.
    """
    core, default = current_core(), local().mte
    if lacks_ub(core):
        return
    buffer, addend = cce.ubuf(default.offset, word.dtype), core.state(_Addend)
    address, data = staged = buffer.address, word.element.pack(value)
    if staged == addend.staged and buffer.allocation.region.read(address, len(data)) == data:
        core.spend(1)  # Storing the same operand again can do the earlier add no harm.
    else:
        buffer[0], addend.staged = value, staged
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
    else:
        _add_by_scalar_unit(word, value)


@also_on_host
def mte_atomic_inc(dst: Pointer, pe: int) -> None:
    _add_by_scalar_unit(_target(dst, pe, _ADDED_BY_SCALAR_UNIT), 1)


@also_on_host
def mte_atomic_fetch_add(dst: Pointer, value: Any, pe: int) -> Any:
    return cce.atomic_add(_target(dst, pe, _ADDED_BY_SCALAR_UNIT), value)


@also_on_host
def mte_atomic_fetch_inc(dst: Pointer, pe: int) -> Any:
    return mte_atomic_fetch_add(dst, 1, pe)


@also_on_host
def mte_atomic_fetch(src: Pointer, pe: int) -> Any:
    return mte_atomic_fetch_add(src, 0, pe)


@also_on_host
def mte_atomic_compare_swap(dst: Pointer, cond: int, value: int, pe: int) -> int:
    """Store ``value`` if the word holds ``cond``, and return what it held."""
    return int(cce.atomic_cas(_target(dst, pe, _SWAPPED), cond, value))


@also_on_host
def mte_atomic_swap(dst: Pointer, value: int, pe: int) -> int:
    """Like ``set`` and ``compare_swap``, it takes only unsigned types. The generic forms cast."""
    return int(cce.atomic_exch(_target(dst, pe, _SWAPPED), value))


@also_on_host
def mte_atomic_set(dst: Pointer, value: int, pe: int) -> None:
    announce_set(current_core(), _target(dst, pe, _SWAPPED), value)
    mte_atomic_swap(dst, value, pe)


def _target(dst: Pointer, pe: int, dtypes: tuple[str, ...]) -> Pointer:
    word = translate("the address", word_of(dst, dtypes), pe)
    if word.address % word.itemsize:
        raise Fault(f"address {word.address:#x} is not aligned for {word.dtype}")
    return word


def _add_by_scalar_unit(word: Pointer, value: int) -> None:
    core = current_core()
    core.require_950(f"{core.here().call} of {word.dtype}")
    fetch_reduce(core, word, ReduceOp.ADD, value, fetches=False)
