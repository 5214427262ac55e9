"""A rank with nothing to send returns early, and so skips a barrier.

The others wait for it for ever. Cure: skip only the put.
"""

import numpy as np

from ascend_models import acl, kernel, program, shmem

COUNT = 16


@kernel(ratio=(0, 1))
def exchange(inbox, outbox, count):
    if count == 0:
        return
    shmem.put(inbox, outbox, count, 1 - shmem.my_pe())
    shmem.barrier_all_vec()  # finding: deadlock


@program(chip="910B1", pes=2, pe_range=(2, 2))
def main():
    inbox, outbox = (shmem.zeros(COUNT, np.int32) for _ in range(2))
    exchange[1](inbox, outbox, COUNT if shmem.my_pe() == 0 else 0)
    acl.synchronize_stream()
