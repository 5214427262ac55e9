"""Words in memory that carry order from their writer to whoever waits on them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from ..base.findings import Kind
from ..base.memory import LINE, Allocation, lines_of
from ..base.origin import call_path
from ..base.report import Report
from ..events import Update
from .clocks import NOTHING, AgentClock, Clock
from .explain import Explainer
from .shadow import Access, Ranges, Role, Shadow

__all__ = ["Flags"]

_SETS_KEPT, _ADDS_KEPT = 32, 256
_READERS_BEFORE_FOLDING = 3
_WORD_BYTES = 8


@dataclass(eq=False, slots=True)
class _Entry:
    write: Access
    clock: Clock
    data: bytes | None
    """The word after the write, if that is known."""
    is_set: bool
    readers: int = 0

    def hand_to(self, actor: AgentClock) -> None:
        self.readers += 1
        if self.readers == _READERS_BEFORE_FOLDING:
            self.clock = self.clock.folded()
        actor.clock = actor.clock.joined(self.clock)


class _Word:
    """The writes that covered one range of bytes within a line, oldest first."""

    __slots__ = ("address", "end", "entries", "garbage", "repeats", "taken", "total")

    def __init__(self, address: int, end: int, garbage: bool) -> None:
        self.address, self.end = address, end
        self.garbage = garbage
        """Whether nobody had written it before its first entry."""
        self.entries: list[_Entry] = []
        self.total = NOTHING
        """The history of every atomic update, and of the writes that those built on."""
        self.taken: dict[tuple[int, str], _Entry] = {}
        """The set that ended each waiter's last wait."""
        self.repeats: dict[tuple[int, str], list[Access]] = {}
        """Each waiter's further waits that the same set ended: the first few, and the last."""

    def append(self, entry: _Entry) -> None:
        self.entries.append(entry)
        kept = _SETS_KEPT if entry.is_set else _ADDS_KEPT
        if len(self.entries) > 2 * kept:
            del self.entries[:-kept]
            self.garbage = False

    def holds(self, address: int, end: int) -> bool:
        return self.address <= address and end <= self.end

    def inherit(self, wider: _Word) -> None:
        """Start from the history of a word around this one."""
        part = slice(self.address - wider.address, self.end - wider.address)
        self.entries = [replace(e, data=e.data and e.data[part]) for e in wider.entries]
        self.garbage, self.total = wider.garbage, wider.total


class Flags:
    """One PE's flag words. A line is followed from its first flag access on."""

    def __init__(self, shadow: Shadow, defined: Ranges, explain: Explainer, report: Report) -> None:
        self._shadow = shadow
        self._defined = defined
        self._explain = explain
        self._report = report
        self._lines: dict[int, dict[tuple[int, int], _Word]] = {}
        self._words_read: dict[tuple[int, int], list[_Word]] = {}

    def forget(self, allocation: Allocation) -> None:
        for line in self._followed(allocation.address, allocation.size):
            words = self._lines[line]
            for start, end in list(words):
                if start < allocation.end and allocation.address < end:
                    del words[start, end]
                    self._words_read.clear()

    def plain_write(self, write: Access) -> None:
        """An unmarked write still orders those who wait on its bytes."""
        if self._lines:
            for line in self._followed(write.address, write.size):
                self._enter(self._lines[line], line, write, _value_of(write), Update.SET)

    def write(self, write: Access, data: bytes, update: Update, before: bytes) -> None:
        for line in lines_of(write.address, write.size):
            self._enter(self._words(line), line, write, data, update, before)

    def read(
        self, read: Access, seen: bytes, satisfies: Callable[[bytes], bool] | None, used: bool
    ) -> None:
        garbage = not self._defined.covers(read.address, read.address + read.size)
        for word in self._overlapping(read.address, read.size):
            garbage |= self._acquire(word, read, seen, satisfies)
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
            for write in sorted(writes, key=lambda write: -write.size):
                if write.role is not Role.FREE:
                    self._enter(words, line, write, _value_of(write), Update.SET)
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
        write: Access,
        data: bytes | None,
        update: Update,
        before: bytes = b"",
    ) -> None:
        start, end = max(write.address, line), min(write.address + write.size, line + LINE)
        if (start, end) not in words:
            garbage = write.role is Role.ATOMIC and not self._defined.covers(start, end)
            wider = _narrowest(words.values(), start, end)
            words[start, end] = _Word(start, end, garbage)
            if wider is not None:
                words[start, end].inherit(wider)
            self._words_read.clear()
        clock = write.clock.stamped(write.chain, write.tick)
        if update in (Update.ADD, Update.OTHER):
            word = words[start, end]
            if word.garbage and not word.entries and write.allocation.checked:
                self._explain.uninitialised(write)
                word.garbage = False
            if word.entries:
                word.total = word.total.joined(word.entries[-1].clock)
            word.total = word.total.joined(clock)
            value = _sum(word, write, data, before) if data and update is Update.ADD else None
            word.append(_Entry(write, word.total, value, False))
            for inner in words.values():
                if inner is not word and word.holds(inner.address, inner.end):
                    part = value and value[inner.address - start : inner.end - start]
                    inner.append(_Entry(write, word.total, part, False))
            return
        for word in words.values():
            if start <= word.address and word.end <= end:
                part = data and data[word.address - write.address : word.end - write.address]
                entry = _Entry(write, clock, part, True)
                for waiter, waits in word.repeats.items():
                    waits[:] = [wait for wait in waits if not clock.knows(wait.chain, wait.tick)]
                    if waits:
                        self._check_repeat(word, waiter, waits[0], entry)
                word.append(entry)

    def _acquire(
        self, word: _Word, read: Access, seen: bytes, satisfies: Callable[[bytes], bool] | None
    ) -> bool:
        """Returns whether the read may have found the word before anybody wrote it."""
        actor, entries = read.actor, word.entries
        start, end = max(word.address, read.address), min(word.end, read.address + read.size)
        first, last = start - read.address, end - read.address
        part = slice(start - word.address, end - word.address)

        def fits(entry: _Entry) -> bool:
            if entry.data is None:
                return False
            if satisfies is None:
                return entry.data[part] == seen[first:last]
            return satisfies(seen[:first] + entry.data[part] + seen[last:])

        known = len(entries) - 1  # Writes before the latest one that it knows are overwritten.
        while known >= 0 and not entries[known].write.precedes(actor):
            known -= 1
        for index in range(max(known, 0), len(entries)):
            if fits(entries[index]):
                break
        else:
            # It saw a value that we could not work out, or writes landed in another order.
            for entry in entries[max(known, 0) :]:
                if entry.data is None:
                    entry.hand_to(actor)
            if earlier := next((each for each in reversed(entries) if fits(each)), None):
                earlier.hand_to(actor)
            elif not entries[-1].is_set and any(seen[first:last]):
                actor.learn(word.total)
            return word.garbage and known < 0
        entry = entries[index]
        if index != known or not entry.is_set:
            entry.hand_to(actor)
            is_repeat = False
        else:
            is_wait = read.size <= _WORD_BYTES and (satisfies is not None or any(seen))
            is_repeat = is_wait and self._is_repeat(word, read, index)
        if read.size <= _WORD_BYTES and not is_repeat:
            waiter = (actor.agent.pe, actor.agent.name)
            if word.taken.get(waiter) is not entry:
                word.taken[waiter] = entry
                word.repeats.pop(waiter, None)
        return word.garbage and known < 0

    def _is_repeat(self, word: _Word, read: Access, index: int) -> bool:
        """Whether the set at ``index`` also ended this waiter's last wait."""
        key = (read.actor.agent.pe, read.actor.agent.name)
        if word.taken.get(key) is not word.entries[index]:
            return False
        word.repeats.setdefault(key, [])[_SETS_KEPT:] = [read]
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


def _narrowest(words: Iterable[_Word], address: int, end: int) -> _Word | None:
    """Of those that hold these bytes. It has had every write of the words around it."""
    holding = (word for word in words if word.holds(address, end))
    return min(holding, key=lambda word: word.end - word.address, default=None)


def _value_of(write: Access) -> bytes | None:
    return (
        write.value if isinstance(write.value, bytes) and len(write.value) == write.size else None
    )


def _sum(word: _Word, add: Access, addend: bytes, in_memory: bytes) -> bytes | None:
    """The word after this add, if the adds land in the order in which they were made."""
    last = word.entries[-1] if word.entries else None
    before = last.data if last else None
    if last is None or (before is None and last.is_set and last.write.precedes(add.actor)):
        before = in_memory if word.end - word.address == add.size else None
    if before is None or len(before) != len(addend):
        return None
    total = int.from_bytes(before, "little") + int.from_bytes(addend, "little")
    return (total % (1 << 8 * len(addend))).to_bytes(len(addend), "little")
