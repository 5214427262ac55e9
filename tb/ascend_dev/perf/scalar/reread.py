"""Scalar stores fill 32 KiB, and MTE then copies that buffer many times."""

import numpy as np

from ascend_models import Pointer, acl, cce, kernel, program, shmem


@kernel(ratio=(0, 1))
def reread(table: Pointer, copies: int) -> None:
    for i in range(8192):
        table[i] = i
    cce.dcci(table, cce.ENTIRE_DATA_CACHE)
    cce.dsb(cce.DSB_DDR)
    for _ in range(copies):
        cce.copy_gm_to_ubuf(cce.ubuf(0, np.int32), table, 0, 1, 1024, 0, 0)
        cce.pipe_barrier(cce.PIPE_ALL)


@program(chip="950", pes=1)
def main(copies: int = 500) -> None:
    reread[1](shmem.zeros(8192, np.int32), copies)
    acl.synchronize_stream()
