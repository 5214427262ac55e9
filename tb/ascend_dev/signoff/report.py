"""A target's figures, and their record in docs/verification."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

__all__ = ["Report", "out_of_date", "record", "recorded", "regressions"]

_DOCS = Path("docs/verification")


@dataclass
class Report:
    """What one target found for one unit."""

    unit: str
    row: dict[str, str] = field(default_factory=dict)
    """Its line in the page's table, by column."""
    details: list[str] = field(default_factory=list)
    """Lines of Markdown that follow the table."""
    figures: dict[str, float] = field(default_factory=dict)
    """Higher is better. None may fall below its record."""
    failures: list[str] = field(default_factory=list)
    rtl: str = ""
    """The hash of the RTL that was measured."""


def recorded(target: str) -> dict[str, Report]:
    path = _DOCS / "recorded" / target
    return {
        file.stem: Report(**json.loads(file.read_text())) for file in sorted(path.glob("*.json"))
    }


def out_of_date(target: str, unit: str, rtl: str) -> str | None:
    """A warning, if the unit has a record of other RTL than this."""
    before = recorded(target).get(unit)
    if before is None or before.rtl == rtl:
        return None
    return f"out of date: it is of RTL {before.rtl}, which is now {rtl}"


def regressions(target: str, report: Report, tolerance: float = 0.0) -> list[str]:
    before = recorded(target).get(report.unit, Report(report.unit)).figures
    return [
        f"{name} fell from {value:g} to {report.figures.get(name, 0):g}"
        for name, value in before.items()
        if report.figures.get(name, 0) < value * (1 - tolerance)
    ]


def record(
    target: str, reports: list[Report], total_of: Callable[[list[Report]], Report] | None = None
) -> None:
    """Store these reports, and rewrite the generated part of the target's page from all of them."""
    folder = _DOCS / "recorded" / target
    folder.mkdir(parents=True, exist_ok=True)
    for report in reports:
        (folder / f"{report.unit}.json").write_text(json.dumps(vars(report), indent=1) + "\n")
    everything = list(recorded(target).values())
    if total_of:
        everything.append(total_of(everything))
    for report in everything:
        report.row |= {"RTL": f"`{report.rtl}`"} if report.rtl else {}
    columns = list(dict.fromkeys(column for report in everything for column in report.row))
    rows = [["Unit", *columns], ["---"] * (1 + len(columns))]
    rows += [[r.unit, *(r.row.get(column, "") for column in columns)] for r in everything]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    for report in everything:
        lines += ["", f"### {report.unit}", "", *report.details] if report.details else []
    page = _DOCS / f"{target}.md"
    prose = re.split(r"(?m)^## Results\n", page.read_text())[0]
    page.write_text(prose + "\n".join(["## Results", "", *lines, ""]))
