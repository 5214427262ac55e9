"""The test that the user's source makes of a value, as a function that takes other values too."""

import ast
import operator
from collections.abc import Callable
from functools import partial
from inspect import getattr_static
from numbers import Real
from types import CodeType, FrameType
from typing import Any, NamedTuple

import numpy as np

__all__ = ["Condition", "condition_on"]

_Operator = Callable[[Any, Any], Any]

_COMPARISONS: dict[type, _Operator] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_ARITHMETIC: dict[type, _Operator] = {  # Those that no value can make fail.
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
}
_PURE = (
    *(ast.Name, ast.Constant, ast.Attribute, ast.Subscript, ast.Load, ast.IfExp),
    *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare),
    *(ast.operator, ast.unaryop, ast.boolop, ast.cmpop),
)
_PURE_CALLS = (
    *("min", "max", "abs", "len", "int", "my_pe", "n_pes"),
    *("get_block_idx", "get_block_num", "get_subblockid", "get_subblockdim"),
)
_CONTAINERS = (list, tuple, dict, range, np.ndarray)


class _Step(NamedTuple):
    """An operation on the value and ``other``."""

    operator: _Operator
    other: CodeType
    value_is_left: bool


class Condition(NamedTuple):
    """Some arithmetic on a value, and then a comparison."""

    steps: tuple[_Step, ...]
    lookups: tuple[tuple[CodeType, str | None], ...]
    """Each object that the operands look into, innermost first, with the attribute if it is one."""

    def bound_to(self, frame: FrameType) -> Callable[[Any], bool] | None:
        """With the frame's variables as they are now. ``None`` if that might run a device call."""
        scopes = frame.f_globals, frame.f_locals
        try:
            if not all(_is_plain(eval(owner, *scopes), name) for owner, name in self.lookups):
                return None
            others = [eval(step.other, *scopes) for step in self.steps]
        except (NameError, AttributeError, LookupError, ArithmeticError, TypeError, ValueError):
            return None
        # Arithmetic with a numpy scalar can overflow for a value that the run never saw.
        if all(type(each) is int for each in others[:-1]) and isinstance(others[-1], Real):
            return partial(_holds, self.steps, others)
        return None


def condition_on(node: ast.AST, parents: dict[ast.AST, ast.AST]) -> Condition | None:
    """The condition that the value of ``node`` goes into, if that is all that becomes of it."""
    operations: list[tuple[_Operator, ast.expr, bool]] = []
    while isinstance(parent := parents[node], ast.BinOp) and type(parent.op) in _ARITHMETIC:
        other = parent.right if parent.left is node else parent.left
        operations.append((_ARITHMETIC[type(parent.op)], other, parent.left is node))
        node = parent
    if _is_tested_for_truth(node, parents):
        operations.append((operator.ne, ast.parse("0", mode="eval").body, True))
    elif isinstance(parent, ast.Compare) and len(parent.ops) == 1:
        if (compare := _COMPARISONS.get(type(parent.ops[0]))) is None:
            return None
        other = parent.comparators[0] if parent.left is node else parent.left
        operations.append((compare, other, parent.left is node))
    else:
        return None
    parts = [part for _, other, _ in operations for part in ast.walk(other)]
    if not all(map(_is_pure, parts)):
        return None
    return Condition(
        tuple(_Step(apply, _compiled(other), is_left) for apply, other, is_left in operations),
        tuple(
            (_compiled(part.value), getattr(part, "attr", None))
            for part in reversed(parts)
            if isinstance(part, ast.Attribute | ast.Subscript)
        ),
    )


def _is_tested_for_truth(node: ast.AST, parents: dict[ast.AST, ast.AST]) -> bool:
    parent = parents[node]
    if isinstance(parent, ast.BoolOp):
        return _is_tested_for_truth(parent, parents)
    return isinstance(parent, ast.While | ast.If) or isinstance(
        getattr(parent, "op", None), ast.Not
    )


def _is_pure(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return getattr(node.func, "attr", getattr(node.func, "id", "")) in _PURE_CALLS
    return isinstance(node, _PURE)


def _is_plain(owner: object, attribute: str | None) -> bool:
    """A pointer's subscript is a load, and a property may make one."""
    if attribute is None:
        return isinstance(owner, _CONTAINERS)
    return not isinstance(getattr_static(owner, attribute), property)


def _compiled(node: ast.expr) -> CodeType:
    return compile(ast.Expression(node), "", "eval")


def _holds(steps: tuple[_Step, ...], others: list[Any], value: Any) -> bool:
    for step, other in zip(steps, others, strict=True):
        value = step.operator(value, other) if step.value_is_left else step.operator(other, value)
    return bool(value)
