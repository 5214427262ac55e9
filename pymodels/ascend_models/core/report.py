"""Gathers a run's findings, so that one fault is one finding however often it repeats."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from types import FrameType

from ..events import Agent
from ..findings import Finding, Kind, Severity, Site
from ..origin import Origin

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
            key = frozenset((o.file, o.line) if o.file else o.pc for o in origins)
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

    def findings(self) -> list[Finding]:
        """Errors before warnings, each in the order in which they were found."""
        counted = [replace(each, count=self._counts[key]) for key, each in self._findings.items()]
        return sorted(counted, key=lambda finding: finding.severity is Severity.WARNING)
