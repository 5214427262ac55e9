"""Ends a kernel that loops in plain Python, where no simulated time passes."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ...aicore.core import AiCore
from ...base.errors import Fault
from ...base.findings import Kind
from ...engine import process
from .source import PythonSource

__all__ = ["watchdog"]

_CPU_SECONDS = 15.0
_LOOKS = 15


@contextmanager
def watchdog(on_look: Callable[[], None] = lambda: None) -> Iterator[None]:
    """It counts CPU time, so a busy machine or a debugger's prompt cannot set it off.

    It looks once a second, from a signal handler, and never in a fork.
    """
    if threading.current_thread() is not threading.main_thread():  # No signal would arrive.
        yield
        return
    last: object = None
    looks = 0

    def look(*_: object) -> None:
        nonlocal last, looks
        on_look()
        core = process.running
        is_kernel = type(core) is AiCore and isinstance(core.source, PythonSource)
        place = (core, core.time if is_kernel else 0)
        looks, last = looks + 1 if place == last else 0, place
        if looks >= _LOOKS and isinstance(core, process.Unwinding):
            core.abandon()
        elif looks >= _LOOKS and is_kernel:
            core.scheduler.stop()
            raise Fault(
                f"it has made no device call in {_CPU_SECONDS:g} s of CPU time. A loop that waits "
                "has to load the word again each time",
                Kind.DEADLOCK,
            )

    period = _CPU_SECONDS / _LOOKS
    handler = signal.signal(signal.SIGVTALRM, look)
    timer = signal.setitimer(signal.ITIMER_VIRTUAL, period, period)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, *timer)
        signal.signal(signal.SIGVTALRM, handler)
