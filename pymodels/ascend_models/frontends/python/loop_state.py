"""The user's variables, which tell an endless poll from one that counts its tries."""

from collections.abc import Iterator
from types import BuiltinFunctionType, FrameType, FunctionType, ModuleType, NoneType

import numpy as np

from .stack import users_frames

__all__ = ["loop_state"]

_VALUES = (int, float, str, bytes, range, NoneType, np.generic, np.dtype)
_CODE = (FunctionType, BuiltinFunctionType, ModuleType, type)
_MOST_ITEMS = 1024


class _Opaque(Exception):
    """A value that could change unseen, such as an iterator."""


def loop_state(top: FrameType) -> list[object] | None:
    """Equal results mean the same place, with the same variables. ``None`` if we cannot tell."""
    state: list[object] = []
    try:
        for frame in users_frames(top):
            state += (frame.f_code, frame.f_lineno)
            used = (frame.f_globals.get(name) for name in frame.f_code.co_names)
            for part in _parts([*frame.f_locals.values(), *used]):
                state.append(part)
                if len(state) > _MOST_ITEMS:
                    return None
    except (_Opaque, RecursionError):
        return None
    return state


def _parts(value: object) -> Iterator[object]:
    if isinstance(value, list | tuple | dict):
        yield len(value)
        for item in value.values() if isinstance(value, dict) else value:
            yield from _parts(item)
    elif isinstance(value, _VALUES):
        yield repr(value)
    elif isinstance(value, _CODE) or type(value).__module__.startswith("ascend_models."):
        yield value
    else:
        raise _Opaque
