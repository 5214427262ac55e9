"""The Python way in: ``run`` for one run, and ``Session`` for many."""

import os
import shutil
import tempfile
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Self

from ascend_models.base.errors import UsageError
from ascend_models.settings.options import Options

from ..results.result import Result
from ..support import cache
from ..support.errors import ToolchainError
from ..support.folder import OutputFolder
from ..views.waves import WaveFilter
from .request import Request, make_request
from .simulator import Simulator
from .single import BUILD_LOG, run_into
from .suites import run_each_test
from .target import TargetLike
from .terminal import Terminal

__all__ = ["Session", "run"]


class Session:
    """Runs programs, keeping one simulator process for each build so that a run starts at once.

    Every run starts from reset. ``sim`` and ``timeout`` (wall seconds) are defaults for ``run``,
    and ``verbose`` prints each summary. Use it in a ``with`` block, from one thread.
    """

    def __init__(
        self, *, sim: str = "verilator", timeout: float | None = None, verbose: bool = False
    ) -> None:
        self._sim, self._timeout, self._verbose = sim, timeout, verbose
        self._terminal = Terminal()
        self._simulators: dict[Path, Simulator] = {}
        self._logs: Path | None = None
        self._logs_were_cited = False

    def run(
        self,
        target: TargetLike,
        *,
        timeout: float | None = None,
        out: str | os.PathLike[str] | None = None,
        waves: bool = False,
        **options: Any,
    ) -> Result:
        """Run a workload, a file, a list of C++ files or a ``@program``. A failure is a result too.

        ``options`` are the command line's, such as ``chip``, ``pes``, ``seed`` and ``params``; they
        are the fields of ``Options``. ``timing`` may also be a mapping of keys. A run with ``out``
        gets a process of its own, and writes result.json and its logs there.

        Raises ``UsageError`` for bad input, ``SimulatorError`` if the simulator crashes or passes
        the ``timeout``, and ``ToolchainError`` if it cannot be built. The session stays usable.
        """
        if waves and out is None:
            raise UsageError("waves=True needs out=, the folder to write them to")
        sim = options.pop("sim", None) or self._sim
        timeout = self._timeout if timeout is None else timeout
        with nullcontext() if out is None else OutputFolder(Path(out)) as folder:
            request = make_request(
                target, Options().changed(sim=sim, **options), self._terminal.progress
            )
            if folder is None:
                result = run_each_test(request, lambda each: self._run_shared(each, timeout))
            else:
                result = run_into(
                    folder,
                    request,
                    self._terminal,
                    waves=WaveFilter() if waves else None,
                    timeout=timeout,
                    keep_returns=True,
                )
        if self._verbose:
            encoding = self._terminal.traits.encoding
            print(result.summary().encode(encoding, "backslashreplace").decode(encoding))
        return result

    def close(self) -> None:
        while self._simulators:
            self._simulators.popitem()[1].close()
        if self._logs and not self._logs_were_cited:
            shutil.rmtree(self._logs, ignore_errors=True)
        self._logs = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run_shared(self, request: Request, timeout: float | None) -> Result:
        self._logs = self._logs or cache.scratch("logs")
        try:
            build = request.build(self._logs / BUILD_LOG, self._terminal.progress)
            simulator = self._simulators.get(build.folder)
            if simulator is None or not simulator.alive:
                if simulator is not None:
                    simulator.close()
                folder = Path(tempfile.mkdtemp(prefix=f"{build.sim}-", dir=self._logs))
                simulator = self._simulators[build.folder] = Simulator(build, folder)
            return simulator.run(request, self._terminal, timeout=timeout, keep_returns=True)
        except ToolchainError:
            self._logs_were_cited = True
            raise


def run(target: TargetLike, **options: Any) -> Result:
    """Run one workload, file or ``@program``. The arguments are those of ``Session.run``."""
    with Session() as session:
        return session.run(target, **options)
