"""Code that runs in simulated time, on a greenlet: a host, a stream or a core's scalar unit."""

from __future__ import annotations

from collections.abc import Callable, Collection
from threading import get_ident
from typing import NoReturn, Protocol, cast

from greenlet import GreenletExit, greenlet

from ..base.address_space import MemoryLimit, is_exhaustion
from ..base.agents import Agent
from ..base.errors import Fault, UsageError
from ..base.findings import Kind
from ..base.memory import Allocation
from ..base.origin import Origin, Waivers
from ..base.trial import Instead
from ..base.vocabulary import spell
from ..events import AccessMode
from .critical_path import START
from .element import Element
from .polling import Description, PollDetector
from .world import Pe, World

__all__ = [
    "OTHER_THREAD",
    "Located",
    "Process",
    "Subscripts",
    "Unwinding",
    "current",
    "live_processes",
]

OTHER_THREAD = (
    "ascend-cosim does not model calls from a second thread: make them on the thread that runs "
    "the program, and use a stream for work that should overlap"
)
_CALLS_WHILE_UNWINDING = 20
_SLIPS = (AttributeError, ImportError, NameError, OSError, SyntaxError, TypeError)
"""These come from the program's text or its surroundings, and not from its data."""
_abandoned: list[greenlet] = []
"""Those whose code must never run again. Freeing one would raise an exception inside it."""


class Located(Protocol):
    """An address and the allocation that it is meant to be in, such as a ``Pointer``."""

    allocation: Allocation
    address: int


class Subscripts:
    """What ``p[i]`` calls. Only a core has a scalar unit to do it with, so this one refuses."""

    def load(
        self,
        allocation: Allocation,
        address: int,
        size: int,
        origin: Origin | None,
        *,
        element: Element | None = None,
    ) -> bytes:
        advice = f"on the host, use {running.spell('acl.read')}"
        raise Fault(f"only a kernel can load through a pointer; {advice}")

    def store(
        self, allocation: Allocation, address: int, data: bytes, origin: Origin | None
    ) -> None:
        advice = f"on the host, use {running.spell('acl.write')}"
        raise Fault(f"only a kernel can store through a pointer; {advice}")

    def announce_each_access(self) -> None:
        """From now on, each is an event of its own, and none goes into a journal."""


class Process:
    """A host, a stream or a core, which runs its ``body`` in simulated time.

    Its own ``time`` runs ahead of the scheduler's, so call ``sync`` before touching shared state.
    """

    def __init__(self, pe: Pe, agent: Agent, origin: Origin, body: Callable[[], object]) -> None:
        self.pe = pe
        self.world = world = pe.world
        self.scheduler = world.scheduler
        self.path = world.scheduler.path
        self.timing = world.timing
        self.events = world.events
        self.observed = world.observed
        self.timed = world.timed
        self.agent = agent
        self.origin = origin
        """Stands for its actions while none of the user's code is on its stack."""
        self.time = self.scheduler.now
        self.waivers: Waivers = origin.waivers
        self.staying_at: Origin | None = None
        """A long library call sets it, to spare ``here`` the search of the stack at each step."""
        self.waiting: Description | None = None
        self.flagging = False
        """Whether it is inside ``cce.flag_access()``."""
        self.polls = PollDetector(self)
        self.scalar = Subscripts()
        self.on_resume: Callable[[], None] | None = None
        """Called each time before it goes on."""
        self.thread = get_ident()
        self._fault: tuple[Fault, Origin] | None = None
        self._body = body
        self.greenlet = greenlet(self._main, world.greenlet)
        self.source = world.front_end(self.greenlet)
        """Says where it is. A body in another language puts its own here when it starts."""
        self._last_waived: tuple[Origin | None, Waivers, Origin] = (None, (), origin)

    @property
    def everyone(self) -> Collection[Process]:
        return live_processes(self.world)

    @property
    def has_busy_pipes(self) -> bool:
        """Whether work that it has handed on is unfinished. Only a core has pipes."""
        return False

    @property
    def has_running_pipes(self) -> bool:
        """Whether any of that work can go on by itself."""
        return False

    def start(self, delay: int = 0) -> None:
        self.time = self.scheduler.now + delay
        live_processes(self.world)[self] = None
        self.scheduler.at(self.time, self._resume)

    def sync(self) -> None:
        """Let everything else catch up with this process."""
        if get_ident() != self.thread:
            raise Fault(OTHER_THREAD)
        if self._fault:
            self._end_if_a_fault_was_caught()
        if self.time > self.scheduler.now and not self._skip_ahead(self._resume):
            self._yield()

    def sleep(self, cycles: int) -> None:
        self.time += cycles
        self.sync()

    def skew(self, site: str) -> int:
        """Cycles by which this run holds the process back at ``site``, against the others."""
        return self.world.choices.delay(site, self.timing.skew)

    def settle(self) -> None:
        """Sync, and wait until the RTL has taken every ``Pe.configure`` so far."""
        self.sync()
        while self.world.configuring:
            self.sleep(4)

    def suspend(self, description: Description) -> None:
        """Sleep until ``wake``. Sync first, and then test what you wait for."""
        if self._fault:
            self._end_if_a_fault_was_caught()
        self.waiting = description
        if self.timed:
            self._show(waiting=True)
        own_trail = self.path.trail
        self._yield()
        if self.path.trail is START:  # The RTL has woken it, for no cause that is known.
            self.path.trail = own_trail
        self.time = max(self.time, self.scheduler.now)

    def suspend_for_any_pe(self, description: Description) -> None:
        """As ``suspend``, where another PE's event may wake it with no delay."""
        self.world.couple_pes()
        self.suspend(description)
        self.world.uncouple_pes()

    def wake(self, delay: int = 0) -> None:
        """End its ``suspend``. Does nothing if it is not suspended."""
        if self.waiting is not None:
            self.waiting = None
            self.scheduler.after(delay, self._resume)

    def here(self) -> Origin:
        """The user's line that this process, which must be the running one, is at."""
        if self.staying_at is not None:
            return self.staying_at
        origin = self.source.here() or self.origin
        return self._waived(origin) if self.waivers else origin

    def where_suspended(self) -> Origin:
        return self.source.where_suspended() or self.origin

    def _waived(self, origin: Origin) -> Origin:
        if origin is not self._last_waived[0] or self.waivers is not self._last_waived[1]:
            added = tuple(each for each in self.waivers if each not in origin.waivers)
            waived = origin._replace(waivers=added + origin.waivers)
            self._last_waived = (origin, self.waivers, waived)
        return self._last_waived[2]

    def announce_read(
        self, mode: AccessMode, allocation: Allocation, address: int, data: bytes, origin: Origin
    ) -> bytes:
        """Report its own read of global memory. Returns the bytes, which a trial may replace."""
        try:
            if self.flagging:
                used = mode is not AccessMode.CACHED_READ
                polling = used and not origin.in_library
                self.events.flag_read(
                    self.agent, allocation, address, data, origin, used=used, polling=polling
                )
            else:
                self.events.access(self.agent, mode, allocation, address, len(data), origin, data)
        except Instead as instead:
            return instead.data
        return data

    def spell(self, name: str) -> str:
        """Python's name for a call or a constant, in the language of the running code."""
        return spell(name, self.here())

    def note_fault(self, fault: Fault) -> None:
        """It is about to raise this. No ``except`` of the user's can let it go on."""
        self._end_if_a_fault_was_caught()
        if not fault.can_be_handled:
            self._fault = (fault, self.here())

    def fail(self, error: BaseException, at: Origin | None = None) -> None:
        """Report an error that it raised, or that its operation from ``at`` met.

        The others run on, since what they do next may show the cause.
        """
        if isinstance(error, UsageError | MemoryLimit):
            raise error  # Out of the scheduler, and so out of the run.
        if is_exhaustion(error):
            raise MemoryLimit(f"{self.agent}: {str(error) or type(error).__name__}") from error
        if isinstance(error, Fault):
            kind, summary = error.kind, str(error)
        else:
            kind, summary = Kind.CHECK_FAILED, f"{type(error).__name__}: {str(error).strip()}"
        if isinstance(error, Fault) and error.origin:
            self._report(kind, summary, error.origin)
        else:
            origin, detail = self.source.failure(error, at)
            self._report(kind, summary, origin, detail, isinstance(error, _SLIPS))

    def _report(
        self,
        kind: Kind,
        summary: str,
        origin: Origin | None,
        detail: str = "",
        is_a_slip: bool = False,
    ) -> None:
        self.world.failed = True
        message = f"{self.agent}: {summary.removesuffix(': ')}" + (detail and f"\n{detail}")
        place = (self.agent, (origin or self.origin)._replace(waivers=()))
        self.world.report.add(kind, message, place, stands_alone=is_a_slip)

    def check_bounds(self, pointer: Located, size: int) -> None:
        self.check_range(pointer.allocation, pointer.address, size)

    def check_range(
        self, allocation: Allocation, address: int, size: int, origin: Origin | None = None
    ) -> None:
        """Raise if these bytes leave memory. A device lets them leave only their allocation."""
        if allocation.holds(address, size):
            return
        origin = origin or self.here()
        if address < allocation.region.address or address + size > allocation.region.end:
            message = allocation.describe_stray(address, size, origin, allocation.freed)
            raise Fault(message, Kind.ACCESS_FAULT)
        self.events.strayed(self.agent, allocation, address, size, origin)

    def kill(self) -> None:
        """Unwind it, at the end of the run."""
        global running
        running = cast(Process, Unwinding(self))
        try:
            self.greenlet.throw(GreenletExit)
        finally:
            running = _NOBODY

    def _skip_ahead(self, otherwise: Callable[[], object]) -> bool:
        """Bring the scheduler to this process's time, or else have it call back at that time."""
        scheduler = self.scheduler
        if scheduler.holds_back:  # Only here, where others may run anyway.
            self._be_late()
        if self.timed:
            self._show(waiting=False)
        return scheduler.skip_to(self.time, otherwise)

    def _be_late(self) -> None:
        if cycles := self.scheduler.late(self.agent.pe, self.agent.name, self.here()):
            self.time += cycles
            self.polls.read_unwatched()  # This turn of a loop is no measure of the others.

    def _end_if_a_fault_was_caught(self) -> None:
        if self._fault and self.source.has_caught(self._fault[0]):
            (fault, origin), self._fault = self._fault, None
            self._report(fault.kind, str(fault), origin)
            self._leave()
            _abandon(self)

    def _show(self, waiting: bool) -> None:
        origin = self.here()
        self.events.reached(self.agent, origin if origin.file else None, waiting)

    def _yield(self) -> None:
        if self.world.closed:
            raise GreenletExit
        self.world.greenlet.switch()

    def _resume(self) -> None:
        global running
        if self.world.alone not in (None, self):
            return
        running = self
        if self.on_resume:
            self.on_resume()
        try:
            self.greenlet.switch()
        finally:
            running = _NOBODY

    def _main(self) -> None:
        try:
            self._body()
        except (GreenletExit, KeyboardInterrupt):
            raise
        except BaseException as error:  # Such as SystemExit, and pytest's failures.
            if not self.world.closed:
                self._end_if_a_fault_was_caught()
                self.fail(error)
        finally:
            self._leave()

    def _leave(self) -> None:
        del live_processes(self.world)[self]
        if self.timed and not self.world.closed:
            self.events.reached(self.agent, None, False)


def _abandon(process: Process) -> None:
    """Leave the running process for good, without unwinding it."""
    _abandoned.append(process.greenlet)
    process.world.greenlet.switch()


class Unwinding:
    """Stands for the running process after the run, when any call only unwinds it further."""

    def __init__(self, process: Process) -> None:
        self._process = process
        self._calls = 0

    def abandon(self) -> None:
        """Its code keeps catching the exception that should end it."""
        _abandon(self._process)

    def __getattr__(self, name: str) -> NoReturn:
        self._calls += 1
        if self._calls > _CALLS_WHILE_UNWINDING:
            self.abandon()
        raise GreenletExit


def live_processes(world: World) -> dict[Process, None]:
    """Those that have started and not ended, in order."""
    return world.state(_no_processes)


def _no_processes(world: World) -> dict[Process, None]:
    return {}


class _Nobody:
    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("__"):
            raise AttributeError(name)
        raise Fault("this call works only in a running @program; start it with `ascend-cosim run`")


_NOBODY = cast(Process, _Nobody())
running = _NOBODY


def current() -> Process:
    """The host, stream or core whose code is running."""
    if running is not _NOBODY and get_ident() != running.thread:
        raise Fault(OTHER_THREAD)
    return running
