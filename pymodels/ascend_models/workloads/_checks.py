"""Test data, and buffers between guard bytes."""

from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ascend_hdl.config import MAX_PES
from ascend_models import Pointer, Range, Settings, UsageError, acl

SliceSize = Annotated[int, Range(1, 16 << 20), "bytes per PE"]

GUARD_BYTES = 64
_GUARD = np.arange(0xA0, 0xA0 + GUARD_BYTES, dtype=np.uint8)


@lru_cache(MAX_PES)  # Every host asks for every PE's.
def pattern(size: int, *key: int) -> NDArray[np.uint8]:
    """Bytes that depend only on ``key``. None is 0, so fresh memory never passes for them."""
    return np.random.default_rng(key).integers(1, 256, size, np.uint8)


def expect(pointer: Pointer, wanted: NDArray[Any], what: str) -> None:
    """The device must hold exactly these bytes."""
    wanted_bytes = np.ascontiguousarray(wanted).reshape(-1).view(np.uint8)
    found = acl.read(pointer.cast(np.uint8), len(wanted_bytes))
    wrong = found != wanted_bytes
    if wrong.any():
        first = int(wrong.argmax())
        raise AssertionError(
            f"{what}: {np.count_nonzero(wrong)} of {len(found)} bytes are wrong; "
            f"byte {first} is {found[first]:#04x}, not {wanted_bytes[first]:#04x}"
        )


class Guarded:
    """``count`` elements at ``data``, with known bytes on both sides to show an overrun."""

    def __init__(
        self, allocate: Callable[[int], Pointer], count: int, dtype: DTypeLike = np.uint8
    ) -> None:
        size = count * np.dtype(dtype).itemsize
        self.whole = allocate(size + 2 * GUARD_BYTES)
        self.data = (self.whole + GUARD_BYTES).cast(dtype)
        self._guards = {"before": self.whole, "after": self.whole + GUARD_BYTES + size}
        for guard in self._guards.values():
            acl.write(guard, _GUARD)

    def check_guards(self) -> None:
        for side, guard in self._guards.items():
            expect(guard, _GUARD, f"the guard {side} the buffer")


class Slices(Guarded):
    """A slice of ``size`` bytes for each of ``pes``, to be filled with that PE's pattern."""

    def __init__(self, allocate: Callable[[int], Pointer], pes: int, size: int) -> None:
        super().__init__(allocate, pes * size)
        self._pes, self._size = pes, size

    def fill(self, pe: int) -> None:
        acl.write(self.data + pe * self._size, pattern(self._size, pe))

    def check(self) -> None:
        for pe in range(self._pes):
            expect(self.data + pe * self._size, pattern(self._size, pe), f"PE {pe}'s slice")
        self.check_guards()


def limit_gathered_bytes(settings: Settings) -> None:
    """Every PE ends up with every PE's slice, and all of it is in this machine's memory."""
    most = (4 << 30) // settings.pes**2
    if (size := settings.params["size"]) > most:
        raise UsageError(
            f"size must be 1 to {most} at {settings.pes} PEs, not {size}: "
            "PEs x PEs x size is at most 4 GiB"
        )
