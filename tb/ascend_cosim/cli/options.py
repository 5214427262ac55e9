"""Arguments that several commands share. Those that decide a run are in ``run_options``."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

__all__ = [
    "CAMPAIGN_TIMEOUT",
    "FirstSeed",
    "Jobs",
    "Out",
    "Scheduler",
    "Seeds",
    "Target",
    "Timeout",
    "output_path",
]

CAMPAIGN_TIMEOUT = 1800
"""Seconds after which one run among many counts as hung."""

Target = Annotated[
    list[str],
    Argument(
        metavar="TARGET...",
        help="A workload, a .py program, C++ files, a cosim.toml or its folder, or a ccu-case.",
    ),
]
Timeout = Annotated[
    float | None, Option(metavar="SECONDS", min=0, help="Give a run up after this much wall time.")
]
Out = Annotated[Path | None, Option(metavar="DIR", help="The output folder.  [default: in build/]")]
Seeds = Annotated[int, Option(metavar="N", min=1, max=100_000, help="How many seeds to run.")]
FirstSeed = Annotated[int, Option(metavar="N", help="The seed to start from.")]
Jobs = Annotated[
    int | None,
    Option("-j", "--jobs", metavar="N", min=1, help="Simulators at once.  [default: one a core]"),
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
]


def output_path(command: str, out: Path | None, targets: Sequence[str] = ()) -> Path:
    """``out``, or else the command's folder in build/, and in that the first target's."""
    from ..runs.target import likely_name

    return out or Path("build", command, likely_name(targets) if targets else "")
