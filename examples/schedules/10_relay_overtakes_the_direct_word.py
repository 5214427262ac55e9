"""PE 0 tells PE 2 a word by UDMA, and again through PE 1. PE 2 expects the direct one first.

It fails when the UDMA queue is late. Cure: wait for the direct word too.
"""

import numpy as np

from ascend_models import acl, cce, kernel, program, shmem


@kernel(ratio=(0, 1))
def tell(data, direct, relayed, fixed):
    me = shmem.my_pe()
    if me == 0:
        shmem.udma_put_signal_nbi(data, data, 16, direct, 1, 2)
        shmem.signal_op(relayed, 1, shmem.SIGNAL_SET, 1)
        shmem.udma_quiet(2)
        return
    shmem.signal_wait_until(relayed, shmem.CMP_EQ, 1)
    if me == 1:
        cce.spend(4000)
        shmem.signal_op(relayed, 1, shmem.SIGNAL_SET, 2)
    elif fixed:
        shmem.wait_until(direct, shmem.CMP_EQ, 1)
    else:
        assert shmem.test(direct, shmem.CMP_EQ, 1)


@program(chip="950", pes=3, needs="udma")
def main(fixed: bool = False):
    data, relayed = shmem.zeros(16, np.int32), shmem.zeros(16, np.int32)
    tell[1](data, shmem.zeros(8, np.uint64), relayed, fixed)
    acl.synchronize_stream()
