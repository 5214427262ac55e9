"""A core adds to a count through a pipe, works on, and says "done" without waiting for the pipe.

The reader gives a wrong total when the pipe is late. Cure: drain the pipe before "done".
"""

import numpy as np

from ascend_models import acl, cce, kernel, program, shmem


@kernel(ratio=(0, 1))
def tally(count, done, fixed):
    if cce.get_block_idx():
        shmem.signal_wait_until(done, shmem.CMP_EQ, 1)
        assert shmem.test(count, shmem.CMP_EQ, 5)
        return
    tile = cce.ubuf(0, np.int32)
    tile[0] = 5
    cce.pipe_barrier(cce.PIPE_ALL)
    cce.set_atomic_add()
    cce.copy_ubuf_to_gm_align(count, tile, 0, 1, 4)
    cce.set_atomic_none()
    cce.spend(2000)
    if fixed:
        cce.pipe_barrier(cce.PIPE_ALL)
    cce.atomic_add(done, 1)


@program(chip="950", pes=1)
def main(fixed: bool = False):
    count, done = shmem.zeros(16, np.int32), shmem.zeros(16, np.int32)
    tally[2](count, done, fixed)
    acl.synchronize_stream()
