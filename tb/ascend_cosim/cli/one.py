"""The commands about one run: ``run`` and ``waves``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from . import options as o
from .status import Status

__all__ = ["run", "waves"]


def run(
    target: o.Target,
    chip: o.Chip = None,
    pes: o.Pes = None,
    sim: o.Sim = "verilator",
    seed: o.Seed = 0,
    params: o.Params = None,
    waves: Annotated[bool, Option("--waves", help="Write an FST and a GTKWave save file.")] = False,
    wave_pes: Annotated[
        str | None, Option(metavar="0,2-3", help="Write waves, of these PEs only.")
    ] = None,
    wave_cycles: Annotated[
        str | None, Option(metavar="FIRST-LAST", help="Write waves, of these cycles only.")
    ] = None,
    trace: Annotated[bool, Option("--trace", help="Write a timeline for Perfetto.")] = False,
    out: o.Out = None,
    timing: o.Timing = "default",
    timing_values: o.TimingValues = None,
    max_cycles: o.MaxCycles = None,
    poll_limit: o.PollLimit = None,
    check: o.Check = True,
    timeout: o.Timeout = None,
    pdb: Annotated[bool, Option("--pdb", help="Debug in the frame of the first error.")] = False,
    dump_microcode: Annotated[
        bool, Option("--dump-microcode", help="Write the CCU launches as a ccu-case file.")
    ] = False,
) -> Status:
    """Run a program on the RTL, and report what it found."""
    from rich.text import Text

    from ..results.summary import short_path, summarise
    from ..runs.request import Options, make_request
    from ..runs.single import MICROCODE_FILE, TRACE_FILE, run_into
    from ..views.waves import WAVE_FILE, WaveFilter
    from .screen import Screen

    options = Options(
        chip=chip,
        pes=pes,
        sim=sim,
        seed=seed,
        params=o.assignments("-p", params),
        timing=timing,
        timing_values=o.timing_values(timing_values),
        max_cycles=max_cycles,
        poll_limit=poll_limit,
        check=check,
        pdb=pdb,
    )
    request = make_request(target, options)
    folder = out or o.default_folder("run", request.target.name)
    recording = None
    if waves or wave_pes is not None or wave_cycles is not None:
        recording = WaveFilter.parse(wave_pes, wave_cycles, request.pes)
    with Screen() as screen:
        result = run_into(
            folder,
            request,
            screen,
            waves=recording,
            timeout=timeout,
            microcode=dump_microcode,
            trace=trace,
        )
        screen.show(summarise(result))
        files = {
            "Output": "",
            "Waves": WAVE_FILE,
            "Timeline": TRACE_FILE,
            "Microcode": MICROCODE_FILE,
        }
        for title, name in files.items():
            if (folder / name).exists():
                screen.show(Text.assemble((f"{title}: ", "dim"), short_path(folder / name)))
        if recording and not (folder / WAVE_FILE).exists():
            screen.show("No waves were written: nothing happened in the cycles asked for.")
    if not result.passed:
        return Status.FAILED
    had_no_microcode = dump_microcode and not (folder / MICROCODE_FILE).exists()
    return Status.USAGE if had_no_microcode else Status.PASSED


def waves(
    target: o.Target,
    out: Annotated[Path | None, Option(metavar="DIR", help="The folder of that run.")] = None,
) -> None:
    """Open the waves of the last `run --waves` in GTKWave.

    If there are none, it first repeats the last run, or the default one, to record them.
    """
    import shlex

    from ascend_models.base.errors import UsageError

    from .. import toolchain
    from ..results.result import RESULT_FILE, Result
    from ..runs.target import find_target
    from ..views.waves import SAVE_FILE, open_viewer
    from . import app
    from .screen import Screen

    found = find_target(target)
    folder = out or o.default_folder("run", found.name)
    if not (folder / SAVE_FILE).exists():
        arguments = ["run", found.argument]
        if (folder / RESULT_FILE).exists():
            arguments[2:] = shlex.split(Result.read(folder).replay)[3:]
        app([*arguments, "--waves", f"--out={folder}"], standalone_mode=False)
        if not (folder / SAVE_FILE).exists():
            raise UsageError(f"{found.name} takes no cycles, so it has no waves to open")
    with Screen() as screen:
        viewer = toolchain.provide("gtkwave", screen.progress)
    open_viewer(folder.absolute(), viewer)
