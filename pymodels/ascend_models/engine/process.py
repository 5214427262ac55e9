"""Code that runs in simulated time, on a greenlet: a host, a stream or a core's scalar unit."""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import FrameType
from typing import TYPE_CHECKING, Any, NoReturn, cast

from greenlet import GreenletExit, greenlet

from ..base.errors import Fault
from ..base.findings import Kind, Severity
from ..base.origin import Origin, Waivers, origin_of
from ..events import Agent
from .polling import Spin

if TYPE_CHECKING:
    from .pointer import Pointer
    from .world import Pe

__all__ = ["Description", "Process", "current"]

Description = str | Callable[[], str]
"""What a process waits for, to follow the word "waits": ``for flag 3``."""


class Process:
    """Its ``time`` runs ahead of the scheduler's. Call ``sync`` before touching shared state."""

    def __init__(self, pe: Pe, agent: Agent, origin: Origin, body: Callable[[], object]) -> None:
        self.pe = pe
        self.world = world = pe.world
        self.scheduler = world.scheduler
        self.timing = world.timing
        self.events = world.events
        self.observed = world.observed
        self.timed = world.timed
        self.agent = agent
        self.origin = origin
        """Stands for its actions while none of the user's code is on its stack."""
        self.time = self.scheduler.now
        self.waivers: Waivers = origin.waivers
        self.waiting: Description | None = None
        self.flagging = False
        """Whether it is inside ``cce.flag_access()``."""
        self.spin = Spin(self)
        self._body = body
        self._greenlet = greenlet(self._main, world.greenlet)

    def start(self, delay: int = 0) -> None:
        self.time = self.scheduler.now + delay
        self.world.processes[self] = None
        self.scheduler.at(self.time, self._resume)

    def sync(self) -> None:
        """Let everything else catch up with this process."""
        scheduler = self.scheduler
        if self.timed and self.time > scheduler.now:
            self._show(waiting=False)
        if self.time > scheduler.now and not scheduler.skip_to(self.time):
            scheduler.at(self.time, self._resume)
            self._yield()

    def sleep(self, cycles: int) -> None:
        self.time += cycles
        self.sync()

    def settle(self) -> None:
        """Sync, and wait until the RTL has taken every ``Pe.configure`` so far."""
        self.sync()
        while self.world.configuring:
            self.sleep(4)

    def block(self, description: Description) -> None:
        """Sleep until ``wake``. Sync first, and then test what you wait for."""
        self.waiting = description
        if self.timed:
            self._show(waiting=True)
        self._yield()
        self.time = max(self.time, self.scheduler.now)

    def wake(self, delay: int = 0) -> None:
        """End its ``block``. Does nothing if it is not blocked."""
        if self.waiting is not None:
            self.waiting = None
            self.scheduler.after(delay, self._resume)

    def here(self) -> Origin:
        """The user's line that this process, which must be the running one, is at."""
        return origin_of(sys._getframe(1), self.waivers, self.origin)

    @property
    def frame(self) -> FrameType | None:
        """Where it is suspended."""
        return self._greenlet.gr_frame

    def report(self, kind: Kind, message: str, severity: Severity | None = None) -> None:
        """Record a finding at the user's current line, and carry on. ``Fault`` ends the process."""
        self.world.report.add(kind, message, (self.agent, self.here()), severity=severity)

    def check_bounds(self, pointer: Pointer, size: int, address: int | None = None) -> None:
        """Report ``size`` bytes that leave their allocation; raise if they leave memory."""
        allocation = pointer.allocation
        address = pointer.address if address is None else address
        if allocation.freed is not None:
            problem = f"which was freed at {allocation.freed.place}"
        elif address < allocation.address or address + size > allocation.end:
            problem = f"which has {allocation.size} bytes"
        else:
            return
        what = self.here().call or "a scalar access"
        message = f"{what} reaches {allocation.describe(address, size)}, {problem}"
        if address < allocation.region.address or address + size > allocation.region.end:
            raise Fault(message, Kind.ACCESS_FAULT)
        if self.world.settings.check:
            places = [(self.agent, self.here())]
            if allocation.freed is not None:
                places.append((self.world.pes[allocation.pe].host.agent, allocation.freed))
            self.world.report.add(Kind.ACCESS_FAULT, f"{self.agent}: {message}", *places)

    def load(self, pointer: Pointer, address: int) -> Any:
        raise Fault("only a kernel can load through a pointer; on the host, use acl.read")

    def store(self, pointer: Pointer, address: int, data: bytes) -> None:
        raise Fault("only a kernel can store through a pointer; on the host, use acl.write")

    def kill(self) -> None:
        """Unwind it, at the end of the run."""
        global running
        running = self
        try:
            self._greenlet.throw(GreenletExit)
        finally:
            running = _NOBODY

    def _show(self, waiting: bool) -> None:
        origin = self.here()
        self.events.reached(self.agent, origin if origin.file else None, waiting)

    def _yield(self) -> None:
        if self.world.closed:
            raise GreenletExit
        self.world.greenlet.switch()

    def _resume(self) -> None:
        global running
        running = self
        try:
            self._greenlet.switch()
        finally:
            running = _NOBODY

    def _main(self) -> None:
        try:
            self._body()
        except (GreenletExit, KeyboardInterrupt):
            raise
        except BaseException as error:  # Such as SystemExit, and pytest's failures.
            if not self.world.closed:
                self.world.crashed(self, error)
        finally:
            del self.world.processes[self]
            if self.timed and not self.world.closed:
                self.events.reached(self.agent, None, False)


class _Nobody:
    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("__"):
            raise AttributeError(name)
        raise Fault("this call works only in a running @program; start it with `ascend-cosim run`")


_NOBODY = cast(Process, _Nobody())
running = _NOBODY


def current() -> Process:
    """The host, stream or core whose code is running."""
    return running
