"""Streams, which run the host's tasks one after another, and markers of points in them."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, cast

from ..base.agents import Agent, AgentKind
from ..base.origin import Origin
from ..base.time_use import Cause
from ..base.vocabulary import spell
from ..drivers.pe import DrivenPe
from ..engine.critical_path import START
from ..engine.process import Process, current
from ..events import SyncPoint

__all__ = ["Marker", "Stream"]


class Submitter(Process):
    """A host or a stream: what starts launches, and can wait for them."""

    pe: DrivenPe

    @cached_property
    def launches_ended(self) -> Counter[Stream]:
        """For each stream, how many of its launches and copies are sure to be over."""
        return Counter()


class _Task(NamedTuple):
    name: str
    run: Callable[[], object]
    origin: Origin
    queued: SyncPoint
    launches_ended: Counter[Stream]


class Marker:
    """A point in a stream that others can wait for."""

    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self.reached: int | None = None
        """The cycle, once it has been."""
        self._point = SyncPoint()
        self._waiters: list[Process] = []
        self._launches_ended: Counter[Stream] = Counter()
        stream.enqueue("marker", self._reach)

    def wait(self, process: Submitter) -> None:
        process.sync()
        if self.reached is None:
            self._waiters.append(process)
            is_local = process.pe is self.stream.pe
            suspend = process.suspend if is_local else process.suspend_for_any_pe
            suspend(lambda: f"for {self.stream.agent.name}, {self.stream.activity}")
        process.events.acquire(process.agent, self._point)
        process.launches_ended |= self._launches_ended

    def is_known_to(self, process: Submitter) -> bool:
        """Whether the process is sure that all the work before this point is over."""
        return self.reached is not None and self._launches_ended <= process.launches_ended

    def _reach(self) -> None:
        self.stream.events.release(self.stream.agent, self._point)
        self.reached, self._launches_ended = self.stream.time, self.stream.launches_ended.copy()
        for waiter in self._waiters:
            waiter.wake()


class Stream(Submitter):
    """What ``acl.create_stream`` returns. The host's call ``wait`` waits for it."""

    def __init__(self, host: Submitter, name: str, wait: str) -> None:
        agent = Agent(host.pe.number, name, AgentKind.STREAM, issuer=host.agent, settled_by=wait)
        super().__init__(host.pe, agent, Origin(), self._serve)
        self.destroyed = False
        self._end: Marker | None = None
        self.tasks: deque[_Task] = deque()
        """The running one first."""
        self.span: range | None = None
        """The cycles from the start of its first task to the end of its last, waits aside."""
        self.trail = START
        """What the end of that span waited for."""
        self.start()

    @property
    def activity(self) -> str:
        task = self.tasks[0]
        return f"which is in {spell(task.name, task.origin)} from {task.origin.place}"

    def marker_at_end(self) -> Marker:
        """The same one, until more is queued."""
        self._end = self._end or Marker(self)
        return self._end

    def enqueue(self, name: str, run: Callable[[], object]) -> None:
        """From the host, after its ``call()``: run ``run()`` once the earlier tasks are done.

        It runs as this process, so it may sleep and block. ``self.agent`` then comes after the
        host's call and the earlier tasks, and ``self.origin`` is the host's line. Before the task
        returns, that agent must acquire from whatever the task started.
        """
        host = cast(Submitter, current())
        task = _Task(name, run, host.here(), SyncPoint(), host.launches_ended.copy())
        self.events.issue(host.agent, task.queued, task.origin)
        host.polls.reset()
        self.tasks.append(task)
        self._end = None
        if len(self.tasks) == 1:
            self.wake()

    def _serve(self) -> None:
        while True:
            while not self.tasks:
                self.origin = Origin()
                self.suspend("")
            task = self.tasks[0]
            self.origin, self.waivers = task.origin, task.origin.waivers
            self.events.acquire(self.agent, task.queued)
            self.launches_ended |= task.launches_ended
            began = self.time
            self.path.skip_hosts_time(began)
            task.run()
            self.sync()
            if task.name not in ("marker", "stream_wait_event"):
                self.span = range(self.span.start if self.span else began, self.time)
                self.path.note(self.agent, task.origin, Cause.LATENCY, self.time)
                self.trail = self.path.trail
            self.tasks.popleft()
