"""A PE's host process, and the collectives among hosts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from ..base.agents import Agent, AgentKind
from ..base.errors import Fault
from ..base.findings import Kind
from ..base.origin import Origin
from ..base.vocabulary import spell
from ..base.wording import pes_text
from ..engine.process import Process, current
from ..engine.world import Pe, World
from ..events import SyncPoint
from .stream import Stream

__all__ = ["Host", "current_host"]

T = TypeVar("T")


@dataclass
class _Meeting:
    what: str
    origin: Origin
    values: dict[int, Any] = field(default_factory=dict)
    point: SyncPoint = field(default_factory=SyncPoint)


def _open_meetings(world: World) -> dict[tuple[int, ...], _Meeting]:
    return {}


class Host(Process):
    def __init__(self, pe: Pe, main: Callable[[], object], origin: Origin) -> None:
        super().__init__(pe, Agent(pe.number, "host", AgentKind.HOST), origin, self._run)
        self.streams: list[Stream] = []
        self.device_span: range | None = None
        """The cycles from the start of its streams' first task to the end of their last."""
        self.returned = False
        self.result: object = None
        self._program = main

    @cached_property
    def default_stream(self) -> Stream:
        return Stream(self, "default stream")

    def call(self) -> None:
        """Take the time of one runtime call, and sync. Every host call starts with this."""
        self.time += self.timing.host_call + self.world.jitter(self.timing.skew)
        self.settle()

    def barrier(self, what: str, members: Sequence[int] | None = None) -> None:
        self.all_gather(what, None, members)

    def all_gather(self, what: str, value: T, members: Sequence[int] | None = None) -> list[T]:
        """Meet the hosts of ``members``, by default all, and return their values in that order.

        ``what`` names the call. A host that arrives with another is reported. No stream is awaited.
        """
        group = tuple(range(len(self.world.pes)) if members is None else members)
        if self.pe.number not in group:
            raise Fault(f"{self.spell(what)} is among {pes_text(group)}, which leaves this PE out")
        self.call()
        self.polls.reset()
        meetings, origin = self.world.state(_open_meetings), self.here()
        meeting = meetings.setdefault(group, _Meeting(what, origin))
        if meeting.what != what:
            raise Fault(
                f"host collectives do not match: this is {spell(what, origin)}, but "
                f"{pes_text(meeting.values)} called {spell(meeting.what, meeting.origin)} "
                f"at {meeting.origin.place}"
            )
        meeting.values[self.pe.number] = value
        self.events.release(self.agent, meeting.point, origin)
        if len(meeting.values) < len(group):
            self.suspend(lambda: f"in {spell(what, origin)} {self._absentees(group, meeting)}")
        else:
            del meetings[group]
            for number in group:
                self.world.pes[number].host.wake()
        self.events.acquire(self.agent, meeting.point)
        self.sleep(self.timing.host_barrier + self.world.jitter(self.timing.skew))
        return [meeting.values[number] for number in group]

    def _absentees(self, group: tuple[int, ...], meeting: _Meeting) -> str:
        absent = [number for number in group if number not in meeting.values]
        gone = [number for number in absent if self.world.pes[number].host.returned]
        note = f"; {pes_text(gone)} already returned from the program" if gone else ""
        return f"for {pes_text(absent)}, which never arrived{note}"

    def _run(self) -> None:
        try:
            self.result = self._program()
        except SystemExit as request:
            if request.code not in (None, 0):
                raise
        self.sync()
        self.returned = True
        for stream in self.streams if self.world.settings.check else ():
            if stream.tasks:
                origin = stream.tasks[0].origin
                message = (
                    f"{self.agent} returns without waiting for {stream.agent.name}, "
                    f"{stream.activity}: call {spell('synchronize_stream', origin)}"
                )
                self.world.report.add(Kind.LEFTOVER, message, (self.agent, origin))


def current_host() -> Host:
    process = current()
    if not isinstance(process, Host):
        raise Fault(f"{process.here().call or 'this'} is a host call; a kernel cannot make it")
    return process
