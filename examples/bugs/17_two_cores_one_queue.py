"""Two cores post to one peer's UDMA queue.

The queue's counters have no lock, so both write the same slot of the ring. Cure: give each peer to
one core.
"""

import numpy as np

from ascend_models import acl, cce, kernel, program, shmem

COUNT = 32
HALF = COUNT // 2


@kernel(ratio=(0, 1))
def send_halves(inbox, outbox):
    peer = 1 - shmem.my_pe()
    start = cce.get_block_idx() * HALF
    shmem.udma_put_nbi(inbox + start, outbox + start, HALF, peer)  # finding: misuse
    shmem.udma_quiet(peer)
    shmem.barrier_all_vec()


@program(chip="950", pes=2, pe_range=(2, 2), needs="udma")
def main():
    me = shmem.my_pe()
    inbox, outbox = (shmem.zeros(COUNT, np.int32) for _ in range(2))
    acl.write(outbox, np.arange(COUNT, dtype=np.int32) + 100 * me)
    send_halves[2](inbox, outbox)
    acl.synchronize_stream()
