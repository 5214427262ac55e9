"""Groups what went wrong in many attempts by its cause."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field

from rich.text import Text

from ascend_models.base.findings import Finding, Severity
from ascend_models.base.origin import call_path
from ascend_models.base.wording import numbers_text

from ..results.summary import counted, describe
from ..runs.request import Request
from .batch import Attempt

__all__ = ["Cause", "Comparison", "compare_simulators", "group_by_cause"]


@dataclass
class Cause:
    """A finding or a crash, and the attempts that had it."""

    identity: Hashable
    example: Attempt
    """The first of the attempts, or a run with a simpler schedule."""
    attempts: list[Attempt] = field(default_factory=list)
    is_shrunk: bool = False

    @property
    def trouble(self) -> Finding | str:
        return _troubles(self.example)[self.identity]

    @property
    def is_warning(self) -> bool:
        return isinstance(self.trouble, Finding) and self.trouble.severity == Severity.WARNING

    def is_in(self, attempt: Attempt) -> bool:
        return self.identity in _troubles(attempt)

    def describe(self) -> Text:
        if isinstance(self.trouble, Finding):
            text = describe(self.trouble)
        else:
            text = Text.assemble(("error: crash", "bold red"), ": ", (self.trouble, "bold"))
        if self.is_shrunk and (delays := self.example.request.delays):
            outcome = "warns" if self.is_warning else "fails"
            when = ",\n    and ".join(delay.in_words() for delay in delays)
            text.append(f"\n  It {outcome} when {when}", "bold")
        seeds = defaultdict(list)
        for attempt in self.attempts:
            request = attempt.request
            seeds[f"{request.name} on {request.options.sim}"].append(request.options.seed)
        where = "; ".join(
            f"{name}, seed{'s' * (len(each) > 1)} {numbers_text(each)}"
            for name, each in seeds.items()
        )
        text.append(f"\n  In {counted(len(self.attempts), 'run')}: ", "dim").append(where)
        return text.append("\n  Replay: ", "dim").append(self.example.request.replay)


def group_by_cause(attempts: Iterable[Attempt]) -> list[Cause]:
    """Errors first, and among them the most common first."""
    causes: dict[Hashable, Cause] = {}
    for attempt in sorted(attempts, key=_replay_order):
        for identity in _troubles(attempt):
            causes.setdefault(identity, Cause(identity, attempt)).attempts.append(attempt)
    return sorted(causes.values(), key=lambda cause: (cause.is_warning, -len(cause.attempts)))


def _troubles(attempt: Attempt) -> dict[Hashable, Finding | str]:
    found: Iterable[Finding | str] = attempt.result.findings if attempt.result else [attempt.crash]
    return {_identity(each): each for each in found}


def _replay_order(attempt: Attempt) -> tuple[int, bool, str]:
    options = attempt.request.options
    return options.seed, options.sim != "verilator", attempt.request.target.name


def _identity(trouble: Finding | str) -> Hashable:
    """A seed changes which PE fails and when, and not the kind or the call stacks."""
    if isinstance(trouble, str):
        return _without_numbers(trouble)
    places = set(map(call_path, trouble.sites)) - {None}
    what = frozenset(places) or _without_numbers(trouble.message.partition("\n")[0])
    return trouble.kind, trouble.severity, what


def _without_numbers(text: str) -> str:
    return re.sub(r"0x[0-9a-f]+|\d+", "#", text)


@dataclass(frozen=True)
class Comparison:
    """One run on both simulators."""

    verilator: Attempt
    icarus: Attempt
    difference: str
    """Empty if they agree."""

    def describe(self) -> Text:
        request = self.verilator.request
        headline = f"{request.name}, seed {request.options.seed}: {self.difference}"
        text = Text.assemble(("error: simulators disagree", "bold red"), ": ", (headline, "bold"))
        for attempt in (self.verilator, self.icarus):
            text.append("\n  Replay: ", "dim").append(attempt.request.replay)
        return text


def _program(request: Request) -> tuple[str, ...]:
    return *request.target.arguments, request.test


def compare_simulators(attempts: Iterable[Attempt]) -> Iterator[Comparison]:
    """For each target and seed that has a result from both."""
    by_run = {
        (_program(each.request), each.request.options.seed, each.request.options.sim): each
        for each in attempts
    }
    for (target, seed, sim), first in sorted(by_run.items()):
        second = by_run.get((target, seed, "icarus"))
        if sim != "verilator" or not (second and first.result and second.result):
            continue
        difference = ""
        if first.result.cycles != second.result.cycles:
            cycles = first.result.cycles, second.result.cycles
            difference = f"{cycles[0]:,} cycles on Verilator and {cycles[1]:,} on Icarus"
        elif first.result.data_digest != second.result.data_digest:
            difference = "the RTL wrote different data"
        elif [*map(_identity, first.result.findings)] != [*map(_identity, second.result.findings)]:
            difference = "they have different findings"
        yield Comparison(first, second, difference)
