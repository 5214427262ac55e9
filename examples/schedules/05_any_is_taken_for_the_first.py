"""The root waits for any signal, and takes it that PE 1's came, since PE 2 has more to do.

It fails when PE 1 is late. Cure: use the index that the wait returns.
"""

import numpy as np

from ascend_models import acl, cce, kernel, program, shmem


@kernel(ratio=(0, 1))
def gather(inbox, signals, fixed):
    me = shmem.my_pe()
    if me:
        cce.spend(4000 * (me - 1))
        shmem.p(inbox + 16 * (me - 1), me, 0)
        shmem.quiet()
        shmem.signal_op(signals + me - 1, 1, shmem.SIGNAL_ADD, 0)
        return
    came = shmem.wait_until_any(signals, 2, None, shmem.CMP_EQ, 1)
    first = came if fixed else 0
    assert shmem.g(inbox + 16 * first, 0) == first + 1


@program(chip="910B1", pes=3)
def main(fixed: bool = False):
    inbox, signals = shmem.zeros(32, np.int32), shmem.zeros(16, np.int32)
    gather[1](inbox, signals, fixed)
    acl.synchronize_stream()
