"""What PTO's instructions work on: tensors in global memory, and tiles in UB."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import product
from operator import mul
from typing import Self

from ..aicore.core import current_core
from ..base.arguments import integer
from ..base.errors import Fault
from ..base.memory import UNIT, MemorySpace
from ..engine.pointer import Pointer

DIMENSIONS = 5
_INT_MAX = (1 << 31) - 1


class GlobalTensor:
    """Elements in any PE's global memory. A shape of fewer than five dimensions gets leading 1s.

    The strides count elements, and by default are those of a dense array.
    """

    def __init__(
        self, data: Pointer, shape: int | Sequence[int] = 1, stride: Sequence[int] | None = None
    ) -> None:
        sizes = shape if isinstance(shape, Sequence) else [shape]
        if len(sizes) > DIMENSIONS or (stride is not None and len(stride) != len(sizes)):
            raise Fault(f"a tensor has at most {DIMENSIONS} dimensions, and a stride for each")
        missing = DIMENSIONS - len(sizes)
        self.data = current_core().require("a tensor's data", data, MemorySpace.GM)
        self.shape = (1,) * missing + tuple(integer("a shape", n, 0, _INT_MAX) for n in sizes)
        dense = [math.prod(self.shape[n + 1 :]) for n in range(DIMENSIONS)]
        given = dense if stride is None else [*dense[:missing], *stride]
        self.stride = tuple(integer("a stride", step, -(1 << 48)) for step in given)

    @property
    def rows(self) -> int:
        """Of all its matrices together. A matrix is its last two dimensions."""
        return math.prod(self.shape[:-1])

    def matrices(self) -> Iterator[tuple[int, ...]]:
        """The first three indices of each one, in order."""
        return product(*map(range, self.shape[:-2]))

    def at(self, index: Sequence[int]) -> Pointer:
        """Indices that are left out at the end are 0."""
        return self.data + sum(map(mul, index, self.stride))

    def part(self, index: Sequence[int], shape: Sequence[int]) -> Self:
        """The tensor of this shape that starts at ``index``."""
        return type(self)(self.at(index), (1,) * (DIMENSIONS - len(shape)) + (*shape,), self.stride)


@dataclass(eq=False)
class Tile:
    """``rows`` by ``cols`` elements in UB, of which instructions use the valid ones.

    A valid count of ``None`` is all, and static. A number is dynamic unless it is declared static:
    an instruction that works in chunks sets it to each chunk's, and leaves it at the last one's.
    """

    data: Pointer
    rows: int
    cols: int
    valid_rows: int | None = None
    valid_cols: int | None = None
    _: KW_ONLY
    col_major: bool = False
    static_rows: bool = False
    static_cols: bool = False

    def __post_init__(self) -> None:
        core = current_core()
        size = core.require("a tile's data", self.data, MemorySpace.UB).itemsize
        self.rows, self.cols = integer("rows", self.rows, 1), integer("cols", self.cols, 1)
        self.static_rows |= self.valid_rows is None
        self.static_cols |= self.valid_cols is None
        if self.pitch * size % UNIT:
            lines = "columns" if self.col_major else "rows"
            raise Fault(f"a tile's {lines} are multiples of {UNIT} B, not {self.pitch * size} B")

    @property
    def pitch(self) -> int:
        """The elements from one row to the next, or if it is ``col_major``, one column."""
        return self.rows if self.col_major else self.cols

    @property
    def valid(self) -> tuple[int, int]:
        rows = self.rows if self.valid_rows is None else self.valid_rows
        cols = self.cols if self.valid_cols is None else self.valid_cols
        return (
            integer("a tile's valid rows", rows, 1, self.rows),
            integer("a tile's valid columns", cols, 1, self.cols),
        )

    def fit(self, chunk: GlobalTensor) -> None:
        if not self.static_rows:
            self.valid_rows = chunk.shape[-2]
        if not self.static_cols:
            self.valid_cols = chunk.shape[-1]


def require_one_type(tensors: Sequence[GlobalTensor], tiles: Sequence[Tile]) -> None:
    """In C++ the compiler has seen to all this."""
    call = current_core().here().call
    for kind, operands in ((GlobalTensor, tensors), (Tile, tiles)):
        for operand in operands:
            if not isinstance(operand, kind):
                raise Fault(f"{call} needs a {kind.__name__}, not a {type(operand).__name__}")
    types = {each.data.dtype.name for each in tensors} | {each.data.dtype.name for each in tiles}
    if len(types) > 1:
        raise Fault(f"{call} needs operands of one type, not {' and '.join(sorted(types))}")
