"""Page-locked host memory, which a stream can copy to and from while the host goes on."""

from __future__ import annotations

from collections.abc import Callable
from operator import index
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ..base.errors import Fault
from ..base.memory import Allocation, MemorySpace, Region
from ..base.vocabulary import allocation_name
from ..engine.world import World
from ..events import AccessMode
from .host import Host, current_host

__all__ = ["HostArray", "Pinned"]

_FIRST_ADDRESS = 1 << 52  # Beyond all of a device's, with which the checker keeps them.
_PAGE = 4096


class _Addresses:
    def __init__(self, world: World) -> None:
        self.next = _FIRST_ADDRESS


class Pinned:
    """One allocation. A subclass holds the bytes."""

    def __init__(self, host: Host, size: int) -> None:
        addresses = host.world.state(_Addresses)
        start = addresses.next
        addresses.next += (size // _PAGE + 2) * _PAGE
        name = allocation_name("malloc_host", host.here())
        region = Region(start, np.zeros(0, np.uint8))  # Empty, so that any overrun is a fault.
        self.allocation = Allocation(
            host.pe.number, start, size, name, region, MemorySpace.HOST, zeroed=True
        )
        host.events.allocated(self.allocation)

    def read(self, offset: int, size: int) -> bytes:
        raise NotImplementedError

    def write(self, offset: int, data: bytes) -> None:
        raise NotImplementedError

    def fill(self, offset: int, size: int, byte: int) -> None:
        self.write(offset, bytes([byte]) * size)

    def lend(self, span: range, mode: AccessMode, is_back: Callable[[Host], bool]) -> None:
        """A stream has these bytes until ``is_back``, which is for a host that has waited."""

    def access(self, host: Host, mode: AccessMode, offset: int, size: int) -> None:
        """The host's own code reads or writes it."""
        allocation = self.allocation
        host.check_range(allocation, allocation.address + offset, size)
        host.events.access(
            host.agent, mode, allocation, allocation.address + offset, size, host.here()
        )

    def free(self, host: Host) -> None:
        if self.allocation.freed is not None:
            raise Fault(f"{self.allocation.name} was freed at {self.allocation.freed.place}")
        self.allocation.freed = host.here()
        host.events.freed(host.agent, self.allocation, host.here())


class _InNumpy(Pinned):
    def __init__(self, host: Host, size: int) -> None:
        super().__init__(host, size)
        self.bytes = np.zeros(size, np.uint8)

    def read(self, offset: int, size: int) -> bytes:
        return self.bytes[offset : offset + size].tobytes()

    def write(self, offset: int, data: bytes) -> None:
        self.bytes[offset : offset + len(data)] = np.frombuffer(data, np.uint8)

    def fill(self, offset: int, size: int, byte: int) -> None:
        Region(0, self.bytes).fill(offset, size, byte)


class HostArray:
    """What ``acl.malloc_host`` returns. ``a[i]`` and ``a[i:j]`` read a copy, or can be assigned to.

    ``a + n`` is the same memory from element ``n`` on.
    """

    def __init__(self, memory: _InNumpy, elements: NDArray[Any]) -> None:
        self.memory, self._elements = memory, elements
        self.offset = len(memory.bytes) - elements.nbytes
        """In bytes, from the start of its allocation."""

    @classmethod
    def allocate(cls, host: Host, count: int, dtype: DTypeLike) -> HostArray:
        if np.dtype(dtype).hasobject or not np.dtype(dtype).itemsize:
            raise Fault("host memory holds numbers")
        memory = _InNumpy(host, count * np.dtype(dtype).itemsize)
        return cls(memory, memory.bytes.view(dtype))

    def __len__(self) -> int:
        return len(self._elements)

    def __add__(self, count: SupportsIndex) -> HostArray:
        if not 0 <= index(count) <= len(self):
            raise Fault(f"cannot step {count} elements into a host array of {len(self)}")
        return HostArray(self.memory, self._elements[index(count) :])

    def __getitem__(self, which: SupportsIndex | slice) -> Any:
        self._access(AccessMode.READ, which)
        return self._elements[which].copy()

    def __setitem__(self, which: SupportsIndex | slice, values: ArrayLike) -> None:
        self._access(AccessMode.WRITE, which)
        self._elements[which] = values

    def _access(self, mode: AccessMode, which: SupportsIndex | slice) -> None:
        host, size = current_host(), self._elements.itemsize
        chosen = range(len(self))[which]
        chosen = chosen if isinstance(chosen, range) else range(chosen, chosen + 1)
        runs = [chosen] if chosen.step == 1 else [range(each, each + 1) for each in chosen]
        host.call()
        for run in runs:
            self.memory.access(host, mode, self.offset + run.start * size, len(run) * size)
