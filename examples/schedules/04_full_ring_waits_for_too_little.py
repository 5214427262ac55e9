"""A producer that finds its ring full waits for one credit too few.

The consumer is the quicker, so the ring fills only when it is late. Cure: wait for the right count.
"""

import numpy as np

from ascend_models import acl, cce, kernel, program, shmem

SLOTS, ITEMS = 2, 6


@kernel(ratio=(0, 1))
def stream(ring, sent, taken, fixed):
    for item in range(ITEMS):
        slot = ring + 16 * (item % SLOTS)
        if shmem.my_pe() == 0:
            cce.spend(2000)
            if not shmem.test(taken, shmem.CMP_GT, item - SLOTS):
                shmem.signal_wait_until(taken, shmem.CMP_GE, item - SLOTS + fixed)
            shmem.p(slot, item, 1)
            shmem.quiet()
            shmem.signal_op(sent, item + 1, shmem.SIGNAL_SET, 1)
        else:
            shmem.signal_wait_until(sent, shmem.CMP_GT, item)
            assert shmem.g(slot, 1) == item
            shmem.signal_op(taken, item + 1, shmem.SIGNAL_SET, 0)


@program(chip="910B1", pes=2)
def main(fixed: bool = False):
    ring, sent, taken = (shmem.zeros(16 * SLOTS, np.int32) for _ in range(3))
    stream[1](ring, sent, taken, fixed)
    acl.synchronize_stream()
