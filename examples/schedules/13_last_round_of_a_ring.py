"""In a ring of eight, a PE that misses a signal catches up in the next round. The last has no next.

Only PE 5 works that way. It fails when PE 4 is late in the last round. Cure: wait in that round.
"""

import numpy as np

from ascend_models import acl, cce, kernel, program, shmem

ROUNDS = 4


@kernel(ratio=(0, 1))
def circulate(signal, fixed):
    me, seen = shmem.my_pe(), 0
    for turn in range(1, ROUNDS + 1):
        shmem.barrier_all_vec()
        shmem.signal_op(signal, turn, shmem.SIGNAL_SET, (me + 1) % shmem.n_pes())
        cce.spend(3000)
        if me != 5 or (fixed and turn == ROUNDS):
            seen = shmem.signal_wait_until(signal, shmem.CMP_GE, turn)
        elif shmem.test(signal, shmem.CMP_GE, turn):
            seen = turn
    assert seen == ROUNDS


@program(chip="950", pes=8)
def main(fixed: bool = False):
    circulate[1](shmem.zeros(16, np.int32), fixed)
    acl.synchronize_stream()
