"""The instructions on one tile's worth of data: its load, its store, and arithmetic."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .. import cce
from ..aicore.copies import Bursts
from ..aicore.core import current_core
from ..base.defects import Defect
from ..base.errors import Fault
from ..engine.pointer import Pointer
from .operands import GlobalTensor, Tile, require_one_type

_MOST_BURSTS = 4095
_VECTOR_BYTES = 256
"""What the vector unit takes in a cycle."""
_TYPES_OF_910B = ("int16", "int32", "float16", "float32")
_SHAPES_DIFFER = Defect(
    "make them equal; for a short last chunk, the tile's valid shape has to be dynamic",
    "hw-native-sys/pto-isa at 3186c381, the PTO_ASSERTs of TLOAD, TSTORE and TADD",
)


def tload(dst: Tile, src: GlobalTensor) -> None:
    """On MTE2. The tensor's rows, of all its matrices, become the tile's."""
    require_one_type([src], [dst])
    for near, far, (number, length, far_stride, near_stride) in _copies(dst, src):
        cce.copy_gm_to_ubuf_align(
            near, far, 0, number, length, src_stride=far_stride, dst_stride=near_stride
        )


def tstore(dst: GlobalTensor, src: Tile, *, atomic_add: bool = False) -> None:
    """On MTE3. With ``atomic_add`` it switches the atomic mode on, and then off."""
    require_one_type([dst], [src])
    if atomic_add:
        cce.set_atomic_add(dst.data.dtype)
    for near, far, (number, length, far_stride, near_stride) in _copies(src, dst):
        cce.copy_ubuf_to_gm_align(
            far, near, 0, number, length, src_stride=near_stride, dst_stride=far_stride
        )
    if atomic_add:
        cce.set_atomic_none()


def _copies(tile: Tile, tensor: GlobalTensor) -> Iterator[tuple[Pointer, Pointer, Bursts]]:
    """The places in UB and in global memory of each copy, and its bursts as a load has them.

    The tensor gives the number of lines, and the tile their length, even where the two disagree.
    """
    across, along = (-1, -2) if tile.col_major else (-2, -1)
    size, lines, step = tile.data.itemsize, tensor.shape[across], tensor.stride[across]
    whole = list(tensor.shape[-2:])
    whole[across] *= math.prod(tensor.shape[:-2])
    _expect_shape(tile, (whole[0], whole[1]), "its tensor")
    length, far_stride = size * tile.valid[along], size * step
    if not current_core().world.chip.is_950:
        if lines > _MOST_BURSTS:
            raise Fault(f"on 910B a tile moves at most {_MOST_BURSTS} lines at once, not {lines}")
        # Its copy takes the gap between two lines, which is unsigned.
        far_stride = length + size * (step - tensor.shape[along]) % (1 << 32)
    for number, index in enumerate(tensor.matrices()):
        for line in range(0, lines, _MOST_BURSTS):
            bursts = Bursts(min(lines - line, _MOST_BURSTS), length, far_stride, size * tile.pitch)
            near = tile.data + (number * lines + line) * tile.pitch
            yield near, tensor.at(index) + line * step, bursts


def _expect_shape(tile: Tile, shape: tuple[int, int], whose: str) -> None:
    if tile.valid != shape:
        core = current_core()
        origin = core.here()
        what = (
            f"{origin.named('the call')} has a tile whose valid shape is {tile.valid}, but {whose} "
            f"has {shape}. The library traps on that if it is built with _DEBUG"
        )
        _SHAPES_DIFFER.warn(core.world.report, what, (core.agent, origin))


def tadd(dst: Tile, src0: Tile, src1: Tile) -> None:
    """On the vector pipe, over the valid elements of ``dst``. So are ``tmax`` and ``tmin``."""
    _combine(np.add, dst, src0, src1)


def tmax(dst: Tile, src0: Tile, src1: Tile) -> None:
    _combine(np.maximum, dst, src0, src1)


def tmin(dst: Tile, src0: Tile, src1: Tile) -> None:
    _combine(np.minimum, dst, src0, src1)


def _combine(function: Callable[..., Any], *tiles: Tile) -> None:
    require_one_type([], tiles)
    core, (rows, cols), data = current_core(), tiles[0].valid, tiles[0].data
    call = core.here().call
    if any(each.col_major for each in tiles):
        raise Fault(f"{call} takes only row-major tiles")
    if not core.world.chip.is_950 and data.dtype.name not in _TYPES_OF_910B:
        raise Fault(f"on 910B {call} takes {', '.join(_TYPES_OF_910B)}, not {data.dtype}")
    for source in tiles[1:]:
        _expect_shape(source, (rows, cols), "the destination")
    if all(each.cols == cols for each in tiles):
        rows, cols = 1, rows * cols
    cycles = -(-cols * data.itemsize // _VECTOR_BYTES)
    quietly = np.errstate(all="ignore")(function)
    for row in range(rows):
        starts = (each.data + row * each.cols for each in tiles)
        cce.compute(quietly, *starts, count=cols, cycles=cycles)
