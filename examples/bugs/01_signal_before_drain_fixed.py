"""Drain the pipes with `shmem.quiet()` between the copy and the signal."""

import numpy as np

from ascend_models import acl, cce, kernel, program, shmem

COUNT = 64


@kernel(ratio=(0, 1))
def send(inbox, outbox, ready):
    shmem.mte_put_nbi(inbox, outbox, COUNT, 1)
    shmem.quiet()
    shmem.signal_op(ready, 1, shmem.SIGNAL_SET, 1)


@kernel(ratio=(0, 1))
def receive(inbox, ready):
    shmem.signal_wait_until(ready, shmem.CMP_EQ, 1)
    print("last word:", cce.ld_dev(inbox + COUNT - 1))


@program(chip="910B1", pes=2, pe_range=(2, 2))
def main():
    inbox, outbox, ready = (shmem.zeros(COUNT, np.int32) for _ in range(3))
    stream = acl.create_stream()
    if shmem.my_pe() == 0:
        acl.write(outbox, np.arange(COUNT, dtype=np.int32))
        send[1, stream](inbox, outbox, ready)
    else:
        receive[1, stream](inbox, ready)
    acl.synchronize_stream(stream)
