"""Collect only the credits that are still out."""

from ascend_models import acl, cce, kernel, program

READY, CREDIT = 0, 1
SLOTS = 4


@kernel(ratio=(1, 1))
def pipeline(ffts, tiles):
    cce.set_ffts_base_addr(ffts)
    ready, credit = (cce.ffts_msg(mode=2, flag_id=flag) for flag in (READY, CREDIT))
    if not cce.is_cube():
        for _ in range(tiles):
            cce.wait_flag_dev(READY)
            cce.ffts_cross_core_sync(cce.PIPE_V, credit)
        return
    for tile in range(tiles):
        if tile >= SLOTS:
            cce.wait_flag_dev(CREDIT)
        cce.ffts_cross_core_sync(cce.PIPE_FIX, ready)
    for _ in range(min(tiles, SLOTS)):
        cce.wait_flag_dev(CREDIT)


@program(chip="910B1", pes=1)
def main(tiles: int = 3):
    stream = acl.create_stream()
    pipeline[2, stream](acl.get_hardware_sync_addr(), tiles)
    acl.synchronize_stream(stream)
