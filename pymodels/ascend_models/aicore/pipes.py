"""A core's pipes, which run apart from its scalar unit, and the events that order them."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from enum import IntEnum
from functools import partial

from ..base.agents import Agent, AgentKind
from ..base.errors import Fault
from ..base.origin import Origin
from ..base.time_use import Cause
from ..engine.polling import Description
from ..events import Semaphore, SyncPoint
from .process import CoreProcess

__all__ = ["Milestone", "Pipe", "PipeEvent", "PipeQueue", "Pipes", "Work", "require_own_pipe"]


class Pipe(IntEnum):
    """A core's pipes, by the vendor's numbers. ``S`` is the scalar unit."""

    S = 0
    V = 1
    M = 2
    MTE1 = 3
    MTE2 = 4
    MTE3 = 5
    ALL = 6
    FIX = 7


_VECTOR_PIPES = (Pipe.S, Pipe.V, Pipe.MTE2, Pipe.MTE3)
_CUBE_PIPES_OF_950 = (Pipe.S, Pipe.M, Pipe.MTE1, Pipe.MTE2, Pipe.FIX)
_CUBE_PIPES = (*_CUBE_PIPES_OF_950, Pipe.MTE3)


def require_own_pipe(core: CoreProcess, pipe: Pipe) -> None:
    cube_pipes = _CUBE_PIPES_OF_950 if core.world.chip.is_950 else _CUBE_PIPES
    if pipe not in (pipes := cube_pipes if core.is_cube else _VECTOR_PIPES):
        kind = f"{core.world.chip.name} {'cube' if core.is_cube else 'vector'} core"
        names = ", ".join(f"PIPE_{each.name}" for each in sorted(pipes))
        raise Fault(
            f"a {kind} has no PIPE_{pipe.name}, and can hang on it. Its pipes are {names}; "
            "code for both kinds of core can use pipe_barrier(PIPE_ALL)"
        )


class Work:
    """Something that a pipe has started. Work may finish in any order, but retires in order."""

    __slots__ = ("began", "done", "on_retire")

    def __init__(self, done: bool = False, on_retire: Callable[[], None] | None = None) -> None:
        self.done = done
        self.on_retire = on_retire
        self.began: tuple[Origin, int]


class PipeQueue:
    """One pipe. It starts operations in order: each is a function that must not suspend."""

    def __init__(self, core: CoreProcess, pipe: Pipe) -> None:
        require_own_pipe(core, pipe)
        self.core = core
        self.pipe = pipe
        self.in_order = pipe is Pipe.M or (pipe is Pipe.V and core.world.chip.is_950)
        """Whether each operation waits for the one before it, with no ``pipe_barrier``."""
        self.agent = Agent(
            core.pe.number,
            f"{core.agent.name}.{pipe.name}",
            AgentKind.PIPE,
            family=(core.agent.family, pipe),
            issuer=core.agent,
            settled_by=f"PIPE_{pipe.name}",
        )
        self.waiting: tuple[Origin, Description] | None = None
        """What holds the pipe, if another pipe or core has to end that."""
        self.used = False
        """Whether it has been given work since the scalar unit last waited for it."""
        self._queue: deque[tuple[Callable[[Origin], None], Origin, SyncPoint | None]] = deque()
        self._has_had_work = False
        """Its first issue is always an event, which lets it follow on from an earlier kernel's."""
        self._started: deque[Work] = deque()
        self._held = False
        self._held_since = 0
        self._pumping = False
        self._wakes_core = False

    @property
    def busy(self) -> bool:
        return bool(self._held or self._started or self._queue)

    def submit(self, start: Callable[[Origin], None], *, only_orders: bool = False) -> None:
        """The issue of an operation that ``only_orders`` work yet to be issued is no event.

        That work will come after all that the core has done so far anyway.
        """
        core = self.core
        core.sleep(1)
        while len(self._queue) + len(self._started) >= core.timing.pipe_depth:
            self._await_progress(f"for room in PIPE_{self.pipe.name}")
        origin, issued = core.here(), None
        if not (only_orders and self._has_had_work):
            core.events.issue(core.agent, issued := SyncPoint())
        self.used = self._has_had_work = True
        if core.scheduler.holds_back and (
            late := core.scheduler.late(core.pe.number, self.agent.name, origin)
        ):
            self._queue.append((partial(self._pause, late), origin, None))
        self._queue.append((start, origin, issued))
        self._pump()

    def drain(self, description: str) -> None:
        """Block the scalar unit until the pipe is empty."""
        while self.busy:
            self._await_progress(description)
        if self.used:
            self.used, finished = False, SyncPoint()
            self.core.events.release(self.agent, finished)
            self.core.events.acquire(self.core.agent, finished)

    def barrier(self, origin: Origin) -> None:
        self.core.events.drain(self.agent)
        self.hold()
        self.after_earlier_work(self.resume)

    def begin(self, origin: Origin) -> Work:
        work = Work()
        work.began = origin, self.core.scheduler.now
        self._started.append(work)
        return work

    def finish(self, work: Work) -> None:
        work.done = True
        self.show(*work.began)
        started = self._started
        while started and started[0].done:
            if (on_retire := started.popleft().on_retire) is not None:
                on_retire()
        self._progress()

    def show(self, origin: Origin, start: int, waiting: bool = False) -> None:
        """Put what the pipe did from ``start`` until now on the timeline."""
        if self.core.timed:
            self.core.events.spent(self.agent, origin, start, waiting=waiting)

    def note(self, origin: Origin, cause: Cause) -> None:
        """Put the time until now on the critical path, as this pipe's."""
        self.core.path.note(self.agent, origin, cause, self.core.scheduler.now)

    def count_use(self, cycles: int, start: int) -> None:
        """Since ``start`` it has done what takes so many cycles at its peak rate."""
        self.core.pe.busy[self.agent.name] += cycles
        if self.core.timed:
            self.core.events.used(self.agent.pe, self.agent.name, start, cycles)

    def after_earlier_work(self, callback: Callable[[], None]) -> None:
        if self._started:
            self._started.append(Work(True, callback))
        else:
            callback()

    def hold(self, waiting: tuple[Origin, Description] | None = None) -> None:
        """Start nothing more until ``resume``."""
        self._held, self.waiting = True, waiting
        self._held_since = self.core.scheduler.now

    def resume(self) -> None:
        if self.waiting:
            self.show(self.waiting[0], self._held_since, waiting=True)
            if self.core.scheduler.now > self._held_since:
                self.note(self.waiting[0], Cause.LATENCY)
        self._held, self.waiting = False, None
        self._pump()
        self._progress()

    def _pause(self, cycles: int, origin: Origin) -> None:
        self.hold()
        self.core.scheduler.after(cycles, self.resume)

    def _pump(self) -> None:
        if self._pumping:
            return
        self._pumping = True
        while self._queue and not self._held:
            start, origin, issued = self._queue.popleft()
            if issued is not None:
                self.core.events.acquire(self.agent, issued)
            start(origin)
        self._pumping = False

    def _await_progress(self, description: str) -> None:
        self._wakes_core = True
        self.core.suspend(description)

    def _progress(self) -> None:
        if self._wakes_core:
            self._wakes_core = False
            self.core.wake()


class Pipes(dict[Pipe, PipeQueue]):
    """A core's pipes. Each is made on first use."""

    def __init__(self, core: CoreProcess) -> None:
        self.core = core

    def __missing__(self, pipe: Pipe) -> PipeQueue:
        queue = self[pipe] = PipeQueue(self.core, pipe)
        return queue


class PipeEvent:
    """One id between two pipes of a core: ``set_flag`` and ``wait_flag``."""

    def __init__(self, pipes: Pipes, source: Pipe, target: Pipe, number: int) -> None:
        name = f"event {number} from PIPE_{source.name} to PIPE_{target.name}"
        for pipe in (source, target):
            require_own_pipe(pipes.core, pipe)
        if {source, target} == {Pipe.M, Pipe.MTE3}:
            raise Fault("no event joins PIPE_M and PIPE_MTE3; go by way of PIPE_FIX or PIPE_MTE1")
        ends = (f"PIPE_{source.name}", f"PIPE_{target.name}")
        self._event = Semaphore(pipes.core.pe.number, name, ends)
        self._core = pipes.core
        self._pipes = pipes
        self._source = source
        self._target = target
        self._sets_ahead = 0
        """How many more sets than waits have been issued."""
        self._fired: deque[SyncPoint] = deque()
        self._waiter: Callable[[], None] | None = None

    def set(self) -> None:
        core = self._core
        self._sets_ahead += 1
        if core.observed:
            core.events.event_set(core.agent, self._event, core.here())
        if self._source is Pipe.S:
            core.sleep(1)
            self._fire(self._released_by(core.agent))
        else:
            self._pipes[self._source].submit(self._start_set, only_orders=self._sets_ahead > 0)

    def wait(self) -> None:
        core = self._core
        self._sets_ahead -= 1
        core.events.event_awaited(core.agent, self._event)
        if self._target is not Pipe.S:
            self._pipes[self._target].submit(self._start_wait, only_orders=True)
            return
        core.sleep(1)
        if not self._fired:
            self._waiter = core.wake
            core.suspend(self._describe)
        core.events.acquire(core.agent, self._fired.popleft())

    def _describe(self) -> str:
        reason = "which no set_flag matches" if self._sets_ahead < 0 else "whose set is held up"
        return f"for {self._event.name}, {reason}"

    def _released_by(self, agent: Agent) -> SyncPoint:
        point = SyncPoint()
        self._core.events.release(agent, point)
        return point

    def _start_set(self, origin: Origin) -> None:
        queue = self._pipes[self._source]
        point = self._released_by(queue.agent)
        queue.after_earlier_work(lambda: self._fire(point))

    def _fire(self, point: SyncPoint) -> None:
        self._fired.append(point)
        if (waiter := self._waiter) is not None:
            self._waiter = None
            waiter()

    def _start_wait(self, origin: Origin) -> None:
        self._pipes[self._target].hold((origin, self._describe))
        if self._fired:
            self._end_wait()
        else:
            self._waiter = self._end_wait

    def _end_wait(self) -> None:
        queue = self._pipes[self._target]
        self._core.events.acquire(queue.agent, self._fired.popleft())
        queue.resume()


class Milestone:
    """All that a pipe has been given so far. Unlike an event it has no id, and any number of
    pipes may wait for it."""

    def __init__(self, pipes: Pipes, pipe: Pipe) -> None:
        self._pipes, self._pipe = pipes, pipe
        self._point = SyncPoint()
        self._is_reached = pipe is Pipe.S
        self._waiters: list[Callable[[], None]] = []
        self._held: set[Pipe] = set()
        if pipe is Pipe.S:
            pipes.core.sleep(1)
            pipes.core.events.release(pipes.core.agent, self._point)
        else:
            pipes[pipe].submit(self._start, only_orders=True)

    def hold(self, pipe: Pipe) -> None:
        """What ``pipe`` is given from now on comes after the milestone."""
        core = self._pipes.core
        if pipe in self._held:
            return
        self._held.add(pipe)
        if pipe is not Pipe.S:
            self._pipes[pipe].submit(partial(self._start_wait, self._pipes[pipe]), only_orders=True)
            return
        core.sleep(1)
        if not self._is_reached:
            self._waiters.append(core.wake)
            core.suspend(self._describe)
        core.events.acquire(core.agent, self._point)

    def _describe(self) -> str:
        return f"for the earlier work of PIPE_{self._pipe.name}"

    def _start(self, origin: Origin) -> None:
        queue = self._pipes[self._pipe]
        queue.core.events.release(queue.agent, self._point)
        queue.after_earlier_work(self._reach)

    def _reach(self) -> None:
        self._is_reached = True
        for waiter in self._waiters:
            waiter()

    def _start_wait(self, queue: PipeQueue, origin: Origin) -> None:
        def end() -> None:
            queue.core.events.acquire(queue.agent, self._point)
            queue.resume()

        queue.hold((origin, self._describe))
        if self._is_reached:
            end()
        else:
            self._waiters.append(end)
