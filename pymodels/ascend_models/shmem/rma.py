"""Puts and gets that choose their engine: MTE, unless ``init_attr`` has asked for UDMA."""

from typing import Any

from .. import cce
from ..base.memory import MemorySpace
from ..engine.pointer import Pointer
from . import defects
from .heap import translate
from .hosted import also_on_host, copied_to_host, queued_on_host
from .library import DataOpEngine, DeviceCall, library, local, my_pe, world_pe
from .mte import Extent, NonContiguousCopyParam, copy_elements, mte_get_nbi, mte_put_nbi, mte_quiet
from .operands import as_type, byte_count, pointer
from .signals import SignalOp, signal_op
from .udma import udma_get_nbi, udma_put_nbi, udma_quiet


@also_on_host
def quiet() -> None:
    """Drain every pipe, and then clean the whole cache. It does not wait for UDMA."""
    mte_quiet()


@also_on_host
def fence() -> None:
    """The same as ``quiet``."""
    mte_quiet()


@queued_on_host
def p(dst: Pointer, value: Any, pe: int) -> None:
    """Store one element on ``pe``, and write its whole cache line back."""
    word = translate("the destination", dst, pe)
    word[0] = value
    cce.dcci(word)


@copied_to_host
def g(src: Pointer, pe: int) -> Any:
    """Load one element from ``pe``, past whatever the cache held."""
    word = translate("the source", src, pe)
    cce.dcci(word)
    return word[0]


def _plain_count(own_side: Pointer, count: Extent) -> int | None:
    """The count, if this is one stretch of global memory, which any engine can move."""
    if isinstance(count, NonContiguousCopyParam):
        return None
    return count if pointer("the local side", own_side).space is MemorySpace.GM else None


def _udma_count(own_side: Pointer, count: Extent, pe: int) -> int | None:
    """The count, if UDMA is preferred and can make this transfer."""
    engines = library().options.data_op_engine_type or DataOpEngine.MTE
    if DataOpEngine.UDMA not in engines or (elements := _plain_count(own_side, count)) is None:
        return None
    if pe == my_pe():
        defects.warn(defects.UDMA_TO_SELF, "goes by UDMA, which has no queue to the PE itself")
        return None
    return elements


def _transfer(call: DeviceCall, dst: Pointer, src: Pointer, count: Extent, pe: int) -> None:
    """Start it on the right engine. A blocking call ends with that engine's quiet."""
    is_put = call in (DeviceCall.PUT, DeviceCall.PUT_NBI)
    own_side, blocks = src if is_put else dst, call in (DeviceCall.PUT, DeviceCall.GET)
    if (device := local().device) is not None and (
        elements := _plain_count(own_side, count)
    ) is not None:
        device.call(call, world_pe(pe), dst, src, byte_count(dst, src, elements))
    elif (elements := _udma_count(own_side, count, pe)) is not None:
        (udma_put_nbi if is_put else udma_get_nbi)(dst, src, elements, pe)
        if blocks:
            udma_quiet(pe)
    else:
        (mte_put_nbi if is_put else mte_get_nbi)(dst, src, count, pe)
        if blocks:
            mte_quiet()


@queued_on_host
def put_nbi(dst: Pointer, src: Pointer, count: Extent, pe: int) -> None:
    """Start to copy ``count`` elements to ``pe``. Only its own engine's quiet completes it."""
    _transfer(DeviceCall.PUT_NBI, dst, src, count, pe)


@queued_on_host
def get_nbi(dst: Pointer, src: Pointer, count: Extent, pe: int) -> None:
    """Start to copy ``count`` elements from ``pe``. Only its own engine's quiet completes it."""
    _transfer(DeviceCall.GET_NBI, dst, src, count, pe)


@queued_on_host
def put(dst: Pointer, src: Pointer, count: Extent, pe: int) -> None:
    _transfer(DeviceCall.PUT, dst, src, count, pe)


@queued_on_host
def get(dst: Pointer, src: Pointer, count: Extent, pe: int) -> None:
    _transfer(DeviceCall.GET, dst, src, count, pe)


def _as_bytes(dst: Pointer, src: Pointer) -> tuple[Pointer, Pointer]:
    return as_type("the destination", dst), as_type("the source", src)


@queued_on_host
def putmem_nbi(dst: Pointer, src: Pointer, size: int, pe: int) -> None:
    """``put_nbi`` of ``size`` bytes. The other ``mem`` forms count bytes too."""
    put_nbi(*_as_bytes(dst, src), size, pe)


@queued_on_host
def getmem_nbi(dst: Pointer, src: Pointer, size: int, pe: int) -> None:
    get_nbi(*_as_bytes(dst, src), size, pe)


@queued_on_host
def putmem(dst: Pointer, src: Pointer, size: int, pe: int) -> None:
    put(*_as_bytes(dst, src), size, pe)


@queued_on_host
def getmem(dst: Pointer, src: Pointer, size: int, pe: int) -> None:
    get(*_as_bytes(dst, src), size, pe)


@queued_on_host
def iput(dst: Pointer, src: Pointer, dst_stride: int, src_stride: int, count: int, pe: int) -> None:
    """``dst[i * dst_stride] = src[i * src_stride]`` for ``count`` elements, by MTE.

    It has no quiet, and each element in flight takes 32 B of UB, even past the staging area.
    """
    copy_elements(translate("the destination", dst, pe), src, dst_stride, src_stride, count)


@queued_on_host
def iget(dst: Pointer, src: Pointer, dst_stride: int, src_stride: int, count: int, pe: int) -> None:
    copy_elements(dst, translate("the source", src, pe), dst_stride, src_stride, count)


@queued_on_host
def put_signal(
    dst: Pointer,
    src: Pointer,
    count: Extent,
    sig_addr: Pointer,
    signal: int,
    sig_op: SignalOp,
    pe: int,
) -> None:
    """An MTE put, ``quiet``, and then ``signal_op`` on an int32."""
    mte_put_nbi(dst, src, count, pe)
    mte_quiet()
    signal_op(sig_addr, signal, sig_op, pe)


@queued_on_host
def put_signal_nbi(
    dst: Pointer,
    src: Pointer,
    count: Extent,
    sig_addr: Pointer,
    signal: int,
    sig_op: SignalOp,
    pe: int,
) -> None:
    """In a kernel it blocks just as ``put_signal`` does."""
    put_signal(dst, src, count, sig_addr, signal, sig_op, pe)


@queued_on_host
def putmem_signal(
    dst: Pointer, src: Pointer, size: int, sig_addr: Pointer, signal: int, sig_op: SignalOp, pe: int
) -> None:
    put_signal(*_as_bytes(dst, src), size, sig_addr, signal, sig_op, pe)


@queued_on_host
def putmem_signal_nbi(
    dst: Pointer, src: Pointer, size: int, sig_addr: Pointer, signal: int, sig_op: SignalOp, pe: int
) -> None:
    putmem_signal(dst, src, size, sig_addr, signal, sig_op, pe)
