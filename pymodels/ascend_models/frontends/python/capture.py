"""Fixes a function's captured variables, as an instruction takes its operands when it is issued."""

import dis
from collections.abc import Callable
from functools import lru_cache
from types import CellType, CodeType, FunctionType
from typing import TypeVar

__all__ = ["as_of_now"]

T = TypeVar("T")


def as_of_now(function: Callable[..., T]) -> Callable[..., T]:
    """A copy that keeps the present values, though a loop around it goes on to assign others."""
    if not isinstance(function, FunctionType) or not function.__closure__:
        return function
    code = function.__code__
    cells = tuple(
        cell if name in _assigned(code) else _copy(cell)
        for name, cell in zip(code.co_freevars, function.__closure__, strict=True)
    )
    copy = FunctionType(code, function.__globals__, None, function.__defaults__, cells)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def _copy(cell: CellType) -> CellType:
    try:
        return CellType(cell.cell_contents)
    except ValueError:  # The variable has no value yet.
        return cell


@lru_cache(256)
def _assigned(code: CodeType) -> frozenset[str]:
    """Its ``nonlocal`` variables, which have to stay shared."""
    return frozenset(s.argval for s in dis.get_instructions(code) if s.opname == "STORE_DEREF")
