"""A cube or vector core while it runs one block of a kernel: its scalar unit, and what it owns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, cast

from ascend_hdl.formats.ffts import MAX_CORES
from ascend_hdl.formats.transfer import ReduceOp

from ..base.agents import Agent, AgentKind
from ..base.errors import Fault
from ..base.findings import Kind
from ..base.memory import Allocation, MemorySpace, Region
from ..base.origin import Origin
from ..base.vocabulary import spell
from ..drivers.bridge import Bridge
from ..engine import process
from ..engine.element import Element
from ..engine.pointer import Pointer
from ..engine.process import Description, Process
from ..engine.world import Pe
from .cache import ScalarCache
from .pipes import Pipe, PipeEvent, PipeQueue
from .scalar import ScalarUnit, Use

if TYPE_CHECKING:
    from ..host.launch import Block

__all__ = ["CORE_MEMORY", "AiCore", "current_core"]

CORE_MEMORY = 0x1100_0000_0000
"""Where the cores' buffers are in a PE's address space, for the bridge to reach."""
IDLE_STEP_LIMIT = 1_000_000
"""One core's steps in a row that change nothing make a livelock, unless the user set a limit."""
_STEPS_OF_A_LOOP = 10_000
_CORE_STRIDE = 1 << 20
_L0C_OFFSET = 512 << 10
_STAGING_OFFSET = 768 << 10

T = TypeVar("T")


def _map_core_memory(pe: Pe) -> Region:
    return pe.memory.map(CORE_MEMORY, MAX_CORES * _CORE_STRIDE)


class AiCore(Process):
    def __init__(self, block: Block, number: int, subblock: int | None) -> None:
        """``number`` is the physical core's. A cube core has no ``subblock``."""
        self.block = block
        self.launch = launch = block.launch
        self.number = number
        self.is_cube = subblock is None
        self.subblock = subblock or 0
        self.index = block.index if self.is_cube else block.index * launch.vectors + self.subblock
        """Among the launch's cores of its kind."""
        pe, name = launch.stream.pe, f"{'aic' if self.is_cube else 'aiv'}{self.index}"
        host = pe.host.agent
        agent = Agent(
            pe.number,
            name,
            AgentKind.CORE,
            family=(pe.number, number),
            issuer=host,
            settled_by=spell("synchronize_stream", launch.origin),
        )
        super().__init__(pe, agent, launch.origin, self._run)
        self.bridge = pe.state(Bridge)
        self.cache = ScalarCache(self)
        self.pipes: dict[Pipe, PipeQueue] = {}
        self.scalar = ScalarUnit(self)
        self.pipe_events: dict[tuple[Pipe, Pipe, int], PipeEvent] = {}
        self.atomic_mode: tuple[ReduceOp, Element | None] | None = None
        """What copies to global memory do there, instead of overwriting."""
        self.flag_sets: Counter[tuple[int, int]] = Counter()
        self.flag_waits: Counter[tuple[bool, int]] = Counter()
        self.first_flag_call: Origin | None = None
        self.ended = False
        self._base = CORE_MEMORY + number * _CORE_STRIDE
        self._buffers: dict[MemorySpace, Allocation] = {}
        self._state: dict[object, Any] = {}

    @cached_property
    def local_memory(self) -> Region:
        return self.pe.state(_map_core_memory)

    @cached_property
    def staging(self) -> int:
        """Where, in ``local_memory``, the bridge finds and leaves a cache line."""
        return self.local_memory.address + self.number * _CORE_STRIDE + _STAGING_OFFSET

    def state(self, make: Callable[[AiCore], T]) -> T:
        """A library's state for this core in this launch: ``make(core)``, called on first use."""
        if make not in self._state:
            self._state[make] = make(self)
        return cast(T, self._state[make])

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
            start = address - CORE_MEMORY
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
        if (
            space not in (MemorySpace.GM, MemorySpace.DEVICE)
            and self._buffers.get(space) is not allocation
        ):
            kind = "a cube" if self.is_cube else "a vector"
            raise Fault(f"{role} points into {allocation.name}, which {kind} core cannot reach")

    def require_950(self, what: str) -> None:
        if not self.world.chip.is_950:
            raise Fault(f"{what} needs a 950 chip, and this is {self.world.chip.name}")

    def pipe(self, pipe: Pipe) -> PipeQueue:
        if pipe not in self.pipes:
            self.pipes[pipe] = PipeQueue(self, pipe)
        return self.pipes[pipe]

    def drain_pipes(self, description: str = "for its pipes to drain") -> None:
        self.sleep(1)
        for queue in self.pipes.values():
            queue.drain(description)
        self.events.drain(self.agent)

    def spend(self, cycles: int) -> None:
        """Take local time. A loop that never syncs still meets the run's limits."""
        self.time += cycles
        self.polls.idle_steps += 1
        if self.time > self.scheduler.limit or self.polls.idle_steps > IDLE_STEP_LIMIT:
            self._meet_a_limit()

    def sleep(self, cycles: int) -> None:
        self.spend(cycles)
        self.sync()

    def _meet_a_limit(self) -> None:
        steps = self.polls.idle_steps
        if self.world.settings.max_cycles is None and steps > _STEPS_OF_A_LOOP:
            self.scheduler.stop()  # The other cores are likely to be in the same endless loop.
            self.suspend(f"in a loop that has done nothing that others could see for {steps} steps")
        elif self.time > self.scheduler.limit:
            self.sync()
        else:
            self.polls.idle_steps = 0

    def suspend(self, description: Description) -> None:
        start, origin = self.scheduler.now, self.here()
        super().suspend(description)
        self.world.waits.add(self.pe.number, self.agent.name, origin, self.scheduler.now - start)

    def load(self, allocation: Allocation, address: int, element: Element) -> Any:
        origin = self.here() if self.observed else None
        data = self.scalar.load(allocation, address, element.size, origin, Use.VALUE, element)
        return element.unpack_from(data, 0)[0]

    def store(self, allocation: Allocation, address: int, data: bytes) -> None:
        self.scalar.store(allocation, address, data, self.here() if self.observed else None)

    def _run(self) -> None:
        launch, events = self.launch, self.events
        events.acquire(self.agent, launch.started)
        launch.kernel.function(*launch.args, **launch.keywords)
        self.origin = self.origin._replace(call=f"the end of {launch.kernel.name}, launched")
        self.drain_pipes("")
        if self.world.settings.check:
            self._report_leftovers()
        self.cache.clean_all()
        self.sync()
        events.release(self.agent, launch.finished, self.origin)
        for agent in (self.agent, *(queue.agent for queue in self.pipes.values())):
            events.end(agent)
        self.ended = True
        self.block.core_ended()

    def _report_leftovers(self) -> None:
        report, agent = self.world.report, self.agent
        for line in self.cache.lines.values():
            if (origin := line.user_store) is not None:
                message = (
                    f"{agent} ends with the store at {origin.place}, to {line.allocation.name}, "
                    "still in its cache. A device may never write it back: add a dcci"
                )
                report.add(Kind.LEFTOVER, message, (agent, origin))
        for event in self.pipe_events.values():
            for origin in event.unmatched:
                message = f"{agent} ends with {event.name} set at {origin.place} and never awaited"
                report.add(Kind.LEFTOVER, message, (agent, origin))


def current_core() -> AiCore:
    running = process.running
    if type(running) is not AiCore:
        raise Fault(f"{running.here().call or 'this'} works only in a kernel, not on the host")
    return running
