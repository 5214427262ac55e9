"""Words in memory that carry order from their writer to whoever waits on them."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import IntEnum, auto
from functools import partial

import numpy as np

from ..base.compiled import Compiled
from ..base.findings import Kind
from ..base.memory import LINE, Allocation, lines_of
from ..base.origin import call_path
from ..base.report import Place, Report
from ..events import Update
from .clocks import NOTHING, AgentClock, Clock
from .counts import Add, Count
from .earliest import Earliest
from .explain import Explainer
from .overwrites import Overwrites
from .shadow import BLOCK, Access, Role, Shadow, Write

__all__ = ["Flags"]

_REPEATS_KEPT = _NEAR = 32
_READERS_BEFORE_FOLDING = 3
_WORD_BYTES = 8


class _Part(IntEnum):
    """What a flag write does for its word. Each can erase those before it here."""

    ADD = auto()
    SIGNAL = auto()
    RESET = auto()


_RIVALS = {part: tuple(other for other in _Part if other is not part) for part in _Part}


class _Entry(Compiled):
    """One write of a word, and all that a wait on it learns."""

    __slots__ = ("add", "clock", "data", "is_set", "readers", "write")

    def __init__(self, write: Write, clock: Clock, data: bytes | None, is_set: bool) -> None:
        self.write, self.clock, self.is_set = write, clock, is_set
        self.data = data
        """The word after the write, if that is known."""
        self.readers = 0
        self.add: Add | None = None

    @property
    def place(self) -> Place:
        return self.write.actor.agent, self.write.origin

    def hand_to(self, actor: AgentClock, address: int) -> None:
        """A wait on the word at ``address`` ended with this write."""
        self.readers += 1
        if self.readers == _READERS_BEFORE_FOLDING:
            self.clock = self.clock.folded()
        actor.clock, write = actor.clock.joined(self.clock), self.write
        if write.batch is not None and write.visible is not None:
            write.batch.seen[write.visible] = write
        if write.blocks is not None:
            tick = actor.stamp()
            write.blocks.setdefault(address & -BLOCK, {}).setdefault(actor.chain, tick)

    def is_known_to(self, actor: AgentClock, address: int) -> bool:
        write = self.write
        return write.precedes(actor) or (
            write.blocks is not None
            and write.seen_landed(address, address + 1, actor.clock, actor.chain, actor.tick)
        )


class _Wanted(Compiled):
    """What a read has ``seen``. Its bytes from ``first`` to ``last`` are a ``part`` of one word."""

    def __init__(
        self,
        seen: bytes,
        first: int,
        last: int,
        part: slice,
        satisfies: Callable[[bytes], bool] | None,
    ) -> None:
        self._before, self._own, self._after = seen[:first], seen[first:last], seen[last:]
        self._part, self._satisfies = part, satisfies

    def fits(self, entry: _Entry) -> bool:
        """Whether the read would have ended with this write."""
        if entry.data is None:
            return False
        if self._satisfies is None:
            return entry.data[self._part] == self._own
        return self._satisfies(self._before + entry.data[self._part] + self._after)


class _Word(Compiled):
    """All the writes that covered one range of bytes within a line, oldest first."""

    __slots__ = (
        "address",
        "by_chain",
        "count",
        "end",
        "entries",
        "garbage",
        "overwrites",
        "repeats",
        "rivals",
        "taken",
        "total",
    )

    def __init__(self, address: int, end: int, garbage: bool) -> None:
        self.address, self.end = address, end
        self.garbage = garbage
        """Whether nobody had written it before its first entry."""
        self.entries: list[_Entry] = []
        self.count: Count | None = None
        self.overwrites: Overwrites | None = None
        self.by_chain: dict[int, list[int]] = {}
        """The indices of each chain's entries."""
        self.rivals: dict[_Part, dict[int, _Entry]] = {part: {} for part in _RIVALS}
        """Each chain's latest flag write of each part."""
        self.total: Clock = NOTHING
        """The history of every atomic update, and of the writes that those built on."""
        self.taken: dict[tuple[int, str], _Entry] = {}
        """The set that ended each waiter's last wait."""
        self.repeats: dict[tuple[int, str], list[Access]] = {}
        """Each waiter's further waits that the same set ended: the first few, and the last."""

    def append(self, entry: _Entry) -> None:
        self.by_chain.setdefault(entry.write.chain, []).append(len(self.entries))
        self.entries.append(entry)
        if self.overwrites is not None:
            self.overwrites.written(entry.write, entry.data)

    def latest_known(self, actor: AgentClock) -> int:
        """The index of the latest entry that is known to ``actor``, or -1."""
        entries, address = self.entries, self.address
        nearest = max(len(entries) - _NEAR - len(self.by_chain), 0)
        for index in range(len(entries) - 1, nearest - 1, -1):
            if entries[index].is_known_to(actor, address):
                return index
        if not nearest:
            return -1
        # It is far behind. It knows a prefix of each chain, and the write that it last took.
        latest = -1
        for indices in self.by_chain.values():
            known = bisect_left(indices, True, key=lambda i: not entries[i].write.precedes(actor))
            latest = max(latest, indices[known - 1] if known else -1)
        taken = self.taken.get((actor.agent.pe, actor.agent.name))
        if taken is not None and taken.write.blocks and taken.is_known_to(actor, address):
            latest = max(latest, entries.index(taken))
        return latest

    def holds(self, address: int, end: int) -> bool:
        return self.address <= address and end <= self.end

    def inherit(self, wider: _Word) -> None:
        """Start from the history of a word around this one."""
        part = slice(self.address - wider.address, self.end - wider.address)
        for entry in wider.entries:
            own = _Entry(entry.write, entry.clock, entry.data and entry.data[part], entry.is_set)
            own.readers, own.add = entry.readers, entry.add
            self.append(own)
        self.garbage, self.total = wider.garbage, wider.total
        self.rivals = {part: latest.copy() for part, latest in wider.rivals.items()}


class Flags(Compiled):
    """One PE's flag words. A line is followed from its first flag access on."""

    def __init__(
        self,
        pe: int,
        shadows: Mapping[int, Shadow],
        explain: Explainer,
        report: Report,
    ) -> None:
        self._shadows = shadows
        self._shadow: Shadow = shadows[pe]
        self._counts: dict[_Word, Count] = {}
        self._overwrites: dict[_Word, Overwrites] = {}
        self._explain = explain
        self._report = report
        self._lines: dict[int, dict[tuple[int, int], _Word]] = {}
        self._words_read: dict[tuple[int, int], list[_Word]] = {}

    def forget(self, allocation: Allocation) -> None:
        for line in self._followed(allocation.address, allocation.size):
            words = self._lines[line]
            for start, end in list(words):
                if start < allocation.end and allocation.address < end:
                    self._counts.pop(word := words.pop((start, end)), None)
                    self._overwrites.pop(word, None)
                    self._words_read.clear()

    def settle(self) -> None:
        """Before memory loses its history, and at the end."""
        for count in self._counts.values():
            count.settle()
        for overwrites in self._overwrites.values():
            overwrites.settle()

    def first_followed(self, address: int, end: int) -> int:
        """The first line among these that has had a flag access, or else ``end``."""
        return min(self._followed(address, end - address), default=end)

    def plain_write(self, write: Write) -> None:
        """An unmarked write still orders those who wait on its bytes."""
        if self._lines:
            for line in self._followed(write.address, write.size):
                self._enter(self._lines[line], line, write, None, Update.SET)

    def write(self, write: Write, data: bytes, update: Update, before: bytes) -> None:
        for line in lines_of(write.address, write.size):
            self._enter(self._words(line), line, write, data, update, before)

    def read(
        self,
        read: Access,
        seen: bytes,
        satisfies: Callable[[bytes], bool] | None,
        used: bool,
        earliest: Earliest | None = None,
        insists: bool = False,
    ) -> None:
        """A library's wait says what ``satisfies`` it. For the author's own, ask ``earliest``.

        One that ``insists`` has no other way to end.
        """
        garbage = not self._shadow.defined.covers(read.address, read.address + read.size)
        if read.allocation.checked:  # A library's wait for its own CQE is no wait for a signal.
            read.actor.note_wait(read.origin, None)
        for word in self._overlapping(read.address, read.size):
            garbage |= self._acquire(word, read, seen, satisfies, earliest, insists)
        if used and garbage and read.size <= _WORD_BYTES and read.allocation.checked:
            self._explain.uninitialised(read)

    def history(self, address: int, size: int) -> Iterator[Clock]:
        """What the writes that these bytes now hold have released."""
        for word in self._overlapping(address, size):
            yield word.total.joined(word.entries[-1].clock)

    def _followed(self, address: int, size: int) -> list[int]:
        lines = lines_of(address, size)
        if len(lines) > len(self._lines):
            return [line for line in self._lines if line in lines]
        return [line for line in lines if line in self._lines]

    def _words(self, line: int) -> dict[tuple[int, int], _Word]:
        if line not in self._lines:
            words = self._lines[line] = {}
            cells = self._shadow.cells(line, line + LINE)
            writes = dict.fromkeys(write for _, _, cell in cells for write in cell.writes)
            replaced = [each for write in writes for each in reversed([*write.history()])]
            widest_first = partial(sorted, key=lambda write: -write.size)
            for write in dict.fromkeys(widest_first(replaced) + widest_first(writes)):
                is_here = write.address < line + LINE and line < write.address + write.size
                if write.role is not Role.FREE and is_here:
                    self._enter(words, line, write, None, Update.SET)
        return self._lines[line]

    def _overlapping(self, address: int, size: int) -> list[_Word]:
        """The words that can explain what a read of these bytes saw."""
        if (found := self._words_read.get((address, size))) is not None:
            return found
        end = address + size
        found = [
            word
            for line in lines_of(address, size)
            for word in self._words(line).values()
            if word.address < end and address < word.end
        ]
        if (inner := _narrowest(found, address, end)) is not None:
            found = [w for w in found if w is inner or not w.holds(inner.address, inner.end)]
        self._words_read[address, size] = found
        return found

    def _enter(
        self,
        words: dict[tuple[int, int], _Word],
        line: int,
        write: Write,
        data: bytes | None,
        update: Update,
        before: bytes = b"",
    ) -> None:
        start, end = max(write.address, line), min(write.address + write.size, line + LINE)
        if (start, end) not in words:
            if write.role is Role.ATOMIC:
                garbage = not self._shadow.defined.covers(start, end)
            else:  # It may be long past, since a hand-made flag is known only at its first poll.
                garbage = write.is_first and write.size <= BLOCK and not write.allocation.zeroed
            wider = _narrowest(words.values(), start, end)
            words[start, end] = _Word(start, end, garbage)
            if wider is not None:
                words[start, end].inherit(wider)
            self._words_read.clear()
        # A word of a transfer that lands in pieces does not say that the transfer is over.
        is_whole = write.blocks is None
        clock = write.clock.stamped(write.chain, write.tick) if is_whole else write.clock
        if update not in (Update.SET, Update.CACHED_SET):
            word = words[start, end]
            if word.garbage and not word.entries and write.allocation.checked:
                self._explain.uninitialised(write)
                word.garbage = False
            if word.entries:
                word.total = word.total.joined(word.entries[-1].clock)
            word.total = word.total.joined(clock)
            value = _updated(word, write, update, data, before) if data else None
            word.append(entry := _Entry(write, word.total, value, False))
            if update is Update.ADD:
                self._check_reset(word, entry, _Part.ADD)
                self._count(word, entry, data or b"")
            for inner in words.values():
                if inner is not word and word.holds(inner.address, inner.end):
                    part = value and value[inner.address - start : inner.end - start]
                    inner.append(_Entry(write, word.total, part, False))
            return
        for word in words.values():
            if start <= word.address and word.end <= end:
                entry = _Entry(write, clock, write.bytes_at(word.address, word.end), True)
                for waiter, waits in word.repeats.items():
                    waits[:] = [wait for wait in waits if not clock.knows(wait.chain, wait.tick)]
                    if waits:
                        self._check_repeat(word, waiter, waits[0], entry)
                self._check_reset(word, entry, _part_of_set(word, entry))
                word.append(entry)

    def _count(self, word: _Word, entry: _Entry, amount: bytes) -> None:
        write = entry.write
        written = write.actor.program.written
        pes = {write.allocation.pe, write.actor.agent.pe}
        entry.add = Add(write, amount, tuple(written[pe] for pe in pes if pe in written))
        if word.count is None:
            word.count = self._counts[word] = Count(self._shadows, self._report)
        word.count.added(entry.add)

    def _check_reset(self, word: _Word, entry: _Entry, part: _Part) -> None:
        """Two flag writes need no order, unless one can erase the other before it is seen."""
        write, actor = entry.write, entry.write.actor
        if write.role is not Role.ATOMIC or not write.allocation.checked:
            return
        for rival_part in _RIVALS[part]:
            for rival in word.rivals[rival_part].values():
                if rival.is_known_to(actor, word.address):
                    continue
                reset, signal = (entry, rival) if part > rival_part else (rival, entry)
                is_add = _Part.ADD in (part, rival_part)
                if is_add or reset.data != signal.data:
                    self._explain.erased_signal(reset.write, signal.write, is_add)
        word.rivals[part][write.chain] = entry

    def _acquire(
        self,
        word: _Word,
        read: Access,
        seen: bytes,
        satisfies: Callable[[bytes], bool] | None,
        earliest: Earliest | None,
        insists: bool,
    ) -> bool:
        """Returns whether the read may have found the word before anybody wrote it."""
        actor, entries = read.actor, word.entries
        start, end = max(word.address, read.address), min(word.end, read.address + read.size)
        first, last = start - read.address, end - read.address
        part = slice(start - word.address, end - word.address)
        wanted = _Wanted(seen, first, last, part, satisfies)
        known = word.latest_known(actor)  # The writes before that one are overwritten.
        for index in range(max(known, 0), len(entries)):
            if wanted.fits(entries[index]):
                break
        else:
            # It saw a value that we could not work out, or writes landed in another order.
            candidates = [each for each in entries[max(known, 0) :] if each.data is None]
            earlier = next(filter(wanted.fits, reversed(entries)), None)
            for entry in filter(None, (*candidates, earlier)):
                entry.hand_to(actor, start)
                actor.note_wait(read.origin, entry.place)
            if earlier is None and not entries[-1].is_set and any(seen[first:last]):
                actor.learn(word.total)
            return word.garbage and known < 0
        if earliest is not None and earliest.gives_up:
            return False
        refuses: Callable[[bytes], bool] | None = None
        if insists and satisfies is not None:
            refuses = partial(_fails, satisfies, seen[:first], seen[last:])
        elif earliest is not None and index > known:
            refuses = earliest.refusal(start, end)
        if refuses is not None and read.allocation.checked:
            self._expose(word, read, index, partial(_refuses_part, refuses, part))
        if earliest is not None and index > known:
            # What nobody has written since it was allocated may well be zeros.
            values = {-1: bytes(last - first)} if known < 0 else {}
            for each in range(max(known, 0), index):
                if (data := entries[each].data) is not None:
                    values[each] = data[part]
            index = self._earliest(earliest, read, start, values, word, index)
            if index < 0:
                return False
        entry = entries[index]
        if word.count is not None and index > known:
            counted, later = entries[known + 1 : index + 1], entries[index + 1 : index + 1 + _NEAR]
            word.count.counted(read, _adds_among(counted), _adds_among(later))
        actor.note_wait(read.origin, entry.place)
        # A wider read is of one flag if one write gave it all, and not of a row of them.
        is_one_flag = read.size <= _WORD_BYTES or (
            entry.write.address <= read.address == start
            and read.address + read.size <= entry.write.address + entry.write.size
        )
        if index != known or not entry.is_set:
            entry.hand_to(actor, start)
            is_repeat = False
        else:
            if entry.write.batch is not None:  # The program orders it, but only now has it landed.
                entry.hand_to(actor, start)
            is_wait = is_one_flag and (satisfies is not None or any(seen))
            is_repeat = is_wait and self._is_repeat(word, read, index)
        if is_one_flag and not is_repeat:
            waiter = (actor.agent.pe, actor.agent.name)
            if word.taken.get(waiter) is not entry:
                word.taken[waiter] = entry
                word.repeats.pop(waiter, None)
        return word.garbage and known < 0

    def _expose(
        self, word: _Word, read: Access, index: int, refuses: Callable[[bytes], bool]
    ) -> None:
        """The wait has ended on the entry at ``index``, which later writes may replace."""
        if word.overwrites is None:
            word.overwrites = self._overwrites[word] = Overwrites(self._report)
        latest = word.entries[-1]
        unneeded = (latest.write, latest.data) if index < len(word.entries) - 1 else None
        word.overwrites.waited(read, refuses, unneeded)

    def _earliest(
        self,
        earliest: Earliest,
        read: Access,
        address: int,
        older: dict[int, bytes],
        word: _Word,
        seen: int,
    ) -> int:
        """The index of the first entry, among these and the one seen, that would have done."""
        if not older:
            return seen
        found, is_passed_on = earliest.among(address, [*older.values()])
        if is_passed_on:
            self._explain.race(word.entries[seen].write, read, may_be_a_wait=False)
        return [*older, seen][found]

    def _is_repeat(self, word: _Word, read: Access, index: int) -> bool:
        """Whether the set at ``index`` also ended this waiter's last wait."""
        key = (read.actor.agent.pe, read.actor.agent.name)
        if word.taken.get(key) is not word.entries[index]:
            return False
        word.repeats.setdefault(key, [])[_REPEATS_KEPT:] = [read]
        for later in word.entries[index + 1 : index + 2]:
            if self._check_repeat(word, key, read, later):
                read.actor.learn(later.clock)  # What follows from this fault is no other.
        return True

    def _check_repeat(self, word: _Word, key: tuple[int, str], wait: Access, later: _Entry) -> bool:
        """One set ended two waits. If its sender repeats it, the second wait was for that."""
        taken = word.taken[key]
        sender, first_sender = later.write.actor.agent, taken.write.actor.agent
        if (
            later.data != taken.data
            or (sender.pe, sender.name) != (first_sender.pe, first_sender.name)
            or later.clock.knows(wait.chain, wait.tick)
        ):
            return False
        signal, waiter = later.write.origin, wait.actor.agent
        self._report.add(
            Kind.LOST_SIGNAL,
            f"{waiter} waits on {wait.allocation.describe(wait.address, wait.size)} "
            f"({wait.origin.named('the load')}), and the value of the round before already meets "
            f"that wait, before {sender} sets the same value again ({signal.named('the store')})\n"
            "signal a value that rises with the round, or reset the word behind a barrier",
            (waiter, wait.origin),
            (sender, signal),
            key=call_path(wait.origin),
        )
        self._explain.early_wait(later.clock, wait.chain, wait.tick, wait.origin, signal)
        word.taken[key] = later
        return True


def _fails(satisfies: Callable[[bytes], bool], before: bytes, after: bytes, data: bytes) -> bool:
    return not satisfies(before + data + after)


def _refuses_part(refuses: Callable[[bytes], bool], part: slice, data: bytes) -> bool:
    return refuses(data[part])


def _adds_among(entries: list[_Entry]) -> Iterator[Add]:
    return (entry.add for entry in entries if entry.add is not None)


def _part_of_set(word: _Word, entry: _Entry) -> _Part:
    """A reset writes 0, or is a waiter's answer to a signal that another line has sent."""
    write = entry.write
    if write.value is None:  # An atomic copy of several words.
        return _Part.ADD
    if entry.data is not None and not any(entry.data):
        return _Part.RESET
    taken = word.taken.get((write.actor.agent.pe, write.actor.agent.name))
    is_answer = (
        taken is not None
        and taken.write.role is Role.ATOMIC
        and taken.write.actor.agent.family != write.actor.agent.family
        and call_path(taken.write.origin) != call_path(write.origin)
    )
    return _Part.RESET if is_answer else _Part.SIGNAL


def _narrowest(words: Iterable[_Word], address: int, end: int) -> _Word | None:
    """Of those that hold these bytes. It has had every write of the words around it."""
    holding = (word for word in words if word.holds(address, end))
    return min(holding, key=lambda word: word.end - word.address, default=None)


def _updated(
    word: _Word, atomic: Write, update: Update, operand: bytes, in_memory: bytes
) -> bytes | None:
    """The word after this atomic, if the atomics land in the order in which they were made."""
    if update in (Update.TRY, Update.OTHER):
        return None
    last = word.entries[-1] if word.entries else None
    before = last.data if last else None
    if last is None or (before is None and last.is_set and last.write.precedes(atomic.actor)):
        before = in_memory if word.end - word.address == atomic.size else None
    if before is None or len(before) != len(operand):
        return None
    if update is Update.SWAP:
        return operand if before == in_memory else None
    if len(operand) > _WORD_BYTES:
        return (np.frombuffer(before, np.uint32) + np.frombuffer(operand, np.uint32)).tobytes()
    total = int.from_bytes(before, "little") + int.from_bytes(operand, "little")
    return total.to_bytes(len(operand) + 1, "little")[:-1]  # The carry is lost.
