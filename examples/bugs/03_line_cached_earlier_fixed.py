"""Drop the line with `dcci` after the wait."""

import numpy as np

from ascend_models import acl, cce, kernel, program, shmem


@kernel(ratio=(0, 1))
def exchange(inbox, outbox, ready):
    peer = 1 - shmem.my_pe()
    shmem.mte_put_nbi(inbox, outbox, 8, peer)
    shmem.quiet()
    bias = inbox[15]  # Brings the whole line into the cache.
    shmem.signal_op(ready, 1, shmem.SIGNAL_SET, peer)
    shmem.signal_wait_until(ready, shmem.CMP_EQ, 1)
    cce.dcci(inbox, cce.SINGLE_CACHE_LINE)
    print("received:", inbox[0] + bias)


@program(chip="910B1", pes=2, pe_range=(2, 2))
def main():
    inbox, outbox, ready = (shmem.zeros(16, np.int32) for _ in range(3))
    acl.write(outbox, np.full(8, 10 + shmem.my_pe(), np.int32))
    stream = acl.create_stream()
    exchange[1, stream](inbox, outbox, ready)
    acl.synchronize_stream(stream)
