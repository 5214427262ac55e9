"""Quiets with no final barrier, so the host reads while a peer's put may be in flight.

A quiet completes this PE's puts, and says nothing of those that come here. Cure: add a barrier.
"""

import numpy as np

from ascend_models import acl, kernel, program, shmem

COUNT = 16


@kernel(ratio=(0, 1))
def exchange(inbox, outbox):
    peer = 1 - shmem.my_pe()
    shmem.udma_put_nbi(inbox, outbox, COUNT, peer)  # finding: data-race
    shmem.udma_quiet(peer)


@program(chip="950", pes=2, pe_range=(2, 2), needs="udma")
def main():
    me = shmem.my_pe()
    inbox, outbox = (shmem.zeros(COUNT, np.int32) for _ in range(2))
    acl.write(outbox, np.arange(COUNT, dtype=np.int32) + 100 * me)
    exchange[1](inbox, outbox)
    acl.synchronize_stream()
    print("got", acl.read(inbox, COUNT))  # finding: data-race
