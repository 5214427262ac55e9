"""Polls that cost nothing while memory stays the same."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple, Protocol

from ..base.memory import Allocation, lines_of
from ..base.origin import Origin
from .element import Element
from .source import Source
from .world import World

__all__ = [
    "Description",
    "PollDetector",
    "Poller",
    "Seen",
    "fetching",
    "sleep_until_changed",
    "unseen_by_poll_detection",
]

_REFETCHES_BEFORE_SLEEP = 4
_MOST_ADDRESSES = 1024
_MOST_BYTES = 1 << 14
_SHARE_OF_LATER_POLLERS = 50
_RETURNS_OF_AN_ENDLESS_LOOP = 50


Description = str | Callable[[], str]
"""What a process waits for, to follow the word "waits": ``for flag 3``."""


class Poller(Protocol):
    """What a poll needs of the ``Process`` that makes it."""

    world: World
    source: Source
    flagging: bool
    polls: PollDetector

    def here(self) -> Origin: ...

    def sync(self) -> None: ...

    def suspend(self, description: Description) -> None: ...

    def wake(self) -> None: ...


class Seen(NamedTuple):
    """What a read of global memory, on any PE, found."""

    allocation: Allocation
    address: int
    data: bytes

    def is_current(self) -> bool:
        return self.allocation.region.read(self.address, len(self.data)) == self.data


def sleep_until_changed(process: Poller, seen: Iterable[Seen], description: Description) -> None:
    """Block until memory differs from something in ``seen``. The caller then reads it again."""
    process.polls.reset()
    _sleep(process, list(seen), description)


def _sleep(process: Poller, seen: list[Seen], description: Description) -> None:
    process.sync()
    if not all(each.is_current() for each in seen):
        return
    watches = [
        _Watch(process, each, line)
        for each in seen
        for line in lines_of(each.address, len(each.data))
    ]
    process.suspend(description)
    for watch in watches:
        watch.memory.unwatch(watch.line, watch)


@contextmanager
def unseen_by_poll_detection(process: Poller) -> Iterator[None]:
    """What a library does in here, such as its ring traffic, is no progress of the user's loop."""
    users_loop, process.polls = process.polls, PollDetector(process)
    try:
        yield
    finally:
        process.polls = users_loop


@contextmanager
def fetching(process: Poller, allocation: Allocation, address: int, size: int) -> Iterator[None]:
    """Around a library's get of these bytes. In ``cce.flag_access()``, that is one poll of them."""
    if not process.flagging or size > _MOST_BYTES:
        yield
        return
    with unseen_by_poll_detection(process):
        process.sync()
        data = allocation.region.read(address, size)  # The get finds these, or newer ones.
        yield
    process.polls.fetched(allocation, address, data)


class _Watch:
    __slots__ = ("line", "memory", "process", "seen")

    def __init__(self, process: Poller, seen: Seen, line: int) -> None:
        self.process, self.seen, self.line = process, seen, line
        self.memory = process.world.pes[seen.allocation.pe].memory
        self.memory.watch(line, self)

    def __call__(self) -> None:
        if self.seen.is_current():
            self.memory.watch(self.line, self)
        else:
            self.process.wake()


class PollDetector:
    """Notices a loop of the author's own that reads the same values again and again.

    Such a loop sleeps until memory changes, and is then said to *doze*. It may have a budget of
    tries, so the run resumes it when nothing else can go on. It counts as stuck at the poll limit,
    or sooner if none of its variables changes.
    """

    __slots__ = (
        "_fetched",
        "_process",
        "_refetches",
        "_resumed",
        "_returns",
        "_state",
        "dozing",
        "idle_steps",
        "repeats",
        "timed",
        "values",
    )

    def __init__(self, process: Poller) -> None:
        self._process = process
        self.values: dict[int, bytes] = {}
        """What each address gave since the process last did something that others could see."""
        self.repeats = 0
        self.idle_steps = 0
        """Its steps since then."""
        self.dozing = False
        self._fetched: dict[tuple[int, int], Seen] = {}
        self._refetches = 0
        self._resumed = False
        self.timed = False
        """Whether the process has read the clock, so that its loops may have a deadline."""
        self._state: list[object] | None = None
        self._returns = 0

    def reset(self) -> None:
        self.idle_steps = 0
        if self.values or self._fetched:
            self.values.clear()
            self._fetched.clear()
            self.repeats = self._refetches = 0
            self._resumed = False

    def fetched(self, allocation: Allocation, address: int, data: bytes) -> None:
        """These bytes came from memory itself, by a cache miss, a copy or an uncached read."""
        key = (allocation.pe, address)
        before = self._fetched.get(key)
        if before is not None and before.data == data:
            self._refetches += 1
        elif len(data) <= _MOST_BYTES:
            if len(self._fetched) >= _MOST_ADDRESSES:
                self.reset()
            self._fetched[key] = Seen(allocation, address, data)
            self._refetches = 0

    def loaded(
        self, allocation: Allocation, address: int, value: bytes, element: Element | None
    ) -> None:
        """The process has looked at these bytes, as that type. This is where it may sleep."""
        values = self.values
        if values.get(address) != value:
            if len(values) >= _MOST_ADDRESSES:
                self.reset()
            values[address] = value
            self.repeats = self._refetches = 0
            self._resumed = False
            return
        self.repeats += 1
        refetching = self._refetches >= _REFETCHES_BEFORE_SLEEP * max(len(self._fetched), 1)
        if refetching or self.repeats >= self._process.world.settings.poll_limit * len(values):
            describe = partial(self._describe, allocation, value, element, refetching)
            self._pause(describe, address, refetching)

    def resume(self) -> None:
        """Let a dozing loop run on, until it ends or reaches the poll limit."""
        self.dozing, self._resumed = False, True
        self._state, self._returns = None, 0
        self._process.wake()

    def _pause(self, description: Callable[[], str], address: int, refetching: bool) -> None:
        process, limit = self._process, self._process.world.settings.poll_limit
        line, stuck_lines = process.here()[:2], process.world.stuck_polls
        if line in stuck_lines:  # One core has shown that this loop is long. Be quick about it.
            limit = max(limit // _SHARE_OF_LATER_POLLERS, 1)
        if self.repeats >= limit:
            stuck_lines.add(line)
        elif not self._resumed:
            self.dozing = True
        elif not self._goes_round(address):
            return
        is_stuck = not self.dozing
        _sleep(process, list(self._fetched.values()) if refetching else [], description)
        self.dozing = False
        self._refetches = 0
        if is_stuck or not self._resumed:
            self.repeats, self._resumed = 0, False

    def _goes_round(self, address: int) -> bool:
        """Whether the loop keeps coming back to one state, and so counts no tries."""
        if self.timed or self._returns < 0:
            return False
        state = self._process.source.loop_state()
        if state is None:
            self._returns = -1
        elif self._state is None:
            self._state = [address, state]
        elif [address, state] == self._state:
            self._returns += 1
        return self._returns >= _RETURNS_OF_AN_ENDLESS_LOOP

    def _describe(
        self, allocation: Allocation, value: bytes, element: Element | None, refetching: bool
    ) -> str:
        shown = "the same bytes" if element is None else element.unpack(value)
        text = f"in a loop that keeps reading {shown} from {allocation.name}"
        if not refetching:
            return f"{text}, and never fetches it again: a poll needs a dcci before each load"
        return text
