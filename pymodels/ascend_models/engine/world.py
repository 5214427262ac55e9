"""The state of one run, and of each of its PEs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from typing import NamedTuple

from greenlet import getcurrent, greenlet

from ascend_hdl.formats.port import Port

from ..base.agents import Agent, AgentKind
from ..base.memory import LINE, Region
from ..base.origin import Origin
from ..base.report import Report
from ..base.wait_times import WaitTally
from ..events import Broadcast, Observer
from ..hardware import Hardware
from ..journal import Lessor
from ..settings.programs import Settings
from .bandwidth import Bandwidth
from .choices import Choices
from .combining import Combining
from .memory import Allocator, Memory, share_of_room
from .scheduler import Scheduler
from .source import Source
from .state import HoldsState

__all__ = ["DEVICE_MEMORY", "DEVICE_MEMORY_BYTES", "Pe", "Stuck", "World"]

DEVICE_MEMORY = 0x1200_0000_0000
"""Where ``acl.malloc`` allocates, on every PE."""
DEVICE_MEMORY_BYTES = 8 << 30


class Stuck(NamedTuple):
    """Something that has work left when a run cannot go on, and what holds it up."""

    agent: Agent
    origin: Origin
    what: str
    """Such as ``waits for flag 3``."""


class World(HoldsState):
    """One run: its settings, its time, its observers and its PEs."""

    def __init__(
        self,
        hardware: Hardware,
        settings: Settings,
        report: Report,
        observers: Sequence[Observer],
        choices: Choices,
        front_end: Callable[[greenlet], Source],
        make_pe: Callable[[World, int], Pe],
    ) -> None:
        self.hardware = hardware
        self.settings = settings
        self.chip = settings.chip
        self.timing = settings.timing
        self.report = report
        self.front_end = front_end
        """Gives the ``Source`` of a new process, from its greenlet."""
        self.cleanup = ExitStack()
        """Closed however the run ends, after its processes have been killed."""
        self.observed = bool(observers)
        """Whether anybody listens to ``events``. Skip costly preparation of events if not."""
        self.timed = any(each.shows_time for each in observers)
        """Whether anybody listens to ``reached`` and ``spent``."""
        self.hears_each_access = any(each.hears_each_access for each in observers)
        self.is_watched = self.hears_each_access or settings.pdb or settings.gdb is not None
        """Whether a debugger, or an observer other than the checker, needs each event at once."""
        self.lessor: Lessor | None = None
        """Who lets the cores keep journals, if their accesses are checked."""
        self.waits = WaitTally()
        self.events = observers[0] if len(observers) == 1 else Broadcast(observers)
        limit = self.timing.cycle_limit if settings.max_cycles is None else settings.max_cycles
        self.scheduler = Scheduler(hardware, limit, choices)
        self.scheduler.on_written = lambda pe, line: self.pes[pe].memory.written(line, LINE)
        self.couplings = 1 + self.timed
        """Any core may set up every PE's links, and a timeline samples every PE's traffic."""
        self.choices = choices
        self.greenlet = getcurrent()
        self.most_mapped = share_of_room(settings.pes)
        self.pes = [make_pe(self, number) for number in range(settings.pes)]
        self.last_command = 0
        """The cycle in which the RTL was last sent one."""
        self.failed = False
        """Set it on reporting why some work will never end, and the hang is no second finding."""
        self.closed = False
        self.alone: object = None
        """In a trial, the one process that still runs."""
        self.configuring = 0
        """How many settings the RTL has yet to take."""
        self.exit_hooks: list[Callable[[], None]] = []
        """Called, outside any process, when a run has come to its proper end."""
        self.deadlock_notes: list[Callable[[], str]] = []
        """Each may give a line that helps to explain a deadlock."""
        self.deadlock_hooks: list[Callable[[], Sequence[Stuck]]] = []
        """Each gives the ``Stuck`` entries of agents that are not processes."""

    def couple_pes(self) -> None:
        """Until ``uncouple_pes``, what happens on one PE may move another at once.

        Otherwise only the RTL and the hosts join PEs, and a host's call or collective takes time.
        """
        self.couplings += 1
        self.hardware.allow_lead(0)

    def uncouple_pes(self) -> None:
        self.couplings -= 1
        if not self.couplings:
            self.hardware.allow_lead(min(self.timing.host_call, self.timing.host_barrier))


class Pe(HoldsState):
    """One processing element: a chip, its memory and its host."""

    def __init__(self, world: World, number: int) -> None:
        self.world = world
        self.number = number
        self.host_agent = Agent(number, "host", AgentKind.HOST)
        self.returned = False
        """Whether its host has returned from the program."""
        self.memory = Memory(number, world.hardware, world.events)
        rate = world.chip.bytes_a_cycle(world.timing.memory_rate)
        engine_bytes = partial(world.hardware.memory_traffic, number)
        self.bandwidth = Bandwidth(world.scheduler, rate, engine_bytes)
        self.combining = Combining(world.scheduler)
        self.busy: Counter[str] = Counter()
        """By pipe, the cycles that its work takes at its peak rate."""
        self.busy_with_remote_copies: Counter[str] = Counter()

    @cached_property
    def device_memory(self) -> Allocator:
        region, end = self.map_start(DEVICE_MEMORY, DEVICE_MEMORY_BYTES)
        return Allocator(self.memory, region, "device memory", end=end)

    def map_start(self, address: int, size: int) -> tuple[Region, int]:
        """Map as much of a large memory as this machine allows. Also returns its true end."""
        return self.memory.map(address, min(size, self.world.most_mapped or size)), address + size

    def send(self, port: Port, payload: int, accepted: Callable[[], None] | None = None) -> None:
        """Queue a command for the RTL, now: a process syncs first."""
        self.world.last_command = self.world.scheduler.now
        self.world.scheduler.send(self.number, port, payload, accepted)

    def configure(self, port: Port, payload: int) -> None:
        """Send a setting. Every later host call, and ``Process.settle``, waits until it holds."""
        self.world.configuring += 1
        self.send(port, payload, self._configured)

    def _configured(self) -> None:
        self.world.configuring -= 1
