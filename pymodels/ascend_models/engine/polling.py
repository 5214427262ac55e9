"""Polls that cost nothing while memory stays the same."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

from ..base.consequences import NO_REFETCH
from ..base.memory import Allocation, MemorySpace, lines_of
from ..base.trial import MOST_POLLED_BYTES, Seen
from .element import Element
from .poll_limit import PollLimit, Runner
from .source import Source
from .world import World

__all__ = [
    "Description",
    "PollDetector",
    "Poller",
    "fetching",
    "sleep_until_changed",
    "unseen_by_poll_detection",
]

_REPEATS_OF_A_POLL = 16
"""Shorter loops are not worth a look at their variables."""
_MOST_COMPARISONS = 256
_READS_BETWEEN_COUNTS = 256
_MOST_ADDRESSES = 1024
_IN_CORE = -1
"""In place of a PE's number, for a core's own buffers."""


Description = str | Callable[[], str]
"""What a process waits for, to follow the word "waits": ``for flag 3``."""


class Poller(Runner, Protocol):
    """What a poll needs of the ``Process`` that makes it."""

    world: World
    source: Source
    flagging: bool
    polls: PollDetector

    @property
    def everyone(self) -> Collection[Runner]: ...

    @property
    def has_busy_pipes(self) -> bool: ...

    def sync(self) -> None: ...

    def suspend(self, description: Description) -> None: ...

    def suspend_for_any_pe(self, description: Description) -> None: ...

    def wake(self) -> None: ...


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
    is_local = all(each.allocation.pe == process.agent.pe for each in seen)
    (process.suspend if is_local else process.suspend_for_any_pe)(description)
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
    """Around a library's get of these bytes. If it has got them before, that is one poll."""
    gets, key = process.polls.gets, (allocation.pe, address, size)
    is_poll = process.flagging or key in gets
    if len(gets) >= _MOST_ADDRESSES:
        gets.clear()
    gets.add(key)
    if not is_poll or size > MOST_POLLED_BYTES:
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


@dataclass
class _Proof:
    """An attempt to see a loop come back twice to the state that it had at one of its reads."""

    address: int
    state: object
    tries: int
    came_back: int | None = None
    """The cycle of the first return. The turn from there to the second is the one that repeats."""


class PollDetector:
    """Follows a loop of the author's own that reads nothing new, and has no effect.

    If it provably repeats, it sleeps until memory changes. Any other loop runs on in simulated
    time, until it ends or meets the ``PollLimit``.
    """

    __slots__ = (
        "_counted",
        "_fetched",
        "_first_look",
        "_has_gone_round",
        "_is_timed",
        "_next_count",
        "_next_proof",
        "_polled",
        "_process",
        "_proof",
        "_woke",
        "began",
        "gets",
        "idle_steps",
        "is_asleep",
        "last_read",
        "next_look",
        "repeats",
        "stopped_after",
        "values",
    )

    def __init__(self, process: Poller) -> None:
        self._process = process
        self.idle_steps = 0
        """Its steps since it last had an effect, or was found to be polling."""
        self._has_gone_round = False
        self.gets: set[tuple[int, int, int]] = set()
        self.is_asleep = self._is_timed = False
        self.stopped_after = 0
        """While the limit holds it, how many reads it would repeat at least."""
        self.values: set[tuple[int, bytes]] = set()
        """What it has loaded since its last effect, and from where."""
        self._fetched: dict[tuple[int, int, int], Seen] = {}
        self._polled: dict[tuple[int, int, int], Seen] = {}
        """What it has fetched again and found unchanged."""
        self._proof: _Proof | None = None
        self.began = self.last_read = self._woke = self._counted = 0
        self._first_look = _REPEATS_OF_A_POLL
        self._start_over()

    @property
    def circumstances(self) -> object:
        """All but its variables that decides how the loop goes on."""
        values = [value for _, value in sorted(self.values)]
        return self.repeats, values, self._process.time * self._is_timed

    @property
    def is_calm(self) -> bool:
        """Whether loads need only keep ``values`` and ``repeats``, until that is ``next_look``."""
        return not (self._counted or self._polled) and self._process.time >= self._woke

    def take_over(self, values: Iterable[tuple[int, bytes]], repeats: int, fetched: bool) -> None:
        """Somebody else has kept those two. Since then, a line may have been ``fetched``."""
        self.values = set(values)
        self.repeats = 0 if fetched and (not self._polled or not self.values) else repeats

    def took_steps(self, idle_steps: int, had_effect: int) -> None:
        """Those that the process has taken since its last effect, if it had one, without us."""
        if had_effect:
            self.reset()
        self.idle_steps += idle_steps

    def reset(self) -> None:
        """The process has had an effect, so what it did before is no part of a poll."""
        self.idle_steps = 0
        if self.values or self._fetched:
            self.values.clear()
            self._fetched.clear()
            if self.repeats or self._polled:
                self._start_over()

    def read_unwatched(self) -> None:
        """It has read something whose change could not wake it, such as the clock."""
        self._proof, self._is_timed = None, True

    def fetch(self, allocation: Allocation, address: int, size: int) -> bytes:
        """Read the process's own PE's memory, as it was at the process's own time."""
        if self._process.time < self._woke:  # It is going through the last turn that it slept.
            before = self._fetched.get((allocation.pe, address, size))
            if before is not None:
                return before.data
        data = allocation.region.read(address, size)
        self.fetched(allocation, address, data)
        return data

    def fetched(self, allocation: Allocation, address: int, data: bytes) -> None:
        """These bytes came from memory itself, by a cache miss, a copy or an uncached read."""
        if len(data) > MOST_POLLED_BYTES:
            self.read_unwatched()
            return
        key = (allocation.pe, address, len(data))
        before = self._fetched.get(key)
        if before is not None and before.data == data:
            self._polled[key] = before
            return
        if len(self._fetched) >= _MOST_ADDRESSES:
            self._fetched.clear()
        self._fetched[key] = tuple.__new__(Seen, (allocation, address, data))  # Twice as quick.
        if self.repeats:
            self._start_over()

    def loaded(
        self, allocation: Allocation, address: int, value: bytes, element: Element | None
    ) -> None:
        """The process has looked at these bytes, as that type. This is where it may sleep."""
        values, process = self.values, self._process
        if (address, value) not in values:
            if len(values) >= _MOST_ADDRESSES:
                values.clear()
                if process.time > process.world.scheduler.limit:  # Loads alone never sync.
                    process.sync()
            values.add((address, value))
            if self.repeats:
                self._start_over()
            return
        self.repeats += 1
        self.last_read = process.time
        if self._polled and not self._has_gone_round:
            self._has_gone_round = True
            process.world.events.went_round(process.agent)
        if self.repeats >= self.next_look:
            self._look(Seen(allocation, address, value), element)

    def _start_over(self) -> None:
        if self._counted:  # That loop ended by itself, so the next is likely to be no poll either.
            self._first_look = min(2 * self._first_look, _READS_BETWEEN_COUNTS)
            self._process.world.state(PollLimit).loop_ended(self._process)
        self.repeats = self._counted = 0
        """How many loads in a row have found what an earlier one did."""
        self.next_look = self._next_count = self._next_proof = self._first_look
        self._proof, self._has_gone_round = None, False
        self._polled.clear()

    def _look(self, read: Seen, element: Element | None) -> None:
        is_global = read.allocation.space is MemorySpace.GM
        if not is_global:  # A cube core can write a vector core's UB.
            self._polled[_IN_CORE, read.address, len(read.data)] = read
        if self.repeats >= self._next_count and (reads := self._meets_the_limit(is_global)):
            self.stopped_after = reads
            self._sleep(read, element)
            self.stopped_after = 0
        elif period := self._period(read.address):
            self._sleep_whole_turns(read, element, period)
        elif self._proof is None:
            self.next_look = min(self._next_count, self._next_proof)

    def _meets_the_limit(self, is_global: bool) -> int:
        process, world = self._process, self._process.world
        if not self._counted:
            self.began = process.time
        reads, self._counted = self.repeats - self._counted, self.repeats
        step = min(
            _READS_BETWEEN_COUNTS, self.repeats // 2, world.settings.poll_limit or self.repeats
        )
        self._next_count, self.idle_steps = self.repeats + step, 0
        if self.refetches or not is_global or process.time > world.scheduler.limit:
            process.sync()
        if self.refetches:
            return world.state(PollLimit).stops(process, self, reads, process.everyone)
        return world.state(PollLimit).stops_alone(process, self, reads)

    @property
    def refetches(self) -> bool:
        """Whether it has fetched some bytes again, and found them unchanged."""
        return bool(self._polled) and any(pe != _IN_CORE for pe, _, _ in self._polled)

    @property
    def _reads_in_core(self) -> bool:
        return any(pe == _IN_CORE for pe, _, _ in self._polled)

    def _period(self, address: int) -> int:
        """The cycles of one turn, once the loop is known to repeat; until then 0."""
        process, proof = self._process, self._proof
        if self.repeats >= self._next_proof:
            # Attempts get rarer and longer: a long turn is found, and a counted loop pays little.
            self._next_proof = 2 * self.repeats
            state = process.source.loop_state()
            tries = min(self.repeats // 4, _MOST_COMPARISONS)
            self._proof = None if state is None else _Proof(address, state, tries)
        elif proof is not None and proof.address == address:
            proof.tries -= 1
            if process.source.loop_state() != proof.state:
                self._proof = proof if proof.tries > 0 else None
            elif proof.came_back is None:
                proof.came_back = process.time
                self._polled = {
                    key: seen for key, seen in self._polled.items() if seen.is_current()
                }
            elif process.has_busy_pipes and self._reads_in_core:
                self._proof = None
            else:
                return process.time - proof.came_back
        return 0

    def _sleep_whole_turns(self, read: Seen, element: Element | None, period: int) -> None:
        """Go on from the last turn that began before the change, so each read keeps its cycle."""
        process, start, can_go_back = self._process, self._process.time, not self._reads_in_core
        self._sleep(read, element)
        if can_go_back:
            self._woke = process.time
            process.time -= (process.time - start) % period

    def _sleep(self, read: Seen, element: Element | None) -> None:
        shown = "the same bytes" if element is None else element.unpack(read.data)
        text = f"in a loop that keeps reading {shown} from {read.allocation.name}"
        if not self._polled:
            text += f", and {NO_REFETCH}"
        polled, self._counted = list(self._polled.values()), 0
        self._first_look = _REPEATS_OF_A_POLL
        self._start_over()
        self.is_asleep = True
        _sleep(self._process, polled, text)
        self.is_asleep = False
