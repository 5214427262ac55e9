"""A watcher cancels a job that is not done, which is right only if it has not started either.

It fails when the worker is late in the middle of the job. Cure: cancel by compare-and-swap.
"""

import numpy as np

from ascend_models import acl, cce, kernel, program, shmem

NEW, STARTED, DONE, CANCELLED = range(4)


@kernel(ratio=(0, 1))
def work_or_watch(state, runs, fixed):
    if cce.get_block_idx() == 0:
        if cce.atomic_cas(state, NEW, STARTED) == NEW:
            cce.atomic_add(runs, 1)
            cce.atomic_cas(state, STARTED, DONE)
        return
    cce.spend(5000)
    found = cce.atomic_cas(state, NEW, CANCELLED)
    if found == NEW or (found != DONE and not fixed):
        cce.atomic_add(runs, 1)


@program(chip="950", pes=4)
def main(fixed: bool = False):
    state, runs = shmem.zeros(16, np.int32), shmem.zeros(16, np.int32)
    work_or_watch[2](state, runs, fixed)
    acl.synchronize_stream()
    assert acl.read(runs, 1)[0] == 1
