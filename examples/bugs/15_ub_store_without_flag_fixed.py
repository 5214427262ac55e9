"""Set and wait for an event from PIPE_S to PIPE_MTE3."""

import numpy as np

from ascend_models import acl, cce, kernel, program


@kernel(ratio=(0, 1))
def publish(out):
    ub = cce.ubuf(0, np.int32)
    ub[0] = 42
    cce.set_flag(cce.PIPE_S, cce.PIPE_MTE3, 0)
    cce.wait_flag(cce.PIPE_S, cce.PIPE_MTE3, 0)
    cce.copy_ubuf_to_gm(out, ub, 0, 1, 1, 0, 0)


@program(chip="910B1", pes=1)
def main():
    out = acl.malloc(32).cast(np.int32)
    stream = acl.create_stream()
    publish[1, stream](out)
    acl.synchronize_stream(stream)
    assert acl.read(out, 1)[0] == 42
