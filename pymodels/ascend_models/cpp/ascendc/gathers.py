"""The vector operations that move elements from one lane to another."""

import numpy as np

from ...aicore.core import current_core
from ...aicore.pipes import Milestone, Pipe
from ...base.arguments import integer
from ...base.errors import Fault
from ...base.memory import UNIT
from ...engine.pointer import Pointer
from .lanes import REPEAT, Array, Elements, Form, Lanes, submit
from .support import require_type

__all__: list[str] = []

_PATTERNS = ((2, 0), (2, 1), (4, 0), (4, 1), (4, 2), (4, 3), (1, 0))
"""``GatherMask``'s own, from 1: of each so many elements, it keeps this one."""


def _move(target: Elements, source: Elements, *others: Elements) -> None:
    submit(target, [source, *others], lambda ub: target.write(ub, source.read(ub)))


def gather_mask(
    dst: Pointer,
    src: Pointer,
    pattern: Pointer | int,
    counts: int,
    count: int,
    repeats: int,
    block_stride: int,
    repeat_stride: int,
    pattern_stride: int,
) -> int:
    """Packs the chosen elements, and returns their number. So the scalar unit waits for it."""
    require_type("GatherMask", dst)
    core, per_block = current_core(), UNIT // src.itemsize
    count = integer("the mask", count, 0, core.world.chip.ub_bytes) if counts else 8 * per_block
    repeat, lane = np.divmod(np.arange(repeats * count), count or 1)
    blocks = repeat * repeat_stride + lane // per_block * block_stride
    index, others = blocks * per_block + lane % per_block, []
    if isinstance(pattern, int):
        period, kept = _PATTERNS[integer("the pattern", pattern, 1, len(_PATTERNS)) - 1]
        is_kept = lane % period == kept
    else:
        others = [Elements(pattern.cast(np.uint8), repeat * pattern_stride * UNIT + lane // 8)]
        for run in others[0].runs():
            core.check_bounds(*run)
        Milestone(core.pipes, Pipe.V).hold(Pipe.S)
        is_kept = others[0].read(pattern.allocation.region.array) >> lane % 8 & 1 == 1
    total = int(is_kept.sum())
    _move(Elements(dst, slice(0, total)), Elements(src, index[is_kept]), *others)
    Milestone(core.pipes, Pipe.V).hold(Pipe.S)
    return total


def gather(form: Form, dst: Pointer, src: Pointer, offsets: Pointer, base: int) -> None:
    """The offsets and the base count bytes."""
    require_type("Gather", dst)
    lanes = Lanes(form, dst.itemsize)
    target, table = lanes.of(dst, 0), Elements(offsets, lanes.positions)

    def chosen(ub: Array) -> Elements:
        index, rest = np.divmod(table.read(ub).astype(np.int64) + base, src.itemsize)
        if rest.any():
            raise Fault(f"Gather's offsets count bytes, and must be multiples of {src.itemsize}")
        return Elements(src, index)

    sources = [table, Elements(src, slice(0, 0))]
    submit(target, sources, lambda ub: target.write(ub, chosen(ub).read(ub)), chosen=chosen)


def fill_blocks(
    dst: Pointer, src: Pointer, repeats: int, block_stride: int, repeat_stride: int
) -> None:
    """``Brcb``: each element fills a block."""
    require_type("Brcb", dst)
    per_block = UNIT // dst.itemsize
    element, place = np.divmod(np.arange(repeats * REPEAT // dst.itemsize), per_block)
    blocks = element // 8 * repeat_stride + element % 8 * block_stride
    _move(Elements(dst, blocks * per_block + place), Elements(src, element))


def broadcast(
    dst: Pointer, src: Pointer, rows: int, columns: int, src_rows: int, src_columns: int
) -> None:
    require_type("Broadcast", dst)
    if src_rows not in (1, rows) or src_columns not in (1, columns):
        raise Fault(f"{src_rows} x {src_columns} does not broadcast to {rows} x {columns}")
    current_core().check_bounds(dst, rows * columns * dst.itemsize)
    index = np.arange(src_rows * src_columns).reshape(src_rows, src_columns)
    spread = np.broadcast_to(index, (rows, columns)).ravel()
    _move(Elements(dst, slice(0, rows * columns)), Elements(src, spread))
