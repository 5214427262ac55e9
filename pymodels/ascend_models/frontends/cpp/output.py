"""What a C++ program prints, with a label that says who printed it."""

import os
import select
import sys
from collections.abc import Mapping
from contextlib import suppress

__all__ = ["LabelledOutput", "Relay"]

_READ_BYTES = 1 << 16
_LONGEST_LINE = 1 << 16


class LabelledOutput:
    """Prints whole lines behind a label, so that those of different writers never mix."""

    def __init__(self, label: str, stream: str = "stdout") -> None:
        self._label, self._stream = label, stream
        self._unfinished = b""

    def write(self, data: bytes) -> None:
        *lines, self._unfinished = (self._unfinished + data).split(b"\n")
        text = "".join(f"[{self._label}] {line.decode(errors='replace')}\n" for line in lines)
        if text:
            getattr(sys, self._stream).write(text)
        if len(self._unfinished) > _LONGEST_LINE:
            self.finish()

    def finish(self) -> None:
        if self._unfinished:
            self.write(b"\n")


class Relay:
    """The pipes that a process shares with its children. Whoever has the turn is the writer."""

    def __init__(self, streams: Mapping[int, str], speaker: str) -> None:
        """``streams`` has ``stdout`` or ``stderr`` for each descriptor."""
        self.speaker = speaker
        self._streams = dict(streams)
        self._outputs: dict[tuple[str, str], LabelledOutput] = {}

    def until_readable(self, channel: int, milliseconds: int) -> bool:
        """Returns whether a message is waiting. What was printed before it comes out first."""
        poll = select.poll()
        for descriptor in (*self._streams, channel):
            poll.register(descriptor, select.POLLIN)
        ready = dict(poll.poll(milliseconds))
        for descriptor in [each for each in self._streams if each in ready]:
            self._pass_on(descriptor)
        return channel in ready

    def finish(self) -> None:
        for descriptor in list(self._streams):
            os.set_blocking(descriptor, False)
            with suppress(BlockingIOError):
                self._pass_on(descriptor)
        for output in self._outputs.values():
            output.finish()

    def _pass_on(self, descriptor: int) -> None:
        key = self.speaker, self._streams[descriptor]
        if data := os.read(descriptor, _READ_BYTES):
            self._outputs.setdefault(key, LabelledOutput(*key)).write(data)
        else:
            del self._streams[descriptor]
