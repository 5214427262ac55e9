"""Programs whose cost comes from many cores, or from memory that is large and barely used."""

from typing import Literal

import numpy as np

from ascend_models import Pointer, acl, kernel, program, shmem

__all__ = ["wide_barriers", "zeroed_window"]


@kernel(ratio=(0, 1))
def _meet(rounds: int) -> None:
    for _ in range(rounds):
        shmem.barrier_all_vec()


@program(chip="950", pes=8)
def wide_barriers(rounds: int = 10, blocks: int = 48) -> None:
    """Barriers in a vector-only kernel, whose cores meet through flags in memory."""
    _meet[blocks](rounds)
    acl.synchronize_stream()


def _zeroed(size: int, by: str) -> Pointer:
    if by == "calloc":
        return shmem.calloc(size, 1)
    window = shmem.malloc(size)
    (acl.memset if by == "memset" else acl.memset_async)(window, 0, size)
    acl.synchronize_stream()
    return window


@program(chip="910B1", pes=4)
def zeroed_window(
    size: int = 256 << 20, by: Literal["memset", "memset_async", "calloc"] = "memset"
) -> None:
    """A window that is sized for the worst case. ``calloc`` writes nothing, and is the baseline."""
    window = _zeroed(size, by)
    np.testing.assert_array_equal(acl.read(window + size // 2, 64), 0)
