"""Functional bins, and Verilator's line and toggle coverage, merged over a unit's benches."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from ascend_cosim.bench.bins import BINS_VARIABLE
from ascend_cosim.bench.runner import BLOCK, build_bench
from ascend_cosim.sim import verilog
from ascend_hdl.lib.rules import only_rules

from .locations import Origin, origins
from .plan import Bench, Signoff, Testplan, Unit
from .report import Report
from .toggles import FLAGS, constant_bits, counted_signals, instrumentation

__all__ = ["check_coverage", "write_index"]

GOAL = 95.0
"""For lines, and for toggles."""
_FLAGS = ("--coverage-line", *FLAGS)


class _Point(NamedTuple):
    """One of Verilator's coverage points. Benches that share a build share their points."""

    build: Path
    key: str
    bit: str
    """Of a toggle: the name of the bit. Empty for a line."""
    origin: Origin
    verilog: str


@dataclass
class _Hits:
    points: Counter[_Point] = field(default_factory=Counter)
    bins: set[str] = field(default_factory=set)
    constant: set[_Point] = field(default_factory=set)


def check_coverage(unit: Unit, out: Path) -> Report:
    signoff, testplan, report, hits = unit.signoff, unit.testplan, Report(unit.name), _Hits()
    for index, bench in enumerate(signoff.coverage):
        report.failures += _measure(bench, signoff, out / f"bench{index}", hits)
    own = {point: count for point, count in hits.points.items() if signoff.owns(point.origin.owner)}
    toggles = {p: count for p, count in own.items() if p.bit and p not in hits.constant}
    lines = {point: count for point, count in own.items() if not point.bit}
    for line in testplan.exclusion:
        here = [p for p in lines if p.origin.place.file == line.file]
        matching = [point for point in here if line.source in point.origin.place.text]
        _exclude(lines, matching, f"`{line.source}` in {line.file}", line.reason, report)
    left_out, before = list(hits.constant), len(toggles)
    for bits in testplan.toggle_exclusion:
        here = [point for point in toggles if fnmatch(point.origin.owner, bits.file)]
        matching = [point for point in here if re.fullmatch(bits.bits, point.bit)]
        left_out += matching
        _exclude(toggles, matching, f"`{bits.bits}` in `{bits.file}`", bits.reason, report)
    # A bit that rests at 1 rises once, from the simulator's 0. Only a fall is a real toggle.
    fallen = {point.bit for point in left_out if hits.points[point] and "1->0" in point.key}
    report.failures += [f"{bit} is left out, but toggles" for bit in sorted(fallen)]

    bins = {name: int(name in hits.bins) for name in testplan.bins}
    for name, counts in (("Bins", bins), ("Lines", lines), ("Toggles", toggles)):
        reached = sum(map(bool, counts.values()))
        percent = reached * 1000 // max(len(counts), 1) / 10
        report.row[name] = f"{percent}% ({reached} of {len(counts)})"
        report.figures[name.lower()] = percent
    report.row |= {"Constant": str(len(hits.constant)), "Excluded": str(before - len(toggles))}
    report.failures += [f"bin {name} was not hit" for name in sorted(testplan.bins - hits.bins)]
    for kind in ("line", "toggle"):
        if report.figures[f"{kind}s"] < GOAL:
            report.failures.append(f"{kind} coverage is below {GOAL}%")
    _write_page(out / "index.html", testplan, hits.bins, lines, toggles)
    return report


def _exclude(
    points: dict[_Point, int], matching: list[_Point], where: str, reason: str, report: Report
) -> None:
    missed = [point for point in matching if not points[point]]
    if not missed:
        report.failures.append(f"nothing is left to exclude at {where}")
    for point in missed:
        del points[point]
    report.details.append(f"- Excluded, {len(missed)} at {where}: {reason}")


def _measure(bench: Bench, signoff: Signoff, out: Path, hits: _Hits) -> Iterator[str]:
    block = bench.block()
    with only_rules(()):
        files = verilog.emit(block, BLOCK, verilog.domains_of(block), locations=True)
    places = {name: origins(text) for name, text in files.items()}
    # Yosys cannot read its attributes back, and without them a build outlives a moved line.
    files = {name: re.sub(r"\(\* .*? \*\)", "", text) for name, text in files.items()}
    counted = counted_signals(
        files, lambda file, line: line in places[file] and signoff.owns(places[file][line].owner)
    )
    constant = constant_bits(files, BLOCK, counted)
    sources = files | instrumentation(files, counted)
    build = build_bench(block, sources, "verilator", verilator_flags=_FLAGS)
    lines = {name: text.splitlines() for name, text in files.items()}
    for seed in bench.seeds:
        folder = (out / f"seed{seed}").absolute()
        folder.mkdir(parents=True, exist_ok=True)
        bins, log = folder / "bins.txt", folder / "sim.log"
        bins.write_text("")
        env = {**bench.env, BINS_VARIABLE: str(bins)}
        ran, failed = build.run(
            bench.test_module, folder, seed=seed, test_filter=bench.test_filter, env=env, log=log
        )
        if failed or not ran:
            yield f"{bench.test_module} failed with seed {seed}; see {log}"
            continue
        hits.bins.update(bins.read_text().splitlines())
        for key, fields, count in _read_points(folder / "coverage.dat"):
            file, line = fields["f"], int(fields["l"])
            if origin := places.get(file, {}).get(line):
                signal = counted[file, line] if fields["page"].startswith("v_toggle") else None
                bit = _unescaped(fields["o"].rpartition(":")[0]) if signal else ""
                where = f"{file}:{line} {fields['o']}: {lines[file][line - 1].strip()[:100]}"
                point = _Point(build.folder, key, bit, origin, where)
                hits.points[point] += count
                if signal and (signal, int(bit[len(signal.name) + 1 : -1] or 0)) in constant:
                    hits.constant.add(point)


def _unescaped(name: str) -> str:
    """Verilator writes some characters of a name by their codes."""
    return re.sub(r"__0([0-9A-Fa-f]{2})", lambda code: chr(int(code[1], 16)), name)


def _read_points(path: Path) -> Iterator[tuple[str, dict[str, str], int]]:
    for line in path.read_text().splitlines():
        if line.startswith("C '"):
            key, _, count = line[3:].rpartition("' ")
            yield key, dict(part.split("\2", 1) for part in key.split("\1")[1:]), int(count)


def _table(header: list[str], rows: list[list[object]]) -> str:
    cells = ["".join(f"<th>{html.escape(name)}" for name in header)]
    cells += ["".join(f"<td>{html.escape(str(cell))}" for cell in row) for row in rows]
    return "<table><tr>" + "\n<tr>".join(cells) + "</table>"


def _page(title: str, body: str) -> str:
    style = "body{font:14px sans-serif;margin:2em}td,th{text-align:left;padding:2px 12px 2px 0}"
    title = html.escape(title)
    head = f"<!doctype html><meta charset=utf-8><title>{title}</title><style>{style}</style>"
    return f"{head}\n<h1>{title}</h1>\n{body}\n"


def _write_page(
    path: Path,
    testplan: Testplan,
    bins: set[str],
    lines: dict[_Point, int],
    toggles: dict[_Point, int],
) -> None:
    def tally(points: dict[_Point, int], file: str) -> str:
        counts = [count for point, count in points.items() if point.origin.owner == file]
        return f"{sum(map(bool, counts))} of {len(counts)}"

    files = sorted({point.origin.owner for point in (*lines, *toggles)})
    missed = sorted(
        (point.origin.place, point.verilog) for point, count in lines.items() if not count
    )
    still = Counter(
        (point.origin.owner, re.sub(r"\[\d+\]$", "", point.bit))
        for point, count in toggles.items()
        if not count
    )
    sections = {
        "Files": _table(
            ["File", "Lines", "Toggles"], [[f, tally(lines, f), tally(toggles, f)] for f in files]
        ),
        "Bins": _table(
            ["Requirement", "Bin", "Hit"],
            [[r.id, b, "yes" if b in bins else "NO"] for r in testplan.requirement for b in r.bins],
        ),
        "Lines not reached": _table(
            ["Where", "Amaranth", "Verilog"], [[o, o.text, v] for o, v in missed]
        ),
        "Toggles not seen": _table(
            ["File", "Signal", "Toggles"], [[*where, count] for where, count in still.most_common()]
        ),
    }
    body = "\n".join(f"<h2>{name}</h2>\n{table}" for name, table in sections.items())
    path.write_text(_page(f"Coverage: {testplan.title}", body))


def write_index(out: Path, reports: list[Report]) -> None:
    links = " ".join(f'<a href="{r.unit}/index.html">{r.unit}</a>' for r in reports)
    table = _table(["Unit", *reports[0].row], [[r.unit, *r.row.values()] for r in reports])
    (out / "index.html").write_text(_page("Coverage", f"{table}\n<p>{links}"))
