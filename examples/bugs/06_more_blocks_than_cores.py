"""A soft SYNCALL over more blocks than the chip has cores.

The last blocks start only when others end, and those wait for them in the barrier. Cure: launch no
more blocks than there are cores, and loop over the work.
"""

import numpy as np

from ascend_models import acl, cce, kernel, program, pto

ROWS = 44


@kernel(ratio=(0, 1))
def process(workspace):
    for _ in range(cce.get_block_idx(), ROWS, cce.get_block_num()):
        cce.spend(100, cce.PIPE_V)
    pto.syncall(workspace, mode="soft")  # finding: deadlock


@program(chip="910B4", pes=1)
def main():
    workspace = acl.malloc(64).cast(np.int32)
    acl.write(workspace, np.zeros(16, np.int32))
    stream = acl.create_stream()
    process[ROWS, stream](workspace)
    acl.synchronize_stream(stream)
