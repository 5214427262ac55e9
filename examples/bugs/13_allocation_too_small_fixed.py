"""The allocation grows with the number of PEs."""

import numpy as np

from ascend_models import acl, kernel, program, shmem


@kernel(ratio=(0, 1))
def all_gather(slices, size):
    me = shmem.my_pe()
    mine = slices + me * size
    for peer in range(shmem.n_pes()):
        if peer != me:
            shmem.udma_put_nbi(mine, mine, size, peer)
            shmem.udma_quiet(peer)
    shmem.barrier_all_vec()


@program(chip="950", pes=2, needs="udma")
def main(size: int = 576):
    me = shmem.my_pe()
    slices = shmem.malloc(shmem.n_pes() * size)
    acl.write(slices + me * size, np.full(size, me, np.uint8))
    all_gather[1](slices, size)
    acl.synchronize_stream()
