"""Whichever of two streams comes first sets a table up, but the second's code for that is stale.

It fails when the first stream is late. Cure: the same set-up in both.
"""

import numpy as np

from ascend_models import acl, cce, kernel, program, shmem


@kernel(ratio=(0, 1))
def work(claim, table, warm_up, entry):
    cce.spend(warm_up)
    if cce.atomic_add(claim, 1) == 0:
        cce.st_dev(entry, table)


@program(chip="950", pes=1)
def main(fixed: bool = False):
    claim, table = shmem.zeros(16, np.int32), shmem.zeros(16, np.int32)
    first, second = acl.create_stream(), acl.create_stream()
    work[1, first](claim, table, 0, 2)
    work[1, second](claim, table, 3000, 2 if fixed else 1)
    acl.synchronize_device()
    assert acl.read(table, 1)[0] == 2
