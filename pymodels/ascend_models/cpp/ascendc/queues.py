"""``TQue`` and ``TQueBind``: buffers that pass from a producing pipe to a consuming one, and back.

``EnQue`` and ``FreeTensor`` let a buffer go once their pipe has finished with it. ``DeQue`` and
``AllocTensor`` hold the other pipe until then. None of them stops the scalar unit.
"""

from collections import deque
from dataclasses import dataclass, field
from itertools import zip_longest

from ...aicore.core import AiCore, current_core
from ...aicore.pipes import Pipe
from ...base.errors import Fault
from ...base.findings import Kind
from ...base.memory import UNIT
from ...base.origin import Origin
from .mutexes import Mutex, mutex
from .pools import Event, Route, framework
from .tiles import Tile

__all__: list[str] = []

_Handle = tuple[int, int, int]
"""A tile's number, start and size, of which C++ makes a tensor."""


@dataclass(eq=False)
class _Buffer:
    tile: Tile
    size: int
    mutex: Mutex | None
    """It orders the pipes on a 950, where no event does."""
    taken: Origin | None = None
    filled: Event | None = None
    emptied: Event | None = None

    @property
    def handle(self) -> _Handle:
        return self.tile.number, self.tile.start, self.size

    def release(self, route: Route) -> Event | None:
        if self.mutex is None:
            return Event(route)
        self.mutex.release(route[0])
        return None

    def acquire(self, pipe: Pipe, event: Event | None) -> None:
        if event is not None:
            event.wait()
        if self.mutex is not None:
            self.mutex.acquire(pipe)


@dataclass
class _Queue:
    buffers: list[_Buffer]
    depth: int
    """0 is for a queue that works in place: ``DeQue`` is told which tensor to wait for."""
    producer: Pipe
    consumer: Pipe
    cursor: int = 0
    waiting: deque[_Buffer] = field(default_factory=deque)

    def held(self, tile: int) -> _Buffer:
        call = current_core().here().call
        buffer = next((each for each in self.buffers if each.tile.number == tile), None)
        if buffer is None:
            raise Fault(f"{call} was given a tensor that is not from this queue's AllocTensor")
        if buffer.tile.freed is not None:
            raise Fault(f"{call} was given a tensor that was freed at {buffer.tile.freed.place}")
        return buffer

    def await_emptied(self) -> None:
        for buffer in self.buffers:
            if buffer.emptied is not None:
                buffer.emptied.wait()
                buffer.emptied = None


def _queues(core: AiCore) -> dict[int, _Queue]:
    return {}


def _queue(number: int) -> _Queue:
    queue = current_core().state(_queues).get(number)
    if queue is None:
        raise Fault("this queue has no buffers: pass it to InitBuffer first, and after each Reset")
    return queue


def init(
    pool: int, in_l1: int, count: int, size: int, depth: int, producer: Pipe, consumer: Pipe
) -> int:
    if not count:
        raise Fault("InitBuffer must give a queue at least one buffer")
    shared, queues = framework(), current_core().state(_queues)
    owner = shared.pool(pool)
    tiles = [owner.new_tile(in_l1, size, "a queue's buffer") for _ in range(count)]
    mutex_ids = [shared.take_mutex_id() for _ in tiles if shared.uses_mutexes]
    buffers = [
        _Buffer(tile, -(-size // UNIT) * UNIT, each)
        for tile, each in zip_longest(tiles, map(mutex, mutex_ids))
    ]
    number = max(queues, default=0) + 1
    queue = queues[number] = _Queue(buffers, depth, producer, consumer)

    def retire() -> None:
        queue.await_emptied()
        del queues[number]
        for each in mutex_ids:
            shared.mutex_ids.taken.pop(each, None)

    owner.on_reset.append(retire)
    return number


def alloc(number: int) -> _Handle:
    """The search for a free buffer goes on from where the last one ended."""
    queue = _queue(number)
    for _ in queue.buffers:
        buffer = queue.buffers[queue.cursor]
        queue.cursor = (queue.cursor + 1) % len(queue.buffers)
        if buffer.taken is None:
            buffer.taken, buffer.tile.freed = current_core().here(), None
            buffer.acquire(queue.producer, buffer.emptied)
            buffer.emptied = None
            return buffer.handle
    takers = ", ".join(dict.fromkeys(each.taken.place for each in queue.buffers if each.taken))
    raise Fault(
        f"AllocTensor can never return: every buffer of its queue, which has {len(queue.buffers)}, "
        f"is still held from {takers}. Call FreeTensor first, or give InitBuffer more buffers",
        Kind.DEADLOCK,
    )


def enque(number: int, tile: int, source: Pipe, target: Pipe) -> None:
    queue = _queue(number)
    buffer = queue.held(tile)
    if buffer in queue.waiting:
        raise Fault("EnQue was given a tensor that is in the queue already")
    if len(queue.waiting) >= queue.depth > 0:
        raise Fault(
            f"EnQue finds the queue full: its depth is {queue.depth}. "
            "Call DeQue first, or declare a greater depth"
        )
    queue.waiting.append(buffer)
    buffer.filled = buffer.release((source, target))


def deque_oldest(number: int, source: Pipe, target: Pipe) -> _Handle:
    queue = _queue(number)
    if not queue.waiting:
        raise Fault("DeQue finds the queue empty: each needs an EnQue before it")
    return _take(queue, queue.waiting[0], (source, target))


def deque_in_place(number: int, tile: int) -> None:
    queue = _queue(number)
    if (buffer := queue.held(tile)) not in queue.waiting:
        raise Fault("DeQue was given a tensor that is not in the queue: it needs an EnQue first")
    _take(queue, buffer, (queue.producer, queue.consumer))


def _take(queue: _Queue, buffer: _Buffer, route: Route) -> _Handle:
    if buffer.filled is not None and buffer.filled.route != route:
        raise Fault("DeQue must name the same two positions as its EnQue")
    queue.waiting.remove(buffer)
    buffer.acquire(route[1], buffer.filled)
    buffer.filled = None
    return buffer.handle


def free(number: int, tile: int) -> None:
    queue = _queue(number)
    buffer = queue.held(tile)
    buffer.taken, buffer.tile.freed = None, current_core().here()
    buffer.emptied = buffer.release((queue.consumer, queue.producer))


def free_all_events(number: int) -> None:
    _queue(number).await_emptied()


def count_waiting(number: int) -> int:
    return len(_queue(number).waiting)


def count_idle(number: int) -> int:
    return sum(buffer.taken is None for buffer in _queue(number).buffers)
