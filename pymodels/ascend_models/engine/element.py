"""Python numbers to and from the bytes of one element."""

import struct
from collections.abc import Callable
from functools import cache
from operator import index
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..base.errors import Fault

__all__ = ["Element", "element_of"]

_STRUCT_CODES = {
    **{f"i{size}": code for size, code in zip((1, 2, 4, 8), "bhiq", strict=True)},
    **{f"u{size}": code for size, code in zip((1, 2, 4, 8), "BHIQ", strict=True)},
    "f2": "e",
    "f4": "f",
    "f8": "d",
    "b1": "?",
}


class Element:
    """A pointer's type. Stores convert as C does: integers wrap, and floats are cut to integers."""

    __slots__ = ("_pack_float", "dtype", "is_integer", "pack", "size", "unpack_from")

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self.dtype = dtype
        self.size: int = dtype.itemsize
        self.is_integer = dtype.kind in "iu"
        self.pack: Callable[[Any], bytes] = self._wrap if self.is_integer else self._round
        self.unpack_from: Callable[[Any, int], tuple[Any, ...]] = self._unpack_with_numpy
        if dtype.type.__module__ == "numpy" and (code := _STRUCT_CODES.get(dtype.str[1:])):
            self.unpack_from = struct.Struct(f"<{code}").unpack_from
            if dtype.kind == "f":
                self._pack_float, self.pack = struct.Struct(f"<{code}").pack, self._round_quickly

    def unpack(self, data: bytes) -> Any:
        return self.unpack_from(data, 0)[0]

    def _wrap(self, value: Any) -> bytes:
        try:
            number = index(value)
        except TypeError:
            number = int(value + 0)
        return (number & ((1 << 8 * self.size) - 1)).to_bytes(self.size, "little")

    def _round(self, value: Any) -> bytes:
        with np.errstate(over="ignore"):
            return np.array(float(value + 0)).astype(self.dtype).tobytes()

    def _round_quickly(self, value: Any) -> bytes:
        """The same. ``struct`` only refuses an overflow, and treats a NaN's bits differently."""
        if type(value) is float and value == value:
            try:
                return self._pack_float(value)
            except OverflowError:
                pass
        return self._round(value)

    def _unpack_with_numpy(self, buffer: Any, offset: int) -> tuple[Any, ...]:
        return (np.frombuffer(buffer, self.dtype, 1, offset).item(),)


def element_of(dtype: DTypeLike) -> Element:
    try:
        return _element_of(np.dtype(dtype))
    except TypeError:
        raise Fault(f"{dtype!r} is not a numpy dtype") from None


@cache
def _element_of(found: np.dtype[Any]) -> Element:
    is_number = found.kind in "iufb" or found.type.__module__.startswith("ml_dtypes")
    if not is_number or found.itemsize > 8 or not found.isnative:
        raise Fault(f"a pointer's type must be a little-endian integer or float, not {found}")
    return Element(found)
