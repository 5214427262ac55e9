"""Finds a wait that can miss its value, since a later write need not come after it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ..base.findings import Kind
from ..base.origin import call_path
from ..base.report import Report
from .shadow import Access, Write

__all__ = ["Overwrites"]


@dataclass(slots=True)
class _Wait:
    read: Access
    refuses: Callable[[bytes], bool]
    spoiler: Write | None = None
    """The latest write that has no order with it, if it would not end on that."""
    is_answered: bool = False
    """Whether a write has come that is ordered after it."""


class Overwrites:
    """The latest wait of each waiter on one word.

    A waiter that is as late as it can be finds the last of the writes that do not depend on it.
    So a value that only passes, as when another core holds a lock for a while, does no harm.
    """

    def __init__(self, report: Report) -> None:
        self._report = report
        self._waits: dict[tuple[int, str], _Wait] = {}

    def waited(
        self,
        read: Access,
        refuses: Callable[[bytes], bool],
        unneeded: tuple[Write, bytes | None] | None,
    ) -> None:
        """``unneeded`` is the latest write so far, with its value, unless the wait ended on it."""
        waiter = read.actor.agent.pe, read.actor.agent.name
        if (earlier := self._waits.get(waiter)) is not None:
            self._judge(earlier)
        wait = self._waits[waiter] = _Wait(read, refuses)
        if unneeded is not None:
            _note(wait, *unneeded)

    def written(self, write: Write, data: bytes | None) -> None:
        """``data`` is the word after the write, if that is known."""
        for wait in self._waits.values():
            if wait.read.precedes(write.actor):
                wait.is_answered = True
            elif not wait.is_answered:
                _note(wait, write, data)
            else:  # What the word would hold without the answer is not known.
                wait.spoiler = None

    def settle(self) -> None:
        for wait in self._waits.values():
            self._judge(wait)
        self._waits.clear()

    def _judge(self, wait: _Wait) -> None:
        if (write := wait.spoiler) is None:
            return
        read, writer = wait.read, write.actor.agent
        self._report.add(
            Kind.LOST_SIGNAL,
            f"{read.actor.agent} waits for a value in "
            f"{read.allocation.describe(read.address, read.size)} ({read.origin.named('the load')})"
            f", and {writer} can replace it before it is seen ({write.origin.named('the store')}). "
            "Then the wait never ends\nwait for at least that value, if it only rises; or have the "
            "writer wait for an acknowledgement",
            (read.actor.agent, read.origin),
            (writer, write.origin),
            key=("replaced", call_path(read.origin)),
        )


def _note(wait: _Wait, write: Write, data: bytes | None) -> None:
    wait.spoiler = write if data is not None and wait.refuses(data) else None
