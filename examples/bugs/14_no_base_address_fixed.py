"""Pass the sync address to the kernel, and set it on every core first."""

from ascend_models import acl, cce, kernel, program


@kernel(ratio=(0, 1))
def meet(ffts):
    cce.set_ffts_base_addr(ffts)
    cce.ffts_cross_core_sync(cce.PIPE_MTE3, cce.ffts_msg(mode=0, flag_id=0))
    cce.wait_flag_dev(0)


@program(chip="910B1", pes=1)
def main():
    stream = acl.create_stream()
    meet[4, stream](acl.get_hardware_sync_addr())
    acl.synchronize_stream(stream)
