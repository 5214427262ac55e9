"""All that decides what a Python loop does next, apart from what it reads from the device."""

import ast
from collections.abc import Callable, Collection, Iterator
from inspect import CO_GENERATOR
from sys import _getframe
from types import CodeType, FrameType

from ...engine.pointer import Pointer
from .bytecode import names_in, place_of
from .iterators import iterators_of
from .snapshot import snapshot
from .stack import users_frames
from .trees import ancestors, called_name, node_at

__all__ = ["loop_kind", "loop_state"]

_TAKING_ADDRESSES = ("dcci", "dcci_cachelines", "g", "ld_dev")
_REPEATING_IN_C = {"map", "filter", "iter", "reduce", "itertools", "starmap", "takewhile"}
"""They can call the library again and again from one instruction, with no frame to show it."""


def loop_kind(top: FrameType) -> list[object] | None:
    """As ``loop_state``, less what only says where the loop reads."""
    state = loop_state(top, _parts_of_addresses)
    return state and [each.element if isinstance(each, Pointer) else each for each in state]


def _parts_of_addresses(frame: FrameType) -> Collection[str]:
    """The variables of the frame's loops that have no other use there."""
    here = node_at(frame.f_code, frame.f_code.co_filename, frame.f_lasti)
    loops = [
        each for each in (ancestors(here) if here else ()) if isinstance(each, ast.While | ast.For)
    ]
    if not loops:
        return ()
    is_innermost = frame is next(users_frames(_getframe()))
    inside, outside = set[str](), set[str]()
    for name in (each for each in ast.walk(loops[-1]) if isinstance(each, ast.Name)):
        is_inside = any(
            called_name(each) in _TAKING_ADDRESSES
            if isinstance(each, ast.Call)
            else each is here and is_innermost
            for each in ancestors(name)
        )
        (inside if is_inside else outside).add(name.id)
    return inside - outside


def loop_state(
    top: FrameType, left_out: Callable[[FrameType], Collection[str]] = lambda _: ()
) -> list[object] | None:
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
        used = (place.names or names_in(code)).difference(left_out(frame))
        names |= used
        scopes = (variables, frame.f_globals, frame.f_builtins)
        values += (scope[name] for name in sorted(used) for scope in scopes if name in scope)
    state = snapshot(values, names) if is_in_a_loop else None
    return None if state is None else places + state


def _may_repeat_in_c(code: CodeType) -> bool:
    """The second test is for the like of ``max(flags, key=cce.ld_dev)``."""
    return not _REPEATING_IN_C.isdisjoint(code.co_names) or ("key",) in code.co_consts
