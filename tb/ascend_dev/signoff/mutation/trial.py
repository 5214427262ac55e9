"""Runs a unit's benches on one mutant."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ascend_cosim.bench.runner import BenchBuild
from ascend_cosim.support.errors import ToolchainError

from .mutants import SELECT

__all__ = ["Killer", "Run", "Trial"]

_QUICK = {"COCOTB_MAX_FAILURES": "1", "COCOTB_REWRITE_ASSERTION_FILES": ""}
_STARTED = re.compile(r"cocotb\.regression +running (.+) \(\d+/\d+\)$", re.M)
_NOTICED = re.compile(r"cocotb\.regression .* failed$|%(Error|Fatal)", re.M)
"""A test has failed, or Verilator has: at an assertion in the RTL, or in a loop of logic."""


class Run(NamedTuple):
    """One start of the simulator."""

    test_module: str
    test_filter: str | None
    env: Mapping[str, str]
    seed: int


class Killer(NamedTuple):
    """The test that a mutant fails, and the index of the run that has it."""

    run: int
    test: str


@dataclass(frozen=True)
class Trial:
    """Runs a unit's benches on its mutants, all of which are in one build."""

    build: BenchBuild
    runs: list[Run]
    out: Path

    def folder(self, mutant: int) -> Path:
        return self.out.absolute() / "runs" / str(mutant)

    def killer(self, mutant: int, suspect: Killer | None = None) -> Killer | None:
        """The first test that fails. ``suspect`` is tried alone before the rest."""
        folder = self.folder(mutant)
        folder.mkdir(parents=True, exist_ok=True)
        if suspect and suspect.run < len(self.runs):
            alone = partial(self._attempt, folder, suspect.run, f"^{re.escape(suspect.test)}$")
            with suppress(ToolchainError):  # That test may have gone.
                # It has to pass without the mutant, also when no other test has run before it.
                if not alone(0) and alone(mutant):
                    return suspect
        attempts = (
            self._attempt(folder, index, run.test_filter, mutant)
            for index, run in enumerate(self.runs)
        )
        return next(filter(None, attempts), None)

    def _attempt(
        self, folder: Path, index: int, test_filter: str | None, mutant: int
    ) -> Killer | None:
        run = self.runs[index]
        log = folder / "sim.log"
        _, failed = self.build.run(
            run.test_module,
            folder,
            seed=run.seed,
            test_filter=test_filter,
            env={**run.env, **_QUICK},
            plusargs=[f"+{SELECT}={mutant}"],
            log=log,
        )
        said = log.read_text(errors="replace")
        noticed = _NOTICED.search(said) if failed else None
        started = _STARTED.findall(said[: noticed.start()] if noticed else said)
        # A bench that cannot start, or that is stopped from outside, has noticed nothing.
        if not started or (failed and not noticed):
            raise ToolchainError(f"the bench did not run to a verdict; see {log}")
        return Killer(index, started[-1]) if noticed else None
