"""Hands each event to the part of the checker that it concerns."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence

from ..base.agents import Agent
from ..base.memory import Allocation, MemorySpace
from ..base.origin import Origin
from ..base.report import Report
from ..events import AccessMode, Observer, Semaphore, SyncPoint, Update
from .accesses import Accesses
from .clocks import NOTHING, AgentClock, Chains, Clock
from .explain import Explainer
from .flags import Flags
from .semaphores import Semaphores
from .shadow import Access, Ranges, Role

__all__ = ["Checker"]

_RECEIVERS_BEFORE_FOLDING = 3
_CACHED_READS = (AccessMode.CACHED_USE, AccessMode.CACHED_READ)
_USES = (AccessMode.CACHED_USE, AccessMode.USE)


class Checker(Observer):
    def __init__(self, report: Report) -> None:
        self.chains = Chains()
        self._report = report
        self._explain = Explainer(report)
        self._accesses = Accesses(self._explain)
        self._semaphores = Semaphores(report, self._explain)
        self._defined: dict[int, Ranges] = defaultdict(Ranges)
        self._flags: dict[int, Flags] = {}

    def _actor(self, agent: Agent) -> AgentClock:
        if agent.actor is None:
            agent.actor = AgentClock(agent, self.chains)
        actor: AgentClock = agent.actor
        return actor

    def _flags_of(self, pe: int) -> Flags:
        if pe not in self._flags:
            shadow = self._accesses.shadows[pe]
            self._flags[pe] = Flags(shadow, self._defined[pe], self._explain, self._report)
        return self._flags[pe]

    def release(self, agent: Agent, point: SyncPoint, origin: Origin | None = None) -> None:
        actor = self._actor(agent)
        if origin is not None:
            actor.note_sync(origin)
        _pass(point, actor.release())

    def issue(self, agent: Agent, point: SyncPoint, origin: Origin | None = None) -> None:
        _pass(point, self._actor(agent).issue())

    def acquire(self, agent: Agent, point: SyncPoint) -> None:
        if (clock := point.clock) is None:
            return
        actor = self._actor(agent)
        point.takers += 1
        if point.takers == _RECEIVERS_BEFORE_FOLDING:
            clock = point.clock = clock.folded()
        actor.learn(clock)
        if agent.issuer is not None and (issuer := agent.issuer.actor) and issuer.chain >= 0:
            actor.issued = max(actor.issued, clock.tick_of(issuer.chain))

    def drain(self, agent: Agent) -> None:
        actor = self._actor(agent)
        if agent.overlapping or actor.side >= 0:
            actor.clock = actor.release()

    def end(self, agent: Agent) -> None:
        if agent.actor is not None:
            agent.actor.end()

    def allocated(self, allocation: Allocation) -> None:
        defined = self._defined[allocation.pe]
        (defined.add if allocation.zeroed else defined.remove)(allocation.address, allocation.end)
        self._accesses.forget(allocation)
        if allocation.space is MemorySpace.GM:
            self._flags_of(allocation.pe).forget(allocation)

    def freed(self, agent: Agent, allocation: Allocation, origin: Origin) -> None:
        if allocation.checked:
            self._accesses.free(self._actor(agent), allocation, origin)

    def access(
        self,
        agent: Agent,
        mode: AccessMode,
        allocation: Allocation,
        address: int,
        size: int,
        origin: Origin,
        value: Hashable = None,
    ) -> None:
        if not allocation.checked or not size:
            return
        actor = agent.actor or self._actor(agent)
        defined, end = self._defined[allocation.pe], address + size
        if mode < AccessMode.WRITE:
            read = Access(actor, Role.READ, allocation, address, size, origin)
            read.cached = mode in _CACHED_READS
            self._accesses.read(read)
            if mode in _USES and not defined.covers(address, end):
                self._explain.uninitialised(read)
            return
        write = self._write(actor, mode, allocation, address, size, origin, value)
        if not defined.covers(address, end):
            if mode is AccessMode.REDUCE:
                self._explain.uninitialised(write)
            defined.add(address, end)

    def partly_used(
        self, agent: Agent, allocation: Allocation, address: int, size: int, origin: Origin
    ) -> None:
        if allocation.checked and not self._defined[allocation.pe].within(address, address + size):
            read = Access(self._actor(agent), Role.READ, allocation, address, size, origin)
            self._explain.uninitialised(read)

    def private_load(
        self,
        agent: Agent,
        allocation: Allocation,
        address: int,
        size: int,
        origin: Origin,
        exposed: bool,
    ) -> None:
        actor, end = agent.actor or self._actor(agent), address + size
        writes = self._accesses.shadows[allocation.pe].writes_of(address, end)
        if not (
            writes
            and self._defined[allocation.pe].covers(address, end)
            and (writes is actor.known_writes or all(write.precedes(actor) for write in writes))
        ):
            self.access(agent, AccessMode.USE, allocation, address, size, origin)
            return
        actor.known_writes = writes
        if exposed:
            self._accesses.expose(actor, allocation, address, size, origin)

    def _write(
        self,
        actor: AgentClock,
        mode: AccessMode,
        allocation: Allocation,
        address: int,
        size: int,
        origin: Origin,
        value: Hashable,
    ) -> Access:
        role = Role.ATOMIC if mode is AccessMode.REDUCE else Role.WRITE
        write = Access(
            actor, role, allocation, address, size, origin, mode is AccessMode.POSTED_WRITE
        )
        write.value = value
        if mode is AccessMode.CACHED_WRITE:
            write.cached, write.visible = True, None
        self._accesses.write(write)
        if allocation.space is MemorySpace.GM:
            self._flags_of(allocation.pe).plain_write(write)
            actor.tick += 1  # Any write may turn out to be a flag, and so a release.
        return write

    def copy(
        self,
        agent: Agent,
        target: Allocation,
        target_address: int,
        source: Allocation,
        source_address: int,
        size: int,
        origin: Origin,
        value: Hashable = None,
    ) -> None:
        if not size:
            return
        actor, read = self._actor(agent), None
        if source.checked:
            read = Access(actor, Role.READ, source, source_address, size, origin)
            self._accesses.read(read)
            if self._accesses.puts_back(read, target, target_address):
                # No reader can tell. Like a read, it still needs an order with every write.
                self.access(agent, AccessMode.READ, target, target_address, size, origin)
                return
        if not target.checked:
            return
        defined, end = self._defined[source.pe], source_address + size
        is_whole = not source.checked or defined.covers(source_address, end)
        parts = [] if is_whole else defined.within(source_address, end)
        write = self._write(actor, AccessMode.WRITE, target, target_address, size, origin, value)
        if target.space is MemorySpace.DEVICE:
            write.source = read
        defined, shift = self._defined[target.pe], target_address - source_address
        if is_whole:
            defined.add(target_address, target_address + size)
        else:
            defined.remove(target_address, target_address + size)
            for start, stop in parts:
                defined.add(start + shift, stop + shift)

    def line_filled(self, agent: Agent, pe: int, line: int) -> None:
        self._accesses.line_filled(self._actor(agent), line)

    def line_written(self, agent: Agent, pe: int, line: int, origin: Origin) -> None:
        self._accesses.line_written(self._actor(agent), pe, line)

    def flag_write(
        self,
        agent: Agent,
        allocation: Allocation,
        address: int,
        data: bytes,
        origin: Origin,
        update: Update = Update.SET,
    ) -> None:
        actor, size = self._actor(agent), len(data)
        actor.note_sync(origin)
        write = Access(actor, Role.ATOMIC, allocation, address, size, origin, agent.overlapping)
        write.cached = update is Update.CACHED_SET
        if update in (Update.SET, Update.CACHED_SET):
            write.value = data
        self._flags_of(allocation.pe).write(write, data, update)
        if allocation.checked:
            self._accesses.write(write)
        self._defined[allocation.pe].add(address, address + size)
        actor.tick += 1

    def flag_read(
        self,
        agent: Agent,
        allocation: Allocation,
        address: int,
        seen: bytes,
        origin: Origin,
        satisfies: Callable[[bytes], bool] | None = None,
        used: bool = True,
    ) -> None:
        actor = self._actor(agent)
        read = Access(actor, Role.READ, allocation, address, len(seen), origin)
        self._flags_of(allocation.pe).read(read, seen, satisfies, used)
        self._accesses.line_vouched_for(actor, address)

    def flag_fetch(self, agent: Agent, allocation: Allocation, address: int, size: int) -> None:
        for clock in self._flags_of(allocation.pe).history(address, size):
            self._actor(agent).learn(clock)

    def set_bits(self, agent: Agent, register: Semaphore, mask: int, origin: Origin) -> None:
        actor = self._actor(agent)
        actor.note_sync(origin)
        self._semaphores.set_bits(actor, register, mask, origin)

    def wait_bits(
        self, agent: Agent, register: Semaphore, mask: int, origin: Origin, clear: bool = True
    ) -> None:
        self._semaphores.wait_bits(self._actor(agent), register, mask, origin, clear)

    def clear_bits(self, agent: Agent, register: Semaphore, mask: int, origin: Origin) -> None:
        self._semaphores.clear_bits(register, mask)

    def count_up(
        self, agent: Agent, counters: Sequence[Semaphore], sets: Sequence[SyncPoint], origin: Origin
    ) -> None:
        clock = NOTHING
        for point in sets:
            clock = clock.joined(point.clock)
        if len(counters) > _RECEIVERS_BEFORE_FOLDING:
            clock = clock.folded()
        self._semaphores.count_up(counters, clock, (agent, origin))

    def count_down(self, agent: Agent, counter: Semaphore, origin: Origin) -> None:
        self._semaphores.count_down(self._actor(agent), counter, origin)

    def finish(self, completed: bool) -> None:
        if completed:
            self._semaphores.report_leftovers()


def _pass(point: SyncPoint, clock: Clock) -> None:
    point.clock = clock if point.clock is None else point.clock.joined(clock)
