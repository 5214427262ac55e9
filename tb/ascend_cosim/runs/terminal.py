"""Where progress, and a program's own input and output, go."""

import codecs
import io
import os
import select
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, TextIO

__all__ = ["StreamTraits", "Terminal", "Transcript", "input_from"]

_READ_BYTES = 1 << 16


class StreamTraits(NamedTuple):
    """What a program can find out about its standard streams."""

    encoding: str = "utf-8"
    terminals: tuple[bool, ...] = (False, False, False)
    """Whether stdin, stdout and stderr are terminals."""
    joined: bool = True
    """Whether stdout and stderr lead to one place, so that their order matters."""


class Terminal:
    """This process's standard streams."""

    def __init__(self) -> None:
        self._decoders: dict[str, codecs.IncrementalDecoder] = {}

    @property
    def traits(self) -> StreamTraits:
        given, out, err = map(_descriptor, (sys.stdin, sys.stdout, sys.stderr))
        return StreamTraits(
            getattr(sys.stdout, "encoding", None) or "utf-8",
            tuple(each is not None and os.isatty(each) for each in (given, out, err)),
            out is not None and err is not None and os.path.sameopenfile(out, err),
        )

    def progress(self, text: str) -> None:
        """A slow step of set-up or of a build has begun."""
        print(text, file=sys.stderr, flush=True)

    def simulating(self, name: str) -> None:
        """A simulator is starting up for the run, so what is done now takes no extra time."""

    def report(self, text: str) -> None:
        """How far long work has come. It may be called often, and need not be shown."""

    def hand_over(self) -> None:
        """Another program is about to use the terminal."""

    def write(self, stream: str, data: bytes) -> None:
        self.hand_over()
        file = getattr(sys, stream)
        if hasattr(file, "buffer"):
            file.flush()
            file.buffer.write(data)
            file.buffer.flush()
        elif file is not None:  # Such as a notebook's.
            decoder = codecs.getincrementaldecoder(self.traits.encoding)("backslashreplace")
            file.write(self._decoders.setdefault(stream, decoder).decode(data))

    def read(self, seconds: float | None = None) -> bytes | None:
        """Some input: empty at its end, and ``None`` if there was none in time."""
        self.hand_over()
        try:
            if (descriptor := _descriptor(sys.stdin)) is None:
                return sys.stdin.readline().encode(self.traits.encoding) if sys.stdin else b""
            ready, _, _ = select.select([descriptor], [], [], seconds)
            return os.read(descriptor, _READ_BYTES) if ready else None
        except (OSError, ValueError):  # It is captured or closed.
            return b""


class Transcript(Terminal):
    """Keeps the end of a program's output, and gives it no input."""

    _MOST_BYTES = 1 << 16

    def __init__(self) -> None:
        self._data = b""

    @property
    def traits(self) -> StreamTraits:
        return StreamTraits()

    @property
    def text(self) -> str:
        return self._data.decode(errors="backslashreplace")

    def write(self, stream: str, data: bytes) -> None:
        self._data = (self._data + data)[-self._MOST_BYTES :]

    def read(self, seconds: float | None = None) -> bytes:
        return b""


class _Input(io.RawIOBase):
    name = "<stdin>"

    def __init__(self, more: Callable[[], bytes], is_terminal: bool, unread: bytes) -> None:
        self._more, self._is_terminal, self._unread = more, is_terminal, unread

    def readable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._is_terminal

    def readinto(self, buffer: Any) -> int:
        data = self._unread or self._more()
        size = min(len(data), len(buffer))
        buffer[:size], self._unread = data[:size], data[size:]
        return size


def input_from(more: Callable[[], bytes], traits: StreamTraits, first: bytes = b"") -> TextIO:
    """A ``sys.stdin`` that gives ``first``, and then calls ``more`` whenever it runs out."""
    raw = _Input(more, traits.terminals[0], first)
    return io.TextIOWrapper(io.BufferedReader(raw), traits.encoding, "surrogateescape")


def _descriptor(file: Any) -> int | None:
    try:
        return int(file.fileno())
    except (AttributeError, OSError, ValueError):
        return None
