"""A producer that sets a flag 16 times with no credit back.

The counter holds 15. This consumer keeps up, but nothing makes it, and a slow one ends the kernel
with an exception. Cure: wait for a credit from the consumer before running more than a few tiles
ahead.
"""

from ascend_models import acl, cce, kernel, program

READY = 0
TILES = 16


@kernel(ratio=(1, 1))
def pipeline(ffts):
    cce.set_ffts_base_addr(ffts)
    ready = cce.ffts_msg(mode=2, flag_id=READY)
    for _ in range(TILES):
        if cce.is_cube():
            cce.spend(50, cce.PIPE_FIX)
            cce.ffts_cross_core_sync(cce.PIPE_FIX, ready)  # finding: flag-overflow
        else:
            cce.wait_flag_dev(READY)


@program(chip="910B1", pes=1)
def main():
    stream = acl.create_stream()
    pipeline[2, stream](acl.get_hardware_sync_addr())
    acl.synchronize_stream(stream)
