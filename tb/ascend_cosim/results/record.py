"""The facts of a finished run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ascend_models.base.findings import Finding, Severity
from ascend_models.base.time_use import PathLine, Use
from ascend_models.base.wait_times import LinkUse, Wait

from .bottleneck import Bottleneck

__all__ = ["CaseRecord", "RunRecord"]


@dataclass(frozen=True, kw_only=True)
class CaseRecord:
    """One test of a googletest suite, which had a run of its own."""

    name: str
    verdict: Literal["pass", "fail", "skip", "crash"]
    reason: str = ""
    """Why it was skipped, or why its run gave no result."""
    cycles: int = 0
    replay: str
    findings: tuple[Finding, ...] = ()
    seconds: float = field(default=0, compare=False)
    """Wall time. It is not part of result.json."""


@dataclass(frozen=True, kw_only=True)
class RunRecord:
    """The fields of a ``Result``, which is all that its summary needs."""

    target: str
    chip: str
    pes: int
    sim: str
    seed: int
    params: Mapping[str, bool | int | float | str | None]
    """Every parameter of the program, defaults included."""
    cycles: int
    device_cycles: int = 0
    """The longest span of one PE's stream tasks, from first to last: the hosts' set-up left out."""
    device_us: float | None = None
    """``device_cycles`` in microseconds, if the timing is the ``device`` profile or based on it."""
    data_digest: str = ""
    """A hash of all that the RTL wrote to memory, and where."""
    replay: str
    """The command that repeats this run."""
    findings: tuple[Finding, ...]
    """Errors first, then warnings."""
    waived: tuple[Finding, ...] = ()
    """Findings that the source waives. They do not count for the verdict."""
    links: tuple[LinkUse, ...] = ()
    """Each link that carried payload."""
    waits: tuple[Wait, ...] = ()
    """The lines with the longest waits, longest first."""
    bottleneck: Bottleneck | None = None
    critical_path: tuple[PathLine, ...] = ()
    """The lines with most cycles on it, longest first."""
    busy: tuple[Use, ...] = ()
    """For each PE: its memory, its transport, its links, and the busiest pipe of each name."""
    tests: tuple[CaseRecord, ...] = ()
    """Of a googletest suite. The cycles and the findings above are then those of all its tests."""
    returns: tuple[Any, ...] = field(default=(), compare=False, repr=False)
    """What ``main`` returned on each PE. It is not part of result.json."""

    @property
    def errors(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.severity == Severity.ERROR)

    @property
    def passed(self) -> bool:
        return not self.errors and all(test.verdict != "crash" for test in self.tests)

    @property
    def verdict(self) -> Literal["pass", "fail"]:
        return "pass" if self.passed else "fail"
