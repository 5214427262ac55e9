"""A simulator process, seen from the process that starts it."""

import json
import math
import os
import pickle
import re
import select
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

from ascend_models.base.address_space import limit_text
from ascend_models.engine.lateness import Visits

from ..results.result import Result
from ..sim import Build
from ..support.errors import SimulatorError, ToolchainError
from ..support.our_files import LOG_HEADER
from ..views.outputs import Outputs
from ..views.waves import WAVE_FILE, WaveFilter
from . import messages
from .pickling import pack_request
from .request import Request
from .terminal import Terminal

__all__ = ["COCOTB_RESULTS", "SIMULATOR_LOG", "THREADS", "Simulator"]

SIMULATOR_LOG = "simulator.log"
COCOTB_RESULTS = "results.xml"
_POLL_SECONDS = 0.1
_PIPE_BYTES = 1 << 20  # The most that a pipe can hold.
_CLUE_BYTES = 20_000
# It prints this during a run, among the program's own output.
_ICARUS_NOTICE = re.compile(rb"FST info: dumpfile .* opened for output\.\n")
_SECONDS_TO_EXIT = 120  # It may have a large waveform to finish.
THREADS = "ASCEND_COSIM_THREADS"
"""The variable that fixes how many threads simulate the RTL, in place of the free cores."""
# cocotb's own, after quicker imports, and with the garbage collector off until the tests are in.
_ENTRY_POINTS = (
    "gc:disable",
    "ascend_cosim.support.start_up:import_amaranth",
    "ascend_cosim.support.start_up:import_cocotb",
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
        one_thread: bool = False,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> None:
        self._cancelled = cancelled
        self.visits: tuple[Visits, ...] = ()
        """The steps of the last run that ended, if its request asked for them."""
        self.log = folder / SIMULATOR_LOG
        ours, theirs = socket.socketpair()
        lifeline, held = os.pipe()
        self._connection, self._lifeline = Connection(ours.detach()), os.fdopen(held, "wb")
        (out, their_out), (err, their_err) = os.pipe(), os.pipe()
        self._pipes = {"stdout": os.fdopen(out, "rb", 0), "stderr": os.fdopen(err, "rb", 0)}
        # We hold the other ends too, so that a pipe is readable only if it has data.
        self._their_pipes = os.fdopen(their_out, "wb"), os.fdopen(their_err, "wb")
        self._printed = dict.fromkeys(self._pipes, b"")
        """The end of what the present run has written to each."""
        variables = {
            messages.OUTPUT_PIPES: f"{their_out} {their_err}",
            messages.CONNECTION: str(theirs.fileno()),
            messages.LIFELINE: str(lifeline),
            messages.TEST_NAMES: json.dumps(list(tests)),
            "COCOTB_ANSI_OUTPUT": "0",
            # A run is a function of its seed, even if a program iterates over a set.
            "PYTHONHASHSEED": "0",
        }
        if one_thread:
            variables[THREADS] = "1"
        with theirs, os.fdopen(lifeline, "rb"), self.log.open("w") as log:
            print(LOG_HEADER, file=log, flush=True)
            argv, environment = build.command(
                f"{__package__}.worker.cocotb_tests",
                results_xml=folder / COCOTB_RESULTS,
                env=variables,
                entry_points=_ENTRY_POINTS,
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
                    pass_fds=(theirs.fileno(), lifeline, their_out, their_err),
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
        heartbeat: Callable[[messages.Heartbeat], None] = lambda _: None,
    ) -> Result:
        """After a ``SimulatorError`` or an interrupt, the process is gone."""
        search_path = [str(Path(entry).absolute()) for entry in sys.path]
        job = messages.Job(
            pack_request(request),
            search_path,
            str(Path.cwd()),
            keep_returns,
            outputs or Outputs(),
            terminal.traits,
            request.early_input,
        )
        try:
            with ExitStack() as debuggers:
                answer = self._converse(job, terminal, timeout, debuggers, heartbeat)
        except BaseException:
            self.kill()
            raise
        finally:
            self._end_lines(terminal)
        if isinstance(answer, messages.Refused):
            raise answer.error
        self.visits = answer.visits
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
            for file in (self._lifeline, *self._pipes.values(), *self._their_pipes):
                file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _converse(
        self,
        job: messages.Job,
        terminal: Terminal,
        timeout: float | None,
        debuggers: ExitStack,
        heartbeat: Callable[[messages.Heartbeat], None],
    ) -> messages.Finished | messages.Refused:
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        self._send(job)
        wants_input = False
        while True:
            if self._cancelled():
                raise CancelledError
            if time.monotonic() > deadline:
                raise SimulatorError(f"the run did not end within {timeout:g} s of wall time")
            if wants_input:
                began = time.monotonic()
                if (data := terminal.read(_POLL_SECONDS)) is not None:
                    wants_input = False
                    self._send(data)
                if job.streams.terminals[0]:  # The time that a person takes to type is not counted.
                    deadline += time.monotonic() - began
                continue
            if not self._relay_output(terminal):
                continue
            match message := self._receive():
                case messages.Heartbeat():
                    if not self._open_lines():  # Progress must not break into the program's.
                        heartbeat(message)
                case messages.Prompt():
                    wants_input = True
                case messages.Attach(process_id, program):
                    from ..cpp.debugger import debugging

                    terminal.hand_over()
                    debuggers.enter_context(debugging(process_id, program, Terminal().progress))
                    self._send(None)
                    deadline = math.inf
                case messages.Broken(cause):
                    raise SimulatorError(cause, self.log)
                case messages.Finished() | messages.Refused():
                    return message

    def _relay_output(self, terminal: Terminal) -> bool:
        """Returns whether a message is waiting. What was printed before it comes out first."""
        poll = select.poll()
        poll.register(self._connection, select.POLLIN)
        for pipe in self._pipes.values():
            poll.register(pipe, select.POLLIN)
        # The second look sees all that was written before a message that the first one saw.
        has_message = self._connection.fileno() in dict(poll.poll(1000 * _POLL_SECONDS))
        ready = dict(poll.poll(0))
        for stream, pipe in self._pipes.items():
            if pipe.fileno() in ready:
                terminal.write(stream, data := _ICARUS_NOTICE.sub(b"", pipe.read(_PIPE_BYTES)))
                self._printed[stream] = (self._printed[stream] + data)[-_CLUE_BYTES:]
        return has_message

    def _open_lines(self) -> list[str]:
        """The streams on which the program is in the middle of a line."""
        return [name for name, text in self._printed.items() if text[-1:] not in (b"", b"\n")]

    def _end_lines(self, terminal: Terminal) -> None:
        """So that the report begins on a line of its own."""
        for stream in self._open_lines():
            terminal.write(stream, b"\n")
        self._printed = dict.fromkeys(self._pipes, b"")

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
        # During a run, the simulator's own last words go where the program's output goes.
        with self.log.open("ab") as log:
            log.writelines(self._printed.values())
        tail = self.log.read_text(errors="replace")[-2 * _CLUE_BYTES :]
        clues = re.findall(r"^.*?((?:%Error|%Fatal|FATAL|\w+Error: ).*)$", tail, re.MULTILINE)
        clue = f": {clues[-1].strip()}" if clues else ""
        cause = "; ".join(filter(None, (f"the simulator {end}{clue}", limit_text())))
        return SimulatorError(cause, self.log)
