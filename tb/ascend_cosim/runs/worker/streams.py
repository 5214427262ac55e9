"""Standard streams, logging and warnings for a program in a simulator, as a script has them."""

import ctypes
import io
import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import TextIO

from ..messages import OUTPUT_PIPES, Job, Prompt
from ..terminal import StreamTraits, input_from

__all__ = ["forwarded_streams", "take_logging_from_cocotb"]

_COCOTB_LOGGERS = ("cocotb", "gpi", "pygpi", "test")
_libc = ctypes.CDLL(None)


def take_logging_from_cocotb() -> None:
    """cocotb sends everybody's messages and warnings to its log. Leave it only its own."""
    root = logging.getLogger()
    for logger in map(logging.getLogger, _COCOTB_LOGGERS):
        logger.handlers, logger.propagate = list(root.handlers), False
    root.handlers = []
    root.setLevel(logging.WARNING)
    logging.captureWarnings(False)
    # Python shows these for a script's own code, which it knows as ``__main__``.
    warnings.filterwarnings("default", category=DeprecationWarning, module="__program__")


class _Output(io.FileIO):
    is_terminal = False

    def isatty(self) -> bool:
        return self.is_terminal


def _output(descriptor: int, traits: StreamTraits) -> TextIO:
    raw = _Output(descriptor, "w", closefd=False)
    raw.is_terminal = traits.terminals[descriptor]
    buffer = io.BufferedWriter(raw)
    return io.TextIOWrapper(buffer, traits.encoding, "backslashreplace", line_buffering=True)


@contextmanager
def forwarded_streams(connection: Connection, job: Job) -> Iterator[None]:
    """Descriptors 1 and 2 lead to the starter meanwhile, for C code and child processes too."""
    traits, saved = job.streams, (sys.stdin, sys.stdout, sys.stderr)
    own: list[TextIO] = []

    def flush() -> None:
        for stream in (sys.stdout, sys.stderr, *own):
            with suppress(AttributeError, OSError, ValueError):  # The program may have closed it.
                stream.flush()
        _libc.fflush(None)

    def ask_for_input() -> bytes:
        flush()
        connection.send(Prompt())
        return bytes(connection.recv())

    flush()
    out, err = map(int, os.environ[OUTPUT_PIPES].split())
    log = os.dup(1)
    os.dup2(out, 1)
    os.dup2(out if traits.joined else err, 2)
    sys.stdin = input_from(ask_for_input, traits, job.early_input)
    own += _output(1, traits), _output(2, traits)  # Only now: they note what kind of file it is.
    sys.stdout, sys.stderr = own
    try:
        yield
    finally:
        flush()
        sys.stdin, sys.stdout, sys.stderr = saved
        os.dup2(log, 1)
        os.dup2(log, 2)
        os.close(log)
