"""``ascend-cosim export``: a unit as stand-alone Verilog."""

from typing import Annotated

from typer import Argument, Option

from ascend_models.base.errors import UsageError

from . import options as o

__all__ = ["export"]


def export(
    unit: Annotated[
        str, Argument(metavar="UNIT", help="Such as ffts, udma, ccu, transport or chip.")
    ],
    small: Annotated[bool, Option("--small", help="In the configuration for FPGAs.")] = False,
    assertions: Annotated[
        bool, Option("--assertions/--no-assertions", help="Keep the unit's assertions.")
    ] = True,
    out: o.Out = None,
) -> None:
    """Write a unit as stand-alone Verilog, with its registers, data sheet and example."""
    from ..export import UNITS, export_unit
    from ..results.summary import short_path

    if unit.lower() not in UNITS:
        raise UsageError(f"unknown unit {unit!r}; choose from {', '.join(UNITS)}")
    folder = out or o.output_path("export", None) / unit.lower()
    for file in export_unit(unit.lower(), folder, small=small, assertions=assertions):
        print(short_path(file))
