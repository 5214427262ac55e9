"""Spares our own processes work at their start whose result never changes."""

import sys
from importlib import import_module
from types import ModuleType, SimpleNamespace
from typing import Any

__all__ = ["import_amaranth"]


class _OnFirstUse(ModuleType):
    def __getattr__(self, name: str) -> Any:
        return getattr(import_module(self.__name__), name)


def import_amaranth() -> None:
    """Import it without the check of its own, constant JSON schema, which takes most of the time.

    A run only needs its bit layouts. Any schema that comes later is checked as usual.
    """
    if "amaranth" in sys.modules or "jschon" in sys.modules:
        return
    valid = SimpleNamespace(validate=lambda: SimpleNamespace(valid=True))
    lenient = ModuleType("jschon")
    vars(lenient).update(create_catalog=lambda *_: None, JSONSchema=lambda *_, **__: valid)
    sys.modules["jschon"] = lenient
    try:
        meta = import_module("amaranth.lib.meta")
    finally:
        del sys.modules["jschon"]
    vars(meta)["jschon"] = _OnFirstUse("jschon")
