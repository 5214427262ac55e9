"""A fixed 1024 B allocation for a slice from every PE.

The overrun stays inside the heap, so the hardware accepts it. hicann/shmem's `examples/udma_demo`
has 64 B slices, and overruns from 17 PEs on: try `--pes 17 -p size=64`. Cure: work the size out.
"""

import numpy as np

from ascend_models import acl, kernel, program, shmem


@kernel(ratio=(0, 1))
def all_gather(slices, size):
    me = shmem.my_pe()
    mine = slices + me * size
    for peer in range(shmem.n_pes()):
        if peer != me:
            shmem.udma_put_nbi(mine, mine, size, peer)  # finding: access-fault
            shmem.udma_quiet(peer)
    shmem.barrier_all_vec()


@program(chip="950", pes=2, needs="udma")
def main(size: int = 576):
    me = shmem.my_pe()
    slices = shmem.malloc(1024)
    acl.write(slices + me * size, np.full(size, me, np.uint8))  # finding: access-fault
    all_gather[1](slices, size)
    acl.synchronize_stream()
