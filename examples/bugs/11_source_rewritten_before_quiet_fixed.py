"""The source stays as it is until the quiet returns."""

import numpy as np

from ascend_models import acl, cce, kernel, program, shmem

COUNT = 16


@kernel(ratio=(0, 1))
def send_and_reuse(inbox, outbox):
    peer = 1 - shmem.my_pe()
    shmem.udma_put_nbi(inbox, outbox, COUNT, peer)
    shmem.udma_quiet(peer)
    outbox[0] = -1
    cce.dcci(outbox)
    shmem.barrier_all_vec()


@program(chip="950", pes=2, pe_range=(2, 2), needs="udma")
def main():
    me = shmem.my_pe()
    inbox, outbox = (shmem.zeros(COUNT, np.int32) for _ in range(2))
    acl.write(outbox, np.arange(COUNT, dtype=np.int32) + 100 * me)
    send_and_reuse[1](inbox, outbox)
    acl.synchronize_stream()
