"""Scalar stores that end with a pipe barrier and no dcci.

A pipe barrier flushes no cache, so the vector core copies what memory held before. Cure: write the
stores back with `dcci` before the flag.
"""

import numpy as np

from ascend_models import acl, cce, kernel, program

READY = 0


@kernel(ratio=(1, 1))
def hand_over(ffts, table):
    cce.set_ffts_base_addr(ffts)
    if cce.is_cube():
        for i in range(8):
            table[i] = i + 1  # finding: stale-read
        cce.pipe_barrier(cce.PIPE_ALL)
        cce.ffts_cross_core_sync(cce.PIPE_FIX, cce.ffts_msg(mode=2, flag_id=READY))
        cce.spend(500)
        cce.dcci(table, cce.ENTIRE_DATA_CACHE)
    else:
        cce.wait_flag_dev(READY)
        cce.copy_gm_to_ubuf(cce.ubuf(0, np.int32), table, 0, 1, 1, 0, 0)  # finding: stale-read


@program(chip="910B1", pes=1)
def main():
    table = acl.malloc(32).cast(np.int32)
    acl.write(table, np.zeros(8, np.int32))
    stream = acl.create_stream()
    hand_over[1, stream](acl.get_hardware_sync_addr(), table)
    acl.synchronize_stream(stream)
