"""``python -m ascend_dev.signoff TARGET [UNIT]...``, from the root of a checkout."""

import inspect
import sys
from collections.abc import Callable
from enum import StrEnum, auto
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from ascend_cosim.export import UNITS
from ascend_cosim.sim.verilog import unelaborated
from ascend_cosim.support.errors import ToolchainError
from ascend_cosim.support.files import usable_cores

from .coverage import check_coverage, write_index
from .formal import check_proofs
from .identity import rtl_hash
from .mutation import check_mutants, total_of
from .plan import Unit, find_units
from .report import Report, out_of_date, record, recorded, regressions
from .synthesis import check_synthesis
from .testplan import check_testplan


class Target(StrEnum):
    """The measurements, named as their make targets are."""

    testplan = auto()
    coverage = auto()
    formal = auto()
    mutate = auto()
    synth = auto()
    records = auto()


_TOLERANCE = {Target.synth: 0.1, Target.coverage: 0.005}
"""Any edit moves placement and random stimulus a little."""


def _checks(target: Target, seed: int, jobs: int) -> dict[str, Callable[[Path], Report]]:
    if target is Target.synth:
        return {name: partial(check_synthesis, name) for name in UNITS if name != "chip"}
    say = partial(print, " ", flush=True)
    checks: dict[Target, Callable[[Unit, Path], Report]] = {
        Target.testplan: lambda unit, _: check_testplan(unit),
        Target.coverage: check_coverage,
        Target.formal: check_proofs,
        Target.mutate: partial(check_mutants, seed=seed, progress=say, jobs=jobs),
    }
    units = [unit for unit in find_units() if target is not Target.formal or unit.signoff.proofs]
    return {unit.name: partial(checks[target], unit) for unit in units}


def _present_rtl(target: str, name: str) -> str:
    """The hash of what this target measures. A testplan describes no RTL."""
    if target == Target.testplan:
        return ""
    if target == Target.synth:
        top = inspect.getfile(type(unelaborated(UNITS[name].make(True))))
        return rtl_hash(lambda path: top.endswith(f"/ascend_hdl/{path}"))
    return rtl_hash(Unit(Path("tests/blocks", name)).signoff.owns)


def _list_records(units: list[str]) -> bool:
    """Returns whether any is out of date."""
    stale = False
    for target in (Target.coverage, Target.formal, Target.mutate, Target.synth):
        for name in recorded(target):
            if name in units or not units:
                warning = out_of_date(target, name, _present_rtl(target, name))
                print(f"{target} {name}: {warning or 'up to date'}")
                stale |= bool(warning)
    return stale


def _recorded_seed(names: list[str]) -> int:
    rows = (each.row for name, each in recorded(Target.mutate).items() if name in names)
    return max((int(row["Seed"]) for row in rows), default=0)


def _require_fresh(seed: int, names: list[str]) -> None:
    """Once a sample's survivors are known, tests get written for them."""
    if seed < (lowest := _recorded_seed(names) + 1):
        raise typer.BadParameter(f"only a fresh sample is recorded; take a seed from {lowest} up")


def main(
    target: Target,
    units: Annotated[list[str] | None, typer.Argument(help="Default: all of them.")] = None,
    seed: Annotated[
        int | None, typer.Option(help="Which sample of mutants. Default: the recorded one.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Mutants to run at once. Default: one per core.")
    ] = None,
    update: Annotated[bool, typer.Option(help="Write the figures to docs/verification.")] = False,
) -> None:
    """Measure the RTL. Fails if a goal is missed, or a figure is below its record."""
    if not find_units():
        raise typer.BadParameter("no testplan under tests/blocks; run this in a checkout")
    if target is Target.records:
        known = dict.fromkeys([*recorded(Target.coverage), *recorded(Target.synth)])
        _require_known(units, list(known))
        raise typer.Exit(int(_list_records(units or [])))
    last_seed = _recorded_seed(units or list(recorded(Target.mutate)))
    seed, mutates = last_seed if seed is None else seed, target is Target.mutate
    checks, out = _checks(target, seed, jobs or usable_cores()), Path("build", target)
    _require_known(units, list(checks))
    if update and mutates:
        _require_fresh(seed, units or list(checks))
    reports, failed = [], False
    for name in units or checks:
        print(f"{target} {name}", flush=True)
        rtl = _present_rtl(target, name)
        if (warning := out_of_date(target, name, rtl)) and not update:
            print(f"  The record is {warning}; UPDATE=1 renews it", flush=True)
        try:
            report = checks[name](out / name)
        except ToolchainError as error:
            report = Report(name, failures=[str(error)])
        report.rtl = rtl
        is_other_sample = mutates and (seed != last_seed or warning)
        comparable = not update and not is_other_sample and report.row
        drops = regressions(target, report, _TOLERANCE.get(target, 0)) if comparable else []
        if report.row:
            report.row |= {"Seed": str(seed)} if mutates else {}
            reports.append(report)
        failed |= _show(report, drops)
    if target is Target.coverage and reports:
        write_index(out, reports)
        print(f"Report: {out / 'index.html'}")
    if mutates and reports:
        print("total")
        failed |= _show(total_of(reports), [])
    if update:
        record(target, reports, total_of if mutates else None)
    raise typer.Exit(int(failed))


def _require_known(units: list[str] | None, known: list[str]) -> None:
    if unknown := [name for name in units or () if name not in known]:
        raise typer.BadParameter(f"no unit {unknown[0]!r}; choose from {', '.join(known)}")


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
