"""``TPipe`` and ``TBufPool``: they hand out memory, and the ids of events and mutexes."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from ... import cce
from ...aicore.core import AiCore, current_core
from ...aicore.pipes import Pipe
from ...base.errors import Fault
from ...base.memory import UNIT, MemorySpace
from ...base.origin import Origin
from .mutexes import mutex
from .tiles import Tile, Tiles

__all__ = ["Event", "Framework", "Pool", "Route", "framework"]

Route = tuple[Pipe, Pipe]
"""The pipe that sets an event, and the one that waits for it."""

_EVENT_IDS = 8
_MUTEX_IDS = 28
_BUFFERS_OF_A_PIPE = 64


class Ids:
    """Numbers that are handed out lowest first. Each remembers who took it."""

    def __init__(self, count: int) -> None:
        self.taken: dict[int, Origin] = {}
        self._count = count

    def lowest(self, what: str, cure: str) -> int:
        for number in range(self._count):
            if number not in self.taken:
                return number
        takers = ", ".join(dict.fromkeys(each.named("a call") for each in self.taken.values()))
        raise Fault(f"all {self._count} {what} are taken, by {takers}. {cure}")

    def take(self, what: str, cure: str) -> int:
        number = self.lowest(what, cure)
        self.taken[number] = current_core().here()
        return number


@dataclass
class Pool:
    """A range of each buffer, which is handed out from its start in units of 32 B."""

    most_buffers: int
    start: int = 0
    size: int | None = None
    """``None`` for a ``TPipe``, which has all of UB and L1."""
    used: dict[MemorySpace, int] = field(default_factory=lambda: defaultdict(int))
    buffers: int = 0
    on_reset: list[Callable[[], None]] = field(default_factory=list)

    def cut(self, in_l1: int, size: int) -> tuple[MemorySpace, int, int]:
        space = MemorySpace.L1 if in_l1 else MemorySpace.UB
        start, size = self.used[space], -(-size // UNIT) * UNIT
        if self.size is not None and start + size > self.size:
            raise Fault(f"this TBufPool has {self.size} bytes, and would need {start + size}")
        self.used[space] += size
        return space, self.start + start, size

    def new_tile(self, in_l1: int, size: int, what: str) -> Tile:
        self.buffers += 1
        if self.buffers > self.most_buffers:
            owner = "a TPipe" if self.size is None else "this TBufPool"
            raise Fault(f"{owner} has at most {self.most_buffers} buffers, for queues and TBufs")
        return current_core().state(Tiles).place(*self.cut(in_l1, size), what)

    def reset(self) -> None:
        for settle in self.on_reset:
            settle()
        self.on_reset.clear()
        self.used.clear()
        self.buffers = 0


class Framework:
    """What a core's pools share."""

    def __init__(self, core: AiCore) -> None:
        self.pools: dict[int, Pool] = {}
        """By the address of the C++ object."""
        self.newest_pipe = 0
        self.mutex_ids = Ids(_MUTEX_IDS)
        self.event_ids: dict[Route, Ids] = defaultdict(lambda: Ids(_EVENT_IDS))
        self.uses_mutexes = core.world.chip.is_950 and not core.is_cube
        """Whether its queues order their pipes by a mutex for each buffer, and not by events."""

    def pool(self, address: int) -> Pool:
        if address not in self.pools:
            raise Fault("this TPipe or TBufPool is not set up, or has been destroyed")
        return self.pools[address]

    def take_mutex_id(self) -> int:
        return self.mutex_ids.take("mutex ids", "On a 950, each buffer of a queue holds one")


def framework() -> Framework:
    return current_core().state(Framework)


class Event:
    """An event that has been set, with an id from the ``TPipe``."""

    def __init__(self, route: Route) -> None:
        self.route = route
        self._ids = framework().event_ids[route]
        self._number = self._ids.take(*_shortage(route))
        if self._exists():
            cce.set_flag(*route, self._number)

    def wait(self) -> None:
        if self._exists():
            cce.wait_flag(*self.route, self._number)
        self._ids.taken.pop(self._number, None)

    def _exists(self) -> bool:
        """Both kinds of core may run a queue's code, and each skips the other's events."""
        core = current_core()
        if not core.is_cube:
            return Pipe.MTE1 not in self.route
        return Pipe.V not in self.route and not (core.world.chip.is_950 and Pipe.MTE3 in self.route)


def _shortage(route: Route) -> tuple[str, str]:
    return (
        f"ids of the event {route[0].name}_{route[1].name}",
        "AllocEventID holds one until ReleaseEventID, EnQue until DeQue, and FreeTensor until "
        "that buffer's next AllocTensor or its queue's FreeAllEvent",
    )


def open_pipe(address: int) -> None:
    shared = framework()
    shared.pools[address], shared.newest_pipe = Pool(_BUFFERS_OF_A_PIPE), address
    shared.event_ids.clear()
    shared.mutex_ids.taken.clear()


def reset_pipe(address: int) -> None:
    shared = framework()
    shared.pool(address).reset()
    if shared.uses_mutexes:
        mutex(0).release(Pipe.V)
        mutex(0).acquire(Pipe.MTE3)
        mutex(0).release(Pipe.MTE3)
        cce.pipe_barrier(Pipe.MTE2)
        cce.pipe_barrier(Pipe.MTE3)
    open_pipe(address)


def close(address: int) -> None:
    if (pool := framework().pools.pop(address, None)) is not None:
        pool.reset()


def newest_pipe() -> int:
    return framework().newest_pipe


def first_unused_byte() -> int:
    """Of UB, for ``PopStackBuffer``."""
    if not (pipe := framework().newest_pipe):
        raise Fault("this takes the UB that a TPipe has left, and this kernel has made none")
    used, size = framework().pool(pipe).used[MemorySpace.UB], current_core().world.chip.ub_bytes
    if used >= size:
        raise Fault(f"this takes the UB that the TPipe has left, and its buffers have all {size} B")
    return used


def open_pool(address: int, parent: int, in_l1: int, size: int, most_buffers: int) -> None:
    _, start, size = framework().pool(parent).cut(in_l1, size)
    framework().pools[address] = Pool(most_buffers, start, size)


def share_pool(address: int, other: int, size: int, most_buffers: int) -> None:
    shared = framework().pool(other)
    if size > (shared.size or 0):
        raise Fault(f"a TBufPool of {size} bytes cannot share one of {shared.size}")
    framework().pools[address] = Pool(most_buffers, shared.start, shared.size)


def reset_pool(address: int) -> None:
    framework().pool(address).reset()
    if framework().uses_mutexes:
        for pipe in (Pipe.MTE2, Pipe.MTE3, Pipe.V):
            cce.pipe_barrier(pipe)


def init_buffer(pool: int, in_l1: int, size: int) -> tuple[int, int]:
    tile = framework().pool(pool).new_tile(in_l1, size, "the TBuf")
    return tile.number, tile.start


def _event_ids(source: Pipe, target: Pipe) -> Ids:
    if not framework().newest_pipe:
        raise Fault("event ids come from a TPipe, and this kernel has made none")
    return framework().event_ids[source, target]


def fetch_event_id(source: Pipe, target: Pipe) -> int:
    return _event_ids(source, target).lowest(*_shortage((source, target)))


def alloc_event_id(source: Pipe, target: Pipe) -> int:
    return _event_ids(source, target).take(*_shortage((source, target)))


def release_event_id(source: Pipe, target: Pipe, number: int) -> None:
    _event_ids(source, target).taken.pop(number, None)


def alloc_mutex_id() -> int:
    return framework().take_mutex_id()


def release_mutex_id(number: int) -> None:
    framework().mutex_ids.taken.pop(number, None)
