"""A reader tries the primary's result, then the spare's, and only then works it out, wrongly.

It fails only when both the primary and the spare are late. Cure: mend the last path.
"""

import numpy as np

from ascend_models import acl, cce, kernel, program, shmem


@kernel(ratio=(0, 1))
def look_up(primary, spare, answer, fixed):
    me = cce.get_block_idx()
    if me == 0:
        cce.atomic_add(primary, 42)
    elif me == 1:
        cce.atomic_add(spare, 42)
    else:
        cce.spend(3000)
        found = cce.atomic_add(primary, 0)
        if not found:
            found = cce.atomic_add(spare, 0)
        cce.st_dev(found or (42 if fixed else 41), answer)


@program(chip="950", pes=1)
def main(fixed: bool = False):
    primary, spare, answer = (shmem.zeros(16, np.int32) for _ in range(3))
    look_up[3](primary, spare, answer, fixed)
    acl.synchronize_stream()
    assert acl.read(answer, 1)[0] == 42
