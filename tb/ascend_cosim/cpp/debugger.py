"""gdb at the user's terminal, attached to one PE's process."""

import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ascend_models.frontends.cpp.child import is_traced

from .. import toolchain
from ..support.errors import ToolchainError

__all__ = ["debugging"]

_QUIET = ("-iex", "set print symbol-loading off", "-iex", "set print inferior-events off")
_SECONDS_BETWEEN_LOOKS = 0.02


@contextmanager
def debugging(process_id: int, program: Path, progress: Callable[[str], None]) -> Iterator[None]:
    """The block starts once gdb holds the process, and ends once the user has left gdb."""
    gdb = toolchain.provide("gdb", progress)
    progress("The PE has not started yet: set your breakpoints, and then `continue`.")
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            # Ctrl-C is for gdb now. An ignored signal would stay ignored in gdb, too.
            stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, _ignore))
        process = stack.enter_context(
            subprocess.Popen([gdb.program, "-q", *_QUIET, program, "-p", str(process_id)])
        )
        try:
            while not is_traced(process_id) and process.poll() is None:
                time.sleep(_SECONDS_BETWEEN_LOOKS)
            if process.returncode:
                raise ToolchainError(f"gdb failed with status {process.returncode}")
            yield
        except BaseException:
            process.kill()
            raise


def _ignore(*_: object) -> None:
    pass
