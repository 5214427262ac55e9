"""The syntax trees of the user's files, and ways about in them."""

import ast
import linecache
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from types import CodeType

__all__ = [
    "COMPREHENSIONS",
    "Function",
    "ancestors",
    "bindings",
    "called_name",
    "function_of",
    "functions_for",
    "node_at",
    "own_nodes",
    "parent",
]

Function = ast.FunctionDef | ast.Lambda
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


@lru_cache(maxsize=64)
def _by_end(source: str) -> dict[tuple[int | None, int | None], ast.expr]:
    """What can run a load or a store, by where it ends. Python's versions differ on its start."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except SyntaxError:
        return {}
    for node in nodes:
        for child in ast.iter_child_nodes(node):
            vars(child)["parent"] = node
    accesses = (
        each for each in nodes if isinstance(each, ast.Call | ast.Subscript | ast.Attribute)
    )
    return {(each.end_lineno, each.end_col_offset): each for each in accesses}


@lru_cache(maxsize=4096)
def node_at(code: CodeType, file: str, lasti: int) -> ast.expr | None:
    """The call, subscript or attribute of an instruction. Equal code may be in another ``file``."""
    _, line, _, column = next(islice(code.co_positions(), lasti // 2, None))
    return _by_end("".join(linecache.getlines(file))).get((line, column))


def parent(node: ast.AST) -> ast.AST:
    above: ast.AST = vars(node)["parent"]
    return above


def ancestors(node: ast.AST) -> Iterator[ast.AST]:
    while not isinstance(node, ast.Module):
        yield (node := parent(node))


def function_of(node: ast.AST) -> Function | None:
    return next((each for each in ancestors(node) if isinstance(each, Function)), None)


@lru_cache(maxsize=4096)
def own_nodes(node: ast.AST) -> tuple[ast.AST, ...]:
    """It and all below it, but the functions that it defines."""
    nodes = [node]
    for each in nodes:
        nodes += (child for child in ast.iter_child_nodes(each) if not isinstance(child, Function))
    return tuple(nodes)


@lru_cache(maxsize=4096)
def bindings(function: Function, name: str) -> tuple[ast.AST, ...]:
    """Where the function gives a variable of its own a value, as a parameter or later."""
    nodes = own_nodes(function)
    if any(isinstance(each, ast.Global | ast.Nonlocal) and name in each.names for each in nodes):
        return ()
    return tuple(
        each
        for each in nodes
        if (isinstance(each, ast.arg) and each.arg == name)
        or (isinstance(each, ast.Name) and each.id == name and isinstance(each.ctx, ast.Store))
    )


def called_name(call: ast.Call) -> str:
    return getattr(call.func, "attr", "") or getattr(call.func, "id", "")


@lru_cache(maxsize=4096)
def functions_for(call: ast.Call) -> tuple[ast.FunctionDef, ...]:
    """Those in its file that it may be a call of."""
    *_, module = around = list(ancestors(call))
    named = _functions(module).get(called_name(call), [])
    if isinstance(call.func, ast.Attribute):
        return tuple(each for each in named if isinstance(parent(each), ast.ClassDef))
    return tuple(each for each in named if parent(each) in around)


@lru_cache(maxsize=64)
def _functions(module: ast.AST) -> dict[str, list[ast.FunctionDef]]:
    by_name: dict[str, list[ast.FunctionDef]] = {}
    for each in ast.walk(module):
        if isinstance(each, ast.FunctionDef):
            by_name.setdefault(each.name, []).append(each)
    return by_name
