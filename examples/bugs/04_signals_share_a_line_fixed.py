"""Give each rank's signal a line of its own."""

import numpy as np

from ascend_models import acl, kernel, program, shmem

STRIDE = 16  # int32 words between two signals


@kernel(ratio=(0, 1))
def report_to_root(signals):
    mine = signals + STRIDE * shmem.my_pe()
    shmem.signal_op(mine, 1, shmem.SIGNAL_SET, 0)


@program(chip="910B1", pes=2)
def main():
    signals = shmem.zeros(STRIDE * shmem.n_pes(), np.int32)
    stream = acl.create_stream()
    report_to_root[1, stream](signals)
    acl.synchronize_stream(stream)
