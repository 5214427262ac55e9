"""A result in words, for the terminal."""

from collections import Counter
from pathlib import Path
from textwrap import indent

from rich.text import Text

from ascend_models.base.findings import Finding, Severity, Site
from ascend_models.base.origin import call_path, callers

from ..support.files import source_line
from .record import CaseRecord, RunRecord

__all__ = ["counted", "describe", "place", "short_path", "summarise"]

_MOST_PLACES = 6
_MOST_WAITS = 3
_PAST = {"pass": "passed", "fail": "failed", "skip": "skipped", "crash": "crashed"}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def short_path(path: str | Path) -> str:
    """Relative to the current folder, if it lies inside it."""
    whole, here = Path(path), Path.cwd()
    return str(whole.relative_to(here) if whole.is_relative_to(here) else whole)


def place(site: Site) -> str:
    """Such as ``kernel.py:12``, ``kernel.py:12 (pc 7)`` or ``pc 7``; empty if it has none."""
    if site.file is None:
        return "" if site.pc is None else f"pc {site.pc}"
    line = f"{short_path(site.file)}:{site.line}"
    return line if site.pc is None else f"{line} (pc {site.pc})"


def describe(finding: Finding) -> Text:
    """The message, and under it each source line that it is about, with its callers."""
    headline, _, detail = finding.message.partition("\n")
    label, colour = str(finding.severity), "red" if finding.severity == Severity.ERROR else "yellow"
    if finding.waived is not None:
        label, colour = "waived", "blue"
    text = Text.assemble((f"{label}: {finding.kind}", f"bold {colour}"), ": ", (headline, "bold"))
    if finding.count > 1:
        text.append(f" ({finding.count:,} times)", "dim")
    if finding.waived is not None:
        return text.append(f"\n  because: {finding.waived}")
    if detail:
        text.append(f"\n{indent(detail, '  ')}")
    sites = {(place(site), call_path(site)): site for site in finding.sites if place(site)}
    for site in list(sites.values())[:_MOST_PLACES]:
        source, outer = source_line(site.file, site.line), callers(site.stack)
        if source and source in detail:  # A traceback has shown it, with its callers.
            continue
        if source or outer:
            text.append(f"\n  {place(site)}", "cyan").append(f"  {source}".rstrip())
        for frame in outer:
            text.append("\n    called from ", "dim")
            text.append(f"{short_path(frame.file)}:{frame.line}", "cyan")
            text.append(f"  {source_line(frame.file, frame.line)}".rstrip())
    return text


def _where_the_cycles_went(result: RunRecord) -> Text:
    text = Text()
    if result.links:
        link = max(result.links, key=lambda link: (link.busy_cycles, link.payload_flits))
        far_end = "the switch" if link.peer is None else f"PE {link.peer}"
        text.append("\nBusiest link: ", "dim").append(
            f"PE {link.pe}'s {link.plane}s to {far_end}, "
            f"{counted(link.payload_flits, 'payload flit')} in {counted(link.cycles, 'cycle')}"
        )
    if result.waits:
        text.append("\nLongest waits, in cycles:", "dim")
    for wait in result.waits[:_MOST_WAITS]:
        text.append(f"\n  {wait.cycles:>9,}  ").append(place(wait.site), "cyan")
        text.append(f"  {wait.call}".rstrip()).append(
            f" (PE {wait.site.pe} {wait.site.agent})", "dim"
        )
        for frame in callers(wait.site.stack)[:1]:
            text.append(f", called from {short_path(frame.file)}:{frame.line}", "dim")
    return text


def _test_line(test: CaseRecord) -> Text:
    colour = {"pass": "green", "skip": "yellow"}.get(test.verdict, "red")
    detail = test.reason or counted(test.cycles, "cycle")
    return Text.assemble((test.verdict.upper(), f"bold {colour}"), " ", test.name, f": {detail}")


def _suite_blocks(tests: tuple[CaseRecord, ...]) -> list[Text]:
    """The findings of each test that has some, and then a line for every test."""
    blocks = []
    for test in tests:
        if test.findings or test.verdict == "crash":
            replay = Text.assemble(("Replay: ", "dim"), test.replay)
            blocks += [Text("\n").join([_test_line(test), replay]), *map(describe, test.findings)]
    return [*blocks, Text("\n").join(map(_test_line, tests))]


def summarise(result: RunRecord) -> Text:
    is_suite = len(result.tests) > 1
    blocks = _suite_blocks(result.tests) if is_suite else list(map(describe, result.findings))
    blocks += map(describe, result.waived)
    blocks += map(_test_line, () if is_suite else result.tests)
    severities = Counter(str(finding.severity) for finding in result.findings)
    tally = [counted(count, severity) for severity, count in severities.items()]
    verdicts = Counter(_PAST[test.verdict] for test in result.tests)
    tally[:0] = [f"{counted(count, 'test')} {verdict}" for verdict, count in verdicts.items()]
    if result.waived:
        tally.append(f"{len(result.waived)} waived")
    parameters = " ".join(f"{name}={value}" for name, value in result.params.items())
    setting = [
        f"{counted(result.pes, 'PE')} of {result.chip}",
        parameters,
        f"seed {result.seed}",
        result.sim,
    ]
    if result.device_us and result.passed:
        tally.insert(0, f"{result.device_us:,.2f} us on the device")
    verdict = Text.assemble(
        (result.verdict.upper(), "bold green" if result.passed else "bold red"),
        " ",
        (result.target, "bold"),
        f": {', '.join([counted(result.cycles, 'cycle'), *tally])}",
        (f" ({', '.join(filter(None, setting))})", "dim"),
    )
    if result.passed:
        verdict.append(_where_the_cycles_went(result))
    else:
        verdict.append("\nReplay: ", "dim").append(result.replay)
    return Text("\n\n").join([*blocks, verdict])
