"""Writes Cython's declarations for the compiled models, from their own type annotations.

Only ``Compiled`` classes, and containers, get a type. Numbers stay Python's, so that none can
overflow and numpy's are still welcome. An ``Index`` is the one exception.
"""

import ast
from collections.abc import Iterator, Mapping
from types import EllipsisType

from ascend_models.base.compiled import Compiled

__all__ = ["declarations"]

_CLOSURES = (ast.FunctionDef, ast.GeneratorExp, ast.Lambda, ast.Yield, ast.YieldFrom)


def declarations(sources: Mapping[str, bytes]) -> dict[str, str]:
    """The text of each module's ``.pxd`` file. Both are by the module's full name."""
    trees = {name: ast.parse(source, name) for name, source in sources.items()}
    classes: dict[str, str] = {}
    functions: dict[str, str] = {}
    bases: set[str] = set()
    for module, tree in trees.items():
        for each in tree.body:
            if isinstance(each, ast.FunctionDef) and _is_plain(each):
                functions[each.name] = module
            elif isinstance(each, ast.ClassDef):
                base = _base_of(each)
                if Compiled.__name__ in (each.name, base) or base in classes:
                    classes[each.name] = module
                    bases.add(base)
    return {
        module: "".join(f"{line}\n" for line in _Module(tree, classes, bases).lines(functions))
        for module, tree in trees.items()
    }


class _Module:
    def __init__(self, tree: ast.Module, classes: Mapping[str, str], bases: set[str]) -> None:
        """``classes`` has the module of each compiled class. ``bases`` have a subclass."""
        self._body, self._classes, self._bases = tree.body, classes, bases
        self._own = {
            each.name: each
            for each in tree.body
            if isinstance(each, ast.ClassDef)
            and (each.name == Compiled.__name__ or _base_of(each) in classes)
        }
        self._imported = [
            alias.name
            for each in tree.body
            if isinstance(each, ast.ImportFrom)
            for alias in each.names
        ]

    def lines(self, functions: Mapping[str, str]) -> Iterator[str]:
        """``functions`` has the module of each function that can be called directly."""
        yield "cimport cython"
        for name in self._imported:
            if home := self._classes.get(name) or functions.get(name):
                yield f"from {home} cimport {name}"
        yield from map(_heading, self._own.values())  # So that each can name those after it.
        for each in self._body:
            if isinstance(each, ast.FunctionDef):
                yield from self._function(each)
            elif isinstance(each, ast.ClassDef) and each.name in self._own:
                yield from self._class(each)

    def _class(self, kind: ast.ClassDef) -> Iterator[str]:
        if kind.name not in self._bases:
            yield "@cython.final"
        yield f"{_heading(kind)}:"
        yield "    cdef dict __dict__" if len(kind.bases) > 1 else "    pass"
        for name, field in self._fields(kind).items():
            yield f"    cdef public {field} {name}"
        for method in _methods_of(kind):
            yield from (f"    {line}" for line in self._function(method))

    def _fields(self, kind: ast.ClassDef) -> dict[str, str]:
        """Each attribute that a method sets, with the type that it is first given."""
        fields: dict[str, str] = {}
        for method in _methods_of(kind):
            parameters = {each.arg: each.annotation for each in method.args.args}
            for target, given in _assignments(method):
                match target:
                    case ast.Attribute(ast.Name("self"), name):
                        given = parameters.get(_name_of(given), given)
                        fields.setdefault(name, self._type(given))
        base = self._own.get(_base_of(kind))
        inherited = self._fields(base) if base else {}
        return {name: field for name, field in fields.items() if name not in inherited}

    def _function(self, function: ast.FunctionDef) -> Iterator[str]:
        if not _is_plain(function):
            return
        variables = [
            f"{target.id}={self._type(given)}"
            for each in ast.walk(function)
            if isinstance(each, ast.AnnAssign)
            for target, given in _assignments(each)
            if isinstance(target, ast.Name)
        ]
        required = len(function.args.args) - len(function.args.defaults)
        parameters = [
            f"{self._type(each.annotation)} {each.arg}{'=*' * (index >= required)}"
            if each.annotation
            else each.arg
            for index, each in enumerate(function.args.args)
        ]
        if variables:
            yield f"@cython.locals({', '.join(variables)})"
        yield f"cpdef {self._type(function.returns)} {function.name}({', '.join(parameters)})"

    def _type(self, given: ast.expr | None) -> str:
        """For an annotation, or for a call of a class. Any object's type also allows ``None``."""
        match given:
            case ast.BinOp(inner, ast.BitOr(), ast.Constant(None)) | ast.Call(inner):
                return self._type(inner)
            case ast.Subscript(ast.Name("list"), item):
                return f"list[{self._type(item)}]"
            case ast.Subscript(ast.Name("dict"), ast.Tuple([key, value])):
                return f"dict[{self._type(key)}, {self._type(value)}]"
            case ast.Subscript(ast.Name("tuple"), ast.Tuple([item, ast.Constant(EllipsisType())])):
                return f"tuple[{self._type(item)}, ...]"
            case ast.Name("Index"):
                return "Py_ssize_t"
            case ast.Name(name) if name in self._own or (
                name in self._imported and name in self._classes
            ):
                return name
        return "object"


def _is_plain(function: ast.FunctionDef) -> bool:
    """Whether Cython can call it directly. It calls the rest as Python does."""
    taken = function.args
    inner = (each for statement in function.body for each in ast.walk(statement))
    return not (
        function.decorator_list
        or function.name.startswith("__")
        or any((taken.vararg, taken.kwonlyargs, taken.kwarg))
        or any(isinstance(each, _CLOSURES) for each in inner)
    )


def _assignments(code: ast.AST) -> Iterator[tuple[ast.expr, ast.expr | None]]:
    """Each target, with its annotation, or else with its value if that can be told."""
    for each in ast.walk(code):
        match each:
            case ast.AnnAssign(target, value=ast.Call(ast.Name("defaultdict"))):
                yield target, None  # Cython's ``dict`` takes no subclass.
            case ast.AnnAssign(target, annotation):
                yield target, annotation
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                yield from zip(targets, values, strict=True)
            case ast.Assign([ast.Tuple(targets)]):
                yield from ((target, None) for target in targets)
            case ast.Assign(targets, value):
                yield from ((target, value) for target in targets)


def _methods_of(kind: ast.ClassDef) -> list[ast.FunctionDef]:
    return [each for each in kind.body if isinstance(each, ast.FunctionDef)]


def _heading(kind: ast.ClassDef) -> str:
    return f"cdef class {kind.name}" + (f"({_base_of(kind)})" if kind.bases else "")


def _base_of(kind: ast.ClassDef) -> str:
    return _name_of(kind.bases[0]) if kind.bases else ""


def _name_of(node: ast.expr | None) -> str:
    return node.id if isinstance(node, ast.Name) else ""
