"""Cross-core flags on 910B, with no base address.

On 910B a flag is a store into a register window that each core has to be told about. Cure: pass the
sync address to the kernel, and set it on every core first.
"""

from ascend_models import acl, cce, kernel, program


@kernel(ratio=(0, 1))
def meet():
    cce.ffts_cross_core_sync(cce.PIPE_MTE3, cce.ffts_msg(mode=0, flag_id=0))  # finding: misuse
    cce.wait_flag_dev(0)


@program(chip="910B1", pes=1)
def main():
    stream = acl.create_stream()
    meet[4, stream]()
    acl.synchronize_stream(stream)
