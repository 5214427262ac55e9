"""The commands that simulate nothing: ``list``, ``disasm``, ``export`` and ``doctor``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from . import options as o
from .status import Status

__all__ = ["disasm", "doctor", "export", "list_all"]


def list_all(
    target: Annotated[
        str | None, Argument(metavar="[TARGET]", help="Show only this workload or program.")
    ] = None,
) -> None:
    """Show the workloads, their parameters, chips and timing."""
    from . import catalogue
    from .screen import Screen

    Screen().show(*([catalogue.describe(target)] if target else catalogue.everything()))


def disasm(
    file: Annotated[Path, Argument(metavar="FILE", help="A ccu-case, or raw V1 instructions.")],
) -> None:
    """List CCU microcode with named operands and its loop structure."""
    from ascend_models.ccu.cases import disassemble_file

    print(disassemble_file(file).rstrip("\n"))


def doctor(
    install: Annotated[
        bool, Option("--install", help="First install the simulators, if they are missing.")
    ] = False,
) -> Status:
    """Check the toolchain, and say how to mend it."""
    from rich.text import Text

    from .. import toolchain
    from ..toolchain.doctor import Health, examine
    from .screen import Screen

    colours = {Health.OK: "green", Health.LATER: "blue", Health.BROKEN: "bold red"}
    with Screen() as screen:
        if install:
            toolchain.provide("verilator", screen.progress)
            toolchain.provide("icarus", screen.progress)
        checks = examine()
        for check in checks:
            health = (f"{check.health:<7}", colours[check.health])
            screen.show(Text.assemble(health, (f"{check.subject:<16}", "bold"), check.detail))
    broken = any(check.health is Health.BROKEN for check in checks)
    return Status.TOOLCHAIN if broken else Status.PASSED


def export(
    unit: Annotated[str, Argument(metavar="UNIT", help="Such as ffts, udma, ccu or transport.")],
    small: Annotated[bool, Option("--small", help="In the configuration for FPGAs.")] = False,
    out: o.Out = None,
) -> None:
    """Write a unit as stand-alone Verilog, with its data sheet."""
    from ascend_models.base.errors import UsageError

    from ..export import UNITS, export_unit
    from ..results.summary import short_path
    from ..support.files import make_folder

    if unit.lower() not in UNITS:
        raise UsageError(f"unknown unit {unit!r}; choose from {', '.join(UNITS)}")
    folder = make_folder(out or o.default_folder("export"))
    for file in export_unit(unit.lower(), folder, small=small):
        print(short_path(file))
