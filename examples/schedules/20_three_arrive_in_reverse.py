"""Three cores queue up, and the order of arrival picks a merge from a table with one bad entry.

It fails only when they come in exactly the reverse of their usual order. Cure: mend the table.
"""

from itertools import permutations

import numpy as np

from ascend_models import acl, cce, kernel, program, shmem


@kernel(ratio=(0, 1))
def queue_up(tickets, order):
    me = cce.get_block_idx()
    cce.spend(2000 * me)
    cce.st_dev(me, order + 16 * cce.atomic_add(tickets, 1))


@program(chip="950", pes=1)
def main(fixed: bool = False):
    tickets, order = shmem.zeros(16, np.int32), shmem.zeros(48, np.int32)
    queue_up[3](tickets, order)
    acl.synchronize_stream()
    merges = list(permutations(range(3)))[: 6 if fixed else 5]
    assert tuple(acl.read(order, 48)[::16]) in merges
