"""What the user's source says of a load: how its value is tested.

Each answer is the cautious one if the source is missing, or has a form that is not known here.
"""

import ast
import linecache
from collections.abc import Callable
from functools import lru_cache
from itertools import islice
from types import CodeType, FrameType
from typing import Any

from .conditions import Condition, condition_on

__all__ = ["comparison"]

_SCOPES = (ast.FunctionDef, ast.Lambda, ast.Module)


def comparison(frame: FrameType, call: str) -> Callable[[Any], bool] | None:
    """The only use of what ``call``, or else a subscript, is about to give this frame."""
    while (use := _use(frame.f_code, frame.f_lasti, call)) is ast.Return and frame.f_back:
        frame, call = frame.f_back, frame.f_code.co_name
    return use.bound_to(frame) if isinstance(use, Condition) else None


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
        if isinstance(node, ast.Call | ast.Subscript) and span == _span(node):
            return node, parents
    return None, parents


def _span(node: ast.expr) -> tuple[int | None, ...]:
    return node.lineno, node.end_lineno, node.col_offset, node.end_col_offset


def _callee(node: ast.AST) -> str:
    function = node.func if isinstance(node, ast.Call) else None
    return getattr(function, "attr", "") or getattr(function, "id", "")


def _scope(node: ast.AST, parents: dict[ast.AST, ast.AST]) -> ast.AST:
    while not isinstance(node, _SCOPES):
        node = parents[node]
    return node


@lru_cache(maxsize=1024)
def _use(code: CodeType, lasti: int, call: str) -> Condition | type[ast.Return] | None:
    node, parents = _node_at(code, lasti)
    if node is None or _callee(node) != call:
        return None
    parent = parents[node]
    if isinstance(parent, ast.Return):
        return ast.Return
    if isinstance(parent, ast.NamedExpr):
        is_kept = _mentions(parent.target.id, ast.Load, _scope(node, parents))
        return None if is_kept else condition_on(parent, parents)
    if not isinstance(parent, ast.Assign):
        return condition_on(node, parents)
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
        return condition_on(uses[0], parents)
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
