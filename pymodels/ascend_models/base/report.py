"""Gathers a run's findings, so that one fault is one finding however often it repeats."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from functools import partial

from .agents import Agent
from .consequences import without_consequences
from .findings import Finding, Kind, Severity, Site
from .origin import Origin, call_path

__all__ = ["Doubts", "Place", "Report"]

Place = tuple[Agent, Origin]

_AFTERMATH = (Kind.CHECK_FAILED, Kind.DATA_RACE, Kind.STALE_READ, Kind.UNINITIALISED_READ)


class Doubts:
    """Some findings that may yet turn out to be wrong."""

    def __init__(self) -> None:
        self.withdrawals: dict[Hashable, Callable[[], object]] = {}
        self.holds_alarms = False
        """Whether a debugger should not hear of the next one until ``confirm``."""
        self.alarms: list[Callable[[], None]] = []

    def withdraw(self) -> None:
        for withdrawal in self.withdrawals.values():
            withdrawal()
        self.withdrawals.clear()
        self.alarms.clear()

    def confirm(self) -> None:
        while self.alarms:
            self.alarms.pop(0)()


class Report:
    """The findings of one run, each with a count of its repeats."""

    def __init__(self, now: Callable[[], int]) -> None:
        self._now = now
        self.on_error: Callable[[Finding, list[Agent]], None] | None = None
        """Called with each error, repeats too, and the agent of each of its sites."""
        self._findings: dict[Hashable, Finding] = {}
        self._counts: dict[Hashable, int] = {}
        self._misled: set[Agent] = set()
        self._unrelated: set[Hashable] = set()

    def mislead(self, host: Agent) -> None:
        """Work that this host waits for has failed. What it then finds in memory is no news."""
        self._misled.add(host)

    def add(
        self,
        kind: Kind,
        message: str | Callable[[], str],
        *places: Place,
        severity: Severity | None = None,
        key: Hashable = None,
        causes: Callable[[], Iterable[Place]] = tuple,
        doubts: Doubts | None = None,
        stands_alone: bool = False,
    ) -> None:
        """Findings of one kind with the same call stacks, or the same ``key``, count as one.

        ``causes`` gives further sites, which neither tell findings apart nor waive them.
        One that ``stands_alone`` is never taken to follow from another.
        """
        if self._misled and kind in _AFTERMATH and any(who in self._misled for who, _ in places):
            return
        origins = [origin for _, origin in places]
        reason = next((why for o in origins for waived, why in o.waivers if waived == kind), None)
        if key is None:
            key = _paths(origins)
        key = (kind, key, severity, reason)
        severity = severity or kind.severity
        on_error = self.on_error if reason is None and severity is Severity.ERROR else None
        if stands_alone:
            self._unrelated.add(key)
        is_repeat = key in self._findings
        self._counts[key] = self._counts[key] + 1 if is_repeat else 1
        if is_repeat and on_error is None:
            return
        finding = Finding(
            kind,
            severity,
            message if isinstance(message, str) else message(),
            tuple(origin.site(agent.pe, agent.name) for agent, origin in (*places, *causes())),
            waived=reason,
            cycle=self._now(),
        )
        self._findings.setdefault(key, finding)
        if doubts is not None:
            doubts.withdrawals[key] = partial(self._findings.pop, key, None)
        if on_error is None:
            return
        alarm = partial(self._alarm, finding, [agent for agent, _ in places])
        if doubts is not None and doubts.holds_alarms:
            doubts.alarms.append(alarm)
        else:
            alarm()

    def _alarm(self, finding: Finding, agents: list[Agent]) -> None:
        if self.on_error is not None:
            self.on_error(finding, agents)

    def withdraw(self, kind: Kind, *origins: Origin) -> None:
        """The finding at these lines has turned out to follow from another."""
        self.withdraw_key(kind, _paths(origins))

    def withdraw_key(self, kind: Kind, key: Hashable) -> None:
        self._findings.pop((kind, key, None, None), None)

    def findings(self) -> list[Finding]:
        """Errors before warnings, each in the order in which they were found."""
        found = {
            key: replace(each, count=self._counts[key]) for key, each in self._findings.items()
        }
        unrelated = [each for key, each in found.items() if key in self._unrelated]
        return without_consequences(list(found.values()), unrelated)


def _paths(places: Iterable[Origin | Site]) -> frozenset[Hashable]:
    return frozenset(map(call_path, places))
