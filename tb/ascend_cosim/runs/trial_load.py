"""Surrounds the load of a user's program in the starting process, which is only to look at it."""

import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TextIO

from .terminal import Terminal, input_from

__all__ = ["trial_load"]


@contextmanager
def trial_load(early_input: bytes = b"") -> Iterator[bytearray]:
    """The simulator loads the file again, so what its top level does here should not last or show.

    Gives the input that was read meanwhile, which the second load has to read too.
    """
    terminal, root, read = Terminal(), logging.getLogger(), bytearray()
    streams, handlers, level = (sys.stdin, sys.stdout, sys.stderr), root.handlers[:], root.level
    search_path, environment, directory = sys.path[:], dict(os.environ), Path.cwd()

    def more_input() -> bytes:
        programs, sys.stdin = sys.stdin, streams[0]
        try:
            read.extend(data := terminal.read() or b"")
        finally:
            sys.stdin = programs
        return data

    sys.stdin = input_from(more_input, terminal.traits, early_input)
    sys.stdout, sys.stderr = _discarding(), _discarding()
    try:
        with warnings.catch_warnings():
            yield read
    finally:
        sys.stdin, sys.stdout, sys.stderr = streams
        root.handlers[:], sys.path[:] = handlers, search_path
        root.setLevel(level)
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment)
        os.chdir(directory)


def _discarding() -> TextIO:
    return os.fdopen(_null(), "w", encoding="utf-8", errors="replace", closefd=False)


@cache
def _null() -> int:
    """It stays open, since a logging handler or ``faulthandler`` may keep it."""
    return os.open(os.devnull, os.O_WRONLY)
