"""Standard streams for a program in a simulator, which lead to the process that started it.

The simulator's own descriptors go to its log. This is how ``print`` and pdb reach the user.
"""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection

from ..messages import Output, Prompt

__all__ = ["forwarded_streams"]


class _Writer(io.TextIOBase):
    """Sends whole lines. An unfinished one is held back, since it may be a prompt."""

    encoding = "utf-8"

    def __init__(self, connection: Connection, stream: str) -> None:
        self._connection, self._stream = connection, stream
        self._unfinished = ""

    def writable(self) -> bool:
        return True

    def write(self, text: str) -> int:
        lines, newline, self._unfinished = (self._unfinished + text).rpartition("\n")
        if newline:
            self._connection.send(Output(self._stream, lines + newline))
        return len(text)

    def take_unfinished(self) -> str:
        text, self._unfinished = self._unfinished, ""
        return text

    def finish(self) -> None:
        if self._unfinished:
            self.write("\n")


class _Reader(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, connection: Connection, stdout: _Writer) -> None:
        self._connection, self._stdout = connection, stdout

    def readable(self) -> bool:
        return True

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        self._connection.send(Prompt(self._stdout.take_unfinished()))
        return str(self._connection.recv())


@contextmanager
def forwarded_streams(connection: Connection) -> Iterator[None]:
    saved = sys.stdin, sys.stdout, sys.stderr
    stdout, stderr = _Writer(connection, "stdout"), _Writer(connection, "stderr")
    sys.stdin, sys.stdout, sys.stderr = _Reader(connection, stdout), stdout, stderr
    try:
        yield
    finally:
        sys.stdin, sys.stdout, sys.stderr = saved
        stdout.finish()
        stderr.finish()
