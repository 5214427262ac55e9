"""Imports Amaranth and cocotb without the slow parts that a run has no use for."""

import sys
from importlib import import_module
from types import ModuleType, SimpleNamespace
from typing import Any

__all__ = ["import_amaranth", "import_cocotb"]


def import_amaranth() -> None:
    """Its import checks a constant JSON schema of its own, which takes most of the time."""
    valid = SimpleNamespace(validate=lambda: SimpleNamespace(valid=True))
    _import_without(
        "amaranth", "jschon", create_catalog=lambda *_: None, JSONSchema=lambda *_, **__: valid
    )


def import_cocotb() -> None:
    """It imports pytest to know that one's failures. Only a user's own tests raise those."""
    unused = type("Unused", (BaseException,), {})
    raises = SimpleNamespace(Exception=unused)
    _import_without(
        "cocotb.regression", "pytest", raises=raises, RaisesExc=unused, RaisesGroup=unused
    )
    # This imports most of pytest before it sees that we have asked for no rewriting.
    manager = import_module("cocotb.regression").RegressionManager
    manager.setup_pytest_assertion_rewriting = staticmethod(lambda: None)


class _OnFirstUse(ModuleType):
    def __getattr__(self, name: str) -> Any:
        self.step_aside()
        return getattr(import_module(self.__name__), name)

    def step_aside(self) -> None:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]


def _import_without(module: str, slow: str, **stand_ins: object) -> None:
    """``module`` finds these in ``slow`` while it is imported. Any other use gets the real one."""
    lazy = _OnFirstUse(slow)
    vars(lazy).update(stand_ins)
    sys.modules.setdefault(slow, lazy)
    try:
        import_module(module)
    finally:
        lazy.step_aside()
        for name in stand_ins:
            delattr(lazy, name)
