"""Gathers a run's findings, so that one fault is one finding however often it repeats."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from types import FrameType

from ..events import Agent
from .findings import Finding, Kind, Severity, Site
from .origin import Origin

__all__ = ["Place", "Report"]

Place = tuple[Agent, Origin]


class Report:
    def __init__(self, now: Callable[[], int]) -> None:
        self._now = now
        self.on_error: Callable[[Finding, FrameType | None], None] | None = None
        self._findings: dict[Hashable, Finding] = {}
        self._counts: dict[Hashable, int] = {}

    def add(
        self,
        kind: Kind,
        message: str | Callable[[], str],
        *places: Place,
        severity: Severity | None = None,
        key: Hashable = None,
        frame: FrameType | None = None,
    ) -> None:
        """Findings of one kind at the same lines, or with the same ``key``, count as one.

        ``frame`` is where a debugger should stop, if not in the running process.
        """
        origins = [origin for _, origin in places]
        reason = next((why for o in origins for waived, why in o.waivers if waived == kind), None)
        if key is None:
            key = _lines(origins)
        key = (kind, key, severity, reason)
        if key in self._findings:
            self._counts[key] += 1
            return
        finding = Finding(
            kind,
            severity or kind.severity,
            message if isinstance(message, str) else message(),
            tuple(Site(agent.pe, agent.name, o.file, o.line, o.pc) for agent, o in places),
            waived=reason,
            cycle=self._now(),
        )
        self._findings[key], self._counts[key] = finding, 1
        if self.on_error and reason is None and finding.severity is Severity.ERROR:
            self.on_error(finding, frame)

    def withdraw(self, kind: Kind, *origins: Origin) -> None:
        """The finding at these lines has turned out to follow from another."""
        self._findings.pop((kind, _lines(origins), None, None), None)

    def findings(self) -> list[Finding]:
        """Errors before warnings, each in the order in which they were found.

        What a line leaves behind is left out if that line is part of an error: the cure is one.
        """
        found = [replace(each, count=self._counts[key]) for key, each in self._findings.items()]
        errors = [each for each in found if each.severity is Severity.ERROR]
        faulty = {line for each in errors if each.waived is None for line in _lines(each.sites)}
        return errors + [
            each
            for each in found
            if each.severity is Severity.WARNING
            and not (
                each.kind is Kind.LEFTOVER and each.waived is None and _lines(each.sites) <= faulty
            )
        ]


def _lines(places: Iterable[Origin | Site]) -> frozenset[Hashable]:
    return frozenset((each.file, each.line) if each.file else each.pc for each in places)
