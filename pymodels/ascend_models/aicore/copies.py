"""The work of the pipes: copies, fills and compute. Their results land late."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from ascend_hdl.formats.transfer import ReduceOp, Status
from ascend_hdl.formats.transport import AccessKind

from ..base.errors import Fault
from ..base.memory import UNIT, MemorySpace
from ..base.origin import Origin
from ..base.reduction import reduced
from ..base.time_use import Cause
from ..base.trial import Seen
from ..drivers.bridge import failure, reduce_fields
from ..engine.bandwidth import Flow
from ..engine.pointer import Pointer
from ..events import AccessMode, Extent, Update, announce_fetch, digest
from .atomic_mode import AtomicMode, require_summable
from .copy_cost import copy_cost, memory_bytes
from .core import AiCore
from .pipes import PipeQueue

__all__ = ["Bursts", "Copy", "Operand", "Padding", "submit_compute"]


class Bursts(NamedTuple):
    """The shape of a copy, in bytes. A stride runs from one burst's start to the next one's."""

    number: int
    length: int
    source_stride: int
    target_stride: int

    def merged(self) -> Bursts:
        if self.source_stride == self.target_stride == self.length:
            return Bursts(1, self.number * self.length, 0, 0)
        return self

    def reach(self, stride: int) -> int:
        return (self.number - 1) * stride + self.length


class Padding(NamedTuple):
    """What a copy into a core puts on each side of a burst, in bytes."""

    left: int = 0
    right: int = 0
    value: bytes | None = None
    """One element. With none, these bytes hold nothing that a program may rely on."""


def _pads(address: int, bursts: Bursts, padding: Padding) -> list[tuple[int, int, int]]:
    """A copy into a core fills whole units: the burst, address and size of each piece of filler."""
    number, length, _, stride = bursts
    left, right, _ = padding
    if not (length % UNIT or left or right):
        return []
    padded = [number - 1] if stride == length else range(number)  # Bursts that abut have one.
    pads = []
    for burst in padded:
        start = address + burst * stride
        end = start + left + length
        pads += [(burst, start, left), (burst, end, right + -(end + right) % UNIT)]
    return [pad for pad in pads if pad[2]]


class Copy:
    """One copy on a pipe. It reads half a latency after its start.

    It holds the pipe while it streams, which takes as long as the slower of the pipe and memory
    need, and lands a latency later. If the RTL carries it, that may take longer still.
    """

    def __init__(
        self,
        core: AiCore,
        queue: PipeQueue,
        target: Pointer,
        source: Pointer,
        bursts: Bursts,
        padding: Padding,
    ) -> None:
        self._queue = queue
        self._core = core
        self._target, self._source = target.allocation, source.allocation
        self._outward = target.space is MemorySpace.GM
        self._is_flag = core.flagging and MemorySpace.GM in (target.space, source.space)
        self._reduce: dict[str, int] = {}
        bursts = bursts.merged()
        self._length = bursts.length
        first = target.address + padding.left
        self._addresses = [
            (first + i * bursts.target_stride, source.address + i * bursts.source_stride)
            for i in range(bursts.number)
        ]
        core.check_bounds(source, bursts.reach(bursts.source_stride))
        core.check_bounds(target, padding.left + bursts.reach(bursts.target_stride) + padding.right)
        self._pads = [] if self._outward else _pads(target.address, bursts, padding)
        self._pad_value = padding.value
        self._element_size = target.itemsize
        if self._outward and (mode := core.atomic_modes.get(core.number)) is not None:
            self._make_atomic(mode, target, bursts)
        self._far = self._target if self._outward else self._source
        self._by_rtl = self._far.pe != core.pe.number or (bool(self._reduce) and self._is_flag)
        if self._by_rtl or self._reduce:
            core.bridge.require_reachable(self._far)
            core.settle()
        if source.space is not MemorySpace.GM:
            core.polls.reset()

    def _make_atomic(self, mode: AtomicMode, target: Pointer, bursts: Bursts) -> None:
        op, element = mode.op, mode.element or target.element
        if mode.launch is not self._core.launch:
            raise Fault(
                f"this copy would be an atomic {op.name.lower()}: {mode.launch.name} ran on this "
                f"core before, and left the mode on ({mode.origin.named('the call')}). Call "
                "set_atomic_none before that kernel ends"
            )
        require_summable("an atomic copy", element)
        self._reduce = reduce_fields(op, element.dtype)
        self._combine = partial(reduced, op, element.dtype)
        if (target.address | bursts.length | bursts.target_stride) % element.size:
            raise Fault(f"an atomic copy must move whole, aligned {element.dtype} elements")
        is_one_word = bursts.number == 1 and bursts.length == element.size
        is_add = element.is_integer and op is ReduceOp.ADD
        # DataCopy cannot move less than a unit, so that is how it adds to a counter.
        is_counter = bursts.number == 1 and bursts.length == UNIT and element.size == 4
        is_sum = is_add and (is_one_word or is_counter)
        self._is_flag |= is_one_word or is_sum
        self._update = Update.ADD if is_sum else Update.OTHER

    def start(self, origin: Origin) -> None:
        if self._queue.in_order:
            self._core.events.drain(self._queue.agent)
            self._queue.hold()
            self._queue.after_earlier_work(partial(self._start, origin))
        else:
            self._start(origin)

    def _start(self, origin: Origin) -> None:
        core, queue = self._core, self._queue
        self._origin = origin
        self._work = queue.begin(origin)
        if core.observed:
            self._announce()
        scheduler, bursts = core.scheduler, len(self._addresses)
        cost = copy_cost(core.timing, self._source.space, self._target.space, bursts, self._length)
        self._latency = cost.latency + core.world.choices.delay("a copy", cost.latency)
        self._earliest_end = scheduler.now + cost.streaming + self._latency
        self._gap_end = scheduler.now + cost.gap
        self._busy = max(cost.streaming, cost.gap)
        self._flow: Flow | None = None
        queue.hold()
        scheduler.after(cost.streaming, self._pipe_has_streamed)
        if self._by_rtl:
            late = scheduler.late(core.pe.number, f"link_to_{self._far.pe}", origin)
            scheduler.after(self._latency // 2 + late, self._hand_to_bridge)
            return
        scheduler.after(self._latency // 2, self._read)
        if self._far.space is MemorySpace.GM:
            addresses = (ends[0 if self._outward else 1] for ends in self._addresses)
            self._flow = core.pe.bandwidth.open(memory_bytes(core.timing, addresses, self._length))

    def _pipe_has_streamed(self) -> None:
        if self._flow is None or not self._core.pe.bandwidth.holds_up(
            self._flow, self._memory_has_streamed
        ):
            self._streamed(Cause.TRANSFER if self._by_rtl else Cause.PIPE)

    def _memory_has_streamed(self) -> None:
        self._streamed(Cause.MEMORY)

    def _streamed(self, cause: Cause) -> None:
        core, queue, start = self._core, self._queue, self._work.began[1]
        queue.note(self._origin, cause)
        queue.count_use(self._busy, start)
        if self._by_rtl:
            core.pe.busy_with_remote_copies[queue.agent.name] += self._busy
        else:
            core.scheduler.after(self._latency, self._land)
        if self._flow is not None and core.timed:
            core.events.used(core.pe.number, "memory", start, self._flow.cycles)
        if not self._is_flag or self._outward:  # What follows a flag's read depends on its value.
            self._no_sooner_than(self._gap_end, self._queue.resume)

    def _no_sooner_than(self, cycle: int, callback: Callable[[], None]) -> None:
        if self._core.scheduler.now < cycle:
            self._core.scheduler.at(cycle, callback)
        else:
            callback()

    def _announce(self) -> None:
        events, agent, origin = self._core.events, self._queue.agent, self._origin
        target, source, length = self._target, self._source, self._length
        for to, start in self._addresses:
            if self._is_flag and not self._outward:
                events.access(agent, AccessMode.WRITE, target, to, length, origin)
            elif self._is_flag:
                events.access(agent, AccessMode.READ, source, start, length, origin)
                update = self._update if self._reduce else Update.SET
                data = source.region.read(start, length)
                before = target.region.read(to, length) if update is Update.ADD else b""
                events.flag_write(agent, target, to, data, origin, update, before)
            elif self._reduce:
                events.access(agent, AccessMode.READ, source, start, length, origin)
                events.access(agent, AccessMode.REDUCE, target, to, length, origin)
            else:
                value = digest(source.region.read(start, length)) if self._outward else None
                events.copy(agent, target, to, source, start, length, origin, value)
        mode = AccessMode.PAD if self._pad_value is None else AccessMode.WRITE
        for _, address, size in self._pads:
            events.access(agent, mode, target, address, size, origin)

    def _read(self) -> None:
        read = self._source.region.read
        self._data = [read(start, self._length) for _, start in self._addresses]

    def _land(self) -> None:
        memory, region = self._core.pe.memory, self._target.region
        self._queue.note(self._origin, Cause.LATENCY)
        if self._outward and self._could_be_undone():
            self._hand_to_bridge()
            return
        for (to, _), data in zip(self._addresses, self._data, strict=True):
            value = self._combine(region.read(to, len(data)), data) if self._reduce else data
            memory.write(region, to, value)
        self._finish()

    def _could_be_undone(self) -> bool:
        """Whether the RTL may write back what it read before now. Its own writes are safe there."""
        pe = self._core.pe
        if self._reduce and pe.combining.may_touch(*self._target_range()):
            return True
        return any(pe.memory.is_contended(to, self._length) for to, _ in self._addresses)

    def _target_range(self) -> tuple[int, int]:
        return self._addresses[0][0], self._addresses[-1][0] + self._length

    def _hand_to_bridge(self) -> None:
        self._trail = self._core.path.trail
        if self._outward:
            self._core.path.will_write(self._target.pe, self._addresses[0][0])
        if self._reduce:
            self._core.world.pes[self._target.pe].combining.begin(self, *self._target_range())
        self._outstanding = len(self._addresses)
        for to, start in self._addresses:
            far, near = (to, start) if self._outward else (start, to)
            self._core.bridge.submit(
                self._burst_done,
                flow=2 * self._core.number + self._outward,
                kind=AccessKind.STORE if self._outward else AccessKind.LOAD,
                address=far,
                core_address=near,
                length=self._length,
                **self._reduce,
            )

    def _burst_done(self, status: Status, value: int) -> None:
        if status is not Status.OK:
            address = self._addresses[0][0 if self._outward else 1]
            error = failure(status, self._far, address, self._length)
            self._core.fail(error, self._origin)
            return
        self._outstanding -= 1
        if not self._outstanding:
            if not self._outward:
                read = self._target.region.read
                self._data = [read(to, self._length) for to, _ in self._addresses]
            elif self._reduce:
                self._core.world.pes[self._target.pe].combining.end(self)
            self._core.path.trail = self._trail
            self._no_sooner_than(self._earliest_end, self._finish)

    def _finish(self) -> None:
        core, queue = self._core, self._queue
        queue.note(self._origin, Cause.TRANSFER)
        for burst, address, size in self._pads:
            filler = (self._pad_value or self._data[burst][: self._element_size]) * 2 * UNIT
            self._target.region.write(address, filler[:size])
        if self._source.space is MemorySpace.GM:
            for (to, start), data in zip(self._addresses, self._data, strict=True):
                core.polls.fetched(self._source, start, data)
                if core.observed:
                    seen = Seen(self._source, start, data)
                    instead = announce_fetch(
                        core.events, queue.agent, seen, self._origin, self._is_flag
                    )
                    if instead is not None:
                        self._target.region.write(to, instead)
        queue.finish(self._work)
        if self._is_flag and not self._outward:
            self._no_sooner_than(self._gap_end, queue.resume)


class Operand(NamedTuple):
    """Bytes that a pipe computes from, or into."""

    pointer: Pointer
    size: int
    """In bytes."""


def _extents(operands: Sequence[Operand]) -> tuple[Extent, ...]:
    return tuple(Extent(pointer.allocation, pointer.address, size) for pointer, size in operands)


def submit_compute(
    queue: PipeQueue,
    cycles: int,
    targets: Sequence[Operand] = (),
    sources: Sequence[Operand] = (),
    produce: Callable[[], Sequence[bytes]] = list,
    *,
    may_be_padded: bool = False,
    late_sources: Callable[[], Sequence[Operand]] = list,
) -> None:
    """Occupy a pipe. ``produce`` gives the bytes that then land at each target.

    We run it after the pipe's earlier work. A device does so only if the pipe is ``in_order``.
    ``late_sources`` are those whose places are known only then.
    """
    core = queue.core
    for pointer, size in (*targets, *sources):
        core.check_bounds(pointer, size)
    scalars = core.source.inputs(core.here()) if core.observed else None

    def start(origin: Origin) -> None:
        if queue.in_order:
            core.events.drain(queue.agent)
        queue.hold()
        queue.after_earlier_work(lambda: run(origin))

    def run(origin: Origin) -> None:
        try:
            for pointer, size in (late := late_sources()):
                core.check_range(pointer.allocation, pointer.address, size, origin)
            if targets:
                read = _extents([*sources, *late])
                core.events.step(
                    queue.agent, _extents(targets), read, origin, scalars, may_be_padded
                )
            data = produce()
        except Exception as error:
            core.fail(error, origin)
        else:
            core.scheduler.after(cycles, partial(land, data, origin, core.scheduler.now))

    def land(data: Sequence[bytes], origin: Origin, start: int) -> None:
        queue.show(origin, start)
        queue.note(origin, Cause.COMPUTE)
        queue.count_use(cycles, start)
        for (pointer, _), part in zip(targets, data, strict=True):
            pointer.allocation.region.write(pointer.address, part)
        queue.resume()

    core.polls.reset()
    queue.submit(start)
