"""What the parts of a core share: its time, the limits on an idle loop, and its buffers."""

from collections.abc import Callable, Iterator
from functools import cached_property

from ..base.agents import Agent
from ..base.errors import Fault
from ..base.memory import Allocation, MemorySpace, Region
from ..base.origin import Origin
from ..base.time_use import Cause
from ..drivers.pe import DrivenPe
from ..engine.pointer import Pointer
from ..engine.polling import Description
from ..engine.process import Process
from ..engine.world import Pe

__all__ = ["CORE_MEMORY", "IDLE_STEP_LIMIT", "CoreProcess", "Step"]

Step = int | Callable[[], object]
"""Cycles to sleep, or a call that may block."""

CORE_MEMORY = 0x1100_0000_0000
"""Where the cores' buffers are in a PE's address space, for the bridge to reach."""
IDLE_STEP_LIMIT = 1_000_000
"""One core's steps in a row that change nothing make a livelock, unless the user set a limit."""
_STEPS_OF_A_LOOP = 10_000
_LEAST_NOTED = 8
"""Fewer cycles than this count towards the next step of the critical path."""
_LATENCY, _COMPUTE = Cause.LATENCY, Cause.COMPUTE  # An enum is slow to give its members.
_CORE_STRIDE = 1 << 20
_L0C_OFFSET = 512 << 10
_STAGING_OFFSET = 768 << 10


def _no_core_memory(pe: Pe) -> dict[int, Region]:
    return {}


class CoreProcess(Process):
    """The process of the physical core ``number``. Its cache, pipes and scalar unit build on it."""

    pe: DrivenPe

    def __init__(
        self,
        pe: DrivenPe,
        number: int,
        is_cube: bool,
        agent: Agent,
        origin: Origin,
        body: Callable[[], object],
    ) -> None:
        super().__init__(pe, agent, origin, body)
        self.number = number
        self.is_cube = is_cube
        self.has_read_the_clock = False
        """If so, its loop may end at a deadline, and only the cycle limit stops it."""
        self.idle_cycles = 0
        """Those in which its scalar unit has waited, be it only for its cache."""
        self.bridge = pe.bridge
        self._base = CORE_MEMORY + number * _CORE_STRIDE
        self._buffers: dict[MemorySpace, Allocation] = {}

    def spend(self, cycles: int) -> None:
        """Take local time. A loop that never syncs still meets the run's limits."""
        self.time += cycles
        self.polls.idle_steps += 1
        if self.time > self.scheduler.limit or self.polls.idle_steps > IDLE_STEP_LIMIT:
            self._meet_a_limit()

    def sleep(self, cycles: int) -> None:
        self.spend(cycles)
        self._note_sleep(cycles)
        self.sync()

    def take_steps(self, steps: Iterator[Step]) -> None:
        """As a loop that sleeps for each number and makes each call, in a third of the time.

        The scheduler runs the iterator, and switches to this core's stack only for the calls. So
        the iterator itself must not block or raise, and the core must be ``staying_at`` a line.
        """
        self._end_if_a_fault_was_caught()
        scheduler, world = self.scheduler, self.world
        call: Callable[[], object] | None = None

        def go_on(is_called_back: bool = True) -> bool:
            """Returns whether it has come to a call or to the end."""
            nonlocal call
            if world.alone is not None and world.alone is not self:
                return False
            for step in steps:
                if not isinstance(step, int):
                    call = step
                    break
                self.time += step
                self._note_sleep(step)
                if self.time > scheduler.now and not self._skip_ahead(go_on):
                    return False
            else:
                call = None
            if is_called_back:
                self._resume()
            return True

        while True:
            if not go_on(is_called_back=False):
                self._yield()
            if call is None:
                return
            call()

    def note(self, cause: Cause) -> None:
        """Put its time until now on the critical path, at the line that it is at."""
        self.path.note(self.agent, self.here(), cause, self.time)

    def suspend(self, description: Description) -> None:
        start, origin = self.scheduler.now, self.here()
        self.path.note(self.agent, origin, Cause.COMPUTE, start)
        super().suspend(description)
        self.path.note(self.agent, origin, Cause.TRANSFER, self.scheduler.now)
        self.idle_cycles += self.scheduler.now - start
        self.world.waits.add(self.pe.number, self.agent.name, origin, self.scheduler.now - start)

    @cached_property
    def local_memory(self) -> Region:
        """The physical core's, which keeps its content from one kernel to the next."""
        mapped = self.pe.state(_no_core_memory)
        if self.number not in mapped:
            mapped[self.number] = self.pe.memory.map(self._base, _CORE_STRIDE, in_core=True)
        return mapped[self.number]

    @cached_property
    def staging(self) -> int:
        """Where, in ``local_memory``, the bridge finds and leaves a cache line."""
        return self.local_memory.address + _STAGING_OFFSET

    def buffer(self, space: MemorySpace) -> Allocation:
        """Its UB, L1 or L0C."""
        if space not in self._buffers:
            chip = self.world.chip
            size = {
                MemorySpace.UB: chip.ub_bytes,
                MemorySpace.L1: chip.l1_bytes,
                MemorySpace.L0C: chip.l0c_bytes,
            }
            address = self._base + (_L0C_OFFSET if space is MemorySpace.L0C else 0)
            start = address - self._base
            region = Region(address, self.local_memory.array[start : start + size[space]])
            name = f"{self.agent.name}'s {space.value}"
            buffer = Allocation(self.pe.number, address, size[space], name, region, space)
            self._buffers[space] = buffer
            self.events.allocated(buffer)
        return self._buffers[space]

    def require(self, role: str, pointer: object, *spaces: MemorySpace) -> Pointer:
        """Check that an argument points into one of these spaces, and that this core has it."""
        if not isinstance(pointer, Pointer):
            raise Fault(f"{role} must be a pointer, not {type(pointer).__name__}")
        self.require_reach(role, pointer.allocation, *spaces)
        return pointer

    def require_reach(self, role: str, allocation: Allocation, *spaces: MemorySpace) -> None:
        space = allocation.space
        if space not in spaces:
            wanted = " or ".join(each.value for each in spaces)
            raise Fault(f"{role} must point into {wanted}, not {space.value}")
        if space in (MemorySpace.GM, MemorySpace.DEVICE):
            return
        own = self._buffers.get(space)
        if own is None or own.region is not allocation.region:  # A tile has its buffer's region.
            kind = "a cube" if self.is_cube else "a vector"
            raise Fault(f"{role} points into {allocation.name}, which {kind} core cannot reach")

    def require_950(self, what: str) -> None:
        if not self.world.chip.is_950:
            raise Fault(f"{what} needs a 950 chip, and this is {self.world.chip.name}")

    def _note_sleep(self, cycles: int) -> None:
        if (unnoted := self.time - self.path.trail[0]) >= _LEAST_NOTED:
            cause = _LATENCY if 2 * cycles > unnoted else _COMPUTE
            self.path.note(self.agent, self.staying_at or self.here(), cause, self.time)
        self.idle_cycles += cycles - 1

    def _meet_a_limit(self) -> None:
        steps = self.polls.idle_steps
        may_end = self.has_read_the_clock and self.time <= self.scheduler.limit
        self.has_read_the_clock = False
        if self.world.settings.max_cycles is None and steps > _STEPS_OF_A_LOOP and not may_end:
            self.scheduler.stop()  # The other cores are likely to be in the same endless loop.
            self.suspend(f"in a loop that has done nothing that others could see for {steps} steps")
        elif self.time > self.scheduler.limit:
            self.sync()
        else:
            self.polls.idle_steps = 0
