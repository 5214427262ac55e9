"""Gives a run a copy of the simulator process, so that it leaves nothing behind for the next.

A program can change modules, the environment and much else, and no list of things to restore would
be complete. The copy also takes the run's memory with it when it ends.
"""

import mmap
import os
import signal
import sys
import warnings
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NoReturn

__all__ = ["in_a_copy"]

_ANSWER_BYTES = 4096


async def in_a_copy(work: Callable[[], Awaitable[str]]) -> str:
    """The start of what ``work`` returns. If the copy dies, this process ends in the same way."""
    sys.stdout.flush()
    sys.stderr.flush()
    with mmap.mmap(-1, _ANSWER_BYTES) as answer:
        with warnings.catch_warnings(action="ignore"):  # Our one other thread holds no lock.
            copy = os.fork()
        if not copy:
            try:
                answer.write(f"={await work()}".encode(errors="replace")[:_ANSWER_BYTES])
            finally:
                os._exit(1)
        _, status = os.waitpid(copy, 0)
        text = answer.read().rstrip(b"\0").decode(errors="replace")
    return text[1:] if text else _end(os.waitstatus_to_exitcode(status))


def _end(status: int) -> NoReturn:
    if status < 0:
        with suppress(OSError):  # SIGKILL has no handler to reset.
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)
