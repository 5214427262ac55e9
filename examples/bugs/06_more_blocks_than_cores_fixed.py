"""Launch no more blocks than there are cores, and loop over the work."""

import numpy as np

from ascend_models import acl, cce, kernel, program, pto

ROWS = 44


@kernel(ratio=(0, 1))
def process(workspace):
    for _ in range(cce.get_block_idx(), ROWS, cce.get_block_num()):
        cce.spend(100, cce.PIPE_V)
    pto.syncall(workspace, mode="soft")


@program(chip="910B4", pes=1)
def main():
    workspace = acl.malloc(64).cast(np.int32)
    acl.write(workspace, np.zeros(16, np.int32))
    stream = acl.create_stream()
    process[min(ROWS, acl.get_chip().vectors), stream](workspace)
    acl.synchronize_stream(stream)
