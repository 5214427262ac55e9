"""``ascend-cosim run``: one run, and its report."""

from typing import Annotated

from typer import Option

from ascend_models.settings.options import Options

from . import options as o
from .run_options import with_run_options
from .status import Status

__all__ = ["run"]


@with_run_options(interactive=True)
def run(
    target: o.Target,
    options: Options,
    waves: Annotated[bool, Option("--waves", help="Write an FST and a GTKWave save file.")] = False,
    wave_pes: Annotated[
        str | None, Option(metavar="0,2-3", help="Write waves, of these PEs only.")
    ] = None,
    wave_cycles: Annotated[
        str | None, Option(metavar="FIRST-LAST", help="Write waves, of these cycles only.")
    ] = None,
    trace: Annotated[bool, Option("--trace", help="Write a timeline for Perfetto.")] = False,
    out: o.Out = None,
    timeout: o.Timeout = None,
    dump_microcode: Annotated[
        bool, Option("--dump-microcode", help="Write the CCU launches as a ccu-case file.")
    ] = False,
) -> Status:
    """Run a program on the RTL, and report what it found."""
    from ..results.result import JUNIT_FILE
    from ..runs.request import make_request
    from ..runs.single import MICROCODE_FILE, TRACE_FILE, run_into
    from ..support.folder import OutputFolder
    from ..views.waves import WAVE_FILE, WaveFilter
    from .screen import Screen

    with OutputFolder(o.output_path("run", out, target)) as folder, Screen() as screen:
        request = make_request(target, options, screen.progress)
        recording = None
        if waves or wave_pes is not None or wave_cycles is not None:
            recording = WaveFilter.parse(wave_pes, wave_cycles, request.pes)
        result = run_into(
            folder,
            request,
            screen,
            waves=recording,
            timeout=timeout,
            microcode=dump_microcode,
            trace=trace,
        )
        from rich.text import Text

        from ..results.summary import short_path, summarise

        screen.show(summarise(result))
        files = {
            "Output": "",
            "JUnit": JUNIT_FILE,
            "Waves": WAVE_FILE,
            "Timeline": TRACE_FILE,
            "Microcode": MICROCODE_FILE,
        }
        for title, name in files.items():
            if not name or folder.wrote(name):
                screen.show(Text.assemble((f"{title}: ", "dim"), short_path(folder.path / name)))
        if recording and not folder.wrote(WAVE_FILE):
            screen.show("No waves were written: nothing happened in the cycles asked for.")
        had_no_microcode = dump_microcode and not folder.wrote(MICROCODE_FILE)
    if not result.passed:
        return Status.FAILED
    return Status.USAGE if had_no_microcode else Status.PASSED
