"""A batch: requests on one build, run as the named cocotb tests of one simulator process."""

import math
import shutil
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from ascend_models.base.errors import UsageError
from ascend_models.engine.lateness import Visits

from ..results.result import Result
from ..runs.request import Request
from ..runs.simulator import Simulator
from ..runs.terminal import Transcript
from ..sim import Build
from ..sim.compilers import digest
from ..support import cache
from ..support.errors import SimulatorError

__all__ = ["Attempt", "Batch", "Spread", "make_batches", "run_batch"]

Batch = Sequence[Request]

_LOG_BYTES = 1 << 15


@dataclass(frozen=True, kw_only=True)
class Attempt:
    """What became of a request: a result, or the ``crash`` that kept it from having one."""

    request: Request
    result: Result | None = None
    crash: str = ""
    seconds: float = 0
    output: str = ""
    """What the program printed, and after a crash the end of the simulator's log."""
    visits: tuple[Visits, ...] = ()

    @property
    def passed(self) -> bool:
        return self.result is not None and self.result.passed


Spread = Callable[[Sequence[Request], Callable[[Attempt], None]], None]
"""Runs requests side by side, and reports each attempt as it ends."""


def make_batches(requests: Sequence[Request], workers: int, largest: int) -> list[Batch]:
    """Large enough to share a process's start-up, and small enough to keep each worker busy."""
    by_build = defaultdict(list)
    for request in requests:
        built_pes = (request.pes - 1).bit_length()
        hardware = repr(request.chip.config), digest([request.changes])
        by_build[request.options.sim, hardware, -built_pes].append(request)
    batches: list[Batch] = []
    for _, sharing in sorted(by_build.items()):  # The slowest first: Icarus, and many PEs.
        count = min(len(sharing), max(workers, math.ceil(len(sharing) / largest)))
        batches += [sharing[first::count] for first in range(count)]
    return batches


def run_batch(
    build: Build, batch: Batch, timeout: float | None, cancelled: Callable[[], bool]
) -> Iterator[Attempt]:
    """After a crash or a hang, a new process takes the rest. Raises ``CancelledError``."""
    waiting, folder = deque(batch), cache.scratch("logs")
    try:
        while waiting:
            tests = [f"{each.name}/seed={each.options.seed}" for each in waiting]
            # The other cores are for the other batches.
            with Simulator(
                build, folder, tests=tests, one_thread=True, cancelled=cancelled
            ) as simulator:
                while waiting:
                    attempt = _attempt(simulator, waiting.popleft(), timeout)
                    yield attempt
                    if attempt.result is None:
                        simulator.kill()
                        break
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _attempt(simulator: Simulator, request: Request, timeout: float | None) -> Attempt:
    transcript, began = Transcript(), time.monotonic()
    result, crash = None, ""
    try:
        result = simulator.run(request, transcript, timeout=timeout)
    except UsageError as error:
        crash = str(error)
    except SimulatorError as error:
        crash = error.cause
        transcript.write("stderr", simulator.log.read_bytes()[-_LOG_BYTES:])
    seconds = time.monotonic() - began
    return Attempt(
        request=request,
        result=result,
        crash=crash,
        seconds=seconds,
        output=transcript.text,
        visits=simulator.visits if result else (),
    )
