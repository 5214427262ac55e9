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
    rtl: Annotated[
        list[str] | None, Option(metavar="UNIT.FIELD=N", help="Set a parameter; `list` shows them.")
    ] = None,
    out: o.Out = None,
) -> None:
    """Write a unit as stand-alone Verilog, with its registers, data sheet and example."""
    from ..results.summary import short_path
    from ..sim.blame import blaming_the_rtl

    with blaming_the_rtl():
        from ..export import UNITS, export_unit

    if unit.lower() not in UNITS:
        raise UsageError(f"unknown unit {unit!r}; choose from {', '.join(UNITS)}")
    folder = out or o.output_path("export", None) / unit.lower()
    fields = dict(text.partition("=")[::2] for text in rtl or ())
    with blaming_the_rtl():
        files = export_unit(unit.lower(), folder, small=small, assertions=assertions, rtl=fields)
    for file in files:
        print(short_path(file))
