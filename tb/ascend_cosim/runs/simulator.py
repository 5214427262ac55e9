"""A simulator process, seen from the process that starts it."""

import json
import math
import os
import pickle
import re
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Self

from ..results.result import Result
from ..sim import Build
from ..support.errors import SimulatorError, ToolchainError
from ..views.outputs import Outputs
from ..views.waves import WAVE_FILE, WaveFilter
from . import messages
from .pickling import pack_request
from .request import Request
from .terminal import Terminal

__all__ = ["SIMULATOR_LOG", "Simulator"]

SIMULATOR_LOG = "simulator.log"
_POLL_SECONDS = 0.1
_SECONDS_TO_EXIT = 120  # It may have a large waveform to finish.
# cocotb's own, with the garbage collector off until the test module has been imported.
_ENTRY_POINTS = (
    "gc:disable",
    "cocotb.logging:_configure",
    "cocotb._init:init_package_from_simulation",
    "cocotb.regression:_run_regression",
)


class Simulator:
    """One cocotb process, which runs requests in turn.

    Each of ``tests`` names a cocotb test that takes one request. With none, a single test takes any
    number. The log, the waves and cocotb's results.xml go to ``folder``. Once ``cancelled()``
    holds, a run ends with ``CancelledError``.
    """

    def __init__(
        self,
        build: Build,
        folder: Path,
        *,
        tests: Sequence[str] = (),
        waves: WaveFilter | None = None,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> None:
        self._cancelled = cancelled
        self.log = folder / SIMULATOR_LOG
        ours, theirs = socket.socketpair()
        lifeline, held = os.pipe()
        self._connection, self._lifeline = Connection(ours.detach()), os.fdopen(held, "wb")
        variables = {
            messages.CONNECTION: str(theirs.fileno()),
            messages.LIFELINE: str(lifeline),
            messages.TEST_NAMES: json.dumps(list(tests)),
            "PYGPI_USERS": ",".join(_ENTRY_POINTS),
            "COCOTB_ANSI_OUTPUT": "0",
            # A run is a function of its seed, even if a program iterates over a set.
            "PYTHONHASHSEED": "0",
        }
        with theirs, os.fdopen(lifeline, "rb"), self.log.open("w") as log:
            argv, environment = build.command(
                f"{__package__}.worker.cocotb_tests",
                results_xml=folder / "results.xml",
                env=variables,
                waves=folder / WAVE_FILE if waves else None,
                wave_pes=waves.pes if waves else None,
                wave_cycles=waves.cycles if waves else None,
            )
            try:
                # In a session of its own, so that Ctrl-C reaches only us, and we end it.
                self._process = subprocess.Popen(
                    argv,
                    cwd=folder,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    pass_fds=(theirs.fileno(), lifeline),
                    start_new_session=True,
                )
            except OSError as error:
                raise ToolchainError(f"cannot start {argv[0]}: {error.strerror}") from error

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def run(
        self,
        request: Request,
        terminal: Terminal,
        *,
        timeout: float | None = None,
        keep_returns: bool = False,
        outputs: Outputs | None = None,
    ) -> Result:
        """After a ``SimulatorError`` or an interrupt, the process is gone."""
        search_path = [str(Path(entry).absolute()) for entry in sys.path]
        job = messages.Job(
            pack_request(request),
            search_path,
            str(Path.cwd()),
            keep_returns,
            outputs or Outputs(),
        )
        try:
            with ExitStack() as debuggers:
                answer = self._converse(job, terminal, timeout, debuggers)
        except BaseException:
            self.kill()
            raise
        if isinstance(answer, messages.Refused):
            raise answer.error
        if answer.returns is None:
            return answer.result
        return replace(answer.result, returns=pickle.loads(answer.returns))

    def kill(self) -> None:
        """End it now, with anything that it started."""
        if self._process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def close(self) -> None:
        """Let it finish its files and exit."""
        self._connection.close()
        try:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_SECONDS_TO_EXIT)
        finally:
            self.kill()
            self._lifeline.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _converse(
        self, job: messages.Job, terminal: Terminal, timeout: float | None, debuggers: ExitStack
    ) -> messages.Finished | messages.Refused:
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        self._send(job)
        while True:
            if self._cancelled():
                raise CancelledError
            if time.monotonic() > deadline:
                raise SimulatorError(f"the run did not end within {timeout:g} s of wall time")
            if not self._connection.poll(_POLL_SECONDS):
                continue
            match message := self._receive():
                case messages.Output(stream, text):
                    terminal.write(stream, text)
                case messages.Prompt(text):
                    self._send(terminal.read_line(text))
                    deadline = math.inf  # Somebody is debugging.
                case messages.Attach(process_id, program):
                    from ..cpp.debugger import debugging

                    terminal.hand_over()
                    debuggers.enter_context(debugging(process_id, program, Terminal().progress))
                    self._send(None)
                    deadline = math.inf
                case messages.Broken(cause):
                    raise SimulatorError(f"the testbench failed: {cause}", self.log)
                case messages.Finished() | messages.Refused():
                    return message

    def _send(self, message: object) -> None:
        try:
            self._connection.send(message)
        except OSError:
            raise self._death() from None

    def _receive(self) -> object:
        try:
            return self._connection.recv()
        except (EOFError, OSError):
            raise self._death() from None

    def _death(self) -> SimulatorError:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(5)
        self.kill()
        status = self._process.returncode
        end = f"exited with status {status}"
        if status < 0:
            end = f"was ended by signal {-status} ({signal.strsignal(-status)})"
        tail = self.log.read_text(errors="replace")[-20_000:]
        clues = re.findall(r"^.*?((?:%Error|%Fatal|FATAL|\w+Error: ).*)$", tail, re.MULTILINE)
        clue = f": {clues[-1].strip()}" if clues else ""
        return SimulatorError(f"the simulator {end}{clue}", self.log)
