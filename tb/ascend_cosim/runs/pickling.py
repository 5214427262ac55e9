"""Carries programs to a simulator process, and their return values back."""

import io
import sys
from collections.abc import Sequence
from enum import Enum
from typing import Any

import cloudpickle

from ascend_models.errors import UsageError

from .request import Request

__all__ = ["pack_request", "pack_returns"]


def pack_request(request: Request) -> bytes:
    """A program from a test or a script travels by value: its module may not be importable."""
    home = None
    if request.target.program is not None:
        name = getattr(request.target.program.main, "__module__", "")
        home = None if name.startswith("ascend_models.") else sys.modules.get(name)
    if home is not None:
        cloudpickle.register_pickle_by_value(home)
    try:
        return bytes(cloudpickle.dumps(request))
    except Exception as error:
        raise UsageError(
            f"{request.target.name} or its parameters cannot be sent to the simulator: {error}"
        ) from error
    finally:
        if home is not None:
            cloudpickle.unregister_pickle_by_value(home)


class _ReturnPickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: object) -> Any:
        # A pointer or a stream would bring the whole simulated memory with it.
        if type(value).__module__.startswith("ascend_models.core") and not isinstance(value, Enum):
            return str, (repr(value),)
        return super().reducer_override(value)


def pack_returns(values: Sequence[object]) -> bytes:
    """What cannot be pickled comes back as its ``repr``."""
    packed = io.BytesIO()
    try:
        _ReturnPickler(packed).dump(tuple(values))
    except Exception:
        return pack_returns([repr(value) for value in values])
    return packed.getvalue()
