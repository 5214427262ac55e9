"""The clocks that the checker keeps for each agent, and for each sync point."""

from collections.abc import Callable
from weakref import ref

from ..base.agents import Agent
from ..base.compiled import Compiled
from ..events import SyncPoint
from .clocks import AgentClock, Chains, Clock, merged

__all__ = ["RECEIVERS_BEFORE_FOLDING", "AgentClocks", "Points"]

RECEIVERS_BEFORE_FOLDING = 3
"""A clock that this many agents join is likely to be a barrier's, which many more will."""
_MOST_UNJOINED = 128


class AgentClocks(Compiled):
    """Each agent's, made on first use."""

    def __init__(self, chains: Chains) -> None:
        self._chains = chains
        self.living: dict[Agent, AgentClock] = {}
        """Those of all the agents that have not ended."""
        self.behind: dict[Agent, Callable[[], None]] = {}
        """For each core that is writing a journal, what makes its clock show those accesses."""

    def bring_up_to_date(self, agent: Agent) -> None:
        """A pipe or a WQE also writes to the clock of its core."""
        if catch_up := self.behind.get(agent) or self.behind.get(agent.issuer or agent):
            catch_up()

    def end(self, agent: Agent) -> None:
        if (actor := self.living.pop(agent, None)) is not None:
            actor.end()

    def of(self, agent: Agent) -> AgentClock:
        """Its clock, up to date."""
        if self.behind:
            self.bring_up_to_date(agent)
        if (actor := self.living.get(agent)) is None:
            actor = self.living[agent] = AgentClock(agent, self._chains)
        return actor


class _Released(Compiled):
    """All that has gone into one sync point."""

    __slots__ = ("clocks", "first", "takers")

    def __init__(self, clock: Clock, first: AgentClock) -> None:
        self.clocks: list[Clock] = [clock]
        """They are joined only when somebody asks, since that is quicker for many at once."""
        self.first = first
        """Who released into it first."""
        self.takers = 0

    def joined(self) -> Clock:
        if len(self.clocks) > 1:
            self.clocks = [merged(self.clocks)]
        return self.clocks[0]


class Points(Compiled):
    """An entry lasts as long as its point does, since nobody can name the point after that."""

    def __init__(self) -> None:
        self._released: dict[ref[SyncPoint], _Released] = {}
        self._forget = self._released.pop  # Quicker than a WeakKeyDictionary, which is in Python.

    def put(self, point: SyncPoint, clock: Clock, actor: AgentClock) -> None:
        if (released := self._released.get(key := ref(point, self._forget))) is None:
            self._released[key] = _Released(clock, actor)
            return
        released.clocks.append(clock)
        if len(released.clocks) > _MOST_UNJOINED:
            released.joined()

    def take(self, point: SyncPoint) -> tuple[Clock, AgentClock] | None:
        """All that has gone into it, and who released into it first."""
        if (released := self._released.get(ref(point))) is None:
            return None
        released.takers += 1
        if released.takers == RECEIVERS_BEFORE_FOLDING:
            released.clocks = [released.joined().folded()]
        clocks = released.clocks
        return clocks[0] if len(clocks) == 1 else released.joined(), released.first

    def clock_of(self, point: SyncPoint) -> Clock:
        return self._released[ref(point)].joined()
