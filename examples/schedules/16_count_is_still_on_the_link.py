"""A PE adds to a peer's count by a copy, works on, and says "done" with no wait for the copy.

It fails when the link is late, or the pipe. Cure: drain the pipe before "done".
"""

import numpy as np

from ascend_models import acl, cce, kernel, program, shmem


@kernel(ratio=(0, 1))
def tally(count, done, fixed):
    if shmem.my_pe():
        shmem.signal_wait_until(done, shmem.CMP_EQ, 1)
        assert shmem.test(count, shmem.CMP_EQ, 5)
        return
    tile = cce.ubuf(0, np.int32)
    tile[0] = 5
    cce.pipe_barrier(cce.PIPE_ALL)
    cce.set_atomic_add()
    cce.copy_ubuf_to_gm_align(shmem.ptr(count, 1), tile, 0, 1, 4)
    cce.set_atomic_none()
    cce.spend(3000)
    if fixed:
        cce.pipe_barrier(cce.PIPE_ALL)
    shmem.signal_op(done, 1, shmem.SIGNAL_SET, 1)


@program(chip="910B1", pes=2)
def main(fixed: bool = False):
    count, done = shmem.zeros(16, np.int32), shmem.zeros(16, np.int32)
    tally[1](count, done, fixed)
    acl.synchronize_stream()
