"""Tells an author's own wait from a race, by trying what the reader does with the other value.

One that comes back to the read until the value changes is waiting. One that goes on has raced.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from enum import IntEnum, auto
from functools import cache, partial
from itertools import chain
from typing import NamedTuple

from ..base.agents import Agent, AgentKind, reader_of
from ..base.memory import Allocation, MemorySpace
from ..base.origin import call_path
from ..base.report import Doubts
from ..base.trial import MOST_POLLED_BYTES, Ending, Seen, Trace, Trial, Trials, Until
from .earliest import Budget, Earliest
from .giving_up import ends_alike, reads_either_way
from .shadow import BLOCK, Access, Role, Shadow, Write

__all__ = ["Waits"]

_ATTEMPTS = 2
"""How often a site has to go on, before its reads are no longer tried."""
_MOST_UNDECIDED = 32
"""A loop that has gone round again after this many changes of its words is taken to be a wait."""
_RETRIES_OF_A_WAIT = 3
_FAR_VALUES = (b"\x00", b"\x80", b"\x7f")
"""Between them, these bytes fail any wait for a number to be reached, above or below."""


class _Verdict(IntEnum):
    """From the least like a wait to the most."""

    GOES_ON = auto()
    GOES_ROUND = auto()
    """It does so with either value: it waits for more, or only counts its turns."""
    REPEATS = auto()
    """Likewise, but only a change in memory could end the loop."""
    GIVES_UP = auto()
    """It waits for a while, and then does the same as if the signal had come."""
    WAITS = auto()


class _Site(Doubts):
    """The reads of one allocation that one line makes, on any core, and their findings."""

    def __init__(self) -> None:
        super().__init__()
        self.waits = self.gives_up = self.was_tried_quietly = False
        self.attempts = self.undecided = 0
        self.repeats_provably = False
        self.decides: bool | None = None
        """Whether its value matters to a loop that was undecided. ``None`` until that shows."""
        self.budget = Budget()


class _Polled(NamedTuple):
    """What a reader last found at an address."""

    data: bytes
    was_repeated: bool


class _Change(NamedTuple):
    """Some bytes of a read, as they were before a write, and what it makes them."""

    old: Seen
    new: bytes


class Waits:
    """A site is looked at only once one of its reads has been reported, or has been repeated."""

    def __init__(self, shadows: Mapping[int, Shadow], trials: Trials) -> None:
        self.lines: set[int | None] = set()
        """The line numbers of the sites, by which most reads are quickly passed over."""
        self.on_new_line: Callable[[], None] = lambda: None
        self._shadows, self._trials = shadows, trials
        self._sites: dict[Hashable, _Site] = defaultdict(_Site)
        self._readers: dict[Agent, dict[tuple[int, int], _Polled]] = defaultdict(dict)
        """What each has polled, by PE and address."""
        self._pollers: dict[tuple[Allocation, int], set[str]] = defaultdict(set)
        self._undecided: dict[Agent, dict[_Site, Seen]] = defaultdict(dict)
        """For each reader, old bytes that its present loop may or may not be waiting to lose."""

    def suspect(self, earlier: Access, later: Access) -> _Site | None:
        """For two accesses that have a finding: the site of the read, if it could be a poll."""
        read = later if later.role is Role.READ else earlier
        if (site := self.watch(read)) is not None:
            is_get = read.actor.agent.kind is AgentKind.WQE
            site.holds_alarms = read is later and site.attempts < _ATTEMPTS and not is_get
        return site

    def watch(self, read: Access) -> _Site | None:
        """Look at the site's next reads. A loop that gives up may be gone when its write comes."""
        if (
            read.role is not Role.READ
            or read.allocation.space is not MemorySpace.GM
            or read.size > MOST_POLLED_BYTES
            or read.origin.pc is not None
        ):
            return None
        if read.origin.line not in self.lines:
            self.lines.add(read.origin.line)
            self.on_new_line()
        return self._sites[_key(read)]

    def pollers_of(self, write: Access) -> set[str]:
        """The names of those who have waited, with no annotation, on the word that this starts."""
        return self._pollers.get((write.allocation, write.address), set())

    def is_known(self, read: Access) -> bool:
        """Whether the read's site has been found to be a wait."""
        site = self._sites.get(_key(read))
        return site is not None and site.waits

    def look(self, read: Access, seen: Seen) -> Earliest | None:
        """``None`` unless this read, which has no annotation, is to count as a flag's."""
        site = self._sites.get(_key(read))
        if site is None or not (site.waits or self._may_wait(site, read, seen)):
            return None
        if site.waits:
            self._pollers[read.allocation, read.address].add(str(reader_of(read.actor.agent)))
        return self._poll(site, read, seen, is_marked=False)

    def look_at_flag(
        self, read: Access, seen: Seen, satisfies: Callable[[bytes], bool] | None
    ) -> Earliest | None:
        """A read that is known to be a flag's. ``None`` if ``satisfies`` says all about it."""
        site = self._sites[_key(read), "marked"]
        if site.attempts < _ATTEMPTS and not site.gives_up:
            self._try_giving_up(site, read, seen, satisfies)
        if satisfies is not None and not site.gives_up:
            return None
        return self._poll(site, read, seen, is_marked=True)

    def end(self, agent: Agent) -> None:
        self._readers.pop(agent, None)
        self._undecided.pop(agent, None)

    def finish(self, completed: bool) -> None:
        """An undecided loop that only ran out of turns was no wait, and its findings stand."""
        for site in self._sites.values():
            is_excused = site.repeats_provably or not completed
            if site.undecided and (is_excused if site.decides is None else site.decides):
                site.withdraw()

    def _poll(self, site: _Site, read: Access, seen: Seen, is_marked: bool) -> Earliest:
        reader = reader_of(read.actor.agent)
        polled, place = self._readers[reader], (seen.allocation.pe, seen.address)
        last, refused = polled.get(place), None
        if last is not None and len(last.data) == len(seen.data):
            refused = last.data if last.was_repeated else None
            if last.data != seen.data:
                self._decide(reader, seen, last.data)
        polled[place] = _Polled(seen.data, last is not None and last.data == seen.data)
        return Earliest(self._trials, site.budget, reader, seen, refused, site.gives_up, is_marked)

    def _try_giving_up(
        self, site: _Site, read: Access, seen: Seen, satisfies: Callable[[bytes], bool] | None
    ) -> None:
        reader = reader_of(read.actor.agent)
        last = self._readers[reader].get((seen.allocation.pe, seen.address))
        if last is not None and len(last.data) == len(seen.data):
            old = last.data
        elif self._has_landed(read):
            return
        else:
            old = seen.under(next(self._changes(read, seen)).old)
        if old == seen.data or (satisfies is not None and satisfies(old)):
            return
        site.attempts += 1
        stale = self._trials(Trial(reader, old, seen._replace(data=old)))
        if stale.spins:
            site.attempts = _ATTEMPTS
        elif stale.retries:
            fresh = self._trials(Trial(reader, seen.data, seen))
            site.gives_up = not fresh.retries and self._gives_up(read, stale, fresh)

    def _has_landed(self, read: Access) -> bool:
        """Whether one write gave all these bytes, and the reader can find no older ones."""
        start, shadow = read.address, self._shadows[read.allocation.pe]
        writes = shadow.writes_of(start, start + read.size)
        return bool(writes) and writes[-1].lands_before(read)

    def _gives_up(self, read: Access, stale: Trace, fresh: Trace) -> bool:
        """Whether the reader, after its last try in vain, acts as if the signal had come."""
        if ends_alike(stale, fresh):
            return True
        return any(
            cell.writes and not cell.writes[-1].precedes(read.actor)
            for pe, start, end in reads_either_way(stale, fresh)
            for _, _, cell in self._shadows[pe].cells(start, end)
        )

    def _may_wait(self, site: _Site, read: Access, seen: Seen) -> bool:
        if site.attempts >= _ATTEMPTS:
            return False
        reader = reader_of(read.actor.agent)
        last = self._readers[reader].get((seen.allocation.pe, seen.address))
        if last is None or site not in self._undecided[reader] or len(last.data) != read.size:
            changes = list(self._changes(read, seen))
        elif last.data == seen.data:
            return True
        else:
            changes = [_Change(seen._replace(data=last.data), seen.data)]
        # With no new value to compare, a read may well seem to go on. So it gets only one try.
        is_quiet = all(change.old.data == change.new for change in changes)
        if is_quiet and site.was_tried_quietly:
            return False
        site.was_tried_quietly |= is_quiet
        verdict = min(self._judge(read, seen, change) for change in changes)
        if verdict is _Verdict.GOES_ON:
            site.attempts += not is_quiet
            site.decides = False
            site.confirm()
            return False
        if verdict <= _Verdict.REPEATS and not site.withdrawals:
            return False
        if verdict <= _Verdict.REPEATS and site.undecided < _MOST_UNDECIDED:
            site.undecided += 1
            site.repeats_provably |= verdict is _Verdict.REPEATS
            self._undecided[reader][site] = changes[0].old
            return True
        site.waits, site.gives_up = True, verdict is _Verdict.GIVES_UP
        site.withdraw()
        if last is None and (before := seen.under(changes[0].old)) != seen.data:
            self._decide(reader, seen, before)
        return True

    def _decide(self, reader: Agent, seen: Seen, before: bytes) -> None:
        """A poll has found a new value, so its loop can now show which other reads matter."""
        undecided = self._undecided[reader]
        for site, old in list(undecided.items()):
            if site.decides is not None or site.waits or old.overlaps(seen):
                continue
            if self._trials(Trial(reader, before, old)).spins:
                site.decides = True
            elif self._trials(Trial(reader, seen.data, old, False, Until.TURN)).retries:
                # It is data that the loop reads on every turn, and will now read in good order.
                del undecided[site]
                site.undecided = 0
                site.withdraw()
            else:
                site.decides = False

    def _changes(self, read: Access, seen: Seen) -> Iterator[_Change]:
        """A long write lands in blocks, and a wait for it must look at each: so try both ends."""
        old = new = seen
        longest: Write | None = None
        for start, end, cell in self._shadows[read.allocation.pe].cells(seen.address, seen.end):
            if cell.writes and not (write := cell.writes[-1]).lands_before(read):
                change = _change_by(write, seen.part(start, end))
                old = old._replace(data=old.under(change.old))
                new = new._replace(data=new.under(change.old._replace(data=change.new)))
                longest = write if longest is None or write.size > longest.size else longest
        pieces = {(seen.address, seen.end)}
        if longest is not None and longest.size > BLOCK:
            start = max(longest.address, seen.address)
            end = min(longest.address + longest.size, seen.end)
            pieces = {
                (start, min(end, (start & -BLOCK) + BLOCK)),
                (max(start, end - 1 & -BLOCK), end),
            }
        for piece in sorted(pieces):
            yield _Change(old.part(*piece), new.part(*piece).data)

    def _judge(self, read: Access, seen: Seen, change: _Change) -> _Verdict:
        reader, compared = reader_of(read.actor.agent), partial(self._compared, read)

        @cache
        def held(data: bytes, until: Until) -> Trace:
            watched = change.old._replace(data=data)
            return self._trials(Trial(reader, seen.under(watched), watched, until=until))

        old, new = change.old.data, change.new
        stale = held(old, Until.LIMIT)
        fresh = held(new, Until.LIMIT if stale.returns or new == old else Until.EFFECT)
        is_unclear = stale.ending is Ending.CUT_SHORT and not stale.spins
        if is_unclear and not stale.takes_the_lines_of(fresh):
            stale = held(old, Until.FAR_LIMIT)
            fresh = held(new, Until.LIMIT)
        if stale.returns and (verdict := compared(stale, fresh)) is not None:
            return verdict
        if new == old and stale.retries and len(old) <= BLOCK:
            verdicts = map(partial(compared, stale), _ways_out(old, stale, held))
            if (verdict := next(filter(None, verdicts), None)) is not None:
                return verdict
        if stale.spins_idly and stale.takes_the_lines_of(fresh):
            return _Verdict.REPEATS if stale.sleeps else _Verdict.GOES_ROUND
        # A wait for credits may never have to go round. It shows by a value that would hold it up.
        # So would a loop's bound, but that makes the loop go round with the real values too.
        is_bound = stale.retries or fresh.retries
        far = (held(byte * len(old), Until.EFFECT) for byte in _FAR_VALUES if len(old) <= BLOCK)
        for trace in chain([fresh], far):
            holds_up = trace.sleeps or (len(trace.retries) >= _RETRIES_OF_A_WAIT and not is_bound)
            if holds_up and not trace.takes_the_lines_of(stale):
                return _Verdict.WAITS
        return _Verdict.GOES_ON

    def _compared(self, read: Access, stale: Trace, fresh: Trace) -> _Verdict | None:
        """From what the reader does while the old value stays, and while the new one does."""
        if stale.takes_the_lines_of(fresh):
            reads_nothing_else = not stale.others or stale.others[-1] < stale.returns[0]
            return _Verdict.WAITS if stale.sleeps and reads_nothing_else else None
        if stale.spins:
            # A loop that works on with either value, each in its own way, has only taken a branch.
            branches = fresh.spins and not stale.spins_idly and _turn(stale) != _turn(fresh)
            return None if branches else _Verdict.WAITS
        if not stale.retries or fresh.retries:
            return None
        return _Verdict.GIVES_UP if self._gives_up(read, stale, fresh) else _Verdict.WAITS


def _key(read: Access) -> Hashable:
    origin, kind = read.origin, read.actor.agent.kind
    return call_path(origin), origin.call, read.allocation.name, kind, read.size


def _change_by(write: Write, now: Seen) -> _Change:
    """What we do not know of the old bytes, we take to be zeros."""
    new = write.bytes_at(now.address, now.end) or now.data
    if new != now.data:  # The write has yet to land.
        return _Change(now, new)
    old = write.earlier and write.earlier.bytes_at(now.address, now.end)
    return _Change(now._replace(data=old or bytes(len(new))), new)


def _ways_out(old: bytes, stale: Trace, held: Callable[[bytes, Until], Trace]) -> Iterator[Trace]:
    """For a loop whose write has yet to come: what it does on guesses that end it at once."""
    following = bytes([old[0] + 1 & 0xFF]) + old[1:]
    for guess in (following, b"\x7f" * len(old), bytes(len(old))):
        if not held(guess, Until.EFFECT).retries:
            yield held(guess, Until.LIMIT)
        elif not held(guess, Until.EFFECT).takes_the_lines_of(stale):
            return  # It goes round for longer, so the word is its bound.


def _turn(trace: Trace) -> list[int]:
    return trace.lines[trace.returns[-2] : trace.returns[-1]]
