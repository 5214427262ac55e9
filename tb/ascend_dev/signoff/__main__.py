"""``python -m ascend_dev.signoff TARGET [UNIT]...``, from the root of a checkout."""

import sys
from collections.abc import Callable
from enum import StrEnum, auto
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from ascend_cosim.export import UNITS
from ascend_cosim.support.errors import ToolchainError
from ascend_cosim.support.files import usable_cores

from .coverage import check_coverage, write_index
from .formal import check_proofs
from .mutation import check_mutants, total_of
from .plan import Unit, find_units
from .report import Report, record, regressions
from .synthesis import check_synthesis
from .testplan import check_testplan


class Target(StrEnum):
    """The measurements, named as their make targets are."""

    testplan = auto()
    coverage = auto()
    formal = auto()
    mutate = auto()
    synth = auto()


_RECORDED_SEED = 1
_TOLERANCE = {Target.synth: 0.1, Target.coverage: 0.005}
"""Any edit moves placement and random stimulus a little."""


def _checks(target: Target, seed: int, jobs: int) -> dict[str, Callable[[Path], Report]]:
    if target is Target.synth:
        return {name: partial(check_synthesis, name) for name in UNITS}
    say = partial(print, " ", flush=True)
    checks: dict[Target, Callable[[Unit, Path], Report]] = {
        Target.testplan: lambda unit, _: check_testplan(unit),
        Target.coverage: check_coverage,
        Target.formal: check_proofs,
        Target.mutate: partial(check_mutants, seed=seed, progress=say, jobs=jobs),
    }
    units = [unit for unit in find_units() if target is not Target.formal or unit.signoff.proofs]
    return {unit.name: partial(checks[target], unit) for unit in units}


def main(
    target: Target,
    units: Annotated[list[str] | None, typer.Argument(help="Default: all of them.")] = None,
    seed: Annotated[int, typer.Option(help="Which sample of mutants.")] = _RECORDED_SEED,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Mutants to run at once. Default: one per core.")
    ] = None,
    update: Annotated[bool, typer.Option(help="Write the figures to docs/verification.")] = False,
) -> None:
    """Measure the RTL. Fails if a goal is missed, or a figure is below its record."""
    checks, out = _checks(target, seed, jobs or usable_cores()), Path("build", target)
    if not checks:
        raise typer.BadParameter("no testplan under tests/blocks; run this in a checkout")
    if unknown := [name for name in units or () if name not in checks]:
        raise typer.BadParameter(f"no unit {unknown[0]!r}; choose from {', '.join(checks)}")
    if update and seed != _RECORDED_SEED:
        raise typer.BadParameter(f"the record is of seed {_RECORDED_SEED}, not of seed {seed}")
    reports, failed = [], False
    for name in units or checks:
        print(f"{target} {name}", flush=True)
        try:
            report = checks[name](out / name)
        except ToolchainError as error:
            report = Report(name, failures=[str(error)])
        comparable = not update and seed == _RECORDED_SEED and report.row
        drops = regressions(target, report, _TOLERANCE.get(target, 0)) if comparable else []
        failed |= _show(report, drops)
        if report.row:
            reports.append(report)
    if target is Target.coverage and reports:
        write_index(out, reports)
        print(f"Report: {out / 'index.html'}")
    if target is Target.mutate and reports:
        print("total")
        failed |= _show(total_of(reports), [])
    if update:
        record(target, reports, total_of if target is Target.mutate else None)
    raise typer.Exit(int(failed))


def _show(report: Report, drops: list[str]) -> bool:
    """Returns whether it is a failure."""
    figures = "; ".join(f"{column}: {value}" for column, value in report.row.items())
    failures = [f"FAILED: {text}" for text in report.failures + drops]
    for line in filter(None, (figures, *report.details, *failures)):
        print(" ", line, flush=True)
    return bool(failures)


if __name__ == "__main__":
    sys.path.insert(0, str(Path.cwd()))
    typer.run(main)
