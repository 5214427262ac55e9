"""The processes that run a program's compiled code."""

import fcntl
import math
import os
import select
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .output import Relay
from .wire import LENGTH, ORDER, Command

__all__ = ["Child", "ChildGone", "Invocation", "Started", "is_traced"]

_MILLISECONDS_BETWEEN_LOOKS = 200
_MILLISECONDS_TO_DIE = 1000
_SECONDS_BEFORE_A_NOTE = 10


class ChildGone(Exception):
    """The process ended without a word. ``status`` is negative for a signal."""

    def __init__(self, status: int) -> None:
        super().__init__(status)
        self.status = status


class Invocation(NamedTuple):
    """How ``main`` is started."""

    arguments: tuple[str, ...] = ()
    variables: Mapping[str, str] = {}
    folder: str | None = None


class Child:
    """A process, which runs only between an order and its answer."""

    def __init__(self, channel: socket.socket, pid: int, relay: Relay) -> None:
        self.pid, self.relay = pid, relay
        self._socket, self.descriptor = channel, channel.fileno()

    def exchange(self, command: Command, context: int, payload: bytes = b"") -> bytes:
        """Give an order, and return the calls that answer it. Raises ``ChildGone``."""
        with suppress(ConnectionError):  # ``receive`` finds out how it ended.
            self._socket.sendall(ORDER.pack(command, context, len(payload)) + payload)
        return self.receive()

    def receive(self) -> bytes:
        note_at = time.monotonic() + _SECONDS_BEFORE_A_NOTE
        while not self.relay.until_readable(self._socket.fileno(), _MILLISECONDS_BETWEEN_LOOKS):
            if time.monotonic() > note_at and not is_traced(self.pid):
                note_at = math.inf
                print(
                    f"note: {self.relay.speaker} has made no runtime call for "
                    f"{_SECONDS_BEFORE_A_NOTE} s, and no other PE runs until it makes one. To wait "
                    "for another PE, use SHMEM, or a loop that sleeps",
                    file=sys.stderr,
                    flush=True,
                )
            self._check_alive()
        (size,) = LENGTH.unpack(self._read(LENGTH.size))
        return self._read(size)

    def forked(self, pid: int) -> "Child":
        """The copy that it has just made of itself. It sends the way there after its call."""
        _, (descriptor,), _, _ = socket.recv_fds(self._socket, 1, 1)
        os.set_inheritable(descriptor, False)
        return Child(socket.socket(fileno=descriptor), pid, self.relay)

    def is_about_to_end(self) -> bool:
        """For one that has been sent a signal, and no order."""
        poll = select.poll()
        poll.register(self._socket, select.POLLIN)
        return bool(poll.poll(_MILLISECONDS_TO_DIE))

    def close(self) -> None:
        self._socket.close()

    def _check_alive(self) -> None:
        pass

    def _status(self) -> int:
        """How a forked process has ended is for its parent to judge."""
        return 0

    def _read(self, size: int) -> bytes:
        parts = []
        while size:
            part = b""
            with suppress(ConnectionError):
                part = self._socket.recv(min(size, 1 << 24), socket.MSG_WAITALL)
            if not part:
                raise ChildGone(self._status())
            parts.append(part)
            size -= len(part)
        return b"".join(parts)


class Started(Child):
    """The process that ``main`` starts in. Neither it nor its children outlive this one."""

    def __init__(self, program: Path, invocation: Invocation, label: str) -> None:
        """The first of the arguments is the program's name."""
        channel, theirs = socket.socketpair()
        lifeline, self._lifeline = os.pipe()
        variables = {**invocation.variables, "ASCEND_COSIM_CHANNEL": str(theirs.fileno())}
        with theirs, os.fdopen(lifeline, "rb"):
            self._process = process = subprocess.Popen(
                invocation.arguments,
                executable=program,
                env=os.environ | variables,
                cwd=invocation.folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=(theirs.fileno(), lifeline),
                process_group=0,
            )
            # However we end, our side of the pipe closes, and the kernel then kills the child
            # together with all that it has started.
            fcntl.fcntl(lifeline, fcntl.F_SETOWN, -process.pid)
            fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
        streams = {getattr(process, name).fileno(): name for name in ("stdout", "stderr")}
        super().__init__(channel, process.pid, Relay(streams, label))

    def close(self) -> None:
        super().close()
        if is_traced(self.pid):  # So that the debugger shows an exit, and not a kill.
            self._process.wait()
        with suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        os.close(self._lifeline)
        with self._process:
            self.relay.finish()

    def _check_alive(self) -> None:
        """A process that it has started may hold the socket open after it has gone."""
        if self._process.poll() is not None:
            raise ChildGone(self._process.returncode)

    def _status(self) -> int:
        return self._process.wait()


def is_traced(process_id: int) -> bool:
    """Whether a debugger holds this process."""
    try:
        return "TracerPid:\t0\n" not in Path(f"/proc/{process_id}/status").read_text("latin-1")
    except OSError:
        return False
