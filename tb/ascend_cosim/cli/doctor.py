"""``ascend-cosim doctor``: the state of the toolchain."""

from typing import Annotated

from typer import Option

from .status import Status

__all__ = ["doctor"]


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
