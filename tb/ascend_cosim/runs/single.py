"""One run in a process of its own, with its files in an output folder."""

from ..results.result import RESULT_FILE, Result
from ..support.folder import OutputFolder
from ..views.outputs import Outputs
from ..views.waves import SAVE_FILE, WAVE_FILE, WaveFilter
from .request import Request
from .simulator import COCOTB_RESULTS, SIMULATOR_LOG, Simulator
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
    out.prepare(names + [MICROCODE_FILE] * microcode, inputs=[request.target.file])
    build = request.build(folder / BUILD_LOG, terminal.progress, waves=waves is not None)
    terminal.simulating(request.target.name)
    outputs = Outputs(
        microcode=folder / MICROCODE_FILE if microcode else None,
        trace=folder / TRACE_FILE if trace else None,
        save_file=folder / SAVE_FILE if waves else None,
        wave_pes=waves.pes if waves else None,
    )
    with Simulator(build, folder, tests=[request.target.name], waves=waves) as simulator:
        result = simulator.run(
            request, terminal, timeout=timeout, keep_returns=keep_returns, outputs=outputs
        )
    result.write(folder)
    if waves and not out.wrote(WAVE_FILE):
        (folder / SAVE_FILE).unlink(missing_ok=True)
    return result
