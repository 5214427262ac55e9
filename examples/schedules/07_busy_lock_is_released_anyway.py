"""A core that finds a lock taken backs off, and releases the lock as if it had held it.

The cores come at different times. It fails when one is late while it holds the lock.
Cure: release only a lock that was taken.
"""

import numpy as np

from ascend_models import acl, cce, kernel, program, shmem

BLOCKS = 3


@kernel(ratio=(0, 1))
def count(lock, counter, fixed):
    cce.spend(3000 * cce.get_block_idx())
    while cce.atomic_cas(lock, 0, 1):
        cce.spend(1000)
        if not fixed:
            cce.atomic_exch(lock, 0)
    cce.st_dev(cce.ld_dev(counter) + 1, counter)
    cce.dsb()
    cce.atomic_cas(lock, 1, 0)


@program(chip="950", pes=1)
def main(fixed: bool = False):
    lock, counter = shmem.zeros(16, np.int32), shmem.zeros(16, np.int32)
    count[BLOCKS](lock, counter, fixed)
    acl.synchronize_stream()
    assert acl.read(counter, 1)[0] == BLOCKS
