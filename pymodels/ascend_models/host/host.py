"""A PE's host process, and the collectives among hosts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from ..base.agents import Agent
from ..base.errors import Fault
from ..base.origin import Origin
from ..base.vocabulary import spell
from ..base.wording import pes_text
from ..drivers.pe import DrivenPe
from ..engine.process import Process, current
from ..engine.world import Pe, World
from ..events import SyncPoint
from .stream import Marker, Stream, Submitter

__all__ = ["DEFAULT_STREAM", "Host", "current_host", "device_cycles", "stream_of", "streams_of"]

T = TypeVar("T")
DEFAULT_STREAM = "default stream"
_MOST_CALLS_OF_A_QUERY = 100


@dataclass
class _Meeting:
    what: str
    origin: Origin
    values: dict[int, Any] = field(default_factory=dict)
    hosts: dict[int, Process] = field(default_factory=dict)
    point: SyncPoint = field(default_factory=SyncPoint)


def _open_meetings(world: World) -> dict[tuple[int, ...], _Meeting]:
    return {}


@dataclass
class _Streams:
    """A PE's streams, which all its host threads share."""

    pe: Pe
    all: list[Stream] = field(default_factory=list)
    default: Stream | None = None


def device_cycles(pe: Pe) -> int:
    """From the start of its streams' first task to the end of their last."""
    spans = [stream.span for stream in streams_of(pe) if stream.span]
    return max(s.stop for s in spans) - min(s.start for s in spans) if spans else 0


class Host(Submitter):
    """Runs the program's ``main`` for one PE. With an ``agent``, it is a further thread."""

    def __init__(
        self, pe: Pe, main: Callable[[], object], origin: Origin, agent: Agent | None = None
    ) -> None:
        super().__init__(pe, agent or pe.host_agent, origin, main if agent else self._run)
        self.result: object = None
        self.reaches_all_pes = False
        """Whether it is of a program that has all the devices."""
        self._program = main
        self._misses = 0

    @property
    def streams(self) -> list[Stream]:
        return streams_of(self.pe)

    @property
    def default_stream(self) -> Stream:
        streams = self.pe.state(_Streams)
        streams.default = streams.default or self.create_stream(DEFAULT_STREAM)
        return streams.default

    def create_stream(self, name: str, wait: str = "synchronize_stream") -> Stream:
        self.streams.append(stream := Stream(self, name, self.spell(wait)))
        return stream

    def move_to(self, pe: Pe, agent: Agent) -> None:
        """Go on as a host of this PE: one thread may drive several devices."""
        if agent is not self.agent:
            self.events.release(self.agent, moved := SyncPoint())
            self.events.acquire(agent, moved)
            self.polls.reset()
            if self.timed:
                self.events.reached(self.agent, None, False)
            self.pe, self.agent = cast(DrivenPe, pe), agent

    def call(self) -> None:
        """Take the time of one runtime call, and sync. Every host call starts with this."""
        self.time += self.timing.host_call + self.skew("a host call")
        self.settle()

    def query(self, marker: Marker | None) -> bool:
        """Whether the marker has been reached. If so, the host is after it from now on."""
        self.call()
        self.polls.read_unwatched()
        if marker is not None and marker.reached is None:
            # A loop of queries for what never ends should come to the cycle limit soon.
            self._misses = min(self._misses + 1, _MOST_CALLS_OF_A_QUERY)
            self.sleep(self._misses * self.timing.host_call)
            return False
        self._misses = 0
        if marker is not None:
            marker.wait(self)
        return True

    def barrier(self, what: str, members: Sequence[int] | None = None) -> None:
        self.all_gather(what, None, members)

    def all_gather(
        self, what: str, value: T, members: Sequence[int] | None = None, source: int | None = None
    ) -> list[T]:
        """Meet the hosts of ``members``, by default all, and return their values in that order.

        ``what`` names the call. A host that arrives with another is reported. No stream is awaited.
        Each host goes on after what all did before, or if there is a ``source``, what that PE did.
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
        meeting.values[self.pe.number], meeting.hosts[self.pe.number] = value, self
        if source in (None, self.pe.number):
            self.events.release(self.agent, meeting.point, origin)
        if len(meeting.values) < len(group):
            self.suspend(lambda: f"in {spell(what, origin)} {self._absentees(group, meeting)}")
        else:
            del meetings[group]
            for number in group:
                meeting.hosts[number].wake()
        self.events.acquire(self.agent, meeting.point)
        self.sleep(self.timing.host_barrier + self.skew("a host barrier"))
        return [meeting.values[number] for number in group]

    def _absentees(self, group: tuple[int, ...], meeting: _Meeting) -> str:
        absent = [number for number in group if number not in meeting.values]
        gone = [number for number in absent if self.world.pes[number].returned]
        note = f"; {pes_text(gone)} already returned from the program" if gone else ""
        return f"for {pes_text(absent)}, which never arrived{note}"

    def _run(self) -> None:
        try:
            self.result = self._program()
        except SystemExit as request:
            if request.code not in (None, 0):
                raise
        self.sync()
        self.pe.returned = True
        for stream in self.streams:
            if stream.tasks:
                task = stream.tasks[0]
                self.events.abandoned(stream.agent, task.origin, spell(task.name, task.origin))


def current_host() -> Host:
    process = current()
    if not isinstance(process, Host):
        raise Fault(f"{process.here().call or 'this'} is a host call; a kernel cannot make it")
    return process


def streams_of(pe: Pe) -> list[Stream]:
    return pe.state(_Streams).all


def stream_of(host: Host, stream: Stream | None) -> Stream:
    """Check a stream that the user passed. ``None`` is the default stream."""
    if stream is None:
        return host.default_stream
    if not isinstance(stream, Stream):
        raise Fault(f"expected a stream from {host.spell('acl.create_stream()')}, not {stream!r}")
    if stream.pe is not host.pe:
        raise Fault(f"{stream.agent.name} belongs to PE {stream.pe.number}")
    if stream.destroyed:
        raise Fault(f"{stream.agent.name} was destroyed")
    return stream
