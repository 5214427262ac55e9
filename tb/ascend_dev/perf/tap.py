"""Runs a program with a tap on its hardware."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from ascend_cosim.sim.hardware import HardwareSettings, drive
from ascend_hdl.formats.port import Port
from ascend_models.hardware import Hardware, HardwareEvent, Record
from ascend_models.run import run_program
from ascend_models.settings.programs import Program, Settings

__all__ = ["Command", "Tap", "Timed", "tapped_run", "timed", "timed_run"]


class Command(NamedTuple):
    """A command that the models gave the RTL, and when."""

    cycle: int
    pe: int
    port: Port
    payload: int


class Timed(NamedTuple):
    """How long a run took, in wall time and in simulated time."""

    seconds: float
    cycles: int


class Tap:
    """Keeps the commands, and the records of the ``traced`` ports of a run."""

    def __init__(self, traced: Sequence[Port] = ()) -> None:
        self.traced = traced
        self.commands: list[Command] = []
        self.records: list[Record] = []

    def attach(self, hardware: Hardware) -> Any:
        self._hardware = hardware
        for port in self.traced:
            hardware.subscribe(port)
        return self

    def __getattr__(self, name: str) -> Any:
        return getattr(self._hardware, name)

    def advance(
        self, until: int, meanwhile: Callable[[], None] | None = None
    ) -> list[HardwareEvent]:
        events = self._hardware.advance(until, meanwhile)
        self.records += [e for e in events if isinstance(e, Record) and e.port in self.traced]
        return events

    def send(self, pe: int, port: Port, payload: int, ticket: int = 0) -> None:
        self.commands.append(Command(self._hardware.now, pe, port, payload))
        self._hardware.send(pe, port, payload, ticket)


def timed(program: Program, settings: Settings, hardware: Hardware) -> Timed:
    """Run a program, which has to pass."""
    start = time.perf_counter()
    outcome = run_program(hardware, program, settings)
    if not outcome.passed:
        raise AssertionError(f"{program.name} failed: {outcome.findings[0].message}")
    return Timed(time.perf_counter() - start, outcome.cycles)


async def timed_run(dut: Any, program: Program, check: bool = False, **choices: Any) -> Timed:
    settings = program.settings(check=check, **choices)
    return await drive(dut, HardwareSettings.of(settings), partial(timed, program, settings))


async def tapped_run(dut: Any, tap: Tap, program: Program, **choices: Any) -> Timed:
    settings = program.settings(check=False, **choices)
    system = HardwareSettings.of(settings)
    return await drive(dut, system, lambda hardware: timed(program, settings, tap.attach(hardware)))
