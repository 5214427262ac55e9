"""Races, and what the scalar caches hide or erase."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import partial
from itertools import pairwise
from operator import attrgetter

from ..base.compiled import Compiled
from ..base.memory import LINE, Allocation, MemorySpace
from ..base.origin import Origin
from .clocks import AgentClock, Clock, Ticks
from .explain import Explainer
from .posted import Landing, landing
from .shadow import Access, Cause, Cell, Page, Role, Shadow, Write, by_name

__all__ = ["Accesses"]

# Every access asks for these, and an enum is slow to give its members.
_FREE, _WRITE, _GM = Role.FREE, Role.WRITE, MemorySpace.GM
_ATOMIC, _SURE = Role.ATOMIC, Landing.SURE
_TICK = attrgetter("tick")


class _Line(Compiled):
    """A line in a scalar cache."""

    __slots__ = ("address", "chain", "filled", "stores", "tick", "users_store")

    def __init__(self, actor: AgentClock, address: int) -> None:
        self.address = address
        self.stores: dict[tuple[int, int], Write] | None = None
        """Most lines get none."""
        self.users_store: Write | None = None
        """The first store to it that the user's own code made, and not a library."""
        self.fill(actor)

    def fill(self, actor: AgentClock) -> None:
        self.tick, self.chain = actor.stamp(), actor.chain
        self.filled: Clock = actor.clock
        actor.tick += 1

    def holds(self, write: Write) -> bool:
        """Whether the write is sure to have been in memory when the line was fetched."""
        if write.visible is None:
            return False
        if write.chain == self.chain:
            return write.visible <= self.tick
        return self.filled.knows(write.chain, write.visible) or write.seen_landed(
            self.address, self.address + LINE, self.filled, self.chain, self.tick
        )


def _line_of(actor: AgentClock, address: int) -> _Line:
    line: _Line = actor.lines[address & -LINE]
    return line


class Accesses(Compiled):
    """Compares each access with the earlier ones to its bytes, and then records it."""

    def __init__(self, shadows: Mapping[int, Shadow], explain: Explainer) -> None:
        self._shadows = shadows
        self._explain, self._losses = explain, explain.losses
        self._exposed: dict[tuple[int, int], dict[tuple[int, int], Access]] = defaultdict(dict)
        """By UB, the loads that a cube core could race with. Each would cut a shadow cell."""
        self._last_exposed: Access | None = None
        self._last_ubs_loads: dict[tuple[int, int], Access] = {}

    def shadow(self, pe: int) -> Shadow:
        return self._shadows[pe]

    @property
    def has_open_losses(self) -> bool:
        """Whether a store may yet withdraw a finding."""
        return bool(self._losses.open)

    def expose(
        self, actor: AgentClock, ub: Allocation, address: int, size: int, origin: Origin
    ) -> None:
        load = self._last_exposed  # A loop's loads differ only in their bytes, so they share it.
        if not (load and load.origin is origin and load.actor is actor and load.tick == actor.tick):
            load = self._last_exposed = Access(actor, Role.READ, ub, address, size, origin)
            self._last_ubs_loads = self._exposed[ub.pe, ub.region.address]
        self._last_ubs_loads[address, size] = load

    def read(self, read: Access) -> None:
        actor, address, chain = read.actor, read.address, read.chain
        shadow, end = self.shadow(read.allocation.pe), address + read.size
        if arrears := shadow.arrears_in(address, end):
            parts = arrears.before_read(read)
            cells: list[Cell] = [cell for low, high in parts for cell in shadow.cells_of(low, high)]
        else:
            cells = shadow.cells_of(address, end)
        base = (_line_of(actor, address).filled if read.cached else actor.clock).base
        checked: tuple[Write, ...] = ()
        for cell in cells:
            cell.reads[chain] = read
            if cell.settled is base or cell.writes is checked:
                continue
            if _are_settled(cell.writes, base):
                cell.settled = base
                continue
            checked = cell.writes
            for write in checked:
                if write.actor is not actor or not (write.cached and read.cached):
                    self._check_read(write, read, checked)

    def write(self, write: Write) -> None:
        address, alone, shadow = write.address, (write,), self.shadow(write.allocation.pe)
        if arrears := shadow.arrears_in(address, address + write.size, is_write=True):
            arrears.before_write(write)
        if loads := self._exposed.get((write.allocation.pe, write.allocation.region.address)):
            self._check_exposed(loads, write)
        restores = False
        if write.cached:
            restores = bool(self._losses.open) and self._losses.made_good_by(write)
            line = _line_of(write.actor, address)
            line.stores = line.stores or {}
            line.stores[address, write.size] = write
            if line.users_store is None and not write.origin.in_library:
                line.users_store = write
        page: Page
        for page, first, last in shadow.spans(address, address + write.size):
            cells = page.cells[first:last]
            if not cells[0].writes:
                write.is_first |= len(cells) == 1
            elif write.allocation.space is _GM and write.role is _WRITE:
                write.replace(cells[0])
            shared = [self._check_write(cells[0], write, restores)]
            before: Cell
            cell: Cell
            for before, cell in pairwise(cells):
                # A count of findings must not depend on where earlier accesses have left cuts.
                is_alike = cell.writes == before.writes and cell.reads == before.reads
                shared.append(shared[-1] if is_alike else self._check_write(cell, write, restores))
            if not any(shared):
                page.replace(first, last, Cell(alone, {}))
                continue
            page.traced = None
            for cell, is_shared in zip(cells, shared, strict=True):
                cell.settled = None
                if is_shared:
                    cell.writes = (*[w for w in cell.writes if not _replaces(write, w)], write)
                else:
                    cell.writes, cell.reads = alone, {}

    def check_erased(self, read: Access) -> None:
        """For bytes that are read in place, and so leave no read behind."""
        # It need not catch up, since no core has a lease on such a write.
        cells = self.shadow(read.allocation.pe).as_it_stands(read.address, read.address + read.size)
        for write in {w: None for _, _, cell in cells for w in cell.writes if w.erased}:
            if write.is_aside:
                self._check_erased(write, read)

    def puts_back(self, read: Access, target: Allocation, address: int) -> bool:
        """Whether copying what ``read`` finds to ``address`` leaves the bytes there as they are."""
        if read.allocation is target and read.address == address:
            return True
        if read.allocation.space is not MemorySpace.DEVICE:  # Only those writes have a ``source``.
            return False
        staged = self.shadow(read.allocation.pe).writes_of(read.address, read.address + read.size)
        if len(staged) != 1 or (fetch := staged[0].source) is None:
            return False
        return (
            fetch.allocation is target
            and address - fetch.address == read.address - staged[0].address
            and all(
                write.visible is not None and fetch.clock.knows(write.chain, write.visible)
                for _, _, cell in self.shadow(target.pe).cells(address, address + read.size)
                for write in cell.writes
            )
        )

    def free(self, actor: AgentClock, allocation: Allocation, origin: Origin) -> None:
        self.write(Write(actor, _FREE, allocation, allocation.address, allocation.size, origin))

    def forget(self, allocation: Allocation) -> None:
        self._exposed.pop((allocation.pe, allocation.address), None)
        self._last_exposed = None
        shadow = self.shadow(allocation.pe)
        if arrears := shadow.arrears_in(allocation.address, allocation.end, is_write=True):
            arrears.forget(allocation)
        for start, end in list(shadow.touched(allocation.address, allocation.end)):
            for page, first, last in shadow.spans(start, end):
                page.replace(first, last, Cell((), {}))

    def users_stores(self, actor: AgentClock, lines: Sequence[int]) -> list[Write]:
        """For each of these cached lines that the user's code has stored to, the first store."""
        held = [actor.lines[line] for line in lines if line in actor.lines]
        return [line.users_store for line in held if line.users_store]

    def holds_all(self, actor: AgentClock, address: int) -> bool:
        """Whether the core's copy of this line is sure to have all the writes to it."""
        cells = self.shadow(actor.agent.pe).as_it_stands(address, address + LINE)
        return all(
            (write.actor is actor and write.cached) or _line_of(actor, address).holds(write)
            for _, _, cell in cells
            for write in cell.writes
        )

    def line_filled(self, actor: AgentClock, line: int) -> None:
        self.shadow(actor.agent.pe).catch_up(line, line + LINE)
        actor.lines[line] = _Line(actor, line)

    def line_vouched_for(self, actor: AgentClock, address: int) -> None:
        """A flag in the line was read: the line was fetched whole, so it is as new as the flag."""
        self.shadow(actor.agent.pe).catch_up(address, address + 1)
        if address & -LINE in actor.lines:
            _line_of(actor, address).fill(actor)

    def line_written(self, actor: AgentClock, pe: int, address: int) -> None:
        self.shadow(pe).catch_up(address, address + LINE)
        line: _Line = actor.lines.pop(address)
        if not line.stores:
            return
        stores: list[Write] = list(line.stores.values())
        latest: Write = max(stores, key=_TICK)
        # Whoever sees a store that was the core's last step has seen its write-back too.
        tick = latest.tick if latest.tick == actor.tick - 1 else actor.stamp()
        actor.tick += 1
        dirty, batch = 0, actor.batch()
        for store in stores:
            store.visible, store.batch = store.visible or tick, batch
            dirty |= _mask(store.address - address, store.size)
        rest = Write(actor, Role.WRITE_BACK, latest.allocation, address, LINE, latest.origin)
        rest.tick = rest.visible = tick
        rest.batch, rest.cached = batch, True
        cell: Cell
        for start, end, cell in self.shadow(pe).cells(address, address + LINE):
            is_own = not _mask(start - address, end - start) & ~dirty
            if not is_own:
                cell.reads[~actor.chain] = rest
            for write in cell.writes:
                if (write.actor is actor and write.cached) or line.holds(write):
                    continue
                if not is_own and _carries(rest, write, cell):
                    continue
                if is_own and write.is_swap and _has_a_signal(cell, stores):
                    continue  # A loop of swaps is a wait for that store.
                if write.role is not _FREE and (not is_own or _overtook(write, stores)):
                    self._explain.lost_write(latest, write)

    def _check_exposed(self, loads: dict[tuple[int, int], Access], write: Write) -> None:
        writer = write.actor.agent
        if next(iter(loads.values())).actor.agent in (writer, writer.issuer):
            return
        for (address, size), load in list(loads.items()):
            if load.precedes(write.actor):  # And so all later writes, which are this pipe's too.
                del loads[address, size]
            elif address < write.address + write.size and write.address < address + size:
                racing = copy(load)
                racing.address, racing.size = address, size
                self._explain.race(racing, write)

    def _check_read(self, write: Write, read: Access, writes: tuple[Write, ...]) -> None:
        actor = read.actor
        problem: Callable[[Write, Access], None]
        if not (write.precedes(actor) or write.lands_before(read)):
            problem = self._explain.race
        elif write.role is _FREE:
            problem = self._explain.used_after_free
        elif write.cached and not _is_visible(write, actor):
            problem = self._explain.not_written_back
        elif read.cached and not _line_of(actor, read.address).holds(write):
            problem = self._explain.cached_too_early
        elif write.batch is not None and (state := landing(write, read)) is not _SURE:
            problem = partial(self._explain.not_fenced, state)
        elif write.is_aside:
            problem = self._check_erased
        else:
            return
        if not _has_a_twin_that_serves(write, read, writes):
            problem(write, read)

    def _check_erased(self, write: Write, read: Access) -> None:
        """Filler that a pipe takes along with the rest of a tile harms nothing."""
        assert write.erased is not None
        cause = write.erased.cause
        # A library loads a word of its staging area only to set a bit-field in it.
        is_librarys_load = read.origin.in_library and not read.actor.agent.overlapping
        if cause is Cause.STAGING and (read.origin == write.origin or is_librarys_load):
            return
        for start, end, victim in write.erased.victims:
            start, end = max(start, read.address), min(end, read.address + read.size)
            is_of_the_tile = victim.address < write.address and read.actor.agent.overlapping
            if start >= end or (cause is Cause.PADDING and is_of_the_tile):
                continue
            cells = self.shadow(write.allocation.pe).cells_of(start, end)
            if any(write in cell.writes for cell in cells):
                self._explain.erased(victim, write, read, start, end)
                return

    def _check_write(self, cell: Cell, write: Write, restores: bool) -> bool:
        """Returns whether the cell's history still matters, since this write may pass it.

        One that ``restores`` an equal write takes its place, as nobody can count on that one.
        """
        actor, is_twin = write.actor, False
        for other in cell.writes:
            if other.role is _ATOMIC and write.role is _ATOMIC:
                continue
            if (other.is_swap and write.is_signal) or (write.is_swap and other.is_signal):
                continue  # A loop of swaps is a wait for that write.
            if not other.lands_before(write):
                if other.equals(write):
                    is_twin = not restores
                else:
                    self._explain.race(other, write)
            elif other.role is _FREE:
                self._explain.used_after_free(other, write)
            elif other.cached and _may_land_after(other, write):
                self._explain.lost_write(other, write)
            elif other.batch is not None and not other.equals(write):
                self._check_landing(other, write)
        doubtful = []
        for read in cell.reads.values():
            if isinstance(read, Write) or not (is_twin or read.precedes(actor)):
                doubtful.append(read)
        for read in by_name(doubtful) if doubtful else ():
            if not isinstance(read, Write):
                self._explain.race(read, write)
            elif read.precedes(actor):  # It is the rest of a line that was written back.
                self._check_landing(read, write)
            elif write.role is not _FREE and (restores or not _carries(read, write, cell)):
                self._explain.lost_write(read, write)
        return is_twin or write.role is _ATOMIC

    def _check_landing(self, posted: Write, write: Write) -> None:
        if write.role is not _FREE and (state := landing(posted, write)) is not _SURE:
            self._explain.not_fenced(state, posted, write)


def _are_settled(writes: tuple[Write, ...], base: Ticks) -> bool:
    for write in writes:
        if write.visible is None or write.role is _FREE or write.chain >= len(base):
            return False
        landed = write.visible if write.batch is None else write.batch.fence
        if landed is None or base.item(write.chain) < landed or write.is_aside:
            return False
    return True


def _mask(offset: int, size: int) -> int:
    return ((1 << size) - 1) << offset


def _carries(rest: Write, write: Write, cell: Cell) -> bool:
    """Whether a line that is written back has these bytes, as its core has stored them too."""
    earlier = (own for own in cell.writes if own.actor is rest.actor and own.tick < rest.tick)
    return any(own.cached and own.equals(write) for own in earlier)


def _has_a_signal(cell: Cell, stores: list[Write]) -> bool:
    return any(store.is_signal for store in stores if store in cell.writes)


def _replaces(write: Write, other: Write) -> bool:
    return write.chain == other.chain and write.role is other.role


def _is_visible(store: Write, actor: AgentClock) -> bool:
    """Whether a cached store is sure to be in memory, as ``actor`` sees it."""
    if store.visible is None:
        return False
    return store.actor is actor or actor.clock.knows(store.chain, store.visible)


def _may_land_after(store: Write, write: Write) -> bool:
    """A store that is still in its cache is looked at later, when it is written back."""
    if store.visible is None or write.role is _FREE or store.equals(write):
        return False
    return not _is_visible(store, write.actor)


def _has_a_twin_that_serves(write: Write, read: Access, writes: tuple[Write, ...]) -> bool:
    return any(twin.equals(write) and _serves(twin, read) for twin in writes)


def _serves(write: Write, read: Access) -> bool:
    actor = read.actor
    if write.batch is not None and landing(write, read) is not _SURE:
        return False
    if read.cached:
        return (write.cached and write.actor is actor) or _line_of(actor, read.address).holds(write)
    return write.lands_before(read) and (not write.cached or _is_visible(write, actor))


def _overtook(write: Write, stores: list[Write]) -> bool:
    """Whether ``write`` was meant to replace one of a dirty line's stores."""
    start, end = write.address, write.address + write.size
    return any(
        not store.equals(write)
        and Role.WRITE in (store.role, write.role)
        and (
            write.clock.knows(store.chain, store.tick)
            or (write.actor is store.actor and write.tick > store.tick)
        )
        for store in stores
        if store.address < end and start < store.address + store.size
    )
