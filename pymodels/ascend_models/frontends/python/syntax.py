"""What the user's source says of a load or a store: how a value is tested, or where it is from.

Each answer is the cautious one if the source is missing, or has a form that is not known here.
"""

import ast
import linecache
import operator
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import islice
from numbers import Real
from types import CodeType, FrameType
from typing import Any, NamedTuple

__all__ = ["comparison", "stores_a_load"]

_OPERATORS = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_PURE = (ast.Name, ast.Constant, ast.BinOp, ast.UnaryOp, ast.operator, ast.unaryop, ast.Load)
_LOADS = ("ld_dev", "g")
_SCOPES = (ast.FunctionDef, ast.Lambda, ast.Module)


class _Test(NamedTuple):
    """A comparison of a value with ``other``."""

    operator: Callable[[Any, Any], Any]
    other: CodeType
    value_is_left: bool


_IS_TRUE = _Test(operator.ne, compile("0", "", "eval"), True)


def comparison(frame: FrameType, call: str) -> Callable[[Any], bool] | None:
    """The only use of what ``call``, or else a subscript, is about to give this frame."""
    while (use := _use(frame.f_code, frame.f_lasti, call)) is ast.Return and frame.f_back:
        frame, call = frame.f_back, frame.f_code.co_name
    if not isinstance(use, _Test):
        return None
    try:
        other = eval(use.other, frame.f_globals, frame.f_locals)
    except (NameError, ArithmeticError, TypeError):
        return None
    return partial(_holds, use, other) if isinstance(other, Real) else None


def _holds(test: _Test, other: Real, value: Any) -> bool:
    return bool(test.operator(value, other) if test.value_is_left else test.operator(other, value))


def stores_a_load(frame: FrameType) -> bool:
    """Whether the value that this frame is storing is the result of a load, and no constant."""
    return _stores_a_load(frame.f_code, frame.f_lasti)


@lru_cache(maxsize=16)
def _parents(source: str) -> dict[ast.AST, ast.AST]:
    try:
        tree = ast.parse(source)
    except SyntaxError:
        return {}
    return {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}


def _node_at(code: CodeType, lasti: int) -> tuple[ast.AST | None, dict[ast.AST, ast.AST]]:
    parents = _parents("".join(linecache.getlines(code.co_filename)))
    span = next(islice(code.co_positions(), lasti // 2, None))
    for node in parents:
        if isinstance(node, ast.Call | ast.Subscript) and span == (
            node.lineno,
            node.end_lineno,
            node.col_offset,
            node.end_col_offset,
        ):
            return node, parents
    return None, parents


def _callee(node: ast.AST) -> str:
    function = node.func if isinstance(node, ast.Call) else None
    return getattr(function, "attr", "") or getattr(function, "id", "")


def _scope(node: ast.AST, parents: dict[ast.AST, ast.AST]) -> ast.AST:
    while not isinstance(node, _SCOPES):
        node = parents[node]
    return node


@lru_cache(maxsize=1024)
def _use(code: CodeType, lasti: int, call: str) -> _Test | type[ast.Return] | None:
    node, parents = _node_at(code, lasti)
    if node is None or _callee(node) != call:
        return None
    parent = parents[node]
    if isinstance(parent, ast.Return):
        return ast.Return
    if isinstance(parent, ast.NamedExpr):
        is_kept = _mentions(parent.target.id, ast.Load, _scope(node, parents))
        return None if is_kept else _test_of(parent, parents[parent])
    if not isinstance(parent, ast.Assign):
        return _test_of(node, parent)
    target, *others = parent.targets
    if others or not isinstance(target, ast.Name):
        return None
    uses = _mentions(target.id, ast.Load, _scope(node, parents))
    if len(uses) != 1:
        return None
    # What the variable is compared with must not change while it keeps this value.
    compared, following = parents[uses[0]], _next_statement(parent, parents)
    is_next = isinstance(following, ast.If) and uses[0] in ast.walk(following.test)
    if is_next or _is_fixed(compared, target.id, parents):
        return _test_of(uses[0], compared)
    return None


def _mentions(name: str, context: type[ast.expr_context], scope: ast.AST) -> list[ast.Name]:
    return [
        each
        for each in ast.walk(scope)
        if isinstance(each, ast.Name) and each.id == name and isinstance(each.ctx, context)
    ]


def _is_fixed(test: ast.AST, variable: str, parents: dict[ast.AST, ast.AST]) -> bool:
    """Whether it is the test of a loop that starts ``variable`` afresh, and changes no other."""
    loop = parents[test]
    if not isinstance(loop, ast.While):
        return False
    others = {each.id for each in ast.walk(test) if isinstance(each, ast.Name)} - {variable}
    return not any(_mentions(name, ast.Store, loop) for name in others) and any(
        isinstance(start := parents[each], ast.Assign) and _next_statement(start, parents) is loop
        for each in _mentions(variable, ast.Store, _scope(loop, parents))
    )


def _next_statement(statement: ast.AST, parents: dict[ast.AST, ast.AST]) -> ast.AST | None:
    parent = parents[statement]
    body = getattr(parent, "body", [])
    if statement not in body:
        return None
    if statement is body[-1]:
        return _next_statement(parent, parents) if isinstance(parent, ast.With) else None
    following: ast.AST = body[body.index(statement) + 1]
    while isinstance(following, ast.With):
        following = following.body[0]
    return following


def _test_of(node: ast.AST, parent: ast.AST) -> _Test | None:
    if isinstance(parent, ast.While | ast.If) or isinstance(getattr(parent, "op", None), ast.Not):
        return _IS_TRUE
    if not isinstance(parent, ast.Compare) or len(parent.ops) != 1:
        return None
    other = parent.comparators[0] if parent.left is node else parent.left
    compare = _OPERATORS.get(type(parent.ops[0]))
    if compare is None or not all(isinstance(each, _PURE) for each in ast.walk(other)):
        return None
    return _Test(compare, compile(ast.Expression(other), "", "eval"), parent.left is node)


@lru_cache(maxsize=1024)
def _stores_a_load(code: CodeType, lasti: int) -> bool:
    node, parents = _node_at(code, lasti)
    if node is None:
        return False
    if isinstance(node, ast.Call):
        position = {"st_dev": 0, "p": 1}.get(_callee(node), len(node.args))
        value = node.args[position] if position < len(node.args) else None
    else:
        value = getattr(parents[node], "value", None)
    if not isinstance(value, ast.Name):
        return _is_load(value)
    stores = _mentions(value.id, ast.Store, _scope(node, parents))
    assigned = [getattr(parents[each], "value", None) for each in stores]
    return bool(assigned) and all(map(_is_load, assigned))


def _is_load(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Subscript) or (node is not None and _callee(node) in _LOADS)
