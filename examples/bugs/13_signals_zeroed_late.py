"""Signals are zeroed after the allocation's barrier, with none before the launch.

A quick peer's signal can land first and be erased. hicann/shmem's `examples/udma_demo` does this.
Cure: a barrier between the zeroing and the launch, or `shmem.calloc`.
"""

import numpy as np

from ascend_models import acl, kernel, program, shmem

SIZE = 64


@kernel(ratio=(0, 1))
def put_with_signal(slices, signals):
    me = shmem.my_pe()
    mine = slices + me * SIZE
    for peer in range(shmem.n_pes()):
        if peer != me:
            shmem.udma_put_signal_nbi(mine, mine, SIZE, signals + me, 1, peer)  # finding: data-race
            shmem.udma_quiet(peer)
    shmem.barrier_all_vec()


@program(chip="950", pes=2, needs="udma")
def main():
    me, pes = shmem.my_pe(), shmem.n_pes()
    slices, signals = shmem.malloc(pes * SIZE), shmem.malloc(8 * pes).cast(np.uint64)
    acl.write(signals, np.zeros(pes, np.uint64))  # finding: data-race
    acl.write(slices + me * SIZE, np.full(SIZE, me, np.uint8))
    put_with_signal[1](slices, signals)
    acl.synchronize_stream()
