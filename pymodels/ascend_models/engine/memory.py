"""One PE's address space: its regions, the named allocations in them, and who watches them."""

from __future__ import annotations

from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable
from typing import NamedTuple

from ..base.address_space import MemoryLimit, room
from ..base.agents import Agent
from ..base.errors import Fault, OutOfMemory
from ..base.findings import Kind
from ..base.memory import LINE, UNMAPPED, Allocation, MemorySpace, Region, lines_of
from ..base.origin import Origin
from ..events import Observer
from ..hardware import Hardware

__all__ = ["Allocator", "Memory", "Store", "share_of_room"]

_SPARE_BYTES = 32 << 20
_LEAST_SHARE = 8 << 20


def share_of_room(pes: int) -> int | None:
    """Under a limit on memory, the most to map of one PE's device memory, and of its heap.

    These two have gigabytes, and are mostly unused. Half of the room is left for all else.
    """
    left = room()
    return None if left is None else max(left // (4 * pes) & -LINE, _LEAST_SHARE)


class Store(NamedTuple):
    """An ``st_dev`` to a word that a unit listens to, such as a doorbell."""

    value: int
    agent: Agent
    origin: Origin
    is_flag: bool
    """Whether it was made inside ``cce.flag_access()``."""


class Memory:
    """One PE's address space."""

    def __init__(self, pe: int, hardware: Hardware, events: Observer) -> None:
        self.pe = pe
        self.events = events
        self._hardware = hardware
        self._regions: list[Region] = []
        self._starts: list[int] = []
        self._allocations: dict[int, Allocation] = {}
        self._watchers: dict[int, list[Callable[[], None]]] = {}
        self._store_hooks: dict[int, Callable[[Store], None]] = {}
        self._contended: set[int] = set()

    def map(self, address: int, size: int, in_core: bool = False) -> Region:
        """Back these addresses with zeroed memory. Pages that stay untouched cost nothing."""
        refusal = f"there is no room to map {size >> 10} KiB more for PE {self.pe}"
        left = room()
        if left is not None and left < size + size // LINE + _SPARE_BYTES:
            raise MemoryLimit(refusal)  # The hardware also keeps a byte for each line.
        try:
            region = Region(address, self._hardware.map(self.pe, address, size, in_core))
        except OSError as error:
            raise MemoryLimit(f"{refusal} ({error.strerror})") from None
        self._regions.append(region)
        return region

    def unmap(self, region: Region) -> None:
        self._regions.remove(region)
        self._hardware.unmap(self.pe, region.address)

    def region_at(self, address: int) -> Region:
        """The region that holds ``address``, or an empty one."""
        return next((r for r in self._regions if r.address <= address < r.end), UNMAPPED)

    def add(self, allocation: Allocation) -> Allocation:
        """Make an allocation known, in place of the freed ones that it overlaps."""
        first = bisect_left(self._starts, allocation.address)
        last = bisect_left(self._starts, allocation.end)
        if first and self._allocations[self._starts[first - 1]].end > allocation.address:
            first -= 1
        for start in self._starts[first:last]:
            del self._allocations[start]
        self._starts[first:last] = [allocation.address]
        self._allocations[allocation.address] = allocation
        self._contended -= self.contended_lines(allocation.address, allocation.size)
        self.events.allocated(allocation)
        return allocation

    @property
    def allocations(self) -> list[Allocation]:
        """Those that have not been freed."""
        return [each for each in self._allocations.values() if each.freed is None]

    def find(self, address: int) -> Allocation | None:
        """The allocation that holds ``address``. It may have been freed."""
        index = bisect_right(self._starts, address)
        if index and address < (found := self._allocations[self._starts[index - 1]]).end:
            return found
        return None

    def allocation_at(self, address: int) -> Allocation:
        """As ``find``, but an address outside every allocation gets an empty one."""
        return self.find(address) or Allocation(
            self.pe, address, 0, f"the unallocated memory at {address:#x}", self.region_at(address)
        )

    def watch(self, line: int, callback: Callable[[], None]) -> None:
        """Call back once, after the next write to this line by a model or by the RTL."""
        if line not in self._watchers:
            self._hardware.watch(self.pe, line, LINE)
        self._watchers.setdefault(line, []).append(callback)

    def unwatch(self, line: int, callback: Callable[[], None]) -> None:
        if callback in (callbacks := self._watchers.get(line, [])):
            callbacks.remove(callback)

    def written(self, address: int, size: int) -> None:
        """Tell the watchers of these bytes."""
        if not (watchers := self._watchers):
            return
        lines = lines_of(address, size)
        if len(lines) > len(watchers):
            hit = [line for line in watchers if line in lines]
        else:
            hit = [line for line in lines if line in watchers]
        for line in hit:
            for callback in watchers.pop(line):
                callback()

    def write(self, region: Region, address: int, data: bytes | bytearray | memoryview) -> None:
        region.write(address, data)
        self.written(address, len(data))

    def contend(self, address: int) -> None:
        """An atomic that may write back the value that it read is about to reach this word."""
        self._contended.add(address & -LINE)

    def is_contended(self, address: int, size: int) -> bool:
        """Whether a local write of these bytes must go through the RTL, as the atomics do.

        A direct write could land between an atomic's read and its write, and be undone.
        """
        return bool(self._contended and self.contended_lines(address, size))

    def contended_lines(self, address: int, size: int) -> set[int]:
        lines = lines_of(address, size)
        if len(lines) > len(self._contended):
            return {line for line in self._contended if line in lines}
        return self._contended.intersection(lines)

    def on_store(self, address: int, hook: Callable[[Store], None]) -> None:
        """Call ``hook``, in the storing core, after each ``st_dev`` to this address.

        The address is a word of memory, or a register in an allocation of ``MemorySpace.DEVICE``.
        """
        self._store_hooks[address] = hook

    def store_hook(self, address: int) -> Callable[[Store], None] | None:
        return self._store_hooks.get(address)


class Allocator:
    """Hands out parts of a region: the smallest free range that fits, the lowest on a tie."""

    def __init__(
        self, memory: Memory, region: Region, name: str, granule: int = LINE, end: int = 0
    ) -> None:
        """``end`` is where the device's memory ends, if ``region`` is only the start of that."""
        self._memory = memory
        self._region = region
        self._name = name
        self._granule = granule
        self._free = [(region.address, end or region.end)]
        self._used_up_to = region.address

    def allocate(
        self, size: int, name: str, alignment: int = 1, zeroed: bool = False, checked: bool = True
    ) -> Allocation:
        """``zeroed`` clears memory that was in use before. Raises ``Fault`` if there is no room."""
        if size < 1:
            raise Fault(f"an allocation needs at least 1 byte, not {size}")
        taken = self._rounded(size)
        fits = [
            (end - start, start, end, address)
            for start, end in self._free
            if (address := -(-start // alignment) * alignment) + taken <= end
        ]
        if not fits:
            most = max((end - start for start, end in self._free), default=0)
            raise OutOfMemory(f"{self._name} has no room for {size} bytes; at most {most} are free")
        _, start, end, address = min(fits)
        if address + taken > self._region.end:
            mapped = (self._region.end - self._region.address) >> 20
            raise MemoryLimit(f"{name} needs {size} bytes, and {self._name} got only {mapped} MiB")
        index = self._free.index((start, end))
        rest = [(start, address), (address + taken, end)]
        self._free[index : index + 1] = [(low, high) for low, high in rest if low < high]
        if zeroed and address < self._used_up_to:
            self._region.fill(address, min(size, self._used_up_to - address), 0)
        self._used_up_to = max(self._used_up_to, address + taken)
        pe, region = self._memory.pe, self._region
        return self._memory.add(
            Allocation(pe, address, size, name, region, MemorySpace.GM, zeroed, checked)
        )

    def owns(self, allocation: Allocation) -> bool:
        return allocation.region is self._region and allocation.size > 0

    def free(self, allocation: Allocation, agent: Agent, origin: Origin) -> None:
        if not self.owns(allocation):
            raise Fault(f"{allocation.name} is not in {self._name}")
        if allocation.freed is not None:
            message = f"{allocation.name} was freed already, at {allocation.freed.place}"
            raise Fault(message, Kind.ACCESS_FAULT)
        self._memory.events.freed(agent, allocation, origin)
        allocation.freed = origin
        start, end = allocation.address, allocation.address + self._rounded(allocation.size)
        index = bisect_left(self._free, (start, end))
        if index < len(self._free) and self._free[index][0] == end:
            end = self._free.pop(index)[1]
        if index and self._free[index - 1][1] == start:
            start = self._free.pop(index - 1)[0]
        insort(self._free, (start, end))

    def _rounded(self, size: int) -> int:
        return -(-size // self._granule) * self._granule
