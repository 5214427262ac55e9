"""The process that runs one PE's compiled code, and its output."""

import fcntl
import math
import os
import select
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from .wire import LENGTH, ORDER, Command

__all__ = ["Child", "ChildGone", "LabelledOutput", "is_traced"]

_READ_BYTES = 1 << 16
_LONGEST_LINE = 1 << 16
_MILLISECONDS_BETWEEN_LOOKS = 200
_SECONDS_BEFORE_A_NOTE = 10


class ChildGone(Exception):
    """The process ended without a word. ``status`` is negative for a signal."""

    def __init__(self, status: int) -> None:
        super().__init__(status)
        self.status = status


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


class Child:
    """It runs only between an order and its answer, and never outlives this process."""

    def __init__(self, argv: Sequence[str], program: Path, label: str, debugged: bool) -> None:
        self._label = label
        self._socket, theirs = socket.socketpair()
        lifeline, self._lifeline = os.pipe()
        variables = {"ASCEND_COSIM_CHANNEL": str(theirs.fileno())}
        if debugged:
            variables["ASCEND_COSIM_DEBUGGED"] = "1"
        with theirs, os.fdopen(lifeline, "rb"):
            self._process = subprocess.Popen(
                argv,
                executable=program,
                env=os.environ | variables,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=(theirs.fileno(), lifeline),
                process_group=0,
            )
            # However we end, our side of the pipe closes, and the kernel then kills the child
            # together with all that it has started.
            fcntl.fcntl(lifeline, fcntl.F_SETOWN, -self.pid)
            fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
        self._outputs = {
            getattr(self._process, stream).fileno(): LabelledOutput(label, stream)
            for stream in ("stdout", "stderr")
        }
        self._poll = select.poll()
        for descriptor in (*self._outputs, self._socket.fileno()):
            self._poll.register(descriptor, select.POLLIN)

    @property
    def pid(self) -> int:
        return self._process.pid

    def exchange(self, command: Command, context: int, payload: bytes = b"") -> bytes:
        """Give an order, and return the calls that answer it. Raises ``ChildGone``."""
        with suppress(ConnectionError):  # ``receive`` finds out how it ended.
            self._socket.sendall(ORDER.pack(command, context, len(payload)) + payload)
        return self.receive()

    def receive(self) -> bytes:
        note_at = time.monotonic() + _SECONDS_BEFORE_A_NOTE
        while not self._relay_output(_MILLISECONDS_BETWEEN_LOOKS):
            if time.monotonic() > note_at and not is_traced(self.pid):
                note_at = math.inf
                print(
                    f"note: {self._label} has made no runtime call for {_SECONDS_BEFORE_A_NOTE} s, "
                    "and no other PE runs until it makes one. To wait for another PE, use SHMEM, "
                    "and not a file, a socket or a lock",
                    file=sys.stderr,
                    flush=True,
                )
            # A process that it forked may hold the socket open after it has gone.
            if self._process.poll() is not None:
                raise ChildGone(self._process.returncode)
        (size,) = LENGTH.unpack(self._read(LENGTH.size))
        return self._read(size)

    def close(self) -> None:
        self._socket.close()
        if is_traced(self.pid):  # So that the debugger shows an exit, and not a kill.
            self._process.wait()
        with suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        os.close(self._lifeline)
        with self._process:
            for descriptor, output in self._outputs.items():
                os.set_blocking(descriptor, False)
                with suppress(BlockingIOError):
                    output.write(os.read(descriptor, _READ_BYTES))
                output.finish()

    def _read(self, size: int) -> bytes:
        parts = []
        while size:
            part = b""
            with suppress(ConnectionError):
                part = self._socket.recv(min(size, 1 << 24), socket.MSG_WAITALL)
            if not part:
                raise ChildGone(self._process.wait())
            parts.append(part)
            size -= len(part)
        return b"".join(parts)

    def _relay_output(self, milliseconds: int) -> bool:
        """Returns whether a message is waiting. What was printed before it comes out first."""
        has_message = False
        for descriptor, _ in self._poll.poll(milliseconds):
            if descriptor not in self._outputs:
                has_message = True
            elif data := os.read(descriptor, _READ_BYTES):
                self._outputs[descriptor].write(data)
            else:
                self._poll.unregister(descriptor)
        return has_message


def is_traced(process_id: int) -> bool:
    """Whether a debugger holds this process."""
    try:
        return "TracerPid:\t0\n" not in Path(f"/proc/{process_id}/status").read_text("latin-1")
    except OSError:
        return False
