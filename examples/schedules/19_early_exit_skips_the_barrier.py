"""A PE that finds every chunk taken returns at once, and so skips the closing barrier.

The others hang when one PE is so late that nothing is left for it. Cure: every PE joins.
"""

import numpy as np

from ascend_models import acl, cce, kernel, program, shmem

CHUNKS = 12


@kernel(ratio=(0, 1))
def drain(taken, fixed):
    mine = 0
    while shmem.atomic_fetch_add(taken, 1, 0) < CHUNKS:
        cce.spend(2000)
        mine += 1
    if mine or fixed:
        shmem.barrier_all_vec()


@program(chip="950", pes=4)
def main(fixed: bool = False):
    drain[1](shmem.zeros(16, np.int32), fixed)
    acl.synchronize_stream()
