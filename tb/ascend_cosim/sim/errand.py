"""Python's work that a free core can do while the RTL runs."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .runtime import State

__all__ = ["errand"]


@contextmanager
def errand(state: State, work: Callable[[], None]) -> Iterator[None]:
    """Offer ``work`` to the simulator's helper threads, and do it at the end if none has.

    The helpers end before Python gets its turn again, so no two threads ever run Python at once.
    """
    raised: list[BaseException] = []

    def on_a_helper() -> None:
        try:
            work()
        except BaseException as error:  # ctypes would only print it.
            raised.append(error)

    callback = ctypes.CFUNCTYPE(None)(on_a_helper)
    state.errand = ctypes.cast(callback, ctypes.c_void_p).value
    try:
        yield
    finally:
        is_left, state.errand = state.errand, None
        if is_left:
            work()
        elif raised:
            raise raised[0]
