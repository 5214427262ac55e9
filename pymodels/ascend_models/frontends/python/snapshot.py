"""Records the state of Python values, and of all that code could reach through them."""

import builtins
import gc
import sys
import time
from collections.abc import ItemsView, Iterable, KeysView, ValuesView
from types import (
    BuiltinFunctionType,
    CellType,
    CodeType,
    FrameType,
    FunctionType,
    GeneratorType,
    MappingProxyType,
    MethodType,
    ModuleType,
    NoneType,
)
from typing import Any

import numpy as np

from .bytecode import names_in
from .stack import owners

__all__ = ["snapshot"]

_MOST_PARTS = 4096
_MOST_ARRAY_BYTES = 1 << 16
_ANNOTATIONS = "__annotate_func__"
"""From Python 3.14, it works a class's annotations out. No operator calls it."""
_EXACT = {int, str, bytes, range, NoneType, CodeType}
_BY_TEXT = (bool, float, complex, np.generic, np.dtype, slice)
_HOLDERS = (
    property,
    classmethod,
    staticmethod,
    MethodType,
    CellType,
    KeysView,
    ValuesView,
    ItemsView,
)
_STATELESS = {
    *("abc", "builtins", "collections", "contextlib", "ctypes", "dataclasses", "enum"),
    *("functools", "itertools", "math", "ml_dtypes", "numpy", "operator", "reprlib", "struct"),
    "typing",
}
"""Packages whose functions and classes keep nothing between calls."""
_IMPURE_BUILTINS = {
    *("__import__", "eval", "exec", "getattr", "globals", "input", "locals", "open", "vars"),
}


class _Opaque(Exception):
    """A value whose state we cannot see, such as a file, a clock or a random generator."""


def snapshot(values: Iterable[object], names: Iterable[str] = ()) -> list[object] | None:
    """Equal results mean equal state. ``None`` if a part is hidden, or there is too much.

    Of a module or a class, it takes the attributes that ``names`` or a function on the way names.
    """
    walk = _Walk(set(names))
    try:
        walk.add_all(values)
        walk.add_named_attributes()
    except (_Opaque, RecursionError):
        return None
    return walk.parts


class _Walk:
    def __init__(self, names: set[str]) -> None:
        self.parts: list[object] = []
        self._names = names
        self._namespaces: list[ModuleType | type] = []
        self._met: dict[int, tuple[int, object]] = {}
        """Each object's number, by its id. Holding the object keeps that id from being reused."""

    def add_all(self, values: Iterable[object]) -> None:
        for value in values:
            self._add(value)

    def add_named_attributes(self) -> None:
        known = None
        while known != (known := (len(self._namespaces), len(self._names))):
            for namespace in self._namespaces[:]:
                if namespace is np and ".random" in self._names:  # It is imported on first use.
                    raise _Opaque
                attributes = vars(namespace)
                named = (each[1:] for each in sorted(self._names) if each[0] == ".")
                self.add_all(attributes[each] for each in named if each in attributes)

    def _add(self, value: Any) -> None:
        parts = self.parts
        if len(parts) > _MOST_PARTS:
            raise _Opaque
        if type(value) in _EXACT:
            parts.append(value)
        elif isinstance(value, _BY_TEXT):
            parts.append((type(value), repr(value)))
        elif id(value) in self._met:
            parts.append((self._met[id(value)][0],))
        else:
            self._met[id(value)] = (len(self._met), value)
            parts.append(type(value))
            self._add_contents(value)
            parts.append(())

    def _add_contents(self, value: Any) -> None:
        kind = type(value)
        if kind in (list, tuple, set, frozenset):
            self.add_all(value)
        elif kind in (dict, MappingProxyType):
            self.add_all((*value, *value.values()))
        elif kind is np.ndarray and not value.dtype.hasobject:
            if value.nbytes > _MOST_ARRAY_BYTES:
                raise _Opaque
            self.parts.append((value.shape, value.dtype, value.tobytes()))
        elif isinstance(value, ModuleType):
            self.parts.append(value)
            if not _is_ours(value.__name__):
                self._namespaces.append(value)
        elif isinstance(value, FunctionType):
            self._add_function(value)
        elif isinstance(value, BuiltinFunctionType):
            self._add_builtin(value)
        elif isinstance(value, type):
            self._add_class(value)
        elif isinstance(value, GeneratorType):
            self._add_generator(value)
        elif isinstance(value, _HOLDERS):
            self.add_all(gc.get_referents(value))
        elif _is_ours(kind.__module__):  # Such as a pointer: to the user, it never changes.
            self.parts.append(value)
        else:
            self._add_object(value)

    def _add_function(self, function: FunctionType) -> None:
        code = function.__code__
        self.parts.append(code)
        if owners[code.co_filename] or _is_stateless(function.__globals__.get("__name__")):
            self._add(getattr(function, "__wrapped__", None))
            return
        self._names |= (names := names_in(code))
        scopes = (function.__globals__, vars(builtins))
        self.add_all(scope[name] for name in sorted(names) for scope in scopes if name in scope)
        self.add_all((function.__defaults__, function.__kwdefaults__, vars(function)))
        self.add_all(function.__closure__ or ())

    def _add_builtin(self, function: BuiltinFunctionType) -> None:
        self.parts.append(function.__name__)
        if not isinstance(function.__self__, ModuleType | NoneType):
            self._add(function.__self__)
        elif function is not time.sleep and (
            function.__name__ in _IMPURE_BUILTINS or not _is_stateless(function.__module__)
        ):
            raise _Opaque

    def _add_class(self, kind: type) -> None:
        self.parts.append(kind)
        if _is_ours(kind.__module__) or _is_stateless(kind.__module__):
            return
        if kind.__module__.partition(".")[0].lstrip("_") in (*sys.stdlib_module_names, "numpy"):
            raise _Opaque  # Such as ``datetime``, which can tell the time.
        self._namespaces.append(kind)
        self.add_all(kind.__bases__)
        for name, attribute in vars(kind).items():  # Operators call these without naming them.
            is_special = name.startswith("__") and name != _ANNOTATIONS
            if is_special and isinstance(attribute, FunctionType):
                self._add(attribute)

    def _add_generator(self, generator: GeneratorType) -> None:  # type: ignore[type-arg]
        if generator.gi_frame is not None and not generator.gi_running:  # Else it is on the stack.
            self.parts.append(generator.gi_frame.f_lasti)
            held = gc.get_referents(generator)
            self.add_all(each for each in held if not isinstance(each, FrameType))

    def _add_object(self, value: Any) -> None:
        kind = type(value)
        if kind.__module__ == "itertools":  # Python is dropping their pickling.
            raise _Opaque
        self._add(kind)
        if kind.__module__.startswith(("numpy", "_cython")) and callable(value):
            if not _is_stateless(getattr(value, "__module__", "numpy")):
                raise _Opaque
            self.parts.append(value)
            return
        try:
            reduced = value.__reduce_ex__(4)
        except Exception:
            raise _Opaque from None
        if isinstance(reduced, str):
            self.add_all((reduced, getattr(value, "__wrapped__", None)))
        else:  # The arguments that would rebuild it, its state, and iterators over its items.
            self.add_all((*reduced[1:3], *(list(each or ()) for each in reduced[3:5])))


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] == "ascend_models" and ".workloads" not in module


def _is_stateless(module: str | None) -> bool:
    package = (module or "").partition(".")[0].lstrip("_")
    return package in _STATELESS and not (module or "").startswith("numpy.random")
