"""Typed addresses that remember their allocation."""

from __future__ import annotations

from operator import index
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from ..base.errors import Fault
from ..base.memory import Allocation, MemorySpace
from . import process
from .element import Element, element_of

__all__ = ["Pointer"]

_BYTE = element_of(np.uint8)


class Pointer:
    """An address in global memory, UB, L1 or L0C, with a numpy dtype: bytes until ``cast``.

    ``p + n`` steps by elements. In a kernel ``p[i]`` is a scalar load and ``p[i] = v`` a store.
    ``int(p)`` is the address.
    """

    __slots__ = ("address", "allocation", "element")
    __array_ufunc__ = None  # So that numpy leaves ``np.int64(1) + p`` to ``__radd__``.
    __iter__ = None  # A pointer has no end.

    def __init__(
        self, allocation: Allocation, address: int | None = None, element: Element = _BYTE
    ) -> None:
        self.allocation = allocation
        self.address = allocation.address if address is None else address
        self.element = element

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.element.dtype

    @property
    def itemsize(self) -> int:
        return self.element.size

    @property
    def pe(self) -> int:
        """The PE whose memory it points into."""
        return self.allocation.pe

    @property
    def space(self) -> MemorySpace:
        return self.allocation.space

    @property
    def offset(self) -> int:
        """In bytes, from the start of its allocation."""
        return self.address - self.allocation.address

    def cast(self, dtype: DTypeLike) -> Pointer:
        return Pointer(self.allocation, self.address, element_of(dtype))

    def __add__(self, elements: SupportsIndex) -> Pointer:
        address = self.address + index(elements) * self.element.size
        return Pointer(self.allocation, address, self.element)

    __radd__ = __add__

    def __sub__(self, other: Pointer | SupportsIndex) -> Any:
        if isinstance(other, Pointer):
            return (self.address - other.address) // self.element.size
        return self + -index(other)

    def __getitem__(self, i: SupportsIndex) -> Any:
        core, element = process.running, self.element
        address = self.address + (i if type(i) is int else _index(i)) * element.size
        origin = core.source.at_subscript() if core.observed and not core.waivers else None
        data = core.scalar.load(self.allocation, address, element.size, origin, element=element)
        return element.unpack_from(data, 0)[0]

    def __setitem__(self, i: SupportsIndex, value: Any) -> None:
        core, element = process.running, self.element
        address = self.address + (i if type(i) is int else _index(i)) * element.size
        origin = core.source.at_subscript() if core.observed and not core.waivers else None
        core.scalar.store(self.allocation, address, element.pack(value), origin)

    def __deepcopy__(self, copies: object) -> Pointer:
        return self  # The copy of an address points to the same memory.

    def __int__(self) -> int:
        return self.address

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pointer) and (self.pe, self.address) == (other.pe, other.address)

    def __hash__(self) -> int:
        return hash((self.pe, self.address))

    def __repr__(self) -> str:
        where = f"byte {self.offset} of {self.allocation.name} on PE {self.pe}"
        return f"<{self.dtype} pointer to {self.address:#x}, {where}>"


def _index(i: SupportsIndex) -> int:
    try:
        return index(i)
    except TypeError:
        raise Fault(f"a pointer takes one integer index, not {i!r}") from None
