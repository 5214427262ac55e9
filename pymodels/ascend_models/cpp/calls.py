"""Carries a header's call to the Python function that it names, converting the values both ways.

``cosim/call.h`` is the other side.
"""

import importlib
import inspect
import struct
import typing
from collections.abc import Callable
from enum import Enum
from functools import cache
from typing import Any

import numpy as np

from ..base.errors import Fault
from ..engine.element import element_of
from ..engine.pointer import Pointer
from ..engine.process import current
from ..frontends.cpp.instance import Instance
from ..frontends.cpp.wire import Signature
from ..host.events import Event
from ..host.stream import Stream
from .handles import Handles
from .runtime import require_device

__all__ = ["Calls", "dtype_named"]

_PUBLIC = ("acl", "cce", "shmem", "pto")
"""Any other first part of a name is one of the adapters in this package."""

_NOT_IN_NUMPY = {"E": "bfloat16", "bfloat16": "bfloat16", "4": "float8_e4m3fn", "5": "float8_e5m2"}

_Convert = Callable[[Any], Any]


def dtype_named(name: str) -> np.dtype[Any]:
    """For numpy's name or letter. The types that it lacks are slow to import, and seldom used."""
    if name in _NOT_IN_NUMPY:
        import ml_dtypes

        return element_of(getattr(ml_dtypes, _NOT_IN_NUMPY[name])).dtype
    return np.dtype(name)


@cache
def _function(name: str) -> tuple[Callable[..., Any], list[tuple[str, tuple[Any, ...]]]]:
    """The function, and each parameter's name with the types that its annotation allows."""
    module, _, attribute = name.rpartition(".")
    home = importlib.import_module(f"{'..' if module in _PUBLIC else '.'}{module}", __package__)
    function = getattr(home, attribute)
    hints = typing.get_type_hints(function)
    return function, [
        (each, typing.get_args(hints[each]) or (hints[each],))
        for each in inspect.signature(function).parameters
    ]


class Calls:
    """The calls of one process."""

    def __init__(self, instance: Instance, *, has_host: bool) -> None:
        self._instance = instance
        self._handles = instance.world.state(Handles)
        self._has_host = has_host

    def bind(self, signature: Signature) -> Callable[..., bytes]:
        function, parameters = _function(signature.name)
        if len(signature.kinds) > len(parameters):
            raise TypeError(f"{signature.name} takes at most {len(parameters)} values")
        converters = [
            (name, self._converter(kind, element, types))
            for kind, element, (name, types) in zip(
                signature.kinds, signature.elements, parameters, strict=False
            )
        ]
        precondition = self._precondition(signature.name.partition(".")[0])

        def carry_out(*values: Any) -> bytes:
            if precondition is not None:
                precondition()
            pairs = zip(converters, values, strict=True)
            return self._reply(
                function(**{name: convert(value) for (name, convert), value in pairs})
            )

        return carry_out

    def _precondition(self, module: str) -> Callable[[], None] | None:
        """A Python host needs no set-up, but the vendor's libraries do."""
        if self._has_host and module == "shmem":
            return _function("shmem_calls.require_initialised")[0]
        return require_device if self._has_host and module == "acl" else None

    def _converter(self, kind: str, element: str, types: tuple[Any, ...]) -> _Convert:
        classes = [each for each in types if isinstance(each, type)]
        enum = next((each for each in classes if issubclass(each, Enum)), None)
        if kind == "n":
            return lambda _: None
        if kind == "p":
            return self._pointer_converter(element, may_be_null=type(None) in types)
        if kind == "s":
            return lambda text: _member(enum, text.decode(errors="replace"))
        if kind == "t":
            make = next((each._make for each in classes if hasattr(each, "_make")), tuple)
            return lambda content: make(memoryview(content).cast("q"))
        if Stream in classes or Event in classes:
            return lambda number: self._handles.find(number, Stream if Stream in classes else Event)
        return lambda value: _member(enum, value)

    def _pointer_converter(self, code: str, may_be_null: bool) -> _Convert:
        element, resolve = element_of(dtype_named(code)), self._instance.resolve

        def pointer(address: int) -> Pointer | None:
            if may_be_null and not address:
                return None
            return Pointer(*resolve(address, current().here().call or "this call"), element)

        return pointer

    def _reply(self, result: object) -> bytes:
        if result is None:
            return b""
        if isinstance(result, bytes | np.ndarray):
            return bytes(result.data if isinstance(result, np.ndarray) else result)
        if isinstance(result, tuple | list):
            return b"".join(self._reply(0 if each is None else each) for each in result)
        if isinstance(result, float):
            return struct.pack("<d", result)
        if isinstance(result, Pointer):
            result = self._instance.tags.address_of(result)
        elif isinstance(result, Stream | Event):
            result = self._handles.number_of(result)
        return (int(typing.cast(int, result)) % (1 << 64)).to_bytes(8, "little")


def _member(enum: type[Enum] | None, value: object) -> object:
    try:
        return value if enum is None else enum(value)
    except ValueError:
        call = current().here().call or "this call"
        raise Fault(f"{call} was given {value!r}, which is no {enum and enum.__name__}") from None
