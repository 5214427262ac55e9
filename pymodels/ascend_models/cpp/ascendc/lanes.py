"""Which elements a vector instruction works on, and its place on the vector pipe.

An instruction repeats. Each repeat has the lanes of 8 blocks of 32 B, and a mask picks among them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...aicore.copies import Operand, submit_compute
from ...aicore.core import AiCore, current_core
from ...aicore.pipes import Pipe
from ...base.arguments import integer
from ...base.errors import Fault
from ...base.memory import UNIT, MemorySpace
from ...engine.pointer import Pointer
from .tiles import order_with_scalar_unit

__all__ = ["REPEAT", "Array", "Elements", "Form", "Lanes", "registers", "submit"]

Array = NDArray[Any]

REPEAT = 256
"""Bytes in a repeat."""
_START_UP_CYCLES = 10
_ALL = (1 << 128) - 1
_COUNT, _FIRST_LANES, _BITS, _REGISTER = range(4)


class Form(NamedTuple):
    """The last arguments of a call, as ``cosim::Form`` packs them."""

    kind: int
    low: int
    high: int
    repeats: int
    dst_block_stride: int
    dst_repeat_stride: int
    first_block_stride: int
    first_repeat_stride: int
    second_block_stride: int
    second_repeat_stride: int

    @property
    def is_count(self) -> bool:
        return self.kind == _COUNT


@dataclass
class _Registers:
    core: AiCore
    mask: int = _ALL
    mask_counts: bool = False
    """Whether the mask is the number of elements in all repeats together."""
    scale: float | None = None
    """Of a cast from int32 to half."""


def registers() -> _Registers:
    return current_core().state(_Registers)


def set_mask(form: Form) -> None:
    state = registers()
    if form.kind == _BITS:
        state.mask = (form.high << 64 | form.low % (1 << 64)) & _ALL
    elif form.kind == _FIRST_LANES and state.mask_counts:
        state.mask = integer("the mask", form.low, 0, (1 << 32) - 1)
    elif form.kind == _FIRST_LANES:
        state.mask = (1 << integer("the mask", form.low, 0, 128)) - 1


def set_mask_mode(counts: int) -> None:
    registers().mask_counts = bool(counts)


@dataclass
class Elements:
    """Some elements of a tensor, in the order in which an instruction takes them."""

    pointer: Pointer
    index: slice | Array
    alignment: int = UNIT

    def runs(self) -> list[Operand]:
        if isinstance(self.index, slice):
            bounds = [(0, self.index.stop)] if self.index.stop else []
        else:
            ordered = np.unique(self.index)
            starts = np.diff(ordered, prepend=ordered[:1] - 2) != 1
            ends = ordered[np.roll(starts, -1)] + 1
            bounds = list(zip(ordered[starts].tolist(), ends.tolist(), strict=True))
        size = self.pointer.itemsize
        return [Operand(self.pointer + start, (end - start) * size) for start, end in bounds]

    def within(self, ub: Array) -> Array:
        """The tensor, in this copy of UB."""
        start = self.pointer.address - self.pointer.allocation.region.address
        return ub[start:].view(self.pointer.dtype)

    def read(self, ub: Array) -> Array:
        values: Array = self.within(ub)[self.index]
        return values

    def write(self, ub: Array, values: Any) -> None:
        self.within(ub)[self.index] = values


class Lanes:
    """The lanes that a call switches on. ``width`` is the size of its widest element."""

    def __init__(self, form: Form, width: int, *, ignores_mask: bool = False) -> None:
        state, self._form = registers(), form
        self.per_repeat = REPEAT // width
        self._active: Array | None = None
        if form.is_count:
            self.count = integer("the count", form.low)
            state.mask, state.mask_counts = _ALL, False
        elif ignores_mask:
            self.count = form.repeats * self.per_repeat
        else:
            set_mask(form)
            self.count = state.mask if state.mask_counts else self._apply_mask(state.mask)
        if self.count > state.core.world.chip.ub_bytes * REPEAT:
            raise Fault(f"{self.count} elements are far more than UB can hold")

    def _apply_mask(self, mask: int) -> int:
        form = self._form
        if form.kind == _FIRST_LANES and form.low > self.per_repeat:
            raise Fault(f"the mask is {form.low}, but a repeat has {self.per_repeat} such elements")
        lanes = np.array([lane for lane in range(self.per_repeat) if mask >> lane & 1], np.int64)
        starts = np.arange(integer("the repeats", form.repeats, 0, 65535)) * self.per_repeat
        self._active = np.add.outer(starts, lanes).ravel()
        return len(self._active)

    @property
    def positions(self) -> Array:
        """Of each lane that is on, counting through all the repeats."""
        return np.arange(self.count) if self._active is None else self._active

    def of(self, pointer: Pointer, operand: int) -> Elements:
        """Operand 0 is the destination, and the sources follow."""
        if self._form.is_count:
            return Elements(pointer, slice(0, self.count))
        block_stride, repeat_stride = self._form[4 + 2 * operand : 6 + 2 * operand]
        repeat, lane = np.divmod(self.positions, self.per_repeat)
        block, place = np.divmod(lane, per_block := UNIT // pointer.itemsize)
        blocks = repeat * repeat_stride + block * block_stride
        return Elements(pointer, blocks * per_block + place)

    def by_repeat(self, operands: Sequence[Elements]) -> list[list[Elements]]:
        """A repeat may read what an earlier one wrote, as when a stride of 0 sums rows."""
        if self._form.is_count:
            return [list(operands)]
        cuts = np.flatnonzero(np.diff(self.positions // self.per_repeat)) + 1
        parts = [
            [Elements(each.pointer, index) for index in np.split(np.asarray(each.index), cuts)]
            for each in operands
        ]
        return [list(repeat) for repeat in zip(*parts, strict=True)]


def submit(
    target: Elements,
    sources: Sequence[Elements],
    work: Callable[[Array], None],
    *,
    may_be_padded: bool = True,
    chosen: Callable[[Array], Elements] | None = None,
) -> None:
    """``work`` gets a copy of UB when the pipe reaches it, and writes ``target`` there.

    ``chosen`` gives a further source, whose elements depend on what UB then holds.
    """
    core = current_core()
    for role, each in (("the destination", target), *(("a source", each) for each in sources)):
        offset = core.require(role, each.pointer, MemorySpace.UB).address % each.alignment
        if offset:
            raise Fault(f"{role} must be {each.alignment} B aligned, and is {offset} B past that")
    written, read = target.runs(), [run for each in sources for run in each.runs()]
    if not written:
        return
    order_with_scalar_unit(Pipe.V, target.pointer, [each.pointer for each in sources])
    region = target.pointer.allocation.region

    def produce() -> list[bytes]:
        ub = region.array.copy()
        with np.errstate(all="ignore"):
            work(ub)
        starts = ((pointer.address - region.address, size) for pointer, size in written)
        return [ub[start : start + size].tobytes() for start, size in starts]

    longest = max(sum(size for _, size in runs) for runs in (written, read))
    submit_compute(
        core.pipe(Pipe.V),
        _START_UP_CYCLES + longest // REPEAT,
        written,
        read,
        produce,
        may_be_padded=may_be_padded,
        late_sources=list if chosen is None else lambda: chosen(region.array).runs(),
    )
