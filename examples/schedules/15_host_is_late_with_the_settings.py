"""A host launches a kernel, and then sends a setting that the kernel needs only after a while.

The kernel falls back on a default. It fails when the host is late. Cure: send the setting first.
"""

import numpy as np

from ascend_models import acl, cce, kernel, program, shmem


@kernel(ratio=(0, 1))
def scale(setting, result):
    cce.spend(5000)
    cce.st_dev(3 if shmem.test(setting, shmem.CMP_EQ, 3) else 1, result)


@program(chip="910B1", pes=2)
def main(fixed: bool = False):
    setting, result = shmem.zeros(16, np.int32), shmem.zeros(16, np.int32)
    if not fixed:
        scale[1](setting, result)
    with cce.flag_access():
        acl.write(setting, [3])
    if fixed:
        scale[1](setting, result)
    acl.synchronize_stream()
    assert acl.read(result, 1)[0] == 3
