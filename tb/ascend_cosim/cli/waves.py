"""``ascend-cosim waves``: a run's waveform in GTKWave."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ascend_models.base.errors import UsageError

from . import invoke
from . import options as o

__all__ = ["waves"]


def waves(
    target: o.Target,
    out: Annotated[Path | None, Option(metavar="DIR", help="The folder of that run.")] = None,
) -> None:
    """Open the waves of the last `run --waves` in GTKWave.

    If there are none, it first repeats the last run, or the default one, to record them.
    """
    import shlex

    from .. import toolchain
    from ..results.result import RESULT_FILE, Result
    from ..runs.target import find_target
    from ..views.waves import SAVE_FILE, WAVE_FILE, open_viewer
    from .screen import Screen

    found = find_target(target)
    folder = o.output_path("run", out, target)
    if not ((folder / WAVE_FILE).exists() and (folder / SAVE_FILE).exists()):
        arguments = ["run", *found.arguments]
        if (folder / RESULT_FILE).exists():
            arguments = shlex.split(Result.read(folder).replay)[1:]
        arguments += ["--waves", f"--out={folder}"]
        invoke(arguments)
        if not (folder / WAVE_FILE).exists():
            raise UsageError(f"{found.name} takes no cycles, so it has no waves to open")
    with Screen() as screen:
        viewer = toolchain.provide("gtkwave", screen.progress)
    open_viewer(folder.absolute(), viewer)
