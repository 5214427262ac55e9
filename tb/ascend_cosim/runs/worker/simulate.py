"""What a user's cocotb test has of the whole system: ``dut``, and ``simulate`` to run kernels."""

import os
import pickle
import sys
import time
import traceback
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import cocotb
from cocotb.task import Task
from cocotb.triggers import Timer, select

from ascend_models.base.errors import UsageError
from ascend_models.settings.options import Options

from ...results.result import RESULT_FILE, Result
from ...sim.dut import SystemHandle
from ...sim.runtime import runtime
from ...support.errors import SimulatorError
from ...support.folder import OutputFolder
from ...views.outputs import Outputs
from ..own_tests import NOT_LOADED, SETUP, Setup
from ..request import Request, make_request
from ..target import TargetLike
from .cpp_tools import WorkerTools
from .running import run_request

__all__ = ["simulate", "start_tests"]

_CYCLES_AFTER_A_RUN = 10_000
_CYCLES_BETWEEN_LOOKS_AT_THE_TIME = 100


@dataclass
class _Runs:
    is_running: bool = False
    guard: Task[None] | None = None


_runs = _Runs()


async def simulate(
    dut: Any,
    target: TargetLike,
    *,
    timeout: float | None = None,
    out: str | os.PathLike[str] | None = None,
    waves: bool = False,
    **options: Any,
) -> Result:
    """Reset the system, run a workload, a file or a ``@program`` on it, and return the result.

    The arguments are those of ``ascend_cosim.run``, and default to those of ``ascend-cosim test``.
    The hardware is that of ``dut``, and a run may use fewer of its PEs. Raises ``UsageError``.
    """
    if not isinstance(dut, SystemHandle):
        raise UsageError("simulate needs the dut of a test that `ascend-cosim test` has started")
    if _runs.is_running:
        raise UsageError("the system takes one run at a time; await the other simulate first")
    if waves and not _setup().save_file:
        raise UsageError("waves need a build of their own; give --waves to `ascend-cosim test`")
    if _runs.guard:
        _runs.guard.cancel()
    request = _request(target, options)
    _runs.is_running = True
    try:
        with nullcontext() if out is None else OutputFolder(Path(out)) as folder:
            if folder:
                folder.prepare([RESULT_FILE], inputs=[request.target.file])
            outputs = Outputs(save_file=_setup().save_file)
            run = run_request(dut, request, outputs, WorkerTools(None, request.executable))
            result, _ = await run if timeout is None else (await select(run, _expiry(timeout)))[1]
            if folder:
                result.write(folder.path)
    finally:
        _runs.is_running = False
    print(result.summary(), flush=True)
    _runs.guard = cocotb.start_soon(_fail_a_test_that_waits_for_ever())
    return result


def _request(target: TargetLike, keywords: dict[str, Any]) -> Request:
    setup = _setup()
    given = {
        name: value for name, value in Options.spelt_out(keywords).items() if value is not None
    }
    for name, value in given.items():
        if isinstance(default := getattr(setup.options, name, None), Mapping):
            given[name] = {**default, **Options.declared()[name].checked(value)}
    options = setup.options.changed(**given)
    own_changes = (options.replace, options.compare) != (
        setup.options.replace,
        setup.options.compare,
    )
    request = make_request(target, options, _say, None if own_changes else setup.changes)
    fits = {
        "--sim": options.sim == setup.options.sim,
        "--chip and --rtl": request.chip.config == setup.chip.config,
        "--pes": request.pes <= setup.pes,
        "--replace and --compare": request.changes == setup.changes,
    }
    for flags, does_fit in fits.items():
        if not does_fit:
            raise UsageError(
                f"this run needs other hardware than dut, which is {setup.pes} PEs of "
                f"{setup.chip.name} on {setup.options.sim}; give {flags} to `ascend-cosim test`"
            )
    return request


async def _expiry(seconds: float) -> Any:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        await Timer(_CYCLES_BETWEEN_LOOKS_AT_THE_TIME, "ns")
    raise SimulatorError(f"the run did not end within {seconds:g} s of wall time")


async def _fail_a_test_that_waits_for_ever() -> None:
    await Timer(_CYCLES_AFTER_A_RUN, "ns")
    raise AssertionError(
        f"the test is still waiting {_CYCLES_AFTER_A_RUN:,} cycles after its run ended, "
        "and no unit gets a clock edge outside a run"
    )


def _say(text: str) -> None:
    print(text, file=sys.stderr)


@cache
def _setup() -> Setup:
    setup: Setup = pickle.loads(Path(os.environ[SETUP]).read_bytes())
    return setup


def start_tests() -> None:
    """The simulator calls this in place of cocotb's own start, once cocotb is set up."""
    from cocotb import regression

    setup = _setup()
    runtime().library.cosim_stop()
    cocotb.top = SystemHandle(cocotb.top, setup.chip.config, setup.pes)  # type: ignore[assignment]
    sys.path.insert(0, str(setup.file.parent))
    sys.dont_write_bytecode = True
    try:
        if setup.file.stem in sys.modules:
            raise UsageError(f"Python has a module called {setup.file.stem}; rename the file")
        regression._run_regression()  # noqa: SLF001 - It is cocotb's documented entry point.
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [each for each in frames if Path(each.filename).is_relative_to(setup.file.parent)]
        _say(
            "".join([*traceback.format_list(own), *traceback.format_exception_only(error)]).rstrip()
        )
        sys.stdout.flush()
        os._exit(NOT_LOADED)
