"""Wait for a credit from the consumer before running more than a few tiles ahead."""

from ascend_models import acl, cce, kernel, program

READY, CREDIT = 0, 1
TILES = 16
AHEAD = 8


@kernel(ratio=(1, 1))
def pipeline(ffts):
    cce.set_ffts_base_addr(ffts)
    ready = cce.ffts_msg(mode=2, flag_id=READY)
    for tile in range(TILES):
        if cce.is_cube():
            if tile >= AHEAD:
                cce.wait_flag_dev(CREDIT)
            cce.spend(50, cce.PIPE_FIX)
            cce.ffts_cross_core_sync(cce.PIPE_FIX, ready)
        else:
            cce.wait_flag_dev(READY)
            if tile < TILES - AHEAD:
                cce.ffts_cross_core_sync(cce.PIPE_V, cce.ffts_msg(mode=2, flag_id=CREDIT))


@program(chip="910B1", pes=1)
def main():
    stream = acl.create_stream()
    pipeline[2, stream](acl.get_hardware_sync_addr())
    acl.synchronize_stream(stream)
