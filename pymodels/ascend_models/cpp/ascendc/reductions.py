"""The vector operations that make one value of many."""

from typing import Any

import numpy as np

from ...aicore.core import current_core
from ...aicore.pipes import Milestone, Pipe
from ...base.errors import Fault
from ...base.memory import UNIT
from ...engine.pointer import Pointer
from .lanes import Array, Elements, Form, Lanes, submit
from .support import require_type

__all__: list[str] = []

_VALUE_INDEX, _INDEX_VALUE, _ONLY_VALUE, _ONLY_INDEX = range(4)
"""``ReduceOrder``."""


def _sum(values: Array) -> Any:
    """Neighbours are added in pairs, in their own type, until one is left."""
    while len(values) > 1:
        odd_one = values[len(values) & -2 :]
        values = np.concatenate([values[:-1:2] + values[1::2], odd_one])
    return values[0]


def _reduce(
    name: str,
    dst: Pointer,
    source: Elements,
    groups: Array,
    places: Array,
    indexes: Array,
    order: int = _ONLY_VALUE,
) -> None:
    """The lanes of each group give one result, at the group's place in ``dst``.

    All three arrays have an item for each lane. An index is stored as the bits of an element.
    """
    require_type(name, dst)
    starts = np.flatnonzero(np.diff(groups, prepend=-1))
    bits = np.dtype(f"u{4 if order == _ONLY_INDEX else dst.itemsize}")
    width = 2 if order in (_VALUE_INDEX, _INDEX_VALUE) else 1
    slots = np.add.outer(places[starts] * width, np.arange(width)).ravel()
    target = Elements(dst.cast(bits), slots, alignment=bits.itemsize * width)

    def work(ub: Array) -> None:
        results: list[Any] = []
        for start, values in zip(starts, np.split(source.read(ub), starts[1:]), strict=True):
            if name.endswith("Sum"):
                results.append(_sum(values).view(bits))
                continue
            best = values.argmax() if name.endswith("Max") else values.argmin()
            value, index = values[best].view(f"u{dst.itemsize}"), indexes[start + best]
            results += ([value, index], [index, value], [value], [index])[order]
        target.write(ub, np.array([int(each) for each in results], np.uint64).astype(bits))

    submit(target, [source], work, may_be_padded=False)


def whole(name: str, form: Form, dst: Pointer, src: Pointer, with_index: int) -> None:
    lanes, core = Lanes(form, src.itemsize), current_core()
    zeros, order = np.zeros(lanes.count, np.int64), _VALUE_INDEX if with_index else _ONLY_VALUE
    _reduce(name, dst, lanes.of(src, 1), zeros, zeros, lanes.positions, order)
    if name == "ReduceSum" and form.is_count and not core.world.chip.is_950:
        Milestone(core.pipes, Pipe.V).hold(
            Pipe.S
        )  # The vendor's passes it through the scalar unit.


def each_repeat(name: str, form: Form, dst: Pointer, src: Pointer, order: int) -> None:
    lanes = Lanes(form, src.itemsize)
    repeat, lane = np.divmod(lanes.positions, lanes.per_repeat)
    _reduce(name, dst, lanes.of(src, 1), repeat, repeat * form.dst_repeat_stride, lane, order)


def each_part(name: str, form: Form, dst: Pointer, src: Pointer) -> None:
    """Each block, or each pair of neighbours."""
    lanes = Lanes(form, src.itemsize)
    size = 2 if name == "PairReduceSum" else UNIT // src.itemsize
    part, parts = lanes.positions // size, lanes.per_repeat // size
    places = part // parts * form.dst_repeat_stride * parts + part % parts
    _reduce(name, dst, lanes.of(src, 1), part, places, part)


def each_row(dst: Pointer, src: Pointer, rows: int, pitch: int, length: int) -> None:
    if length > pitch or pitch * src.itemsize % UNIT:
        raise Fault("Sum needs an inner length of whole 32 B units, and no less than n")
    if rows * pitch:
        current_core().check_bounds(src, ((rows - 1) * pitch + length) * src.itemsize)
        row, column = np.divmod(np.arange(rows * length), length)
        _reduce("Sum", dst, Elements(src, row * pitch + column), row, row, column)
