"""Keeps a run from passing when a coroutine or a thread of the program did not do its work."""

import inspect
import re
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ...base.errors import Fault, UsageError
from ...base.findings import Kind
from ...base.origin import Origin
from ...engine import process
from ...engine.world import World
from .failure import explain
from .source import calling_origin

__all__ = ["Strays", "call_plain"]

_SECONDS_FOR_THREADS = 1.0
_NEVER_AWAITED = "coroutine '.*' was never awaited"


def call_plain(
    role: str, function: Callable[..., object], /, *args: Any, **keywords: Any
) -> object:
    """Refuses a generator or a coroutine that a decorator has hidden, since it has not run."""
    result = function(*args, **keywords)
    if inspect.iscoroutine(result):
        result.close()
    elif not (inspect.isgenerator(result) or inspect.isasyncgen(result)):
        return result
    raise UsageError(
        f"{role} must be a plain function, with no async and no yield: "
        f"{result.__name__} was called, but never ran"
    )


class Strays:
    """Reports what goes wrong where no exception would reach the run."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._thread = threading.get_ident()
        self._older_threads = set(threading.enumerate())

    @contextmanager
    def watched(self) -> Iterator[None]:
        saved = Fault.witness, threading.excepthook, sys.unraisablehook
        self._show_thread_failure, self._show_unraisable = saved[1:]
        Fault.witness, threading.excepthook = self._on_fault, self._on_thread_failure
        sys.unraisablehook = self._on_unraisable
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("error", _NEVER_AWAITED, RuntimeWarning)
                yield
        finally:
            Fault.witness, threading.excepthook, sys.unraisablehook = saved

    def await_threads(self) -> None:
        """Call it when the hosts have returned. An idle pool's threads never end by themselves."""
        deadline = time.monotonic() + _SECONDS_FOR_THREADS
        for thread in set(threading.enumerate()) - self._older_threads:
            if thread.name.startswith("ThreadPoolExecutor"):
                continue
            thread.join(max(deadline - time.monotonic(), 0))
            if thread.is_alive() and not thread.daemon:
                self._report(Kind.MISUSE, "a thread outlives the program; join it")

    def _on_fault(self, fault: Fault) -> None:
        if threading.get_ident() != self._thread:
            origin = calling_origin()
            stack = tuple(each for each in origin.stack if each.file != threading.__file__)
            self._report(Kind.MISUSE, process.OTHER_THREAD, origin._replace(stack=stack))
        elif isinstance(process.running, process.Process):
            process.running.note_fault(fault)

    def _on_thread_failure(self, failed: threading.ExceptHookArgs) -> None:
        error = failed.exc_value
        if error is not None and not isinstance(error, Fault | SystemExit):
            origin, detail = explain(error, None)[0]
            summary = f"a thread ended with {type(error).__name__}: {error}".removesuffix(": ")
            self._report(Kind.CHECK_FAILED, f"{summary}\n{detail}", origin)
        self._show_thread_failure(failed)  # The host may be waiting for that thread for ever.

    def _on_unraisable(self, raised: Any) -> None:
        error = raised.exc_value  # Python 3.14 no longer passes the coroutine itself.
        if isinstance(error, RuntimeWarning) and re.match(_NEVER_AWAITED, str(error)):
            self._report(Kind.MISUSE, f"{error}, so it did not run", calling_origin())
        else:
            self._show_unraisable(raised)

    def _report(self, kind: Kind, message: str, origin: Origin | None = None) -> None:
        world, running = self._world, process.running
        agent = running.agent if isinstance(running, process.Process) else world.pes[0].host_agent
        world.failed = True
        world.report.add(kind, message, *([(agent, origin)] if origin and origin.file else []))
