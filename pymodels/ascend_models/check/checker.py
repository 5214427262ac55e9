"""Hands each event to the part of the checker that it concerns."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence

from ..base.origin import Origin
from ..base.report import Report
from ..engine.memory import Allocation, Space
from ..events import Agent, Baton, Mode, Observer, Semaphore, Update
from .accesses import Accesses
from .clocks import NOTHING, Chains, Clock, Track
from .explain import Explainer
from .flags import Flags
from .semaphores import Semaphores
from .shadow import Access, Ranges, Role

__all__ = ["Checker"]

_RECEIVERS_BEFORE_FOLDING = 3


class Checker(Observer):
    def __init__(self, report: Report) -> None:
        self.chains = Chains()
        self._report = report
        self._explain = Explainer(report)
        self._accesses = Accesses(self._explain)
        self._semaphores = Semaphores(report, self._explain)
        self._defined: dict[int, Ranges] = defaultdict(Ranges)
        self._flags: dict[int, Flags] = {}

    def _track(self, agent: Agent) -> Track:
        if agent.track is None:
            agent.track = Track(agent, self.chains)
        track: Track = agent.track
        return track

    def _flags_of(self, pe: int) -> Flags:
        if pe not in self._flags:
            shadow = self._accesses.shadows[pe]
            self._flags[pe] = Flags(shadow, self._defined[pe], self._explain, self._report)
        return self._flags[pe]

    def release(self, agent: Agent, baton: Baton, origin: Origin | None = None) -> None:
        track = self._track(agent)
        if origin is not None:
            track.note_sync(origin)
        _pass(baton, track.release())

    def issue(self, agent: Agent, baton: Baton, origin: Origin | None = None) -> None:
        _pass(baton, self._track(agent).issue())

    def acquire(self, agent: Agent, baton: Baton) -> None:
        if (clock := baton.clock) is None:
            return
        track = self._track(agent)
        baton.takers += 1
        if baton.takers == _RECEIVERS_BEFORE_FOLDING:
            clock = baton.clock = clock.folded()
        track.learn(clock)
        if agent.issuer is not None and (issuer := agent.issuer.track) and issuer.chain >= 0:
            track.issued = max(track.issued, clock.tick_of(issuer.chain))

    def drain(self, agent: Agent) -> None:
        track = self._track(agent)
        if agent.overlapping or track.side >= 0:
            track.clock = track.release()

    def end(self, agent: Agent) -> None:
        if agent.track is not None:
            agent.track.end()

    def allocated(self, allocation: Allocation) -> None:
        defined = self._defined[allocation.pe]
        (defined.add if allocation.zeroed else defined.remove)(allocation.address, allocation.end)
        self._accesses.forget(allocation)
        if allocation.space is Space.GM:
            self._flags_of(allocation.pe).forget(allocation)

    def freed(self, agent: Agent, allocation: Allocation, origin: Origin) -> None:
        if allocation.checked:
            self._accesses.free(self._track(agent), allocation, origin)

    def access(
        self,
        agent: Agent,
        mode: Mode,
        allocation: Allocation,
        address: int,
        size: int,
        origin: Origin,
        value: Hashable = None,
    ) -> None:
        if not allocation.checked or not size:
            return
        track = agent.track or self._track(agent)
        defined, end = self._defined[allocation.pe], address + size
        if mode < Mode.WRITE:
            read = Access(track, Role.READ, allocation, address, size, origin)
            read.cached = mode is Mode.CACHED_USE
            self._accesses.read(read)
            if mode is Mode.READ or defined.covers(address, end):
                return
            if mode is not Mode.INSPECT or not defined.within(address, end):
                self._explain.uninitialised(read)
            return
        write = self._write(track, mode, allocation, address, size, origin, value)
        if not defined.covers(address, end):
            if mode is Mode.REDUCE:
                self._explain.uninitialised(write)
            defined.add(address, end)

    def private_load(
        self,
        agent: Agent,
        allocation: Allocation,
        address: int,
        size: int,
        origin: Callable[[], Origin],
        exposed: Origin | None = None,
    ) -> None:
        track, end = agent.track or self._track(agent), address + size
        writes = self._accesses.shadows[allocation.pe].writes_of(address, end)
        if not (
            writes
            and self._defined[allocation.pe].covers(address, end)
            and (writes is track.known_writes or all(write.precedes(track) for write in writes))
        ):
            self.access(agent, Mode.USE, allocation, address, size, origin())
            return
        track.known_writes = writes
        if exposed is not None:
            self._accesses.expose(track, allocation, address, size, exposed)

    def _write(
        self,
        track: Track,
        mode: Mode,
        allocation: Allocation,
        address: int,
        size: int,
        origin: Origin,
        value: Hashable,
    ) -> Access:
        role = Role.ATOMIC if mode is Mode.REDUCE else Role.WRITE
        write = Access(track, role, allocation, address, size, origin, mode is Mode.POSTED_WRITE)
        write.value = value
        if mode is Mode.CACHED_WRITE:
            write.cached, write.visible = True, None
        self._accesses.write(write)
        if allocation.space is Space.GM:
            self._flags_of(allocation.pe).plain_write(write)
            track.tick += 1  # Any write may turn out to be a flag, and so a release.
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
        track, read = self._track(agent), None
        if source.checked:
            read = Access(track, Role.READ, source, source_address, size, origin)
            self._accesses.read(read)
            if self._accesses.puts_back(read, target, target_address):
                # No reader can tell. Like a read, it still needs an order with every write.
                self.access(agent, Mode.READ, target, target_address, size, origin)
                return
        if not target.checked:
            return
        defined, end = self._defined[source.pe], source_address + size
        is_whole = not source.checked or defined.covers(source_address, end)
        parts = [] if is_whole else defined.within(source_address, end)
        write = self._write(track, Mode.WRITE, target, target_address, size, origin, value)
        if target.space is Space.DEVICE:
            write.source = read
        defined, shift = self._defined[target.pe], target_address - source_address
        if is_whole:
            defined.add(target_address, target_address + size)
        else:
            defined.remove(target_address, target_address + size)
            for start, stop in parts:
                defined.add(start + shift, stop + shift)

    def line_filled(self, agent: Agent, pe: int, line: int) -> None:
        self._accesses.line_filled(self._track(agent), line)

    def line_written(self, agent: Agent, pe: int, line: int, origin: Origin) -> None:
        self._accesses.line_written(self._track(agent), pe, line)

    def flag_write(
        self,
        agent: Agent,
        allocation: Allocation,
        address: int,
        data: bytes,
        origin: Origin,
        update: Update = Update.SET,
    ) -> None:
        track, size = self._track(agent), len(data)
        track.note_sync(origin)
        write = Access(track, Role.ATOMIC, allocation, address, size, origin, agent.overlapping)
        write.cached = update is Update.CACHED_SET
        if update in (Update.SET, Update.CACHED_SET):
            write.value = data
        self._flags_of(allocation.pe).write(write, data, update)
        if allocation.checked:
            self._accesses.write(write)
        self._defined[allocation.pe].add(address, address + size)
        track.tick += 1

    def flag_read(
        self,
        agent: Agent,
        allocation: Allocation,
        address: int,
        seen: bytes,
        origin: Origin,
        satisfies: Callable[[bytes], bool] | None = None,
    ) -> None:
        track = self._track(agent)
        read = Access(track, Role.READ, allocation, address, len(seen), origin)
        self._flags_of(allocation.pe).read(read, seen, satisfies)
        self._accesses.line_vouched_for(track, address)

    def flag_fetch(self, agent: Agent, allocation: Allocation, address: int, size: int) -> None:
        for clock in self._flags_of(allocation.pe).history(address, size):
            self._track(agent).learn(clock)

    def set_bits(self, agent: Agent, register: Semaphore, mask: int, origin: Origin) -> None:
        track = self._track(agent)
        track.note_sync(origin)
        self._semaphores.set_bits(track, register, mask, origin)

    def wait_bits(
        self, agent: Agent, register: Semaphore, mask: int, origin: Origin, clear: bool = True
    ) -> None:
        self._semaphores.wait_bits(self._track(agent), register, mask, origin, clear)

    def clear_bits(self, agent: Agent, register: Semaphore, mask: int, origin: Origin) -> None:
        self._semaphores.clear_bits(register, mask)

    def count_up(
        self, agent: Agent, counters: Sequence[Semaphore], sets: Sequence[Baton], origin: Origin
    ) -> None:
        clock = NOTHING
        for baton in sets:
            clock = clock.joined(baton.clock)
        if len(counters) > _RECEIVERS_BEFORE_FOLDING:
            clock = clock.folded()
        self._semaphores.count_up(counters, clock, (agent, origin))

    def count_down(self, agent: Agent, counter: Semaphore, origin: Origin) -> None:
        self._semaphores.count_down(self._track(agent), counter, origin)

    def finish(self, completed: bool) -> None:
        if completed:
            self._semaphores.report_leftovers()


def _pass(baton: Baton, clock: Clock) -> None:
    baton.clock = clock if baton.clock is None else baton.clock.joined(clock)
