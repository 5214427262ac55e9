"""The stretches that one PE's shadow does not show yet, by the ranges of lines that they used.

An access that comes after all of a range's stretches is judged by their last stamps alone. For any
other, the lines that it touches *catch up*: their accesses go through the rules one by one.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

from ..base.agents import AgentKind
from ..base.compiled import Compiled
from ..base.memory import LINE, Allocation, MemorySpace
from ..base.ranges import Ranges
from ..journal import Journal
from .accesses import Accesses
from .clocks import AgentClock, Batch
from .holdings import Holding, runs_in
from .provenance import Runs
from .shadow import PAGE, Access, Role, Shadow, Write
from .stretch import Stretch, Summary

__all__ = ["Backlog"]

_LONG_HISTORY = 4
"""Lines with more stretches catch up by the page, since each has to be unpacked for it."""

_Reads: TypeAlias = dict[int, Access]
_History: TypeAlias = "tuple[_History, _Reads, Stretch, bool] | None"
"""What came before, the reads after that, then a stretch, and whether it changed the lines."""


class _Lines(NamedTuple):
    """What is outstanding for each line of a range. It never changes, so ranges can share it."""

    history: _History
    length: int
    reads: _Reads
    """By chain, the last transfer or host that has read the lines since the last stretch."""
    used: dict[int, tuple[AgentClock, int]]
    """By chain, the last stamp of any access."""
    changed: dict[int, Stretch]
    """By chain, the last stretch that stored to them or wrote them back."""
    last_change: Stretch | None

    def after(self, stretch: Stretch, is_change: bool) -> _Lines:
        chain, tick = stretch.stamp
        return _Lines(
            (self.history, self.reads, stretch, is_change),
            self.length + 1,
            {},
            self.used | {chain: (stretch.actor, tick)},
            self.changed | {chain: stretch} if is_change else self.changed,
            stretch if is_change else self.last_change,
        )

    def read_by(self, read: Access) -> _Lines:
        used = self.used | {read.chain: (read.actor, read.tick)}
        reads = self.reads | {read.chain: read}
        return _Lines(self.history, self.length, reads, used, self.changed, self.last_change)

    def come_before(self, actor: AgentClock, is_write: bool, space: MemorySpace) -> bool:
        knows = actor.clock.knows
        for stretch in self.changed.values():
            stamp = stretch.stamp if space is MemorySpace.GM else stretch.side_stamp
            if stretch.actor is not actor and not (stamp and knows(*stamp)):
                return False
            if space is MemorySpace.GM and not _has_landed(stretch.batch, stretch.actor, actor):
                return False
        return not is_write or all(
            (user is actor and not actor.agent.overlapping) or knows(chain, tick)
            for chain, (user, tick) in self.used.items()
        )


_NOTHING = _Lines(None, 0, {}, {}, {}, None)


class Backlog(Compiled):
    """The ``Arrears`` of one PE's shadow."""

    def __init__(self, pe: int, accesses: Accesses, read: Callable[[Journal], None]) -> None:
        """``read`` closes a journal, and adds its stretch."""
        self.extent, self.loadable = Ranges(), Ranges()
        self.tenants: dict[AgentClock, Journal] = {}
        """The running cores that have had a lease."""
        self.dirty: dict[int, AgentClock] = {}
        """The lines with an outstanding store that has not been written back, and whose it is."""
        self._accesses, self._read = accesses, read
        self._shadow: Shadow = accesses.shadow(pe)
        self._shadow.arrears = self
        self._bounds = [0, 1 << 64]
        self._lines = [_NOTHING]
        """Each is for the addresses from its bound to the next."""

    def add(self, stretch: Stretch, summary: Summary) -> None:
        for start, end, is_change in summary.lines:
            stretch.under += self._holdings(start, end)
            for index in self._cut_out(start, end):
                self._lines[index] = self._lines[index].after(stretch, is_change)
            self.extent.add(start, end)
        for line in summary.clean:
            self.dirty.pop(line, None)
        self.dirty |= dict.fromkeys(summary.dirty, stretch.actor)

    def obstacles(
        self, actor: AgentClock, start: int, end: int, is_write: bool, space: MemorySpace
    ) -> Iterator[tuple[int, int]]:
        """The ranges of these lines in which an access by ``actor`` may have a finding."""
        for low, high, lines in self._ranges(start, end):
            if not lines.come_before(actor, is_write, space):
                yield low, high
            elif not lines.changed:  # Or else the cells come before those stores, by their lease.
                for first, last, cell in self._shadow.as_it_stands(low, high):
                    earlier = (*cell.writes, *cell.reads.values()) if is_write else cell.writes
                    if not all(_is_behind(each, actor) for each in earlier):
                        yield _whole_lines(first, last)
        for line, owner in self.dirty.items():
            if start <= line < end and owner is not actor:
                yield line, line + LINE

    def revoke(self, start: int, end: int, loads_too: bool, but: Journal | None = None) -> None:
        """Take these lines back from the cores that may store to them."""
        for journal in self.tenants.values():
            for leased in (journal.storable, journal.loadable)[: 1 + loads_too]:
                if journal is not but and leased.meets(start, end):
                    self._read(journal)
                    leased.remove(start, end)

    def catch_up(self, address: int, end: int) -> None:
        start, end = _whole_lines(address, end)
        self.revoke(start, end, loads_too=False)
        self.replay(start, end)
        self.extent.remove(start, end)

    def before_read(self, read: Access) -> list[tuple[int, int]]:
        address, end = read.address, read.address + read.size
        if read.actor.agent.kind is AgentKind.CORE:
            return [(address, end)]
        self._revoke_stores(address, end)
        rest = []
        for start, stop in self._passed_by(read):
            for index in self._cut_out(start, stop):
                self._lines[index] = self._lines[index].read_by(read)
            rest.append((address, start))
            address = stop
        return [(start, stop) for start, stop in (*rest, (address, end)) if start < stop]

    def before_write(self, write: Write) -> None:
        start, end = _whole_lines(write.address, write.address + write.size)
        self.revoke(start, end, loads_too=True)
        if write.role is Role.WRITE and write.allocation.space is MemorySpace.GM:
            for at in (start, *range((start & -PAGE) + PAGE, end, PAGE)):
                self.replay(at, at + LINE)  # It remembers the write that it replaces in each page.
        if write.role is not Role.ATOMIC and write.actor.agent.kind is not AgentKind.CORE:
            for low, high in self._passed_by(write):
                self._drop(low, high, write.allocation.space is MemorySpace.GM)
        self.replay(start, end)
        self.extent.remove(start, end)
        self.loadable.remove(start, end)

    def forget(self, allocation: Allocation) -> None:
        start, end = _whole_lines(allocation.address, allocation.end)
        self.revoke(start, end, loads_too=True)
        first, last = -(-allocation.address & -LINE), allocation.end & -LINE
        self._drop(first, last, allocation.space is MemorySpace.GM)
        self.replay(start, end)
        self.extent.remove(start, end)
        self.loadable.remove(start, end)

    def runs_of(self, allocation: Allocation, address: int, size: int) -> Runs:
        self._revoke_stores(address, address + size)
        return runs_in(self._holdings(address, address + size), allocation, address, size)

    def replay(self, start: int, end: int) -> None:
        """Put what is outstanding for these lines into the shadow."""
        for low, high, lines in self._outstanding(start, end):
            if lines.length > _LONG_HISTORY:
                index = bisect_right(self._bounds, low)
                low = max(low & -PAGE, self._bounds[index - 1])
                high = min(-(-high & -PAGE), self._bounds[index])
            self._clear(low, high)
            steps, history = [], lines.history
            while history is not None:
                steps.append(history)
                history = history[0]
            self._shadow.arrears = None
            for _, reads, stretch, is_change in reversed(steps):
                self._record(reads, low, high)
                stretch.replay(self._accesses, low, high, is_change)
            self._record(lines.reads, low, high)
            self._shadow.arrears = self

    def _revoke_stores(self, address: int, end: int) -> None:
        start, end = _whole_lines(address, end)
        self.revoke(start, end, loads_too=False)

    def _record(self, reads: _Reads, start: int, end: int) -> None:
        for cell in self._shadow.cells_of(start, end) if reads else ():
            cell.reads.update(reads)

    def _passed_by(self, access: Access) -> list[tuple[int, int]]:
        """The outstanding lines that it covers and comes after. Its other lines catch up."""
        start, end = access.address, access.address + access.size
        for edge in (start, end):
            if edge % LINE:
                self.replay(edge & -LINE, (edge & -LINE) + LINE)
        start, end = -(-start & -LINE), end & -LINE
        is_write, space = access.role is not Role.READ, access.allocation.space
        outstanding = [(low, high) for low, high, _ in self._outstanding(start, end)]
        obstacles = [
            obstacle
            for low, high in outstanding
            for obstacle in self.obstacles(access.actor, low, high, is_write, space)
        ]
        for low, high in dict.fromkeys(obstacles):
            self.replay(low, high)
        return [each[:2] for each in self._outstanding(start, end)] if obstacles else outstanding

    def _drop(self, start: int, end: int, is_cached: bool) -> None:
        """But for lines that a running core may have in its cache."""
        for low, high, lines in self._outstanding(start, end):
            if not (is_cached and any(user in self.tenants for user, _ in lines.used.values())):
                self._clear(low, high)

    def _holdings(self, start: int, end: int) -> list[Holding]:
        holdings = []
        for low, high, lines in self._ranges(start, end):
            if lines.last_change is not None:
                holdings.append(Holding(high, lines.last_change))
                continue
            for _, last, cell in self._shadow.as_it_stands(low, high):
                holdings.append(Holding(last, cell.writes[-1] if cell.writes else None))
        return holdings

    def _ranges(self, start: int, end: int) -> Iterator[tuple[int, int, _Lines]]:
        index = bisect_right(self._bounds, start)
        while start < end:
            low, start = start, min(self._bounds[index], end)
            yield low, start, self._lines[index - 1]
            index += 1

    def _outstanding(self, start: int, end: int) -> list[tuple[int, int, _Lines]]:
        return [each for each in self._ranges(start, end) if each[2] is not _NOTHING]

    def _cut_out(self, start: int, end: int) -> range:
        return range(self._cut(start), self._cut(end))

    def _cut(self, address: int) -> int:
        index = bisect_left(self._bounds, address)
        if self._bounds[index] != address:
            self._bounds.insert(index, address)
            self._lines.insert(index, self._lines[index - 1])
        return index

    def _clear(self, start: int, end: int) -> None:
        first, last = self._cut(start), self._cut(end)
        first -= first > 0 and self._lines[first - 1] is _NOTHING
        last += self._lines[last] is _NOTHING
        self._lines[first:last] = [_NOTHING]
        del self._bounds[first + 1 : last]
        few = range(start, end, LINE) if end - start < LINE * len(self.dirty) else [*self.dirty]
        for line in few:
            if start <= line < end:
                self.dirty.pop(line, None)


def _whole_lines(address: int, end: int) -> tuple[int, int]:
    return address & -LINE, -(-end & -LINE)


def _has_landed(batch: Batch | None, writer: AgentClock, actor: AgentClock) -> bool:
    """Enough for ``posted.landing`` to be sure, unless ``actor`` bypasses its own cache."""
    if batch is None or writer is actor or writer is actor.issuer:
        return True
    return batch.fence is not None and actor.clock.knows(writer.chain, batch.fence)


def _is_behind(access: Access, actor: AgentClock) -> bool:
    """Whether it can have no finding with a transfer of ``actor``'s, or an access by its cache."""
    if not access.precedes(actor):
        return False
    if not isinstance(access, Write) or (access.actor is actor and access.cached):
        return True
    return (
        access.role is not Role.FREE
        and not access.is_aside
        and access.visible is not None
        and (access.actor is actor or actor.clock.knows(access.chain, access.visible))
        and _has_landed(access.batch, access.actor, actor)
    )
