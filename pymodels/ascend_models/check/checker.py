"""Hands each event to the part of the checker that it concerns."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence

from ..base.agents import Agent, AgentKind, reader_of
from ..base.compiled import Compiled
from ..base.memory import Allocation, MemorySpace
from ..base.origin import Origin
from ..base.ranges import Ranges
from ..base.report import Place, Report
from ..base.trial import Seen, Trials
from ..events import (
    AccessMode,
    Computed,
    Extent,
    Inputs,
    Observer,
    Register,
    Semaphore,
    SyncPoint,
    Update,
)
from .accesses import Accesses
from .clocks import AgentClock, Chains, merged
from .explain import Explainer
from .flags import Flags
from .leases import Leases
from .leftovers import Leftovers
from .pipe_events import PipeEvents
from .provenance import CONSTANT, Loads, Runs, Scalar, Steps
from .registers import Registers
from .scratch import note_staging, note_victims
from .semaphores import Semaphores
from .shadow import BLOCK, Access, Cause, Role, Shadow, Write
from .tables import RECEIVERS_BEFORE_FOLDING, AgentClocks, Points
from .waits import Waits

__all__ = ["Checker"]

# Looking a member up in its enum is slow enough to show in the cost of a scalar access.
_WRITE, _READ = AccessMode.WRITE, Role.READ
_CACHED_WRITE, _POSTED_WRITE = AccessMode.CACHED_WRITE, AccessMode.POSTED_WRITE
_GM, _UB, _PAD = MemorySpace.GM, MemorySpace.UB, AccessMode.PAD
_CORE = AgentKind.CORE
_SIGNAL_BYTES = 8
_ROLES = dict.fromkeys(AccessMode, Role.WRITE) | {AccessMode.REDUCE: Role.ATOMIC}
_CACHED_READS = (AccessMode.CACHED_USE, AccessMode.CACHED_READ)
_USES = (AccessMode.CACHED_USE, AccessMode.USE)


class Checker(Compiled, Observer):
    """Judges the order of a run's events, and adds findings to a report. See docs/checker.md."""

    hears_each_access = False

    def __init__(self, report: Report, trials: Trials) -> None:
        self.chains = Chains()
        self._actors = AgentClocks(self.chains)
        self._points = Points()
        self._report = report
        self._shadows: dict[int, Shadow] = defaultdict(Shadow)
        self._waits = Waits(self._shadows, trials)
        self._explain = Explainer(report, self._waits)
        self._accesses = Accesses(self._shadows, self._explain)
        self._semaphores = Semaphores(report, self._explain)
        self._pipe_events = PipeEvents(report, self._explain)
        self._registers = Registers(report)
        self._leftovers = Leftovers(report)
        self._flags: dict[int, Flags] = {}
        self._loads: dict[Agent, Loads] = defaultdict(Loads)
        self._steps = Steps()
        self.leases = Leases(self._actors, self._accesses, self._waits, self._flags_of, self._loads)

    def _flags_of(self, pe: int) -> Flags:
        if pe not in self._flags:
            self._flags[pe] = Flags(pe, self._shadows, self._explain, self._report)
        return self._flags[pe]

    def _defined(self, allocation: Allocation) -> Ranges:
        return self._accesses.shadow(allocation.pe).defined

    def _loads_of(self, agent: Agent) -> Loads:
        return self._loads[agent]

    def release(self, agent: Agent, point: SyncPoint, origin: Origin | None = None) -> None:
        actor = self._actors.of(agent)
        if origin is not None:
            actor.note_sync(origin)
        actor.fence()
        self._points.put(point, actor.release(), actor)

    def issue(self, agent: Agent, point: SyncPoint, origin: Origin | None = None) -> None:
        actor = self._actors.of(agent)
        if origin is not None and origin.in_library:
            actor.fence()
        self._points.put(point, actor.issue(), actor)

    def acquire(self, agent: Agent, point: SyncPoint) -> None:
        if (released := self._points.take(point)) is None:
            return
        actor, (clock, first) = self._actors.of(agent), released
        actor.clock = actor.clock.joined(clock)
        if actor.issuer is None and agent.issuer is not None:
            # A core can end before its WQE starts, and is then known only through the point.
            is_first = first.agent is agent.issuer
            actor.issuer = first if is_first else self._actors.living.get(agent.issuer)
        issuer = actor.issuer
        if issuer and issuer.chain >= 0 and (tick := clock.tick_of(issuer.chain)) > actor.issued:
            actor.issued = tick

    def arrived(self, agent: Agent, point: SyncPoint, origin: Origin) -> None:
        actor = self._actors.of(agent)
        actor.note_sync(origin)
        actor.fence()
        self._points.put(point, actor.issue(), actor)

    def passed(self, agent: Agent, point: SyncPoint, origin: Origin, signal: Place) -> None:
        self.acquire(agent, point)
        self._actors.of(agent).note_wait(origin, signal)

    def drain(self, agent: Agent) -> None:
        actor = self._actors.of(agent)
        if agent.overlapping or actor.side >= 0:
            actor.clock = actor.release()

    def fence(self, agent: Agent) -> None:
        self._actors.of(agent).fence()

    def end(self, agent: Agent) -> None:
        self.leases.end(agent)
        self._loads.pop(agent, None)
        self._waits.end(agent)
        self._actors.end(agent)

    def allocated(self, allocation: Allocation) -> None:
        self._accesses.forget(allocation)
        defined = self._defined(allocation)
        if allocation.zeroed:
            defined.add(allocation.address, allocation.end)
        else:
            defined.remove(allocation.address, allocation.end)
        if allocation.space is MemorySpace.GM:
            self._flags_of(allocation.pe).forget(allocation)

    def freed(self, agent: Agent, allocation: Allocation, origin: Origin) -> None:
        self._explain.freed[allocation] = (agent, origin)
        self._flags_of(allocation.pe).settle()
        if allocation.checked:
            self._accesses.free(self._actors.of(agent), allocation, origin)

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
        actor = self._actors.of(agent)
        defined, end = self._defined(allocation), address + size
        if mode < _WRITE:
            read = Access(actor, _READ, allocation, address, size, origin)
            read.cached = mode in _CACHED_READS
            suspects = self._waits.lines
            if agent.overlapping:
                self._read_by_copy(read)
            elif not (origin.line in suspects and self._waits.is_known(read)):
                self._accesses.read(read)
            if value is not None:
                actor.last_read = read
                if origin.line in suspects and isinstance(value, bytes):
                    self._look(read, Seen(allocation, address, value))
            if mode in _USES and not defined.covers(address, end):
                self._explain.uninitialised(read)
            return
        write = Write(actor, _ROLES[mode], allocation, address, size, origin, mode is _POSTED_WRITE)
        if isinstance(value, Computed):
            write.value, inputs, is_copy = value
            write.runs = self._loads_of(agent).runs_of_store(value.data, inputs, is_copy)
        elif agent.kind is AgentKind.HOST:  # Its bytes are input, whatever they are.
            write.value = value
        elif value is not None or mode is _POSTED_WRITE or mode is _PAD:
            write.value, write.runs = value, CONSTANT
        if mode is _CACHED_WRITE:
            write.cached, write.visible = True, None
        self._write(write, Cause.PADDING if mode is _PAD else None)
        if not defined.covers(address, end) and mode is not _PAD:
            if mode is AccessMode.REDUCE:
                self._explain.uninitialised(write)
            defined.add(address, end)

    def value_loaded(self, agent: Agent, allocation: Allocation, address: int, size: int) -> None:
        if self._actors.behind:
            self._actors.bring_up_to_date(agent)
        shadow, loads = self._accesses.shadow(allocation.pe), self._loads_of(agent)
        if not allocation.checked:
            loads.add(CONSTANT, 0, size)
        elif writes := shadow.writes_of(address, address + size):
            write = writes[-1]
            loads.add(write.runs or write.as_input(), address - write.address, size)
        else:
            loads.add(shadow.runs_of(allocation, address, size), 0, size)

    def strayed(
        self, agent: Agent, allocation: Allocation, address: int, size: int, origin: Origin
    ) -> None:
        self._explain.stray((agent, origin), allocation, address, size)

    def partly_used(
        self, agent: Agent, allocation: Allocation, address: int, size: int, origin: Origin
    ) -> None:
        if allocation.checked and not self._defined(allocation).within(address, address + size):
            read = Access(self._actors.of(agent), Role.READ, allocation, address, size, origin)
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
        actor, end = self._actors.of(agent), address + size
        shadow = self._accesses.shadow(allocation.pe)
        writes = shadow.writes_of(address, end)
        if not (
            writes
            and shadow.defined.covers(address, end)
            and (writes is actor.known_writes or _are_plain(writes, actor))
        ):
            self.access(agent, AccessMode.USE, allocation, address, size, origin)
            self.value_loaded(agent, allocation, address, size)
            return
        actor.known_writes, write = writes, writes[-1]
        self._loads_of(agent).add(write.runs or write.as_input(), address - write.address, size)
        if exposed:
            self._accesses.expose(actor, allocation, address, size, origin)

    def step(
        self,
        agent: Agent,
        targets: Sequence[Extent],
        sources: Sequence[Extent],
        origin: Origin,
        scalars: Inputs | int | None = None,
        may_be_padded: bool = False,
    ) -> None:
        actor, inputs = self._actors.of(agent), [self._runs_of(each) for each in sources]
        if scalars is not None and agent.issuer is not None:
            inputs.append(((1, Scalar(b"", scalars, self._loads_of(agent.issuer)), 0),))
        for allocation, address, size in sources:
            # The write stands for the part that is read in place.
            outside = Ranges()
            outside.add(address, address + size)
            for target in targets:
                outside.remove(target.address, target.address + target.size)
            for start, end in outside.within(address, address + size):
                self.access(agent, AccessMode.READ, allocation, start, end - start, origin)
            read = Access(actor, _READ, allocation, address, size, origin)
            self._accesses.check_erased(read)
            defined, end = self._defined(allocation), address + size
            if not (
                defined.covers(address, end) or (may_be_padded and defined.within(address, end))
            ):
                self._explain.uninitialised(read)
        for allocation, address, size in targets:
            write = Write(actor, Role.WRITE, allocation, address, size, origin)
            write.runs = self._steps.derived(origin[:2], inputs, size)
            self._write(write)
            self._defined(allocation).add(address, address + size)

    def _runs_of(self, extent: Extent) -> Runs:
        allocation, address, size = extent
        return self._accesses.shadow(allocation.pe).runs_of(allocation, address, size)

    def _write(self, write: Write, cause: Cause | None = None) -> None:
        actor, allocation = write.actor, write.allocation
        if allocation.space is not _GM:
            if cause is not None or (write.origin.in_library and allocation.space is _UB):
                note_victims(self._accesses.shadow(allocation.pe), write, cause)
            self._accesses.write(write)
            return
        if not write.cached:
            if actor.agent.kind is AgentKind.CORE:
                write.batch = actor.batch()
            else:
                _note_transfer(write)
        self._accesses.write(write)
        self._flags_of(allocation.pe).plain_write(write)
        (actor if actor.agent.kind is _CORE else actor.program).written[allocation.pe] = write
        actor.tick += 1  # Any write may turn out to be a flag, and so a release.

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
        actor, read = self._actors.of(agent), None
        if source.checked:
            read = Access(actor, Role.READ, source, source_address, size, origin)
            self._read_by_copy(read)
            if self._accesses.puts_back(read, target, target_address):
                # No reader can tell. Like a read, it still needs an order with every write.
                self.access(agent, AccessMode.READ, target, target_address, size, origin)
                return
        if not target.checked:
            return
        write = Write(actor, Role.WRITE, target, target_address, size, origin)
        write.value = value
        if source.checked:
            write.runs = self._accesses.shadow(source.pe).runs_of(source, source_address, size)
        self._write(write)
        if target.space is MemorySpace.DEVICE:
            write.source = read
        defined, end = self._defined(target), target_address + size
        if source.checked:
            defined.paste(target_address, end, self._defined(source), source_address)
        else:
            defined.add(target_address, end)

    def _read_by_copy(self, read: Access) -> None:
        if read.origin.in_library and read.allocation.space is _UB:
            note_staging(self._accesses.shadow(read.allocation.pe), read)
        if read.allocation.space is _GM:
            read.actor.program.last_read = read
        if not (read.origin.line in self._waits.lines and self._waits.is_known(read)):
            self._accesses.read(read)

    def fetched(self, agent: Agent, seen: Seen, origin: Origin) -> None:
        if origin.line in self._waits.lines and seen.allocation.checked:
            self._look(self._read_of(agent, seen, origin), seen)

    def _read_of(self, agent: Agent, seen: Seen, origin: Origin) -> Access:
        allocation, address, data = seen
        return Access(self._actors.of(agent), _READ, allocation, address, len(data), origin)

    def _look(self, read: Access, seen: Seen) -> None:
        """Take a read with no annotation as a flag's, if its reader turns out to be waiting."""
        if (earliest := self._waits.look(read, seen)) is None:
            return
        # A transfer's later steps may have been announced already. What its core does has not.
        if (reader := reader_of(read.actor.agent)) in self._actors.living:
            is_cached, read = read.cached, self._read_of(reader, seen, read.origin)
            self._flags_of(seen.allocation.pe).read(read, seen.data, None, True, earliest)
            if is_cached:
                self._accesses.line_vouched_for(read.actor, read.address)

    def staged(
        self, agent: Agent, allocation: Allocation, address: int, size: int, origin: Origin
    ) -> None:
        read = Access(self._actors.of(agent), Role.READ, allocation, address, size, origin)
        note_staging(self._accesses.shadow(allocation.pe), read)

    def line_filled(self, agent: Agent, pe: int, line: int) -> None:
        self._accesses.line_filled(self._actors.of(agent), line)

    def line_written(self, agent: Agent, pe: int, line: int, origin: Origin) -> None:
        self._accesses.line_written(self._actors.of(agent), pe, line)

    def flag_write(
        self,
        agent: Agent,
        allocation: Allocation,
        address: int,
        data: bytes,
        origin: Origin,
        update: Update = Update.SET,
        before: bytes = b"",
    ) -> None:
        actor, size = self._actors.of(agent), len(data)
        actor.note_sync(origin)
        if origin.in_library:  # The vendor's SHMEM signals with no dsb, and relies on that.
            actor.fence()
        write = Write(actor, Role.ATOMIC, allocation, address, size, origin, agent.overlapping)
        write.cached = update is Update.CACHED_SET
        if update in (Update.SWAP, Update.TRY):
            write.is_swap = True
            actor.program.swaps.setdefault(address, actor.program.tick)
        if update in (Update.SET, Update.CACHED_SET):
            write.value, write.runs = data, CONSTANT
            if size > _SIGNAL_BYTES and agent.kind is not AgentKind.CORE:
                _note_transfer(write)
        self._flags_of(allocation.pe).write(write, data, update, before)
        if allocation.checked:
            self._accesses.write(write)
        self._defined(allocation).add(address, address + size)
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
        polling: bool = False,
        insists: bool = False,
    ) -> None:
        actor = self._actors.of(agent)
        read = Access(actor, Role.READ, allocation, address, len(seen), origin)
        earliest = None
        if polling:
            earliest = self._waits.look_at_flag(read, Seen(allocation, address, seen), satisfies)
        self._flags_of(allocation.pe).read(read, seen, satisfies, used, earliest, insists)
        self._accesses.line_vouched_for(actor, address)

    def went_round(self, agent: Agent) -> None:
        if (read := self._actors.of(agent).last_read) is not None:
            self._waits.watch(read)

    def flag_missed(self, agent: Agent, seen: Seen, origin: Origin) -> None:
        self._actors.of(agent).note_wait(origin, None)

    def flag_fetch(self, agent: Agent, allocation: Allocation, address: int, size: int) -> None:
        for clock in self._flags_of(allocation.pe).history(address, size):
            self._actors.of(agent).learn(clock)

    def set_bits(self, agent: Agent, register: Semaphore, mask: int, origin: Origin) -> None:
        actor = self._actors.of(agent)
        actor.note_sync(origin)
        self._semaphores.set_bits(actor, register, mask, origin)

    def wait_bits(
        self, agent: Agent, register: Semaphore, mask: int, origin: Origin, clear: bool = True
    ) -> None:
        self._semaphores.wait_bits(self._actors.of(agent), register, mask, origin, clear)

    def clear_bits(self, agent: Agent, register: Semaphore, mask: int, origin: Origin) -> None:
        self._semaphores.clear_bits(register, mask)

    def count_up(
        self,
        agent: Agent,
        counters: Sequence[Semaphore],
        sets: Sequence[SyncPoint],
        mode: int,
        origin: Origin,
    ) -> None:
        clock = merged([self._points.clock_of(point) for point in sets])
        if len(counters) > RECEIVERS_BEFORE_FOLDING:
            clock = clock.folded()
        self._semaphores.count_up(counters, clock, mode, (agent, origin))

    def count_down(self, agent: Agent, counter: Semaphore, origin: Origin) -> None:
        self._semaphores.count_down(self._actors.of(agent), counter, origin)

    def bits_reset(self, register: Semaphore, clean: bool) -> None:
        self._semaphores.reset(register, clean)

    def event_set(self, agent: Agent, event: Semaphore, origin: Origin) -> None:
        self._pipe_events.set(agent, event, origin)

    def event_awaited(self, agent: Agent, event: Semaphore) -> None:
        self._pipe_events.wait(agent, event)

    def computed(
        self,
        agent: Agent,
        uses: Sequence[Register],
        sources: Sequence[Register],
        target: Register | None,
        origin: Origin,
    ) -> None:
        self._registers.step(agent, uses, sources, target, origin)

    def set_dropped(self, agent: Agent, flag: int, mode: int, origin: Origin) -> None:
        self._leftovers.dropped_set(agent, flag, mode, origin)

    def kernel_returned(self, agent: Agent, lines: Sequence[int]) -> None:
        self._semaphores.kernel_returned(agent)
        self.leases.catch_up_on_stores(actor := self._actors.of(agent), lines)
        for store in self._accesses.users_stores(actor, lines):
            self._leftovers.cached_store(store)
        for event, origin in self._pipe_events.take_unmatched(agent):
            self._leftovers.pipe_event(agent, event, origin)

    def atomic_mode_left(self, agent: Agent, origin: Origin) -> None:
        self._leftovers.atomic_mode(agent, origin)

    def abandoned(self, agent: Agent, origin: Origin, task: str = "") -> None:
        self._leftovers.work(agent, origin, task)

    def finish(self, completed: bool) -> None:
        self.leases.finish()
        self._waits.finish(completed)
        for flags in self._flags.values():
            flags.settle()
        if completed:
            self._semaphores.report_leftovers()


def _note_transfer(write: Write) -> None:
    """A word of this write proves all of it, and all before it, only if nothing can lag behind."""
    actor = write.actor
    is_in_pieces = write.address & -BLOCK != (write.address + write.size - 1) & -BLOCK
    if write.chain == actor.chain and actor.agent.kind is not AgentKind.HOST:
        is_in_pieces |= bool(actor.sent) and not actor.clock.knows(actor.chain, actor.sent)
        actor.sent = write.tick
    if is_in_pieces and (write.role is Role.WRITE or write.value is not None):
        write.blocks = {}


def _are_plain(writes: tuple[Write, ...], actor: AgentClock) -> bool:
    """Whether a load of these needs no closer look."""
    return not [write for write in writes if write.is_aside or not write.precedes(actor)]
