"""What the user's source says of a load or a store: how a value is tested, or where it is from.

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

__all__ = ["comparison", "load_behind", "stores_a_load"]

_LOADS = ("ld_dev", "g")
_SCOPES = (ast.FunctionDef, ast.Lambda, ast.Module)
_CONVERSIONS = ("int", "float", "abs")


def comparison(frame: FrameType, call: str) -> Callable[[Any], bool] | None:
    """The only use of what ``call``, or else a subscript, is about to give this frame."""
    while (use := _use(frame.f_code, frame.f_lasti, call)) is ast.Return and frame.f_back:
        frame, call = frame.f_back, frame.f_code.co_name
    return use.bound_to(frame) if isinstance(use, Condition) else None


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


def _stored(node: ast.AST, parents: dict[ast.AST, ast.AST]) -> ast.expr | None:
    if isinstance(node, ast.Call):
        position = {"st_dev": 0, "p": 1}.get(_callee(node), len(node.args))
        return node.args[position] if position < len(node.args) else None
    return getattr(parents[node], "value", None)


@lru_cache(maxsize=1024)
def load_behind(code: CodeType, lasti: int) -> tuple[int, ...]:
    """The instructions of the one load from which the store at ``lasti`` computes its value."""
    node, parents = _node_at(code, lasti)
    if node is None:
        return ()
    loads = _loads_in(_stored(node, parents), parents, frozenset())
    if loads is None or len(loads) != 1:
        return ()
    span = _span(loads.pop())
    return tuple(2 * index for index, each in enumerate(code.co_positions()) if each == span)


def _loads_in(
    node: ast.AST | None, parents: dict[ast.AST, ast.AST], followed: frozenset[str]
) -> set[ast.expr] | None:
    """What may be loads in some arithmetic, through variables that are assigned once.

    ``None`` if it has another form, since a choice or a call may give a constant.
    """
    parts: list[ast.expr]
    if isinstance(node, ast.expr) and _is_load(node):
        return {node}
    if isinstance(node, ast.BinOp):
        parts = [node.left, node.right]
    elif isinstance(node, ast.UnaryOp):
        parts = [node.operand]
    elif isinstance(node, ast.Call):
        if node.args and _callee(node) not in _CONVERSIONS:
            return None
        parts = node.args
    elif isinstance(node, ast.Name) and node.id not in followed:
        stores = [parents[each] for each in _mentions(node.id, ast.Store, _scope(node, parents))]
        if len(stores) > 1:
            return None
        parts = [each.value for each in stores if isinstance(each, ast.Assign)]
        followed |= {node.id}
    else:
        return set() if isinstance(node, ast.Constant | ast.Attribute) else None
    found = [_loads_in(part, parents, followed) for part in parts]
    return None if None in found else set().union(*filter(None, found))


@lru_cache(maxsize=1024)
def _stores_a_load(code: CodeType, lasti: int) -> bool:
    node, parents = _node_at(code, lasti)
    if node is None:
        return False
    value = _stored(node, parents)
    if not isinstance(value, ast.Name):
        return _is_load(value)
    stores = _mentions(value.id, ast.Store, _scope(node, parents))
    assigned = [getattr(parents[each], "value", None) for each in stores]
    return bool(assigned) and all(map(_is_load, assigned))


def _is_load(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Subscript) or (node is not None and _callee(node) in _LOADS)
