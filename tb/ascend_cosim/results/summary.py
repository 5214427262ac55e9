"""A result in words, for the terminal."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from textwrap import indent

from rich.text import Text

from ascend_models.base.findings import Finding, Severity, Site
from ascend_models.base.origin import call_path, callers
from ascend_models.base.time_use import PathLine
from ascend_models.base.wait_times import Wait

from ..support.files import source_line
from .bottleneck import link_uses
from .record import CaseRecord, RunRecord

__all__ = ["counted", "describe", "place", "short_path", "summarise"]

_MOST_PLACES = 6
_MOST_WAITS = 3
_MOST_PATH_LINES = 4
_ADVICE = {
    "latency": ("latency", "Take fewer steps that wait for each other, or overlap them."),
    "link": ("the link from {}", "Send less over it, or spread the data over more links."),
    "turns": ("the links of {}, one at a time", "Keep several peers' links busy at once."),
    "transport": ("the transport of {}", "Let cores make the copies that stay within the PE."),
    "memory": (
        "the memory of {}",
        "Move fewer bytes, in aligned bursts; more cores will not help.",
    ),
    "pipe": ("the copies of {}", "Use more cores, or fewer and longer copies."),
    "compute": ("the compute of {}", "Use more cores, or overlap it with copies."),
    "one core": ("one slow core, {}", "It has over twice the work of most: share that out."),
    "host": ("the hosts", "The device waits for their calls: queue work earlier."),
}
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


def _bottleneck(result: RunRecord) -> Text:
    if (found := result.bottleneck) is None:
        return Text()
    special = "one core" if found.is_one_core else "turns" if found.links_take_turns else None
    name, advice = _ADVICE[special or found.kind]
    total = sum(found.cycles.values())
    shares = (f"{kind} {n / total:.0%}" for kind, n in found.cycles.items() if 200 * n > total)
    text = Text.assemble(
        ("\nBottleneck: ", "dim"), (name.format(found.where), "bold"), f". {advice}"
    )
    text.append(f"\nCritical path of {counted(total, 'cycle')}: ", "dim").append(", ".join(shares))
    lines = [each for each in result.critical_path if 100 * each.cycles >= total]
    return text.append(_lines(lines[:_MOST_PATH_LINES]))


def _busiest(result: RunRecord) -> Text:
    """Each share is of the whole time on the device."""
    links = [(f"PE {each.pe} to {each.name}", each) for each in link_uses(result.links)]
    memories = [(f"PE {each.pe}", each) for each in result.busy if each.name == "memory"]
    pipes = [(f"PE {each.pe} {each.name}", each) for each in result.busy if "." in each.name]
    text = Text()
    for kind, parts in {"link": links, "memory": memories, "pipe": pipes}.items():
        if parts and result.device_cycles:
            name, use = max(parts, key=lambda part: part[1].busy_cycles)
            share = use.busy_cycles / result.device_cycles
            text.append(f"\nBusiest {kind}: ", "dim").append(f"{name}, at {share:.0%} of its peak")
    return text


def _lines(lines: Sequence[Wait | PathLine]) -> Text:
    text = Text()
    for each in lines:
        text.append(f"\n  {each.cycles:>9,}  ").append(place(each.site), "cyan")
        text.append(f"  {each.call}".rstrip())
        text.append(f" (PE {each.site.pe} {each.site.agent})", "dim")
        for frame in callers(each.site.stack)[:1]:
            text.append(f", called from {short_path(frame.file)}:{frame.line}", "dim")
    return text


def _where_the_cycles_went(result: RunRecord) -> Text:
    text = _bottleneck(result).append(_busiest(result))
    if result.waits:
        text.append("\nLongest waits, in cycles:", "dim").append(_lines(result.waits[:_MOST_WAITS]))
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
