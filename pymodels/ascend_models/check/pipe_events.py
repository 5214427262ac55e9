"""The events between a core's pipes. Each is one bit, so it can lose a second set."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..base.agents import Agent
from ..base.compiled import Compiled
from ..base.findings import Kind
from ..base.origin import Origin
from ..base.report import Report
from ..events import Semaphore
from .explain import Explainer

__all__ = ["PipeEvents"]


@dataclass(slots=True)
class _Balance:
    sets: deque[Origin] = field(default_factory=deque)
    """Those for which no wait has been issued."""
    waits: int = 0
    """Those that were issued ahead of their sets."""


class PipeEvents(Compiled):
    """Matches each core's ``set_flag`` and ``wait_flag`` calls, in program order."""

    def __init__(self, report: Report, explain: Explainer) -> None:
        self._explain = explain
        self._report = report
        self._cores: dict[Agent, dict[Semaphore, _Balance]] = defaultdict(
            lambda: defaultdict(_Balance)
        )

    def set(self, agent: Agent, event: Semaphore, origin: Origin) -> None:
        balance = self._cores[agent][event]
        if balance.waits:
            balance.waits -= 1
            return
        if balance.sets:
            earlier, cure = balance.sets[-1], "wait in between, or use another id"
            if earlier.in_library != origin.in_library:
                call = earlier.call if earlier.in_library else origin.call
                cure = f"{call or 'the library'} takes this id, so use another for your own"
            self._report.add(
                Kind.LOST_SIGNAL,
                f"{agent} sets {event.name} at {origin.place}, with no wait_flag since it set "
                f"it at {earlier.place}. An event is one bit: {cure}",
                (agent, origin),
                (agent, earlier),
            )
            self._explain.lost_event(agent, event.pipes, origin, earlier)
        balance.sets.append(origin)

    def wait(self, agent: Agent, event: Semaphore) -> None:
        balance = self._cores[agent][event]
        if balance.sets:
            balance.sets.popleft()
        else:
            balance.waits += 1

    def take_unmatched(self, agent: Agent) -> Iterator[tuple[Semaphore, Origin]]:
        """The sets that a core has left at the end of its kernel."""
        for event, balance in self._cores.pop(agent, {}).items():
            for origin in balance.sets:
                yield event, origin
