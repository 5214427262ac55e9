"""What a core has noted in its journal between two events: a summary, and each access on demand."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..base.memory import LINE, Allocation, MemorySpace
from ..base.packing import Packed
from ..events import AccessMode
from ..journal import ADDRESS_BITS, WIDEST, Basis, Entries, Instruction, Journal
from .accesses import Accesses
from .clocks import AgentClock
from .holdings import Holding, runs_in
from .provenance import CONSTANT, Later, Loads, Run, Runs, joined, part_of
from .shadow import Access, Role, Write

__all__ = ["Stretch", "Summary"]

_Numbers = NDArray[np.int64]
_IS_STORE, _IS_GLOBAL = 16, 32
"""Added to the size in an access's ``kind``."""
_SIZE = _IS_STORE - 1


class Summary(NamedTuple):
    """What a stretch did to memory. Each range is a start and an end."""

    lines: list[tuple[int, int, bool]]
    """The ranges of lines that it used, and whether it changed them."""
    defined: list[tuple[int, int]]
    dirty: set[int]
    """The lines that have stores which are yet to be written back."""
    clean: set[int]
    """Those that it wrote back, and did not store to afterwards."""


class _Columns:
    """A stretch's accesses, in their order."""

    def __init__(self, places: _Numbers, instructions: Sequence[Instruction]) -> None:
        self._places = places
        self.addresses = places & (1 << ADDRESS_BITS) - 1
        self.numbers = (places.view(np.uint64) >> np.uint64(ADDRESS_BITS)).view(np.int64)
        kinds = np.zeros(len(instructions), np.int8)
        for number in np.flatnonzero(np.bincount(self.numbers)).tolist():
            _, allocation, size, mode = instructions[number]
            is_store, is_global = mode >= AccessMode.WRITE, allocation.space is MemorySpace.GM
            kinds[number] = size + _IS_STORE * is_store + _IS_GLOBAL * is_global
        self.kinds = kinds[self.numbers]
        self.stores = np.flatnonzero(self.kinds & _IS_STORE != 0)
        """This and the next two are indices of accesses."""
        is_global_store = self.kinds[self.stores] & _IS_GLOBAL != 0
        self.cached_stores, self.ub_stores = (
            self.stores[is_global_store],
            self.stores[~is_global_store],
        )

    def without_repeats(self, indices: _Numbers) -> _Numbers:
        """Of these accesses, the last that each instruction makes at each address."""
        backwards = indices[::-1]
        return np.sort(backwards[np.unique(self._places[backwards], return_index=True)[1]])

    @cached_property
    def loads(self) -> _Numbers:
        return np.flatnonzero(self.kinds & _IS_STORE == 0)

    @cached_property
    def stores_by_address(self) -> tuple[_Numbers, _Numbers]:
        """Their addresses in order, and their indices."""
        order = self.stores[np.argsort(self.addresses[self.stores], kind="stable")]
        return self.addresses[order], order


class Stretch:
    """Making one moves the core's clock past it. None of its accesses has a finding."""

    def __init__(self, actor: AgentClock, journal: Journal, entries: Entries, loads: Loads) -> None:
        self.actor, self.clock, self._lines = actor, actor.clock, actor.lines
        self._instructions, self._labelled = journal.instructions, journal.labelled
        self._inputs, self._loads = entries.inputs, loads
        self._values, self._bases = map(_narrowed, np.frombuffer(entries.stored, "2u8").T)
        self._moved_at, self._moved = np.array(entries.moves, np.int64).reshape(-1, 2).T
        places = np.frombuffer(entries.places, np.int64)
        self._runs: dict[int, Runs] = {}
        self.under: list[Holding] = []
        """What its lines held before it."""
        columns = _Columns(places, self._instructions)
        self._packed = Packed(places)
        self._first_tick = actor.stamp()
        self._first_side_tick = actor.stamp_aside() if len(columns.ub_stores) else 0
        self.batch = actor.batch() if (self._moved & 1).any() else None
        self._last_store: tuple[int, Write] | None = None
        self._note_the_last_accesses(columns)
        actor.tick += len(columns.cached_stores) + len(self._moved)
        actor.last_used = actor.tick
        actor.side_tick += max(len(columns.ub_stores) - 1, 0)
        self.stamp = actor.chain, actor.tick
        self.side_stamp = (actor.side, actor.side_tick) if len(columns.ub_stores) else None
        if count := len(places) - len(columns.stores):
            loads.add_series(count, self._found_by_load)
        self._summary: Summary | None = self._summarised(columns)

    def take_summary(self) -> Summary:
        summary, self._summary = self._summary, None
        assert summary is not None
        return summary

    def replay(self, accesses: Accesses, start: int, end: int, has_stores: bool) -> None:
        """Hand its accesses to these whole lines to the checker's rules, one by one."""
        columns, actor = _columns_of(self), self.actor
        indices = np.flatnonzero((start <= columns.addresses) & (columns.addresses < end))
        moves = np.flatnonzero((start <= self._moved) & (self._moved < end))
        if not has_stores:  # Then a load leaves no trace if the same one follows.
            indices = columns.without_repeats(indices)
        positions = self._moved_at[moves]
        ticks = self._first_tick + moves + np.searchsorted(columns.cached_stores, positions)
        steps = [
            *zip(positions.tolist(), ticks.tolist(), self._moved[moves].tolist(), strict=True),
            *((index + 0.5, 0, 0) for index in indices.tolist()),
        ]
        details = self._details(columns, indices)
        with self._as_it_was():
            for _, tick, line in sorted(steps):
                actor.tick = tick
                if not line:
                    self._redo(accesses, *next(details))
                elif line & 1:
                    accesses.line_written(actor, actor.agent.pe, line - 1)
                else:
                    accesses.line_filled(actor, line)

    def runs_of(self, allocation: Allocation, address: int, size: int, until: int = -1) -> Runs:
        """Where these bytes came from, at its end or else before the access ``until``."""
        columns, end = _columns_of(self), address + size
        addresses, order = columns.stores_by_address
        first, last = np.searchsorted(addresses, (address - WIDEST + 1, end))
        indices = np.sort(order[first:last])
        if until >= 0:
            indices = indices[: np.searchsorted(indices, until)]
        owners = [-1] * size
        for index in columns.without_repeats(indices).tolist():
            start = columns.addresses.item(index) - address
            start, stop = max(start, 0), min(start + (columns.kinds.item(index) & _SIZE), size)
            owners[start : max(start, stop)] = [index] * (stop - start)
        runs: list[Run] = []
        cuts = [at for at in range(1, size) if owners[at] != owners[at - 1]]
        for start, stop in zip([0, *cuts], [*cuts, size], strict=True):
            if (index := owners[start]) < 0:
                runs += runs_in(self.under, allocation, address + start, stop - start)
            else:
                number, length = int(columns.stores.searchsorted(index)), columns.kinds.item(index)
                offset = address + start - columns.addresses.item(index)
                runs += part_of(self._runs_of_store(number, length & _SIZE), offset, stop - start)
        return joined(runs)

    def _found_by_load(self, number: int) -> Runs:
        columns = _columns_of(self)
        index = columns.loads.item(number)
        _, allocation, size, _ = self._instructions[columns.numbers.item(index)]
        address, addresses = columns.addresses.item(index), columns.stores_by_address[0]
        if addresses.searchsorted(address - WIDEST + 1) == addresses.searchsorted(address + size):
            return runs_in(self.under, allocation, address, size)
        return self.runs_of(allocation, address, size, index)

    def _runs_of_store(self, number: int, size: int) -> Runs:
        """They are made once, since a computed value is known by the identity of its root."""
        if (runs := self._runs.get(number)) is not None:
            return runs
        source, basis = divmod(self._bases.item(number), len(Basis))
        inputs = self._inputs[source] if basis == Basis.LISTED else source
        if basis == Basis.LABEL:
            inputs = self._labelled(source)
        if inputs is None:
            return CONSTANT
        data = self._values.item(number).to_bytes(size, "little")
        runs = self._loads.runs_of_store(data, inputs, basis == Basis.COPY)
        return self._runs.setdefault(number, runs)

    def _details(
        self, columns: _Columns, indices: _Numbers
    ) -> Iterator[tuple[int, int, int, int, int]]:
        """For each: its instruction, address and two ticks, and the stores before it."""
        ticks = self._first_tick + np.searchsorted(columns.cached_stores, indices)
        ticks += np.searchsorted(self._moved_at, indices, "right")
        side_ticks = self._first_side_tick + np.searchsorted(columns.ub_stores, indices)
        stores = np.searchsorted(columns.stores, indices)
        parts = (columns.numbers[indices], columns.addresses[indices], ticks, side_ticks, stores)
        return zip(*(each.tolist() for each in parts), strict=True)

    def _access(self, number: int, address: int, tick: int, side_tick: int, store: int) -> Access:
        """As the checker would have made it from an event."""
        (origin, allocation, size, mode), actor = self._instructions[number], self.actor
        if self._last_store and self._last_store[0] == store and mode is AccessMode.CACHED_WRITE:
            return self._last_store[1]
        actor.tick, actor.side_tick = tick, side_tick - 1
        if mode < AccessMode.WRITE:
            read = Access(actor, Role.READ, allocation, address, size, origin)
            read.cached = allocation.space is MemorySpace.GM
            return read
        is_posted = mode is AccessMode.POSTED_WRITE
        write = Write(actor, Role.WRITE, allocation, address, size, origin, is_posted)
        write.value, write.runs = self._values.item(store).to_bytes(size, "little"), CONSTANT
        if self._bases.item(store):
            write.runs = ((size, Later(partial(self._runs_of_store, store, size)), 0),)
        if not is_posted:
            write.cached, write.visible = True, None
        return write

    def _redo(self, accesses: Accesses, number: int, address: int, *details: int) -> None:
        _, allocation, size, mode = self._instructions[number]
        shadow = accesses.shadow(allocation.pe)
        if mode >= AccessMode.WRITE:
            write = self._access(number, address, *details)
            assert isinstance(write, Write)
            accesses.write(write)
        elif mode is not AccessMode.USE or not shadow.writes_of(address, address + size):
            accesses.read(self._access(number, address, *details))  # Else a ``private_load``.

    @contextmanager
    def _as_it_was(self) -> Iterator[None]:
        """The rules ask the core's clock, and not the access, for some of what it knows."""
        actor = self.actor
        state = actor.clock, actor.posted, actor.lines
        ticks = actor.tick, actor.side_tick, actor.last_used
        actor.clock, actor.posted, actor.lines = self.clock, self.batch, self._lines
        try:
            yield
        finally:
            actor.clock, actor.posted, actor.lines = state
            actor.tick, actor.side_tick, actor.last_used = ticks

    def _note_the_last_accesses(self, columns: _Columns) -> None:
        actor = self.actor
        is_cached_load = columns.kinds & (_IS_STORE | _IS_GLOBAL) == _IS_GLOBAL
        with self._as_it_was():
            for details in self._details(columns, np.flatnonzero(is_cached_load)[-1:]):
                actor.last_read = self._access(*details)
            for details in self._details(columns, columns.cached_stores[-1:]):
                actor.written[actor.agent.pe] = write = self._access(*details)
                assert isinstance(write, Write)
                self._last_store = details[-1], write

    def _summarised(self, columns: _Columns) -> Summary:
        is_write_back = self._moved & 1 != 0
        written_back = self._moved[is_write_back] - 1
        starts = columns.addresses[columns.stores]
        last_in_line = _ends_of_runs(starts & -LINE)
        stores, stored_lines = columns.stores[last_in_line], starts[last_in_line] & -LINE
        used = _distinct(np.concatenate((columns.addresses, self._moved)) & -LINE)
        changed = np.zeros(len(used), np.bool_)
        changed[used.searchsorted(np.concatenate((stored_lines, written_back)))] = True
        cuts = np.flatnonzero((np.diff(used) != LINE) | (changed[1:] != changed[:-1])) + 1
        firsts, lasts = np.concatenate(([0], cuts)), np.concatenate((cuts - 1, [-1]))
        ranges = (used[firsts].tolist(), (used[lasts] + LINE).tolist(), changed[firsts].tolist())
        is_cached = columns.kinds[stores] & _IS_GLOBAL != 0
        last_store = dict(
            zip(stored_lines[is_cached].tolist(), stores[is_cached].tolist(), strict=True)
        )
        positions = self._moved_at[is_write_back].tolist()
        clean = {
            line
            for line, position in zip(written_back.tolist(), positions, strict=True)
            if position > last_store.get(line, -1)
        }
        return Summary(
            list(zip(*ranges, strict=True)),
            _merged(starts, starts + (columns.kinds[columns.stores] & _SIZE)),
            last_store.keys() - clean,
            clean,
        )

    def unpacked(self) -> _Columns:
        return _Columns(self._packed.unpacked(), self._instructions)


@lru_cache(maxsize=8)
def _columns_of(stretch: Stretch) -> _Columns:
    return stretch.unpacked()


def _narrowed(numbers: NDArray[np.uint64]) -> NDArray[Any]:
    return numbers.astype(np.min_scalar_type(numbers.max(initial=0)))


def _ends_of_runs(numbers: _Numbers) -> NDArray[np.bool_]:
    """Which of these differ from the next."""
    is_end = np.ones(len(numbers), np.bool_)
    np.not_equal(numbers[1:], numbers[:-1], out=is_end[:-1])
    return is_end


def _distinct(numbers: _Numbers) -> _Numbers:
    numbers.sort()
    distinct: _Numbers = numbers[_ends_of_runs(numbers)]
    return distinct


def _merged(starts: _Numbers, ends: _Numbers) -> list[tuple[int, int]]:
    """The fewest ranges that have the bytes of these."""
    if not len(starts):
        return []
    if (starts[1:] < ends[:-1]).any():
        starts, ends = np.sort(starts), np.sort(ends)
    gaps = np.flatnonzero(starts[1:] > ends[:-1])
    firsts, lasts = np.concatenate(([0], gaps + 1)), np.concatenate((gaps, [-1]))
    return list(zip(starts[firsts].tolist(), ends[lasts].tolist(), strict=True))
