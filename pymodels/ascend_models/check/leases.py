"""Decides which bytes a core can load or store to with no finding, and reads its journal."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from ..base.agents import Agent
from ..base.memory import LINE, MemorySpace
from ..events import AccessMode
from ..journal import Instruction, Journal
from .accesses import Accesses
from .backlog import Backlog
from .clocks import AgentClock
from .flags import Flags
from .provenance import Loads
from .stretch import Stretch
from .tables import AgentClocks
from .waits import Waits

__all__ = ["Leases"]

_SHORTEST, _LONGEST = 4 << 10, 256 << 10
"""A lease that follows on from another is as long as that. So it seldom reaches another core's."""


class Leases:
    """The ``Lessor`` of a run. A lease outlasts its core's waits, which only add to its clock."""

    def __init__(
        self,
        actors: AgentClocks,
        accesses: Accesses,
        waits: Waits,
        flags_of: Callable[[int], Flags],
        loads: Mapping[Agent, Loads],
    ) -> None:
        self._actors, self._accesses, self._waits = actors, accesses, waits
        self._flags_of, self._loads = flags_of, loads
        self._backlogs: dict[int, Backlog] = {}
        self._tenants: dict[Agent, tuple[AgentClock, Journal]] = {}
        waits.on_new_line = self._interrupt_all

    def lease(self, journal: Journal, instruction: Instruction, address: int) -> bool:
        origin, allocation, size, mode = instruction
        is_store = mode >= AccessMode.WRITE
        if not allocation.checked or origin.in_library:
            return False
        if self._accesses.has_open_losses if is_store else origin.line in self._waits.lines:
            return False
        leased = journal.storable if is_store else journal.loadable
        if leased.covers(address, address + size):
            return True
        start, defined = address & -LINE, self._accesses.shadow(allocation.pe).defined
        length = min(max(start - leased.around(start - 1)[0] & -LINE, _SHORTEST), _LONGEST)
        end = min(start + length, -(-allocation.end & -LINE))
        end = self._end_of_lease(journal, start, end, is_store, allocation.space)
        if start < end:
            backlog = self._backlogs[allocation.pe]
            (backlog.extent if is_store else backlog.loadable).add(start, end)
            for part in [(start, end)] if is_store else defined.within(start, end):
                leased.add(*part)
        return True

    def open(self, journal: Journal) -> None:
        self._actors.behind[journal.agent] = partial(self.read, journal)

    def read(self, journal: Journal) -> None:
        agent = journal.agent
        if self._actors.behind.pop(agent, None) is None:
            return
        entries = journal.close()
        if entries.places or entries.moves:
            stretch = Stretch(self._tenants[agent][0], journal, entries, self._loads[agent])
            self._backlogs[agent.pe].add(stretch, summary := stretch.take_summary())
            for part in summary.defined:
                self._accesses.shadow(agent.pe).defined.add(*part)

    def catch_up_on_stores(self, actor: AgentClock, lines: Sequence[int]) -> None:
        """So that the core's clock knows which of these lines are dirty, and from what."""
        if (backlog := self._backlogs.get(actor.agent.pe)) is not None:
            for line in lines:
                if line in backlog.dirty or self._accesses.users_stores(actor, (line,)):
                    backlog.replay(line, line + LINE)

    def end(self, agent: Agent) -> None:
        if agent in self._tenants:
            self._actors.bring_up_to_date(agent)
            del self._backlogs[agent.pe].tenants[self._tenants.pop(agent)[0]]

    def finish(self) -> None:
        for _, journal in self._tenants.values():
            self.read(journal)

    def _interrupt_all(self) -> None:
        for _, journal in self._tenants.values():
            journal.interrupt()

    def _end_of_lease(
        self, journal: Journal, start: int, end: int, is_store: bool, space: MemorySpace
    ) -> int:
        """The first of these lines that the core cannot have."""
        actor, backlog = self._tenant(journal)
        rivals = [
            leased
            for other in backlog.tenants.values()
            for leased in (other.storable, other.loadable)[: 1 + is_store]
            if other is not journal and leased.meets(start, end)
        ]
        # It takes over a lease that it finds itself in. One that lies ahead is likely to be in use.
        for leased in rivals:
            if not leased.meets(start, start + LINE) and leased.meets(start, end):
                end = leased.within(start, end)[0][0] & -LINE
        backlog.revoke(start, end, is_store, but=journal)
        if is_store:
            end = self._flags_of(actor.agent.pe).first_followed(start, end)
        for line in sorted(each for each in journal.cached if start <= each < end):
            if not self._is_current(journal, line):
                end = line
                break
        obstacles = backlog.obstacles(actor, start, end, is_store, space)
        return min((low for low, _ in obstacles), default=end)

    def _is_current(self, journal: Journal, line: int) -> bool:
        """Whether a line in the core's cache is as good as one that it fetches now."""
        if journal.loadable.meets(line, line + LINE) or journal.storable.meets(line, line + LINE):
            return True
        if journal.moves and journal.moves[-1] == line:
            return True
        actor, backlog = self._tenant(journal)
        self.read(journal)
        backlog.replay(line, line + LINE)
        return self._accesses.holds_all(actor, line)

    def _tenant(self, journal: Journal) -> tuple[AgentClock, Backlog]:
        agent = journal.agent
        if agent.pe not in self._backlogs:
            self._backlogs[agent.pe] = Backlog(agent.pe, self._accesses, self.read)
        backlog = self._backlogs[agent.pe]
        if agent not in self._tenants:
            self._tenants[agent] = self._actors.of(agent), journal
            backlog.tenants[self._actors.of(agent)] = journal
        return self._tenants[agent][0], backlog
