"""Finds the iterators of a running frame's ``for`` loops, which are no variables.

CPython keeps them on the frame's value stack, and has no call that gives them. So we read that
stack's memory, but only after a trial has shown that this version lays it out as we expect.
"""

import ctypes
import sys
from collections.abc import Iterator
from functools import cache
from types import FrameType

from .bytecode import place_of

__all__ = ["iterators_of"]

_WORD = ctypes.sizeof(ctypes.c_void_p)
_DATA_OF_A_FRAME = object.__basicsize__ + _WORD
"""A frame object starts with ``f_back``, and then points to the interpreter's data."""
_LONGEST_HEADER = 16
_TAGS = 3


def iterators_of(frame: FrameType, slots: tuple[int, ...]) -> list[object] | None:
    """What is at these places of its value stack. ``None`` if we cannot read that."""
    if not slots:
        return []
    if (header := _header_words()) is None:
        return None
    addresses = _addresses(frame, header, slots)
    return [ctypes.cast(each, ctypes.py_object).value for each in addresses]


def _addresses(frame: FrameType, header: int, slots: tuple[int, ...]) -> list[int]:
    code = frame.f_code
    variables = len({*code.co_varnames, *code.co_cellvars}) + len(code.co_freevars)
    stack = _word(id(frame) + _DATA_OF_A_FRAME) + _WORD * (header + variables)
    return [_word(stack + _WORD * slot) & ~_TAGS for slot in slots]


def _word(address: int) -> int:
    return ctypes.c_size_t.from_address(address).value


@cache
def _header_words() -> int | None:
    """How many words come before a frame's variables: the number at which the trial works."""
    if sys.implementation.name != "cpython" or sys.version_info >= (3, 15):
        return None  # From 3.15, a loop over a list has no iterator object.
    outer, inner = iter([0]), iter(range(1))

    def fitting(frame: FrameType) -> int | None:
        place = place_of(frame.f_code, frame.f_lasti)
        slots, wanted = place.iterators if place else (), [id(outer), id(inner)]
        headers = range(_LONGEST_HEADER)
        return next((each for each in headers if _addresses(frame, each, slots) == wanted), None)

    def trial() -> Iterator[int | None]:
        for _ in outer:
            for _ in inner:
                yield fitting(sys._getframe())  # noqa: SLF001

    return next(trial())
