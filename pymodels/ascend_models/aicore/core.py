"""A cube or vector core while it runs one block of a kernel: its scalar unit, and what it owns."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, cast

from ascend_hdl.formats.ffts import MAX_CORES
from ascend_hdl.formats.transfer import ReduceOp

from ..base.errors import Fault
from ..base.findings import Kind
from ..base.origin import Origin, origin_of
from ..drivers.bridge import Bridge
from ..engine import process
from ..engine.element import Element
from ..engine.memory import LINE, Allocation, Region, Space, lines_of
from ..engine.pointer import Pointer
from ..engine.process import Description, Process
from ..engine.world import Pe
from ..events import Agent, Mode, Update
from .cache import ScalarCache
from .pipes import Pipe, PipeEvent, PipeQueue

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
        self.group = block
        """Its block."""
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
            family=(pe.number, number),
            issuer=host,
            settled_by="synchronize_stream",
        )
        super().__init__(pe, agent, launch.origin, self._run)
        self.bridge = pe.state(Bridge)
        self.cache = ScalarCache(self)
        self.pipes: dict[Pipe, PipeQueue] = {}
        self.pipe_events: dict[tuple[Pipe, Pipe, int], PipeEvent] = {}
        self.atomic_mode: tuple[ReduceOp, Element | None] | None = None
        """What copies to global memory do there, instead of overwriting."""
        self.flag_sets: Counter[tuple[int, int]] = Counter()
        self.flag_waits: Counter[tuple[bool, int]] = Counter()
        self.first_flag_call: Origin | None = None
        self.ended = False
        self._base = CORE_MEMORY + number * _CORE_STRIDE
        self._buffers: dict[Space, Allocation] = {}
        self._ub: Allocation | None = None
        self._subscript: tuple[object, Origin] = (None, self.origin)
        self._shares_ub = bool(launch.cubes) and self.world.chip.is_950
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

    def buffer(self, space: Space) -> Allocation:
        """Its UB, L1 or L0C."""
        if space not in self._buffers:
            chip = self.world.chip
            size = {Space.UB: chip.ub_bytes, Space.L1: chip.l1_bytes, Space.L0C: chip.l0c_bytes}
            address = self._base + (_L0C_OFFSET if space is Space.L0C else 0)
            start = address - CORE_MEMORY
            region = Region(address, self.local_memory.array[start : start + size[space]])
            name = f"{self.agent.name}'s {space.value}"
            buffer = Allocation(self.pe.number, address, size[space], name, region, space)
            self._buffers[space] = buffer
            self.events.allocated(buffer)
        return self._buffers[space]

    def require(self, role: str, pointer: object, *spaces: Space) -> Pointer:
        """Check that an argument points into one of these spaces, and that this core has it."""
        if not isinstance(pointer, Pointer):
            raise Fault(f"{role} must be a pointer, not {type(pointer).__name__}")
        space = pointer.allocation.space
        if space not in spaces:
            wanted = " or ".join(each.value for each in spaces)
            raise Fault(f"{role} must point into {wanted}, not {space.value}")
        if (
            space not in (Space.GM, Space.DEVICE)
            and self._buffers.get(space) is not pointer.allocation
        ):
            kind = "a cube" if self.is_cube else "a vector"
            raise Fault(
                f"{role} points into {pointer.allocation.name}, which {kind} core cannot reach"
            )
        return pointer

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
        self.spin.idle_steps += 1
        if self.time > self.scheduler.limit or self.spin.idle_steps > IDLE_STEP_LIMIT:
            self._meet_a_limit()

    def sleep(self, cycles: int) -> None:
        self.spend(cycles)
        self.sync()

    def _meet_a_limit(self) -> None:
        steps = self.spin.idle_steps
        if self.world.settings.max_cycles is None and steps > _STEPS_OF_A_LOOP:
            self.scheduler.stop()  # The other cores are likely to be in the same endless loop.
            self.block(f"in a loop that has done nothing that others could see for {steps} steps")
        elif self.time > self.scheduler.limit:
            self.sync()
        else:
            self.spin.idle_steps = 0

    def block(self, description: Description) -> None:
        start, origin = self.scheduler.now, self.here()
        super().block(description)
        self.world.waits.add(self.pe.number, self.agent.name, origin, self.scheduler.now - start)

    def load(self, pointer: Pointer, address: int) -> Any:
        allocation, element = pointer.allocation, pointer.element
        size, offset = element.size, address % LINE
        if not allocation.address <= address <= allocation.end - size or allocation.freed:
            self.check_bounds(pointer, size, address)
        self.time += 1
        if allocation.space is not Space.GM:
            region = allocation.region
            is_private = self._reach_ub(pointer)
            (value,) = element.unpack_from(region.view, address - region.address)
            if self.observed and is_private:
                origin = self._at_subscript() if self._shares_ub else None
                self.events.private_load(self.agent, allocation, address, size, self.here, origin)
            elif self.observed:
                self.events.access(self.agent, Mode.USE, allocation, address, size, self.here())
        elif offset + size > LINE or self.flagging:
            value = element.unpack(self._load_lines(allocation, address, size))
        else:
            (value,) = element.unpack_from(
                self.cache.line(allocation, address - offset).data, offset
            )
            if self.observed:
                mode = Mode.CACHED_USE
                self.events.access(
                    self.agent, mode, allocation, address, size, self._at_subscript()
                )
        self.spin.loaded(allocation, address, value)
        return value

    def _at_subscript(self) -> Origin:
        """``here``, for the ``p[i]`` that called ``load``. A loop repeats one many times."""
        frame = sys._getframe(3)
        place = (frame, frame.f_lasti, self.waivers)
        if place != self._subscript[0]:
            self._subscript = (place, origin_of(frame, self.waivers, self.origin))
        return self._subscript[1]

    def load_bytes(self, pointer: Pointer, size: int) -> bytes:
        """Scalar loads of global memory, 8 bytes a cycle."""
        self.check_bounds(self.require("the address", pointer, Space.GM), size)
        self.spend(-(-size // 8))
        return self._load_lines(pointer.allocation, pointer.address, size)

    def store(self, pointer: Pointer, address: int, data: bytes) -> None:
        """Scalar stores, of any length, to global memory or UB: 8 bytes a cycle."""
        allocation, size = pointer.allocation, len(data)
        if not allocation.address <= address <= allocation.end - size or allocation.freed:
            self.check_bounds(pointer, size, address)
        self.spend(-(-size // 8))
        origin = self.here() if self.observed else self.origin
        if allocation.space is not Space.GM:
            self._reach_ub(pointer)
            if allocation.region.read(address, size) != data:
                allocation.region.write(address, data)
                self.spin.reset()
            self.events.access(self.agent, Mode.POSTED_WRITE, allocation, address, size, origin)
            return
        for start in lines_of(address, size):
            first = max(start, address)
            part = data[first - address : start + LINE - address]
            line = self.cache.line(allocation, start)
            line.data[first - start : first - start + len(part)] = part
            line.dirty = True
            if self.observed:
                self._announce_store(allocation, first, part, origin)
                if line.user_store is None and not origin.call and allocation.checked:
                    line.user_store = origin
        self.spin.reset()

    def store_bytes(self, pointer: Pointer, data: bytes) -> None:
        self.store(pointer, pointer.address, data)

    def _announce_store(
        self, allocation: Allocation, address: int, data: bytes, origin: Origin
    ) -> None:
        if self.flagging:
            self.events.flag_write(self.agent, allocation, address, data, origin, Update.CACHED_SET)
        else:
            mode = Mode.CACHED_WRITE
            self.events.access(self.agent, mode, allocation, address, len(data), origin, data)

    def _load_lines(self, allocation: Allocation, address: int, size: int) -> bytes:
        data = b""
        for start in lines_of(address, size):
            first = max(start, address)
            line = self.cache.line(allocation, start)
            part = bytes(line.data[first - start : address + size - start])
            data += part
            if self.observed and self.flagging:
                self.events.flag_read(self.agent, allocation, first, part, self.here())
            elif self.observed:
                mode = Mode.CACHED_USE
                self.events.access(self.agent, mode, allocation, first, len(part), self.here())
        return data

    def _reach_ub(self, pointer: Pointer) -> bool:
        """Catch up with the pipes. Returns whether they are idle."""
        if pointer.allocation is not self._ub:
            self._ub = self.require("a scalar access", pointer, Space.GM, Space.UB).allocation
        for queue in self.pipes.values():
            if queue.used and queue.busy:
                self.sync()
                return False
        return True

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
        self.group.core_ended()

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
