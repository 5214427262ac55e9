"""What is known about each byte: its latest accesses, and whether it was ever written."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Iterator
from enum import Enum, IntEnum, auto
from itertools import islice
from typing import Protocol, cast

from ..base.agents import AgentKind
from ..base.compiled import Compiled, Index
from ..base.memory import LINE, Allocation, MemorySpace
from ..base.origin import Origin
from ..base.ranges import Ranges, count_up_to
from ..events import Extent, Pattern
from .clocks import AgentClock, Batch, Clock, Ticks
from .provenance import CONSTANT, Run, Runs, agree, joined, part_of

__all__ = [
    "BLOCK",
    "PAGE",
    "Access",
    "Cause",
    "Cell",
    "Erased",
    "Role",
    "Shadow",
    "Write",
    "by_name",
    "unwritten",
]

PAGE = 1 << 16
WIDE_PAGE = 1 << 22
"""Addresses that have only ever been reached all at once, as by a memset, share one cell."""
_WRITES_KEPT = 16
BLOCK = 512
"""A transfer's bytes in one aligned block of this size land together."""


class Role(IntEnum):
    """What an access does, as far as a race is concerned."""

    READ = auto()
    WRITE_BACK = auto()
    """Bytes that a cache writes only because they share a dirty line."""
    WRITE = auto()
    ATOMIC = auto()
    """A flag write or a reduction. Two of them do not race."""
    FREE = auto()


class Access(Compiled):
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
        "tick",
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
        self.actor = actor  # Compiled, this field has a type, and the parameter has none.
        if aside:
            self.tick, self.chain = self.actor.stamp_aside(), self.actor.side
        else:
            self.tick, self.chain = self.actor.stamp(), self.actor.chain
        self.clock: Clock = self.actor.clock
        self.issued = self.actor.issued
        """The issuer's tick when it handed this work over."""
        self.role = role
        self.allocation = allocation
        self.address = address
        self.size = size
        self.origin = origin
        self.cached = False

    def precedes(self, actor: AgentClock) -> bool:
        if self.actor is actor and not actor.agent.overlapping:
            return True
        return actor.clock.knows(self.chain, self.tick)


class Write(Access):
    """An access that changes its bytes: with what, and how others can know that it has landed."""

    __slots__ = (
        "batch",
        "blocks",
        "earlier",
        "erased",
        "is_first",
        "is_swap",
        "runs",
        "source",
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
        Access.__init__(self, actor, role, allocation, address, size, origin, aside)
        self.value: Hashable = None
        self.runs: Runs | None = None
        """Where its bytes came from. ``None`` if they start here, as the host's input does."""
        self.source: Access | None = None
        """For a copy into a CCU's buffer, the read that fetched the bytes."""
        self.visible: int | None = self.tick
        """The tick at which it leaves for memory. ``None`` while it is only in a cache."""
        self.batch: Batch | None = None
        self.blocks: dict[int, dict[int, int]] | None = None
        """If it lands in pieces: by block, the chain and tick of each wait that saw that land."""
        self.erased: Erased | None = None
        self.is_first = False
        """Whether it is the first write of these bytes since they were allocated."""
        self.is_swap = False
        """Whether it is a compare-and-swap, which writes only over the value that it expects."""
        self.earlier: Write | None = None
        """The write that it replaced in global memory, in case the bytes turn out to be a flag."""

    @property
    def is_aside(self) -> bool:
        """Whether it is staging or padding that took the place of the author's data."""
        erased = self.erased
        return erased is not None and erased.cause is not None and bool(erased.victims)

    def bytes_at(self, start: int, end: int) -> bytes | None:
        """What it puts there, if that is known."""
        value, offset = self.value, start - self.address
        if offset < 0 or end > self.address + self.size:
            return None
        if isinstance(value, Pattern):
            return (value.unit * ((end - start) // 8 + 2))[offset % 8 :][: end - start]
        is_known = isinstance(value, bytes) and len(value) == self.size
        return cast(bytes, value)[offset : end - self.address] if is_known else None

    @property
    def is_signal(self) -> bool:
        """Whether it gives a lock back or changes a flag, and does not only set a word up."""
        earlier, end = self.earlier, self.address + self.size
        if earlier is None or self.size > LINE or self.actor.agent.kind is AgentKind.HOST:
            return False
        program = self.actor.program
        tick = self.tick if program is self.actor else self.issued
        if program.swaps.get(self.address, tick + 1) <= tick:
            return True
        return earlier.bytes_at(self.address, end) not in (None, self.bytes_at(self.address, end))

    def history(self) -> Iterator[Write]:
        """Those that it is known to have replaced, the latest first."""
        write = self
        while write.earlier is not None:
            yield (write := write.earlier)

    def replace(self, cell: Cell) -> None:
        """A flag can be set again and again before its first poll. Data is read in between."""
        last = cell.writes[-1]
        self.earlier = earlier = cell.writes[0] if last.is_swap else last  # Swaps may all fail.
        if earlier.earlier is None:
            return
        if cell.reads or earlier.size > BLOCK or earlier.visible is None:
            earlier.earlier = None
        elif (oldest := next(islice(earlier.history(), _WRITES_KEPT, None), None)) is not None:
            oldest.earlier = None

    def as_input(self) -> Runs:
        return ((self.size, self, self.address),)

    def runs_of(self, address: int, size: int) -> Runs:
        if self.runs is None:
            return ((size, self, address),)
        if self.runs is CONSTANT:
            return ((size, None, 0),)
        if size == self.size == self.runs[0][0]:
            return self.runs
        return part_of(self.runs, address - self.address, size)

    def seen_landed(self, start: int, end: int, clock: Clock, chain: int, tick: int) -> bool:
        """Whether waits before this point have seen each block of the write in these bytes."""
        if not self.blocks:
            return False
        start, end = max(start, self.address), min(end, self.address + self.size)
        return all(
            any(
                at <= tick if by == chain else clock.knows(by, at)
                for by, at in self.blocks.get(block, {}).items()
            )
            for block in range(start & -BLOCK, end, BLOCK)
        )

    def lands_before(self, other: Access) -> bool:
        """As ``precedes``, for the bytes that the two share."""
        actor, start = other.actor, other.address
        return self.precedes(actor) or self.seen_landed(
            start, start + other.size, actor.clock, actor.chain, actor.tick
        )

    def equals(self, other: Write) -> bool:
        """Whether the bytes that both write would be equal for any input."""
        if self.runs is None or other.runs is None or self.allocation.space is not MemorySpace.GM:
            return False
        is_same_range = self.address == other.address and self.size == other.size
        if is_same_range and self.runs is other.runs is CONSTANT:
            return self.happens_to_equal(other)
        start = max(self.address, other.address)
        size = min(self.address + self.size, other.address + other.size) - start
        are_equal_now = self.happens_to_equal(other)
        are_known = is_same_range and None not in (self.value, other.value)
        if size <= 0 or (are_known and not are_equal_now):
            return False
        return agree(self.runs_of(start, size), other.runs_of(start, size), are_equal_now)

    def happens_to_equal(self, other: Write) -> bool:
        """Whether those bytes are known to be equal in this run."""
        ours, theirs = self.value, other.value
        if isinstance(ours, bytes) and isinstance(theirs, bytes):
            shift = other.address - self.address
            ours, theirs = ours[max(shift, 0) :], theirs[max(-shift, 0) :]
            return ours[: len(theirs)] == theirs[: len(ours)]
        is_same_range = (self.address, self.size) == (other.address, other.size)
        return ours is not None and ours == theirs and is_same_range


class Erased(Compiled):
    """What a write to a core's buffer replaced, in case the author never meant it to."""

    __slots__ = ("cause", "victims")

    def __init__(self, victims: list[tuple[int, int, Write]], cause: Cause | None) -> None:
        self.victims = victims
        """The start and end of each piece of the author's data, and its write."""
        self.cause = cause
        """``None`` until a library's write turns out to be staging."""


class Cause(Enum):
    """Why bytes of a core's buffer are written on the side."""

    PADDING = auto()
    STAGING = auto()


class Cell(Compiled):
    """A run of bytes with one history. There are several writes only if they need no order."""

    __slots__ = ("reads", "settled", "writes")

    def __init__(self, writes: tuple[Write, ...], reads: dict[int, Access]) -> None:
        self.writes = writes
        self.reads = reads
        self.settled: Ticks | None = None
        """The ``base`` of a clock that is known to come after all the writes, caches included.

        The cores that leave a barrier share one base, so only the first to read has to check.
        """


def by_name(reads: Collection[Access]) -> Iterable[Access]:
    """Reads may be recorded late, so the order in which they came in must decide nothing."""
    return reads if len(reads) < 2 else sorted(reads, key=_name_of_reader)


def _name_of_reader(read: Access) -> tuple[int, int, str, Role, int]:
    agent = read.actor.agent
    return agent.pe, len(agent.name), agent.name, read.role, read.chain


class Page(Compiled):
    """The cells of 64 KiB of addresses. Cell ``i`` runs from ``bounds[i]`` to the next bound."""

    __slots__ = ("_last_index", "bounds", "cells", "traced")

    def __init__(self, start: int, size: int = PAGE) -> None:
        self.bounds: list[int] = [start, start + size]
        self.cells: list[Cell] = [Cell((), {})]
        self.traced: tuple[Extent, Runs] | None = None
        """Some bytes and their runs, until a write. After a barrier, many ask for the same."""
        self._last_index: Index = 1

    def index_after(self, address: int) -> Index:
        """That of the first bound above this address. A load and its value ask for the same."""
        bounds = self.bounds
        index: Index = self._last_index
        if not (index < len(bounds) and bounds[index - 1] <= address < bounds[index]):
            index = self._last_index = count_up_to(bounds, address)
        return index

    def cut(self, address: int) -> int:
        """Make a cell start at ``address``, and return its index."""
        index = count_up_to(self.bounds, address - 1)
        if self.bounds[index] != address:
            before = self.cells[index - 1]
            self.bounds.insert(index, address)
            self.cells.insert(index, Cell(before.writes, before.reads.copy()))
        return index

    def replace(self, first: int, last: int, cell: Cell) -> None:
        self.cells[first:last], self.traced = (cell,), None
        del self.bounds[first + 1 : last]


def unwritten(allocation: Allocation, address: int, size: int) -> Run:
    """What nobody wrote to global memory is input. In a core's buffer it is not."""
    return (size, allocation, address) if allocation.space is MemorySpace.GM else (size, None, 0)


class Arrears(Protocol):
    """Accesses that a shadow's cells do not show yet. See ``backlog.py``."""

    extent: Ranges
    """It has none outside these addresses, and can get no store."""
    loadable: Ranges
    """Where else it may get loads, which concern only a write."""

    def catch_up(self, address: int, end: int) -> None:
        """Put those to these bytes into the cells."""

    def before_read(self, read: Access) -> list[tuple[int, int]]:
        """Returns the parts of the read that it has not taken itself."""

    def before_write(self, write: Write) -> None: ...

    def forget(self, allocation: Allocation) -> None: ...

    def runs_of(self, allocation: Allocation, address: int, size: int) -> Runs: ...


class Shadow(Compiled):
    """The history of every byte of one PE, as cells that split where accesses differ."""

    def __init__(self) -> None:
        self._pages: dict[int, Page] = {}
        self._wide: dict[int, Page] = {}
        self._last: Page | None = None
        """The ordinary page that was last looked up. A loop comes back to it."""
        self._split: set[int] = set()
        """The starts of the wide pages that have given way to ordinary ones."""
        self.arrears: Arrears | None = None
        self.defined = Ranges()
        """The bytes that have been written."""

    def arrears_in(self, address: int, end: int, is_write: bool = False) -> Arrears | None:
        if (arrears := self.arrears) is None or arrears.extent.meets(address, end):
            return arrears
        return arrears if is_write and arrears.loadable.meets(address, end) else None

    def catch_up(self, address: int, end: int) -> None:
        if (arrears := self.arrears) is not None and arrears.extent.meets(address, end):
            arrears.catch_up(address, end)

    def as_it_stands(self, address: int, end: int) -> Iterator[tuple[int, int, Cell]]:
        """As ``cells``, but it neither cuts them nor catches up."""
        while address < end:
            stop = min((address & -PAGE) + PAGE, end)
            page = self._pages.get(address & -PAGE) or self._wide.get(address & -WIDE_PAGE)
            if page is None:
                yield address, stop, Cell((), {})
                address = stop
                continue
            index = count_up_to(page.bounds, address)
            while address < stop:
                start, address = address, min(page.bounds[index], stop)
                yield start, address, page.cells[index - 1]
                index += 1

    def spans(self, address: int, end: int) -> list[tuple[Page, int, int]]:
        """The cells that make up these bytes exactly: a range of indices in each page."""
        if self.arrears is not None:
            self.catch_up(address, end)
        spans = []
        while address < end:
            start = address & -PAGE
            page = self._pages.get(start) or self._page_for(address, end)
            stop = page.bounds[-1]
            spans.append((page, page.cut(address), page.cut(end if end < stop else stop)))
            address = stop
        return spans

    def cells_of(self, address: int, end: int) -> list[Cell]:
        """The cells that make up these bytes exactly."""
        if self.arrears is not None:
            self.catch_up(address, end)
        if (page := self._ordinary_page(address)) is not None:
            # A loop's load most often finds the one cell that it left.
            index: Index = page.index_after(address)
            if page.bounds[index - 1] == address and page.bounds[index] == end:
                return [page.cells[index - 1]]
        spans = self.spans(address, end)
        return [cell for page, first, last in spans for cell in page.cells[first:last]]

    def writes_of(self, address: int, end: int) -> tuple[Write, ...]:
        """Those of the cell that holds all these bytes; none if no one cell does."""
        if self.arrears is not None:
            self.catch_up(address, end)
        page = self._ordinary_page(address) or self._wide.get(address & -WIDE_PAGE)
        if page is None:
            return ()
        index: Index = page.index_after(address)
        return page.cells[index - 1].writes if end <= page.bounds[index] else ()

    def cells(self, address: int, end: int) -> Iterator[tuple[int, int, Cell]]:
        for page, first, last in self.spans(address, end):
            for index in range(first, last):
                yield page.bounds[index], page.bounds[index + 1], page.cells[index]

    def runs_of(self, allocation: Allocation, address: int, size: int) -> Runs:
        """Where the bytes that are now here came from."""
        if arrears := self.arrears_in(address, address + size):
            return arrears.runs_of(allocation, address, size)
        if writes := self.writes_of(address, address + size):
            return writes[-1].runs_of(address, size)
        spans = self.spans(address, address + size)
        if len(spans) > 1:
            return _runs_in(allocation, spans)
        page = spans[0][0]
        if page.traced is None or page.traced[0] != (allocation, address, size):
            page.traced = Extent(allocation, address, size), _runs_in(allocation, spans)
        return page.traced[1]

    def touched(self, address: int, end: int) -> Iterator[tuple[int, int]]:
        """The parts of a range, which may be huge, that lie in pages with a history."""
        for pages, size in ((self._pages, PAGE), (self._wide, WIDE_PAGE)):
            starts = range(address & -size, end, size)
            for start in starts if len(starts) < len(pages) else sorted(pages):
                if start in pages and start in starts:
                    yield max(start, address), min(start + size, end)

    def _ordinary_page(self, address: int) -> Page | None:
        if self._last is None or not self._last.bounds[0] <= address < self._last.bounds[-1]:
            self._last = self._pages.get(address & -PAGE)
        return self._last

    def _page_for(self, address: int, end: int) -> Page:
        """For the first of these bytes, which no ordinary page holds yet."""
        first = address & -WIDE_PAGE
        if address == first and end >= first + WIDE_PAGE and first not in self._split:
            return self._wide.get(first) or self._wide.setdefault(first, Page(first, WIDE_PAGE))
        self._split.add(first)
        if (wide := self._wide.pop(first, None)) is not None:
            (whole,) = wide.cells
            for start in range(first, first + WIDE_PAGE, PAGE):
                page = self._pages[start] = Page(start)
                page.cells[0] = Cell(whole.writes, whole.reads.copy())
        return self._pages.setdefault(address & -PAGE, Page(address & -PAGE))


def _runs_in(allocation: Allocation, spans: list[tuple[Page, int, int]]) -> Runs:
    runs: list[Run] = []
    for page, first, last in spans:
        bounds, cells = page.bounds, page.cells[first:last]
        if all(cell.writes and cell.writes[-1].runs is CONSTANT for cell in cells):
            runs.append((bounds[last] - bounds[first], None, 0))  # As a scalar loop leaves it.
            continue
        for index, cell in enumerate(cells, first):
            start, length = bounds[index], bounds[index + 1] - bounds[index]
            if cell.writes:
                runs += cell.writes[-1].runs_of(start, length)
            else:
                runs.append(unwritten(allocation, start, length))
    return joined(runs)
