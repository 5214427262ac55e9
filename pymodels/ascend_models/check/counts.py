"""A count that several senders add to, where one can run ahead and fill another's share.

The run may have had them in step. So this looks for a later add that nothing kept from coming
first, and for data that the waiter then used on the word of the count alone.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ..base.agents import reader_of
from ..base.findings import Kind
from ..base.origin import call_path
from ..base.report import Report
from .advice import call, last_wait
from .shadow import Access, Shadow, Write, by_name

__all__ = ["Add", "Count"]

_WAITS_KEPT = 2
"""A sender that is further behind than this is what the waiter's next wait is for."""


class Add(NamedTuple):
    """One add to a count, with the data that its sender had last written for the waiter."""

    write: Write
    amount: bytes
    data: tuple[Write, ...]

    @property
    def sender(self) -> str:
        """By name, which a core keeps from one launch to the next."""
        return str(reader_of(self.write.actor.agent))


@dataclass(eq=False, slots=True)
class _Share:
    """An add that a wait has counted, and one piece of its data."""

    add: Add
    data: Write
    use: Access | None = None
    rival: Add | None = None


class Count:
    """The waits on one word."""

    def __init__(self, shadows: Mapping[int, Shadow], report: Report) -> None:
        self._shadows, self._report = shadows, report
        self._waits: dict[str, deque[tuple[Access, list[_Share]]]] = {}
        self._senders: set[str] = set()

    def counted(self, wait: Access, adds: Iterable[Add], later: Iterable[Add]) -> None:
        """Call it before the waiter has learnt of ``adds``. ``later`` ones are there already."""
        waiter = str(reader_of(wait.actor.agent))
        if waiter in self._senders:  # In a barrier nobody gets ahead.
            return
        waits = self._waits.setdefault(waiter, deque(maxlen=_WAITS_KEPT))
        self._look_for_uses(waits)
        owed = [(add, data) for add in adds for data in add.data if not data.precedes(wait.actor)]
        if waits and _is_the_same_loop(waits[-1], wait):
            owed = [(share.add, share.data) for share in waits.pop()[1]] + owed
        latest = {(add.sender, data.allocation.pe): _Share(add, data) for add, data in owed}
        shares = [share for share in latest.values() if _knows(share.add.write, share.data)]
        waits.append((wait, shares))
        for add in later if shares else ():
            self._compare(wait, shares, add)

    def added(self, add: Add) -> None:
        self._senders.add(add.sender)
        for waits in self._waits.values():
            for wait, shares in waits:
                if not _knows(add.write, wait):
                    self._compare(wait, shares, add)

    def settle(self) -> None:
        """Before memory loses its history, and at the end."""
        for waits in self._waits.values():
            self._look_for_uses(waits)

    def _compare(self, wait: Access, shares: list[_Share], add: Add) -> None:
        counted = {share.add.sender for share in shares}
        for share in shares if add.sender in counted else ():
            is_rival = add.sender != share.add.sender and add.amount == share.add.amount
            if share.rival is None and is_rival and not _knows(add.write, share.data):
                share.rival = add
                self._judge(wait, share)

    def _look_for_uses(self, waits: Iterable[tuple[Access, list[_Share]]]) -> None:
        for wait, shares in waits:
            for share in shares:
                if share.use is None:
                    share.use = self._use_of(share, wait)
                    self._judge(wait, share)

    def _use_of(self, share: _Share, wait: Access) -> Access | None:
        """A read of the data that follows the wait, with no newer word of its sender."""
        data, add = share.data, share.add.write
        shadow = self._shadows[data.allocation.pe]
        for _, _, cell in shadow.cells(data.address, data.address + data.size):
            for read in by_name(cell.reads.values()) if data in cell.writes else ():
                last = last_wait(read)
                is_all_it_knows = read.clock.tick_of(add.chain) == add.tick
                if is_all_it_knows and last is not None and last.origin == wait.origin:
                    return read
        return None

    def _judge(self, wait: Access, share: _Share) -> None:
        if share.use is None or share.rival is None or _knows(share.use, share.rival.write):
            return
        rival, owed, accesses = share.rival, share.add, (share.data, share.use)
        self._report.add(
            Kind.LOST_SIGNAL,
            f"{wait.actor.agent} waits on {wait.allocation.describe(wait.address, wait.size)} "
            f"({call(wait)}) for a count that {rival.sender} can fill by running ahead "
            f"({call(rival.write)}), before {owed.sender} has added its share. Then "
            f"{call(share.use)} comes before {call(share.data)}\n"
            "give each sender a word of its own, or have the senders wait for an acknowledgement",
            (wait.actor.agent, wait.origin),
            (rival.write.actor.agent, rival.write.origin),
            key=call_path(wait.origin),
            causes=lambda: [(each.actor.agent, each.origin) for each in accesses],
        )


def _knows(later: Access, earlier: Access) -> bool:
    is_own = later.actor is earlier.actor and not later.actor.agent.overlapping
    return (is_own and later.tick >= earlier.tick) or later.clock.knows(earlier.chain, earlier.tick)


def _is_the_same_loop(before: tuple[Access, list[_Share]], wait: Access) -> bool:
    """Whether the read before this one was only a turn of the loop that went round."""
    return before[0].origin == wait.origin and not any(share.use for share in before[1])
