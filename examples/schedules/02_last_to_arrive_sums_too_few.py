"""The core that arrives last sums the parts up to its own, which is all only for the top block.

That block has the most work. It fails when any other is later still. Cure: sum every part.
"""

import numpy as np

from ascend_models import acl, cce, kernel, program, shmem

BLOCKS = 4


@kernel(ratio=(0, 1))
def reduce(parts, arrived, total, fixed):
    me = cce.get_block_idx()
    cce.spend(2000 * me)
    cce.st_dev(1, parts + 16 * me)
    cce.dsb()
    if cce.atomic_add(arrived, 1) == BLOCKS - 1:
        blocks = range(BLOCKS if fixed else me + 1)
        cce.st_dev(sum(cce.ld_dev(parts + 16 * block) for block in blocks), total)


@program(chip="950", pes=1)
def main(fixed: bool = False):
    parts, arrived, total = (shmem.zeros(16 * BLOCKS, np.int32) for _ in range(3))
    reduce[BLOCKS](parts, arrived, total, fixed)
    acl.synchronize_stream()
    assert acl.read(total, 1)[0] == BLOCKS
