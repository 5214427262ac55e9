"""Device pointers as C++ holds them.

A C++ pointer is only a number, and an overrun of one allocation gives a good address in the next.
So the 16 bits above the device's 48 hold a tag that names the allocation. Arithmetic keeps the tag,
and the allocations stay where the device would put them, sharing cache lines as they would there.
"""

from collections import deque
from collections.abc import Callable, Sequence

from ascend_hdl.formats.transfer import ADDRESS_BITS

from ...base.memory import Allocation, MemorySpace
from ...engine.pointer import Pointer
from ...engine.world import Pe

__all__ = ["ADDRESS_SPACES", "Tags", "buffer_base", "buffer_offset"]

ADDRESS_SPACES = {"__ubuf__": 1, "__cbuf__": 2, "__cc__": 3, "__ca__": 4, "__cb__": 5}
"""The number of each qualifier in the compiler's IR."""

_BUFFERS = {1: MemorySpace.UB, 2: MemorySpace.L1, 3: MemorySpace.L0C}
_FIRST_TAG = 0x0100  # From here up, no x86 processor lets the host follow the pointer.
_BUFFER_TAGS = 0xFFF0
_ADDRESS_MASK = (1 << ADDRESS_BITS) - 1


def buffer_base(address_space: int) -> int:
    """The address of offset 0 in a core's buffer, as ``cosim::buffer_base`` gives it."""
    return (_BUFFER_TAGS + address_space) << ADDRESS_BITS | 1 << ADDRESS_BITS - 1


def buffer_offset(address: int) -> tuple[MemorySpace, int, int] | None:
    """If the address is in a core's buffer: which, the tag of its tensor or 0, and the offset."""
    space = (address >> ADDRESS_BITS) - _BUFFER_TAGS
    if space not in _BUFFERS:
        return None
    tag, raised = divmod(address - buffer_base(space) + (1 << 31), 1 << 32)
    return _BUFFERS[space], tag, raised - (1 << 31)


class Tags:
    """The tags of a run. The copies of a symmetric allocation share one, on every PE."""

    def __init__(self, copies_of: Callable[[Allocation], Sequence[Allocation]]) -> None:
        self._copies_of = copies_of
        self.are_used = True
        """If not, a pointer is its plain address. A CCU takes all 64 bits of one to be that."""
        self._unused = iter(range(_FIRST_TAG, _BUFFER_TAGS))
        self._oldest_first: deque[int] = deque()
        self._tags: dict[Allocation, int] = {}
        self._allocations: dict[int, Sequence[Allocation]] = {}

    def address_of(self, pointer: Pointer) -> int:
        if not self.are_used:
            return pointer.address
        tag = self._tags.get(pointer.allocation) or self._assign(pointer.allocation)
        return (tag << ADDRESS_BITS) + pointer.address

    def find(self, pe: Pe, tagged: int) -> tuple[Allocation, int] | None:
        """The allocation that a pointer of this PE's came from, and its address on the device."""
        tag, address = tagged >> ADDRESS_BITS, tagged & _ADDRESS_MASK
        if not tag:  # Such as ``int(pointer)`` from a Python host: all we have is where it points.
            owners = (each for each in (pe, *pe.world.pes) if each.memory.region_at(address).end)
            owner = next(owners, None)
            return None if owner is None else (owner.memory.allocation_at(address), address)
        copies = self._allocations.get(tag)
        if copies is None:
            return None
        own = copies[pe.number if len(copies) > 1 else 0]
        if own.region.address <= address < own.region.end:
            return own, address
        holders = (each for each in copies if each.region.address <= address < each.region.end)
        return next(holders, own), address

    def _assign(self, allocation: Allocation) -> int:
        if tag := next(self._unused, 0) or self._reclaim():
            self._allocations[tag] = copies = self._copies_of(allocation)
            self._tags.update(dict.fromkeys(copies, tag))
            self._oldest_first.append(tag)
        return tag

    def _reclaim(self) -> int:
        """The oldest tag whose memory has been freed, or 0, which is no tag."""
        for _ in range(len(self._oldest_first)):
            tag = self._oldest_first.popleft()
            if all(each.freed for each in self._allocations[tag]):
                for each in self._allocations.pop(tag):
                    del self._tags[each]
                return tag
            self._oldest_first.append(tag)
        return 0
