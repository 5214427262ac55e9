"""Each host waits for its kernel, and so for its put, before the hosts meet in `free`."""

import numpy as np

from ascend_models import acl, kernel, program, shmem

COUNT = 1024


@kernel(ratio=(0, 1))
def send(inbox, outbox):
    peer = 1 - shmem.my_pe()
    shmem.udma_put_nbi(inbox, outbox, COUNT, peer)
    shmem.udma_quiet(peer)


@program(chip="950", pes=2, pe_range=(2, 2), needs="udma")
def main():
    me = shmem.my_pe()
    inbox, outbox = (shmem.zeros(COUNT, np.int32) for _ in range(2))
    acl.write(outbox, np.arange(COUNT, dtype=np.int32) + 100 * me)
    send[1](inbox, outbox)
    acl.synchronize_stream()
    shmem.free(inbox)
