"""A waiting core notes each try in a log that has room for 256.

It fails only when the other PE is over 100,000 cycles late. Cure: wrap round.
"""

import numpy as np

from ascend_models import acl, cce, kernel, program, shmem

ROOM = 256


@kernel(ratio=(0, 1))
def meet(signal, log, fixed):
    shmem.signal_op(signal, 1, shmem.SIGNAL_SET, 1 - shmem.my_pe())
    tries = 0
    while not shmem.test(signal, shmem.CMP_EQ, 1):
        cce.st_dev(tries, log + (tries % ROOM if fixed else tries))
        cce.spend(400)
        tries += 1


@program(chip="910B1", pes=2)
def main(fixed: bool = False):
    log = acl.malloc(4 * ROOM).cast(np.int32)
    meet[1](shmem.zeros(16, np.int32), log, fixed)
    acl.synchronize_stream()
