"""PTO's instructions as C++ calls them.

A tensor or a tile is several values, and a group has any number of tensors. So a header first
describes each operand, by ``tensor`` or ``tile``, and then names the instruction that takes them.
"""

from dataclasses import dataclass, field
from typing import Any

from .. import pto
from ..aicore.core import AiCore, current_core
from ..engine.pointer import Pointer

__all__: list[str] = []


@dataclass
class _Described:
    core: AiCore
    operands: list[Any] = field(default_factory=list)


def _operands() -> list[Any]:
    return current_core().state(_Described).operands


def tensor(data: Pointer, shape: tuple[int, ...], stride: tuple[int, ...]) -> None:
    _operands().append(pto.GlobalTensor(data, shape, stride))


def tile(
    data: Pointer, shapes: tuple[int, ...], col_major: bool, static_rows: bool, static_cols: bool
) -> None:
    """``shapes`` has its rows and columns, and then the valid ones."""
    form = {"col_major": col_major, "static_rows": static_rows, "static_cols": static_cols}
    _operands().append(pto.Tile(data, *shapes, **form))


def group(root: int) -> None:
    """Of the tensors that have been described: a group is an instruction's first operand."""
    operands = _operands()
    operands[:] = [pto.ParallelGroup(operands.copy(), root)]


def run(name: str, keyword: str | None = None, value: Any = None) -> list[tuple[int | None, ...]]:
    """Returns the valid shape in which the instruction has left each of its tiles."""
    operands = _take()
    getattr(pto, name)(*operands, **({keyword: value} if keyword else {}))
    return [(each.valid_rows, each.valid_cols) for each in operands if isinstance(each, pto.Tile)]


def tnotify(value: int, op: pto.NotifyOp) -> None:
    pto.tnotify(_take()[0], value, op)


def twait(value: int, cmp: pto.WaitCmp) -> None:
    pto.twait(_take()[0], value, cmp)


def ttest(value: int, cmp: pto.WaitCmp) -> bool:
    return pto.ttest(_take()[0], value, cmp)


def _take() -> list[Any]:
    taken, _operands()[:] = _operands().copy(), []
    return taken
