"""A core that reads "no leader" makes itself the leader, in a second step.

The cores come at different times. It fails when the first is late between the two steps.
Cure: one compare-and-swap.
"""

import numpy as np

from ascend_models import acl, cce, kernel, program, shmem


@kernel(ratio=(0, 1))
def elect(leader, leaders, fixed):
    me = cce.get_block_idx()
    cce.spend(1500 * me)
    if cce.atomic_cas(leader, 0, me + 1 if fixed else 0) == 0:
        cce.atomic_max(leader, me + 1)
        cce.atomic_add(leaders, 1)


@program(chip="950", pes=1)
def main(fixed: bool = False):
    leader, leaders = shmem.zeros(16, np.int32), shmem.zeros(16, np.int32)
    elect[8](leader, leaders, fixed)
    acl.synchronize_stream()
    assert acl.read(leaders, 1)[0] == 1
