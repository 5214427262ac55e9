"""All that decides what a Python loop does next, apart from what it reads from the device."""

from collections.abc import Iterator
from inspect import CO_GENERATOR
from types import CodeType, FrameType

from .bytecode import names_in, place_of
from .iterators import iterators_of
from .snapshot import snapshot
from .stack import users_frames

__all__ = ["loop_state"]

_REPEATING_IN_C = {"map", "filter", "iter", "reduce", "itertools", "starmap", "takewhile"}
"""They can call the library again and again from one instruction, with no frame to show it."""


def loop_state(top: FrameType) -> list[object] | None:
    """Equal results mean the same place, variables and iterators. ``None`` if we cannot tell."""
    places: list[object] = []
    values: list[object] = []
    names: set[str] = set()
    is_in_a_loop = False
    for frame in users_frames(top):
        code, variables = frame.f_code, frame.f_locals
        place = place_of(code, frame.f_lasti)
        iterators = iterators_of(frame, place.iterators) if place else None
        if place is None or iterators is None:
            return None
        places += (code, frame.f_lasti)
        values += (*iterators, *(each for each in variables.values() if isinstance(each, Iterator)))
        if _may_repeat_in_c(code):
            return None
        if place.names is None and not code.co_flags & CO_GENERATOR:
            continue  # A caller's loop calls it anew, so that loop's names lead to all it uses.
        is_in_a_loop |= place.names is not None
        used = place.names or names_in(code)
        names |= used
        scopes = (variables, frame.f_globals, frame.f_builtins)
        values += (scope[name] for name in sorted(used) for scope in scopes if name in scope)
    state = snapshot(values, names) if is_in_a_loop else None
    return None if state is None else places + state


def _may_repeat_in_c(code: CodeType) -> bool:
    """The second test is for the like of ``max(flags, key=cce.ld_dev)``."""
    return not _REPEATING_IN_C.isdisjoint(code.co_names) or ("key",) in code.co_consts
