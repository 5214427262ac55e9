"""The clocks that the checker keeps for each agent, and for each sync point."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

from ..base.agents import Agent
from ..events import SyncPoint
from .clocks import AgentClock, Chains, Clock

__all__ = ["RECEIVERS_BEFORE_FOLDING", "AgentClocks", "Points", "Released"]

RECEIVERS_BEFORE_FOLDING = 3
"""A clock that this many agents join is likely to be a barrier's, which many more will."""


class AgentClocks(dict[Agent, AgentClock]):
    """Those of the agents that have not ended. One is made on first use."""

    def __init__(self, chains: Chains) -> None:
        self._chains = chains

    def __missing__(self, agent: Agent) -> AgentClock:
        actor = self[agent] = AgentClock(agent, self._chains)
        return actor


@dataclass(slots=True)
class Released:
    """All that has gone into one sync point."""

    clock: Clock
    first: AgentClock
    """Who released into it first."""
    takers: int = 0


class Points:
    """An entry lasts as long as its point does, since nobody can name the point after that."""

    def __init__(self) -> None:
        self._released: WeakKeyDictionary[SyncPoint, Released] = WeakKeyDictionary()

    def put(self, point: SyncPoint, clock: Clock, actor: AgentClock) -> None:
        new = Released(clock, actor)
        if (released := self._released.setdefault(point, new)) is not new:
            released.clock = released.clock.joined(clock)

    def take(self, point: SyncPoint) -> Released | None:
        if (released := self._released.get(point)) is not None:
            released.takers += 1
            if released.takers == RECEIVERS_BEFORE_FOLDING:
                released.clock = released.clock.folded()
        return released

    def clock_of(self, point: SyncPoint) -> Clock:
        return self._released[point].clock
