"""``ascend-cosim list``: the workloads, chips, fields of the RTL and timing keys."""

from typing import Annotated

from typer import Argument

__all__ = ["list_all"]


def list_all(
    target: Annotated[
        str | None, Argument(metavar="[TARGET]", help="Show only this workload or program.")
    ] = None,
) -> None:
    """Show the workloads, their parameters, chips, RTL fields and timing."""
    from . import catalogue
    from .screen import Screen

    Screen().show(*([catalogue.describe(target)] if target else catalogue.everything()))
