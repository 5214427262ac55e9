"""What is known about each byte: its latest accesses, and whether it was ever written."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterator
from enum import IntEnum, auto

from ..base.memory import Allocation
from ..base.origin import Origin
from .clocks import AgentClock, Ticks

__all__ = ["Access", "Cell", "Ranges", "Role", "Shadow"]

PAGE = 1 << 16


class Role(IntEnum):
    """What an access does, as far as a race is concerned."""

    READ = auto()
    WRITE_BACK = auto()
    """Bytes that a cache writes only because they share a dirty line."""
    WRITE = auto()
    ATOMIC = auto()
    """A flag write or a reduction. Two of them do not race."""
    FREE = auto()


class Access:
    """One read or write, with its stamp and with all that its agent knew at the time."""

    __slots__ = (
        "actor",
        "address",
        "allocation",
        "cached",
        "chain",
        "clock",
        "issued",
        "origin",
        "role",
        "size",
        "source",
        "tick",
        "value",
        "visible",
    )

    def __init__(
        self,
        actor: AgentClock,
        role: Role,
        allocation: Allocation,
        address: int,
        size: int,
        origin: Origin,
        aside: bool = False,
    ) -> None:
        self.tick = actor.stamp_aside() if aside else actor.stamp()
        self.chain = actor.side if aside else actor.chain
        self.actor = actor
        self.clock = actor.clock
        self.issued = actor.issued
        """The issuer's tick when it handed this work over."""
        self.role = role
        self.allocation = allocation
        self.address = address
        self.size = size
        self.origin = origin
        self.cached = False
        self.value: Hashable = None
        self.source: Access | None = None
        """For a copy into a CCU's buffer, the read that fetched the bytes."""
        self.visible: int | None = self.tick
        """The tick at which a write reaches memory. ``None`` while it is only in a cache."""

    def precedes(self, actor: AgentClock) -> bool:
        if self.actor is actor and not actor.agent.overlapping:
            return True
        base, recent = actor.clock  # ``Clock.knows``, spelt out on the checker's hottest path.
        chain, tick = self.chain, self.tick
        return (chain < len(base) and base.item(chain) >= tick) or recent.get(chain, 0) >= tick

    def equals(self, other: Access) -> bool:
        """Whether both write the same value to the same bytes."""
        return (
            self.value is not None
            and self.value == other.value
            and self.address == other.address
            and self.size == other.size
        )


class Cell:
    """A run of bytes with one history. There are several writes only if they need no order."""

    __slots__ = ("reads", "settled", "writes")

    def __init__(self, writes: tuple[Access, ...], reads: dict[int, Access]) -> None:
        self.writes = writes
        self.reads = reads
        self.settled: Ticks | None = None
        """The ``base`` of a clock that is known to come after all the writes, caches included.

        The cores that leave a barrier share one base, so only the first to read has to check.
        """


class Page:
    """The cells of 64 KiB of addresses. Cell ``i`` runs from ``bounds[i]`` to the next bound."""

    __slots__ = ("bounds", "cells")

    def __init__(self, start: int) -> None:
        self.bounds = [start, start + PAGE]
        self.cells = [Cell((), {})]

    def cut(self, address: int) -> int:
        """Make a cell start at ``address``, and return its index."""
        index = bisect_left(self.bounds, address)
        if self.bounds[index] != address:
            before = self.cells[index - 1]
            self.bounds.insert(index, address)
            self.cells.insert(index, Cell(before.writes, before.reads.copy()))
        return index

    def replace(self, first: int, last: int, cell: Cell) -> None:
        self.cells[first:last] = (cell,)
        del self.bounds[first + 1 : last]


class Shadow:
    """The history of every byte of one PE, as cells that split where accesses differ."""

    def __init__(self) -> None:
        self._pages: dict[int, Page] = {}

    def spans(self, address: int, end: int) -> list[tuple[Page, int, int]]:
        """The cells that make up these bytes exactly: a range of indices in each page."""
        spans = []
        while address < end:
            start = address & -PAGE
            page = self._pages.get(start)
            if page is None:
                page = self._pages[start] = Page(start)
            stop = start + PAGE
            spans.append((page, page.cut(address), page.cut(end if end < stop else stop)))
            address = stop
        return spans

    def cells_of(self, address: int, end: int) -> list[Cell]:
        """The cells that make up these bytes exactly."""
        if (page := self._pages.get(address & -PAGE)) is not None:
            bounds = page.bounds  # A loop's load most often finds the one cell that it left.
            index = bisect_left(bounds, address)
            if bounds[index] == address and bounds[index + 1] == end:
                return [page.cells[index]]
        spans = self.spans(address, end)
        return [cell for page, first, last in spans for cell in page.cells[first:last]]

    def writes_of(self, address: int, end: int) -> tuple[Access, ...]:
        """Those of the cell that holds all these bytes; none if no one cell does."""
        page = self._pages.get(address & -PAGE)
        if page is None:
            return ()
        index = bisect_right(page.bounds, address)
        return page.cells[index - 1].writes if end <= page.bounds[index] else ()

    def cells(self, address: int, end: int) -> Iterator[tuple[int, int, Cell]]:
        for page, first, last in self.spans(address, end):
            for index in range(first, last):
                yield page.bounds[index], page.bounds[index + 1], page.cells[index]

    def touched(self, address: int, end: int) -> Iterator[tuple[int, int]]:
        """The parts of a range, which may be huge, that lie in pages with a history."""
        starts = range(address & -PAGE, end, PAGE)
        candidates = starts if len(starts) < len(self._pages) else sorted(self._pages)
        for start in candidates:
            if start in self._pages and start in starts:
                yield max(start, address), min(start + PAGE, end)


class Ranges:
    """A set of addresses."""

    def __init__(self) -> None:
        self._bounds: list[int] = []  # Starts and ends, in turn.

    def covers(self, address: int, end: int) -> bool:
        index = bisect_right(self._bounds, address)
        return bool(index & 1) and end <= self._bounds[index]

    def within(self, address: int, end: int) -> list[tuple[int, int]]:
        first, last = bisect_right(self._bounds, address), bisect_left(self._bounds, end)
        bounds = [address] * (first & 1) + self._bounds[first:last] + [end] * (last & 1)
        return list(zip(bounds[::2], bounds[1::2], strict=True))

    def add(self, address: int, end: int) -> None:
        first, last = bisect_left(self._bounds, address), bisect_right(self._bounds, end)
        self._bounds[first:last] = [address] * (~first & 1) + [end] * (~last & 1)

    def remove(self, address: int, end: int) -> None:
        first, last = bisect_left(self._bounds, address), bisect_right(self._bounds, end)
        self._bounds[first:last] = [address] * (first & 1) + [end] * (last & 1)
