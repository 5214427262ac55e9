"""Checks that each requirement names tests that exist."""

import ast
from collections import Counter
from functools import cache
from pathlib import Path

from .plan import Unit
from .report import Report

__all__ = ["check_testplan"]


def check_testplan(unit: Unit) -> Report:
    requirements = unit.testplan.requirement
    report = Report(unit.name, figures={"requirements": len(requirements)})
    bases = Counter(requirement.basis for requirement in requirements)
    report.row = {"Requirements": str(len(requirements))}
    report.row |= {
        b.capitalize(): str(bases[b]) for b in ("vendor-documented", "inferred", "our choice")
    }
    report.row["Plan"] = f"[testplan.toml](../../{unit.folder}/testplan.toml)"
    ids = Counter(requirement.id for requirement in requirements)
    report.failures += [f"{id} is used {count} times" for id, count in ids.items() if count > 1]
    for requirement in requirements:
        for test in requirement.tests:
            file, _, name = test.partition("::")
            if file == "formal":
                known = {proof.name for proof in unit.signoff.proofs}
            else:
                known = _tests_in(unit.folder / file)
            if name not in known:
                report.failures.append(f"{requirement.id} names {test}, which is not a test")
    return report


@cache
def _tests_in(path: Path) -> set[str]:
    if not path.is_file():
        return set()
    return {
        node.name
        for node in ast.parse(path.read_text()).body
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        and (
            node.name.startswith("test_")
            or any(ast.unparse(mark).startswith("cocotb.test") for mark in node.decorator_list)
        )
    }
