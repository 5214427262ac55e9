"""Programs whose cost comes from many cores, or from memory that is large and barely used."""

from typing import Literal

import numpy as np

from ascend_models import Pointer, acl, kernel, program, shmem
from ascend_models.workloads._checks import Slices

__all__ = ["even_exchange", "wide_barriers", "zeroed_window"]


@kernel(ratio=(0, 1))
def _meet(rounds: int) -> None:
    for _ in range(rounds):
        shmem.barrier_all_vec()


@program(chip="950", pes=8)
def wide_barriers(rounds: int = 10, blocks: int = 48) -> None:
    """Barriers in a vector-only kernel, whose cores meet through flags in memory."""
    _meet[blocks](rounds)
    acl.synchronize_stream()


@kernel(ratio=(0, 1))
def _exchange(slices: Pointer, size: int) -> None:
    me, pes = shmem.my_pe(), shmem.n_pes()
    mine = slices + me * size
    for distance in range(1, pes):
        shmem.udma_put_nbi(mine, mine, size, peer := (me + distance) % pes)
        shmem.udma_quiet(peer)
    shmem.barrier_all_vec()


@program(chip="950", pes=8)
def even_exchange(size: int = 1 << 20) -> None:
    """An all-gather in which each PE starts at its neighbour, so that all are equally busy.

    In the workload ``allgather`` they all start at PE 0, and mostly wait for one receiver.
    """
    slices = Slices(shmem.malloc, shmem.n_pes(), size)
    slices.fill(shmem.my_pe())
    _exchange[1](slices.data, size)
    acl.synchronize_stream()
    slices.check()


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
