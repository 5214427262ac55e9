"""A core that has finished takes its neighbour's tile if that is untouched, but writes its own.

It fails when a core is so late that its tile is stolen. Cure: write the tile that was taken.
"""

import numpy as np

from ascend_models import acl, cce, kernel, program, shmem

BLOCKS = 6


@kernel(ratio=(0, 1))
def fill(claims, tiles, fixed):
    me = cce.get_block_idx()
    for tile in (me, (me + 1) % BLOCKS):
        if cce.atomic_add(claims + 16 * tile, 1) == 0:
            cce.spend(2000)
            cce.st_dev(1, tiles + 16 * (tile if fixed else me))


@program(chip="950", pes=1)
def main(fixed: bool = False):
    claims, tiles = shmem.zeros(16 * BLOCKS, np.int32), shmem.zeros(16 * BLOCKS, np.int32)
    fill[BLOCKS](claims, tiles, fixed)
    acl.synchronize_stream()
    assert acl.read(tiles, 16 * BLOCKS)[::16].all()
