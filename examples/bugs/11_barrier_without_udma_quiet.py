"""A barrier with no udma_quiet before it.

A barrier does not wait for UDMA, and nor does `shmem.quiet()`. Cure: `udma_quiet` for each peer
before the barrier.
"""

import numpy as np

from ascend_models import acl, cce, kernel, program, shmem

COUNT = 16


@kernel(ratio=(0, 1))
def exchange(inbox, outbox):
    peer = 1 - shmem.my_pe()
    shmem.udma_put_nbi(inbox, outbox, COUNT, peer)  # finding: data-race
    shmem.barrier_all_vec()
    print("last word:", cce.ld_dev(inbox + COUNT - 1))  # finding: data-race
    shmem.udma_quiet(peer)


@program(chip="950", pes=2, pe_range=(2, 2), needs="udma")
def main():
    me = shmem.my_pe()
    inbox, outbox = (shmem.zeros(COUNT, np.int32) for _ in range(2))
    acl.write(outbox, np.arange(COUNT, dtype=np.int32) + 100 * me)
    exchange[1](inbox, outbox)
    acl.synchronize_stream()
