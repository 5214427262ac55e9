"""A receiver that finds no signal yet does other work, and then reads without looking again.

It fails when the sender is late. Cure: wait for the signal.
"""

import numpy as np

from ascend_models import acl, cce, kernel, program, shmem


@kernel(ratio=(0, 1))
def exchange(word, signal, fixed):
    if shmem.my_pe() == 0:
        shmem.p(word, 7, 1)
        shmem.quiet()
        shmem.signal_op(signal, 1, shmem.SIGNAL_SET, 1)
        return
    cce.spend(3000)
    if not shmem.test(signal, shmem.CMP_EQ, 1):
        cce.spend(500)
        if fixed:
            shmem.signal_wait_until(signal, shmem.CMP_EQ, 1)
    assert shmem.g(word, 1) == 7


@program(chip="910B1", pes=2)
def main(fixed: bool = False):
    word, signal = shmem.zeros(16, np.int32), shmem.zeros(16, np.int32)
    exchange[1](word, signal, fixed)
    acl.synchronize_stream()
