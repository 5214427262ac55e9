"""One run in a process of its own, with its files in an output folder."""

import time
from contextlib import ExitStack

from ascend_models.base.errors import UsageError

from ..results.result import JUNIT_FILE, RESULT_FILE, Result
from ..support.files import write_whole
from ..support.folder import OutputFolder
from ..views.outputs import Outputs
from ..views.waves import SAVE_FILE, WAVE_FILE, WaveFilter
from .forecast import Forecast
from .messages import Heartbeat
from .request import Request
from .simulator import COCOTB_RESULTS, SIMULATOR_LOG, Simulator
from .suites import run_each_test
from .terminal import Terminal

__all__ = ["BUILD_LOG", "MICROCODE_FILE", "TRACE_FILE", "run_into"]

BUILD_LOG = "build.log"
MICROCODE_FILE = "microcode.json"
TRACE_FILE = "trace.json"


def run_into(
    out: OutputFolder,
    request: Request,
    terminal: Terminal,
    *,
    waves: WaveFilter | None = None,
    timeout: float | None = None,
    keep_returns: bool = False,
    microcode: bool = False,
    trace: bool = False,
) -> Result:
    folder, names = out.path, [RESULT_FILE, COCOTB_RESULTS, SIMULATOR_LOG, BUILD_LOG]
    names += [WAVE_FILE, SAVE_FILE] * bool(waves) + [TRACE_FILE] * trace
    names += [JUNIT_FILE] * request.may_be_many_tests
    out.prepare(names + [MICROCODE_FILE] * microcode, inputs=[request.target.file])
    build = request.build(folder / BUILD_LOG, terminal.progress, waves=waves is not None)
    outputs = Outputs(
        microcode=folder / MICROCODE_FILE if microcode else None,
        trace=folder / TRACE_FILE if trace else None,
        save_file=folder / SAVE_FILE if waves else None,
        wave_pes=waves.pes if waves else None,
    )
    is_debugged = request.options.pdb or request.options.gdb is not None
    is_watched = waves or trace or microcode or is_debugged
    # A process that takes any number of runs forks for each, and so cannot write waves.
    tests = [] if request.may_be_many_tests and not is_watched else [request.target.name]
    simulators: list[Simulator] = []

    def start() -> None:
        simulators.append(stack.enter_context(Simulator(build, folder, tests=tests, waves=waves)))

    def run(each: Request) -> Result:
        if each.test and is_watched:
            raise UsageError(
                "waves, a trace, microcode and a debugger are for one test at a time; choose it, "
                f"as in --gtest_filter {each.test}"
            )
        if not simulators:
            start()
            terminal.simulating(request.target.name)
        elif not simulators[-1].alive:
            start()
        forecast, began = Forecast(each, waves is not None), time.monotonic()

        def show(beat: Heartbeat) -> None:
            if not is_debugged:
                terminal.report(forecast.describe(beat, time.monotonic() - began))

        result = simulators[-1].run(
            each,
            terminal,
            timeout=timeout,
            keep_returns=keep_returns,
            outputs=outputs,
            heartbeat=show,
        )
        if result.passed:
            forecast.passed(result.cycles, time.monotonic() - began)
        return result

    with ExitStack() as stack:
        result = run_each_test(request, run)
    result.write(folder)
    if result.tests:
        from ..results.junit import suite_xml

        write_whole(folder / JUNIT_FILE, suite_xml(result))
    if waves and not out.wrote(WAVE_FILE):
        (folder / SAVE_FILE).unlink(missing_ok=True)
    return result
