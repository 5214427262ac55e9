"""A core's buffers, copies to and from them, and compute on them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ascend_hdl.formats.transfer import ReduceOp

from ..aicore.atomic_mode import AtomicMode, require_summable
from ..aicore.copies import Bursts, Copy, Operand, Padding, submit_compute
from ..aicore.core import AiCore, current_core
from ..aicore.pipes import Pipe
from ..base.arguments import integer
from ..base.errors import Fault
from ..base.memory import UNIT, Allocation, MemorySpace
from ..base.time_use import Cause
from ..base.vocabulary import allocation_name
from ..engine.element import element_of
from ..engine.pointer import Pointer
from ..frontends.python.capture import as_of_now
from .sync import require_pipe

Shape = int | Sequence[int]

_NO_PADDING = Padding()


def _pointer(space: MemorySpace, byte_offset: int, dtype: DTypeLike, count: int | None) -> Pointer:
    """Code that cube and vector cores share may name a buffer that only the other kind has."""
    core, element = current_core(), element_of(dtype)
    owner: AiCore | None = core
    if core.is_cube == (space is MemorySpace.UB):
        owner = next((each for each in core.block.cores if each.is_cube != core.is_cube), None)
    if owner is None:
        name = f"{space.value} (no core of this launch has one)"
        buffer = Allocation(core.pe.number, 0, 0, name, space=space)
    else:
        buffer = owner.buffer(space)
    address = buffer.address + integer("the offset", byte_offset)
    if count is not None:
        size = element.size * integer("count", count, 1)
        if owner is not None:
            core.check_range(buffer, address, size)
        name = allocation_name(f"{space.value} tile", core.here())
        buffer = replace(buffer, address=address, size=size, name=name)
    return Pointer(buffer, address, element)


def ubuf(byte_offset: int = 0, dtype: DTypeLike = np.uint8, count: int | None = None) -> Pointer:
    """A pointer into this vector core's UB. With a ``count``, it reaches only so many elements."""
    return _pointer(MemorySpace.UB, byte_offset, dtype, count)


def cbuf(byte_offset: int = 0, dtype: DTypeLike = np.uint8, count: int | None = None) -> Pointer:
    """As ``ubuf``, into this cube core's L1."""
    return _pointer(MemorySpace.L1, byte_offset, dtype, count)


def cc(byte_offset: int = 0, dtype: DTypeLike = np.uint8, count: int | None = None) -> Pointer:
    """As ``ubuf``, into this cube core's L0C, where matrix results gather."""
    return _pointer(MemorySpace.L0C, byte_offset, dtype, count)


def _offset(pointer: Pointer) -> int:
    """From the start of its buffer, and not of its tile."""
    return pointer.address - pointer.allocation.region.address


def _aligned(role: str, pointer: Pointer, stride: int = 0) -> Pointer:
    if pointer.space is not MemorySpace.GM and (pointer.address | stride) % UNIT:
        what = f"stride {stride}" if stride % UNIT else f"offset {_offset(pointer)}"
        raise Fault(f"{role} in {pointer.space.value} must be 32 B aligned, and {what} is not")
    return pointer


def _copy(
    pipe: Pipe,
    dst: Pointer,
    to: MemorySpace | None,
    src: Pointer,
    start: MemorySpace,
    bursts: Bursts,
    padding: Padding = _NO_PADDING,
) -> None:
    core = current_core()
    if to is not None:
        core.require("the destination", dst, to)
    core.require("the source", src, start)
    for role, pointer, stride in (
        ("the destination", dst, bursts.target_stride),
        ("the source", src, bursts.source_stride),
    ):
        is_compact = stride == bursts.length and core.world.chip.is_950  # Its bursts may abut.
        _aligned(role, pointer, 0 if is_compact or bursts.number < 2 else stride)
    if bursts.number and bursts.length:
        queue = core.pipe(pipe)
        queue.submit(Copy(core, queue, dst, src, bursts, padding).start)


def _in_blocks(n_burst: int, len_burst: int, src_gap: int, dst_gap: int) -> Bursts:
    length = UNIT * integer("len_burst", len_burst, 0, 65535)
    return Bursts(
        integer("n_burst", n_burst, 0, 4095),
        length,
        length + UNIT * integer("src_gap", src_gap, 0, 65535),
        length + UNIT * integer("dst_gap", dst_gap, 0, 65535),
    )


def _in_bytes(n_burst: int, length: int, src_stride: int | None, dst_stride: int | None) -> Bursts:
    length = integer("the length", length, 0, (1 << 21) - 1)
    return Bursts(
        integer("n_burst", n_burst, 0, 4095),
        length,
        length if src_stride is None else integer("src_stride", src_stride),
        length if dst_stride is None else integer("dst_stride", dst_stride),
    )


def copy_gm_to_ubuf(
    dst: Pointer, src: Pointer, sid: int, n_burst: int, len_burst: int, src_gap: int, dst_gap: int
) -> None:
    """On MTE2. The last three are in 32 B units, and a gap lies between two bursts."""
    _copy(
        Pipe.MTE2,
        dst,
        MemorySpace.UB,
        src,
        MemorySpace.GM,
        _in_blocks(n_burst, len_burst, src_gap, dst_gap),
    )


def copy_ubuf_to_gm(
    dst: Pointer, src: Pointer, sid: int, n_burst: int, len_burst: int, src_gap: int, dst_gap: int
) -> None:
    """On MTE3, with the arguments of ``copy_gm_to_ubuf``."""
    _copy(
        Pipe.MTE3,
        dst,
        MemorySpace.GM,
        src,
        MemorySpace.UB,
        _in_blocks(n_burst, len_burst, src_gap, dst_gap),
    )


def copy_ubuf_to_ubuf(
    dst: Pointer, src: Pointer, sid: int, n_burst: int, len_burst: int, src_gap: int, dst_gap: int
) -> None:
    """On the vector pipe."""
    _copy(
        Pipe.V,
        dst,
        MemorySpace.UB,
        src,
        MemorySpace.UB,
        _in_blocks(n_burst, len_burst, src_gap, dst_gap),
    )


def copy_gm_to_cbuf(
    dst: Pointer, src: Pointer, sid: int, n_burst: int, len_burst: int, src_gap: int, dst_gap: int
) -> None:
    """On a cube core's MTE2."""
    _copy(
        Pipe.MTE2,
        dst,
        MemorySpace.L1,
        src,
        MemorySpace.GM,
        _in_blocks(n_burst, len_burst, src_gap, dst_gap),
    )


def copy_cbuf_to_gm(
    dst: Pointer, src: Pointer, sid: int, n_burst: int, len_burst: int, src_gap: int, dst_gap: int
) -> None:
    """On a cube core's MTE3, which 950 lacks."""
    if current_core().world.chip.is_950:
        raise Fault("a 950 cube core cannot copy L1 to global memory; go through copy_cbuf_to_ubuf")
    _copy(
        Pipe.MTE3,
        dst,
        MemorySpace.GM,
        src,
        MemorySpace.L1,
        _in_blocks(n_burst, len_burst, src_gap, dst_gap),
    )


def copy_cbuf_to_ubuf(
    dst: Pointer,
    src: Pointer,
    subblock: int,
    n_burst: int,
    len_burst: int,
    src_gap: int,
    dst_gap: int,
) -> None:
    """950: from a cube core's L1 to the UB of its block's vector core ``subblock``, on MTE1."""
    core = current_core()
    core.require_950("a copy from L1 to UB")
    if not isinstance(dst, Pointer) or dst.space is not MemorySpace.UB or not core.block.vectors:
        raise Fault("the destination must point into the UB of a vector core of this block")
    owner = core.block.vectors[integer("subblock", subblock, 0, len(core.block.vectors) - 1)]
    buffer, tile = owner.buffer(MemorySpace.UB), dst.allocation
    shift = buffer.address - tile.region.address
    if tile.size != buffer.size:
        buffer = replace(tile, address=tile.address + shift, region=buffer.region)
    dst = Pointer(buffer, dst.address + shift)
    _copy(
        Pipe.MTE1, dst, None, src, MemorySpace.L1, _in_blocks(n_burst, len_burst, src_gap, dst_gap)
    )


def copy_gm_to_ubuf_align(
    dst: Pointer,
    src: Pointer,
    sid: int,
    n_burst: int,
    length: int,
    *,
    src_stride: int | None = None,
    dst_stride: int | None = None,
) -> None:
    """On MTE2. All in bytes; a stride runs from start to start, and defaults to ``length``."""
    _copy(
        Pipe.MTE2,
        dst,
        MemorySpace.UB,
        src,
        MemorySpace.GM,
        _in_bytes(n_burst, length, src_stride, dst_stride),
    )


def copy_in_padded(
    dst: Pointer,
    src: Pointer,
    n_burst: int,
    length: int,
    src_stride: int,
    dst_stride: int,
    padding: Padding,
) -> None:
    """``copy_gm_to_ubuf_align``, with the padding that only C++ can ask for."""
    bursts = _in_bytes(n_burst, length, src_stride, dst_stride)
    _copy(Pipe.MTE2, dst, MemorySpace.UB, src, MemorySpace.GM, bursts, padding)


def copy_ubuf_to_gm_align(
    dst: Pointer,
    src: Pointer,
    sid: int,
    n_burst: int,
    length: int,
    *,
    src_stride: int | None = None,
    dst_stride: int | None = None,
) -> None:
    """On MTE3, with the arguments of ``copy_gm_to_ubuf_align``."""
    _copy(
        Pipe.MTE3,
        dst,
        MemorySpace.GM,
        src,
        MemorySpace.UB,
        _in_bytes(n_burst, length, src_stride, dst_stride),
    )


def copy_ubuf_to_gm_align_v2(
    dst: Pointer,
    src: Pointer,
    sid: int,
    n_burst: int,
    length: int,
    l2_cache_ctl: int,
    dst_stride: int,
    src_stride: int,
) -> None:
    """``copy_ubuf_to_gm_align`` with the 950's order of arguments."""
    current_core().require_950("copy_ubuf_to_gm_align_v2")
    _copy(
        Pipe.MTE3,
        dst,
        MemorySpace.GM,
        src,
        MemorySpace.UB,
        _in_bytes(n_burst, length, src_stride, dst_stride),
    )


def copy_matrix_cc_to_gm(
    dst: Pointer, src: Pointer, count: int, *, rows: int = 1, dst_stride: int | None = None
) -> None:
    """On FIX: ``rows`` rows of ``count`` elements from L0C, ``dst_stride`` elements apart."""
    core = current_core()
    size = core.require("the source", src, MemorySpace.L0C).itemsize
    if core.require("the destination", dst, MemorySpace.GM).dtype != src.dtype:
        raise Fault(f"FIX converts no type here: L0C holds {src.dtype}, and dst is {dst.dtype}")
    length = size * integer("count", count)
    stride = None if dst_stride is None else size * integer("dst_stride", dst_stride)
    _copy(
        Pipe.FIX, dst, MemorySpace.GM, src, MemorySpace.L0C, _in_bytes(rows, length, None, stride)
    )


def _set_atomic(op: ReduceOp, dtype: DTypeLike | None) -> None:
    core, element = current_core(), None if dtype is None else element_of(dtype)
    if element is not None:
        require_summable("an atomic copy", element)
    core.atomic_modes[core.number] = AtomicMode(op, element, core.here(), core.launch)


def set_atomic_add(dtype: DTypeLike | None = None) -> None:
    """Later copies to global memory add to it, as ``dtype`` or else as their destination's."""
    _set_atomic(ReduceOp.ADD, dtype)


def set_atomic_max(dtype: DTypeLike | None = None) -> None:
    _set_atomic(ReduceOp.MAX, dtype)


def set_atomic_min(dtype: DTypeLike | None = None) -> None:
    _set_atomic(ReduceOp.MIN, dtype)


def set_atomic_none() -> None:
    core = current_core()
    core.atomic_modes.pop(core.number, None)


def create_cbuf_matrix(dst: Pointer, config: int, value: Any) -> None:
    """Fill L1 with ``value``, on MTE2.

    ``config`` has the repeats at bit 0, the 32 B blocks of each at bit 16, and their gap at bit 32.
    """
    core = current_core()
    _aligned("the destination", core.require("the destination", dst, MemorySpace.L1))
    if dst.itemsize not in (2, 4):
        raise Fault(f"L1 is filled with elements of 2 or 4 bytes, not {dst.dtype}")
    config = integer("config", config)
    repeats, blocks, gap = (config >> shift & 0x7FFF for shift in (0, 16, 32))
    if not repeats or not blocks:
        return
    size, start = UNIT * blocks, dst.cast(np.uint8)
    targets = [Operand(start + i * UNIT * (blocks + gap), size) for i in range(repeats)]
    pattern = dst.element.pack(value) * (size // dst.itemsize)
    cycles = core.timing.in_core_latency + repeats * blocks
    submit_compute(core.pipe(Pipe.MTE2), cycles, targets, produce=lambda: [pattern] * repeats)


def spend(cycles: int, pipe: Pipe = Pipe.S) -> None:
    """Stand for compute that keeps a pipe busy for so many cycles."""
    core, cycles = current_core(), integer("cycles", cycles)
    if require_pipe(pipe, Pipe.ALL) is Pipe.S:
        core.spend(cycles)
        core.note(Cause.COMPUTE)
    else:
        submit_compute(core.pipe(pipe), cycles)


def compute(
    function: Callable[..., ArrayLike],
    dst: Pointer,
    *sources: Pointer,
    count: int | Sequence[Shape],
    cycles: int,
) -> None:
    """``dst[:count] = function(*(source[:count] for source in sources))``, at a cost of ``cycles``.

    A vector core runs it on PIPE_V, all in UB. A cube core runs it on PIPE_M, from L1 or L0C into
    L0C. ``function`` gets read-only numpy views when the pipe reaches it, and may make no device
    call. ``count`` is in elements: one number, or a count or shape for ``dst`` and for each source.
    """
    core, pointers = current_core(), (dst, *sources)
    result, inputs = (
        (MemorySpace.L0C, (MemorySpace.L1, MemorySpace.L0C))
        if core.is_cube
        else (MemorySpace.UB, (MemorySpace.UB,))
    )
    _aligned("the destination", core.require("the destination", dst, result))
    for source in sources:
        _aligned("a source", core.require("a source", source, *inputs))
    counts = count if isinstance(count, Sequence) else [count] * len(pointers)
    if len(counts) != len(pointers):
        raise Fault(f"count has {len(counts)} entries for {len(pointers)} operands")
    shapes = [
        [integer("count", n, 1) for n in (each if isinstance(each, Sequence) else [each])]
        for each in counts
    ]
    operands = [
        Operand(p, p.itemsize * math.prod(s)) for p, s in zip(pointers, shapes, strict=True)
    ]

    function = as_of_now(function)

    def produce() -> list[bytes]:
        views = [_view(*each) for each in zip(operands[1:], shapes[1:], strict=True)]
        output = np.empty(shapes[0], dst.dtype)
        if (value := function(*views)) is None:
            raise Fault("the function given to compute must return its result")
        output[...] = value
        return [output.tobytes()]

    queue = core.pipe(Pipe.M if core.is_cube else Pipe.V)
    submit_compute(queue, integer("cycles", cycles), operands[:1], operands[1:], produce)


def _view(operand: Operand, shape: Sequence[int]) -> NDArray[Any]:
    pointer, size = operand
    view = pointer.allocation.region.array[_offset(pointer) : _offset(pointer) + size]
    view.flags.writeable = False
    return view.view(pointer.dtype).reshape(shape)
