"""``python -m ascend_cosim.signoff TARGET [UNIT]...``, from the root of a checkout."""

import os
import sys
from collections.abc import Callable
from enum import StrEnum, auto
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from ..errors import ToolchainError
from ..export import UNITS
from .coverage import check_coverage, write_index
from .formal import check_proofs
from .mutation import check_mutants
from .plan import Unit, find_units
from .report import Report, record, regressions
from .synthesis import check_synthesis
from .testplan import check_testplan


class Target(StrEnum):
    testplan = auto()
    coverage = auto()
    formal = auto()
    mutate = auto()
    synth = auto()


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
    seed: Annotated[int, typer.Option(help="Which sample of mutants.")] = 1,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Mutants to run at once. Default: one per core.")
    ] = None,
    update: Annotated[bool, typer.Option(help="Write the figures to docs/verification.")] = False,
) -> None:
    """Measure the RTL. Fails if a goal is missed, or a figure is below its record."""
    checks = _checks(target, seed, jobs or len(os.sched_getaffinity(0)))
    out, reports, failed = Path("build") / target, [], False
    if unknown := [name for name in units or () if name not in checks]:
        raise typer.BadParameter(f"no unit {unknown[0]!r}; choose from {', '.join(checks)}")
    if not checks:
        raise typer.BadParameter("no testplan under tests/blocks; run this in a checkout")
    for name in units or checks:
        print(f"{target} {name}", flush=True)
        try:
            report = checks[name](out / name)
        except ToolchainError as error:
            report = Report(name, failures=[str(error)])
        reports.append(report)
        comparable = not update and seed == 1
        drops = regressions(target, report, _TOLERANCE.get(target, 0)) if comparable else []
        print(" ", "; ".join(f"{column}: {value}" for column, value in report.row.items()))
        for line in (*report.details, *(f"FAILED: {text}" for text in report.failures + drops)):
            print(" ", line)
        failed |= bool(report.failures or drops)
    if target is Target.coverage:
        write_index(out, reports)
        print(f"Report: {out / 'index.html'}")
    if update:
        record(target, [report for report in reports if report.row])
    raise typer.Exit(int(failed))


if __name__ == "__main__":
    sys.path.insert(0, str(Path.cwd()))
    typer.run(main)
