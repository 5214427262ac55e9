"""Each round signals its own number, so no wait can be met by the round before."""

import numpy as np

from ascend_models import acl, cce, kernel, program, shmem

COUNT, ROUNDS = 16, 2


@kernel(ratio=(0, 1))
def send(inbox, outbox, ready):
    for turn in range(ROUNDS):
        shmem.put(inbox + turn * COUNT, outbox + turn * COUNT, COUNT, 1)
        shmem.signal_op(ready, turn + 1, shmem.SIGNAL_SET, 1)


@kernel(ratio=(0, 1))
def receive(inbox, ready):
    for turn in range(ROUNDS):
        shmem.signal_wait_until(ready, shmem.CMP_GE, turn + 1)
        print("round", turn, "got", cce.ld_dev(inbox + turn * COUNT))
        cce.spend(1000)


@program(chip="910B1", pes=2, pe_range=(2, 2))
def main():
    inbox, outbox, ready = (shmem.zeros(ROUNDS * COUNT, np.int32) for _ in range(3))
    if shmem.my_pe() == 0:
        acl.write(outbox, np.arange(ROUNDS * COUNT, dtype=np.int32))
        send[1](inbox, outbox, ready)
    else:
        receive[1](inbox, ready)
    acl.synchronize_stream()
