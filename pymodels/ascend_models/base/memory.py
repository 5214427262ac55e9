"""Mapped memory, and the named allocations in it."""

from __future__ import annotations

import ctypes
import mmap
from dataclasses import dataclass, field
from enum import Enum

import numpy as np
from numpy.typing import NDArray

from .origin import Origin

__all__ = ["LINE", "UNIT", "UNMAPPED", "Allocation", "MemorySpace", "Region", "lines_of"]

LINE = 64
"""Bytes in a line of the scalar cache."""
UNIT = 32
"""Bytes in the unit of a copy, to which its side in the core is aligned."""

_LEAST_GIVEN_BACK = 1 << 16
"""Fewer zeros in a row than this are simply written."""
_libc = ctypes.CDLL(None)


def lines_of(address: int, size: int) -> range:
    return range(address & -LINE, address + size, LINE)


class MemorySpace(Enum):
    """Which memory an allocation is in. The values are the names that messages use."""

    GM = "global memory"
    UB = "UB"
    L1 = "L1"
    L0C = "L0C"
    HOST = "host memory"
    DEVICE = "device registers"


class Region:
    """Mapped memory, shared with the RTL. Its methods take no time and give no event."""

    __slots__ = ("address", "array", "end", "view")

    def __init__(self, address: int, array: NDArray[np.uint8]) -> None:
        self.address = address
        self.end = address + len(array)
        self.array = np.asarray(array)
        self.view = self.array.data

    def read(self, address: int, size: int) -> bytes:
        start = address - self.address
        return self.view[start : start + size].tobytes()

    def write(self, address: int, data: bytes | bytearray | memoryview) -> None:
        start = address - self.address
        self.view[start : start + len(data)] = data

    def fill(self, address: int, size: int, byte: int) -> None:
        """Whole pages of zeros go back to the system, and cost nothing until they are written."""
        part = self.array[address - self.address :][:size]
        if not byte and size >= _LEAST_GIVEN_BACK:
            head = -part.ctypes.data % mmap.PAGESIZE
            length = (len(part) - head) & -mmap.PAGESIZE
            first = ctypes.c_void_p(part.ctypes.data + head)
            if not _libc.madvise(first, ctypes.c_size_t(length), mmap.MADV_DONTNEED):
                part[:head] = part[head + length :] = 0
                return
        part[:] = byte

    def write_sparsely(self, address: int, data: memoryview) -> None:
        """As ``write``, but long runs of zeros are a ``fill``."""
        whole, start = len(data) & -_LEAST_GIVEN_BACK, 0
        if whole:
            blocks = np.frombuffer(data[:whole], np.uint64).reshape(-1, _LEAST_GIVEN_BACK // 8)
            is_zero = blocks.max(axis=1) == 0
            edges = np.flatnonzero(np.diff(is_zero, prepend=False, append=False))
            for first, end in (edges.reshape(-1, 2) * _LEAST_GIVEN_BACK).tolist():
                self.write(address + start, data[start:first])
                self.fill(address + first, end - first, 0)
                start = end
        self.write(address + start, data[start:])


UNMAPPED = Region(0, np.zeros(0, np.uint8))


@dataclass(eq=False, slots=True)
class Allocation:
    """The bytes that a pointer may reach."""

    pe: int
    address: int
    size: int
    name: str
    """As a report shows it, such as ``the malloc at kernel.py:12``."""
    region: Region = UNMAPPED
    space: MemorySpace = MemorySpace.GM
    zeroed: bool = False
    """Whether its bytes count as written from the start."""
    checked: bool = True
    """``False`` hides a library's own memory from the checker."""
    rule: str = ""
    """If it stands for a resource, the rule that a race on it breaks: that is then a misuse."""
    freed: Origin | None = None
    end: int = field(init=False)

    def __post_init__(self) -> None:
        self.end = self.address + self.size

    def holds(self, address: int, size: int) -> bool:
        """Whether it is live, and these bytes lie inside it."""
        return self.address <= address <= self.end - size and self.freed is None

    def describe_stray(self, address: int, size: int, origin: Origin, freed: Origin | None) -> str:
        """Words for an access from ``origin`` that leaves it, or that comes after it was freed."""
        what = (origin.call or "a scalar access") if origin.pc is None else origin.named("")
        text = f"{what} reaches {self.describe(address, size)}"
        if freed is not None:
            return f"{text}, which was freed at {freed.place}"
        return f"{text}, which has {self.size} bytes" if self.size else text

    def describe(self, address: int, size: int) -> str:
        """Such as ``bytes 0..63 of the malloc at kernel.py:12 on PE 1``."""
        start = address - self.address
        which = f"byte {start}" if size == 1 else f"bytes {start}..{start + size - 1}"
        return f"{which} of {self.name} on PE {self.pe}"
