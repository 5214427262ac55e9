"""A hard SYNCALL that some cores of the launch skip.

The hardware barrier spans every core of the launch, so the others wait for ever. Cure: let the
cores with no work join the barrier too.
"""

from ascend_models import acl, cce, kernel, program, pto


@kernel(ratio=(0, 1))
def process(ffts, rows):
    cce.set_ffts_base_addr(ffts)
    if cce.get_block_idx() >= rows:
        return
    cce.spend(100, cce.PIPE_V)
    pto.syncall()  # finding: deadlock


@program(chip="910B1", pes=1)
def main(rows: int = 5):
    stream = acl.create_stream()
    process[8, stream](acl.get_hardware_sync_addr(), rows)
    acl.synchronize_stream(stream)
