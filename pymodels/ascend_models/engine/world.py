"""The state of one run, and of each of its PEs."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, cast

from greenlet import getcurrent

from ascend_hdl.formats.port import Port

from ..base.memory import LINE
from ..base.report import Report
from ..base.wait_times import WaitTally
from ..events import Broadcast, Observer
from ..hardware import Hardware, Record
from ..settings.programs import Settings
from .memory import Allocator, Memory
from .scheduler import Scheduler
from .source import Source

if TYPE_CHECKING:
    from ..host.host import Host
    from .deadlock import Stuck
    from .process import Process

__all__ = ["DEVICE_MEMORY", "DEVICE_MEMORY_BYTES", "Pe", "World"]

DEVICE_MEMORY = 0x1200_0000_0000
"""Where ``acl.malloc`` allocates, on every PE."""
DEVICE_MEMORY_BYTES = 8 << 30

T = TypeVar("T")


class World:
    def __init__(
        self,
        hardware: Hardware,
        settings: Settings,
        report: Report,
        observers: Sequence[Observer],
        front_end: Callable[[Process], Source],
    ) -> None:
        self.hardware = hardware
        self.settings = settings
        self.chip = settings.chip
        self.timing = settings.timing
        self.report = report
        self.front_end = front_end
        """Gives each new process its ``Source``."""
        self.cleanup = ExitStack()
        """Closed however the run ends, after its processes have been killed."""
        self.observed = bool(observers)
        """Whether anybody listens to ``events``. Skip costly preparation of events if not."""
        self.timed = any(each.shows_time for each in observers)
        """Whether anybody listens to ``reached`` and ``spent``."""
        self.waits = WaitTally()
        self.events = observers[0] if len(observers) == 1 else Broadcast(observers)
        limit = self.timing.cycle_limit if settings.max_cycles is None else settings.max_cycles
        self.scheduler = Scheduler(hardware, limit)
        self.scheduler.on_written = lambda pe, line: self.pes[pe].memory.written(line, LINE)
        self.random = random.Random(settings.seed)
        self.greenlet = getcurrent()
        self.pes = [Pe(self, number) for number in range(settings.pes)]
        self.processes: dict[Process, None] = {}
        """Those that have started and not ended, in order."""
        self.stuck_polls: set[object] = set()
        self.failed = False
        """Set it after reporting why some work will never end, so that no deadlock is added."""
        self.closed = False
        self.configuring = 0
        self.exit_hooks: list[Callable[[], None]] = []
        """Called, outside any process, when a run has come to its proper end."""
        self.deadlock_hooks: list[Callable[[], Sequence[Stuck]]] = []
        """Each gives the ``Stuck`` entries of agents that are not processes."""
        self._state: dict[object, Any] = {}

    def state(self, make: Callable[[World], T]) -> T:
        """A library's state for this run: ``make(world)``, called on first use."""
        if make not in self._state:
            self._state[make] = make(self)
        return cast(T, self._state[make])

    def on_record(self, port: Port, handler: Callable[[Record], None]) -> None:
        """Hand every PE's records of a reply or trace port to ``handler``. It must not block."""
        self.scheduler.on_record(port, handler)

    def jitter(self, most: int) -> int:
        """A delay of up to ``most`` cycles; none under seed 0."""
        return int(self.random.random() * (most + 1)) if self.settings.seed else 0


class Pe:
    host: Host

    def __init__(self, world: World, number: int) -> None:
        self.world = world
        self.number = number
        self.memory = Memory(number, world.hardware, world.events)
        self._state: dict[object, Any] = {}

    @cached_property
    def device_memory(self) -> Allocator:
        region = self.memory.map(DEVICE_MEMORY, DEVICE_MEMORY_BYTES)
        return Allocator(self.memory, region, "device memory")

    def state(self, make: Callable[[Pe], T]) -> T:
        """A library's state for this PE: ``make(pe)``, called on first use."""
        if make not in self._state:
            self._state[make] = make(self)
        return cast(T, self._state[make])

    def send(self, port: Port, payload: int, accepted: Callable[[], None] | None = None) -> None:
        """Queue a command for the RTL, now: a process syncs first."""
        self.world.scheduler.send(self.number, port, payload, accepted)

    def configure(self, port: Port, payload: int) -> None:
        """Send a setting. Every later host call, and ``Process.settle``, waits until it holds."""
        self.world.configuring += 1
        self.send(port, payload, self._configured)

    def _configured(self) -> None:
        self.world.configuring -= 1
