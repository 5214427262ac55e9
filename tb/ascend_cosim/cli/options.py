"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

__all__ = [
    "Check",
    "Chip",
    "FirstSeed",
    "Jobs",
    "MaxCycles",
    "Out",
    "Params",
    "Pes",
    "PollLimit",
    "Scheduler",
    "Seed",
    "Seeds",
    "Sim",
    "Target",
    "Timeout",
    "Timing",
    "TimingValues",
    "assignments",
    "default_folder",
    "timing_values",
]

Target = Annotated[
    str,
    Argument(metavar="TARGET", help="A workload's name, a .py program or a ccu-case .json file."),
]
Chip = Annotated[
    str | None, Option("--chip", metavar="CHIP", help="Such as 910B1 or 950; `list` shows them.")
]
Pes = Annotated[int | None, Option(metavar="N", help="The number of PEs.")]
Sim = Annotated[str, Option(metavar="verilator|icarus", help="The simulator.")]
Seed = Annotated[int, Option(metavar="N", help="0 is the plain schedule; others skew and stall.")]
Params = Annotated[
    list[str] | None,
    Option("-p", "--param", metavar="NAME=VALUE", help="Set a parameter of the program's main."),
]
Timing = Annotated[str, Option(metavar="PROFILE|FILE", help="A timing profile, or a TOML file.")]
TimingValues = Annotated[
    list[str] | None, Option("-t", "--timing-key", metavar="KEY=N", help="Set one timing key.")
]
MaxCycles = Annotated[
    int | None, Option(metavar="N", help="End as a deadlock after this many cycles.")
]
PollLimit = Annotated[
    int | None,
    Option(metavar="N", help="Unchanged reads after which a program's own poll loop is stuck."),
]
Check = Annotated[bool, Option("--check/--no-check", help="Look for races and stale data.")]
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


def default_folder(command: str, name: str = "") -> Path:
    return Path("build", command, name)


def assignments(flag: str, texts: list[str] | None) -> dict[str, str]:
    """``NAME=VALUE`` pairs. A later one wins."""
    values = {}
    for text in texts or ():
        name, equals, value = text.partition("=")
        if not (name and equals):
            raise typer.BadParameter(f"{text!r} is not NAME=VALUE", param_hint=flag)
        values[name] = value
    return values


def timing_values(texts: list[str] | None) -> dict[str, object]:
    """Text that is no number stays text, to be refused together with the key's range."""
    values = assignments("-t", texts).items()
    return {key: int(text) if text.isdecimal() and len(text) < 20 else text for key, text in values}
