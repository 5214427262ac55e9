"""What the library knows during a run: its options, every PE's heap, and each PE's settings."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum, IntFlag
from functools import cached_property
from typing import NamedTuple, Protocol, cast

from ..base.arguments import integer
from ..base.errors import Fault
from ..base.memory import Allocation, Region
from ..base.origin import Origin
from ..drivers.pe import DrivenPe
from ..engine.memory import Allocator
from ..engine.pointer import Pointer
from ..engine.process import current
from ..engine.state import HoldsState
from ..engine.world import Pe, World
from ..host.host import current_host
from ..host.stream import Stream

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30

HEAP_BASE = 0x1400_0000_0000
MAX_TEAMS = 2048
SYNC_POOLS, SYNC_POOL_BYTES = 0x200, 2560
SYNC_COUNTERS = SYNC_POOLS + MAX_TEAMS * SYNC_POOL_BYTES
USERS_START = 0x52_0200
_EXTRA_BYTES = 6 * MIB


class DataOpEngine(IntFlag):
    """The engines that the library sets up. MTE is always one."""

    MTE = 1
    UDMA = 8


@dataclass(frozen=True)
class Options:
    """What ``init_attr`` sets, with its defaults."""

    local_mem_size: int = GIB
    data_op_engine_type: DataOpEngine | None = None
    """With none named, UDMA has its queues, and ``put`` and ``get`` go by MTE."""
    sq_depth: int = 32768
    cq_depth: int = 32768


class Token(NamedTuple):
    """What a WQE must carry to be let into a peer's heap."""

    id: int
    value: int


class Heap:
    """One PE's part of the symmetric heap, open to its peers' cores and, by token, their UDMA."""

    def __init__(self, pe: DrivenPe, size: int) -> None:
        stride = pe.bridge.stride or max(GIB, 1 << (size - 1).bit_length())
        base = HEAP_BASE + pe.number * stride
        self.region, end = pe.map_start(base, size)
        for_users = Region(base + USERS_START, self.region.array[USERS_START:])
        self.allocator = Allocator(pe.memory, for_users, "the symmetric heap", granule=16, end=end)
        self.token = Token(0x100 + pe.number, 0x5EED_0000 + pe.number)
        pe.bridge.open_window(HEAP_BASE, stride)
        self._pe, self._entry = pe, pe.regions.register(base, size, *self.token)

    def claim(self, offset: int, size: int, name: str, checked: bool) -> Allocation:
        """Take some of the library's own part of the heap, and zero it."""
        address = self.region.address + offset
        self.region.write(address, bytes(size))
        claimed = Allocation(
            self._pe.number, address, size, name, self.region, zeroed=True, checked=checked
        )
        return self._pe.memory.add(claimed)

    def has_claimed(self, offset: int, size: int) -> bool:
        found = self._pe.memory.allocation_at(self.region.address + offset)
        return found.region is self.region and found.size == size

    def close(self) -> None:
        self._pe.regions.release(self._entry)
        self._pe.memory.unmap(self.region)


class Library(HoldsState):
    """Shared by all PEs, from one init to the next. Get it with ``library()``."""

    def __init__(self, world: World) -> None:
        self.options = Options()
        self.started = False
        """Whether the options are final."""
        self.twins: dict[Allocation, list[Allocation]] = {}
        """For each symmetric allocation, the same one on every PE."""
        self.world = world

    @cached_property
    def heaps(self) -> list[Heap]:
        self.started = True
        size = -(-self.heap_size // MIB) * MIB
        return [Heap(pe, size) for pe in cast(list[DrivenPe], self.world.pes)]

    @property
    def heap_size(self) -> int:
        return self.options.local_mem_size + _EXTRA_BYTES

    def close(self) -> None:
        """Make way for the next init. Every PE has finalized."""
        for heap in vars(self).get("heaps", ()):
            heap.close()
        if "udma" in self.world.chip.units:
            for pe in cast(list[DrivenPe], self.world.pes):
                pe.udma.close_queues()
        for each in self.world.pes:
            each.forget(Local)
        self.world.forget(Library)


class Staging(NamedTuple):
    """An area of UB that calls use when they are given none, and its event id."""

    offset: int
    size: int
    sync_id: int


class DeviceCall(IntEnum):
    """The calls that use the state of a barrier or of a queue, and that a host can make."""

    BARRIER, BARRIER_VEC, UDMA_QUIET, PUT, PUT_NBI, GET, GET_NBI = range(7)


class DeviceLibrary(Protocol):
    """A device library that has taken the place of ours, and owns that state."""

    def call(
        self,
        call: DeviceCall,
        number: int,
        dst: Pointer | None = None,
        src: Pointer | None = None,
        size: int = 0,
    ) -> None:
        """Make it on the running core. ``number`` is the team or the PE."""


class Local(HoldsState):
    """One PE's own state. Get it with ``local()``."""

    def __init__(self, pe: Pe) -> None:
        self.pe = pe
        self.mte = Staging(0, 16 * KIB, 0)
        self.udma = Staging(189 * KIB, 128, 0)
        self.finalized: Origin | None = None
        self.device: DeviceLibrary | None = None
        self.watchers: list[Callable[[], None]] = []

    def on_change(self) -> None:
        """Tell the watchers that a team or a staging area has changed."""
        for watcher in self.watchers:
            watcher()

    @cached_property
    def stream(self) -> Stream:
        wait = "synchronize_stream(shmem.get_default_stream())"
        return current_host().create_stream("SHMEM's stream", wait)

    @cached_property
    def copy_stream(self) -> Stream:
        """Stands for a plain copy to the host, which waits for no other work."""
        return current_host().create_stream("SHMEM's copy to the host")


def local() -> Local:
    state = current().pe.state(Local)
    if state.finalized is not None:
        raise Fault(f"SHMEM was finalized at {state.finalized.place}")
    return state


def library() -> Library:
    local()
    return current().world.state(Library)


def my_pe() -> int:
    return current().pe.number


def n_pes() -> int:
    return len(current().world.pes)


def world_pe(pe: int) -> int:
    """Check a PE number that the user passed."""
    return integer("the PE", pe, 0, n_pes() - 1)
