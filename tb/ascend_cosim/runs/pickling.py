"""Carries programs to a simulator process, and their return values back."""

import io
import marshal
import sys
from collections.abc import Sequence
from types import CodeType
from typing import Any

import cloudpickle

from ascend_models.base.errors import UsageError
from ascend_models.engine.memory import Memory
from ascend_models.engine.pointer import Pointer
from ascend_models.engine.process import Process

from .request import Request

__all__ = ["pack_request", "pack_returns"]


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: object) -> Any:
        if isinstance(value, CodeType):  # cloudpickle drops the file's name, which findings cite.
            return marshal.loads, (marshal.dumps(value),)
        # A pointer or a stream would bring the whole simulated memory with it.
        if isinstance(value, Pointer | Process | Memory):
            return str, (repr(value),)
        return super().reducer_override(value)


def _pack(value: object) -> bytes:
    packed = io.BytesIO()
    _Pickler(packed).dump(value)
    return packed.getvalue()


def pack_request(request: Request) -> bytes:
    """A program from a test or a script travels by value: its module may not be importable."""
    home = None
    if request.target.program is not None:
        name = getattr(request.target.program.main, "__module__", "")
        home = None if name.startswith("ascend_models.") else sys.modules.get(name)
    if home is not None:
        cloudpickle.register_pickle_by_value(home)
    try:
        return _pack(request)
    except Exception as error:
        raise UsageError(
            f"{request.target.name} or its parameters cannot be sent to the simulator: {error}"
        ) from error
    finally:
        if home is not None:
            cloudpickle.unregister_pickle_by_value(home)


def pack_returns(values: Sequence[object]) -> bytes:
    """What cannot be pickled comes back as its ``repr``."""
    try:
        return _pack(tuple(values))
    except Exception:
        return _pack(tuple(map(repr, values)))
