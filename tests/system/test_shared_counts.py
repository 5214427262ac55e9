"""Two senders add to one count each round. In the run they keep in step; a device need not."""

import numpy as np
import pytest

from ascend_models import acl, cce, kernel, program, shmem

ROUNDS = 3
CURES = ["none", "a word each", "acknowledged", "read at the end"]


def own_loop(word, least):
    while cce.ld_dev(word) < least:
        pass


def library_wait(word, least):
    shmem.signal_wait_until(word, shmem.CMP_GE, least)


@kernel(ratio=(0, 1))
def gather(slots, counts, acks, wait, cure):
    me = shmem.my_pe()
    for turn in range(1, ROUNDS + 1):
        if me:
            cce.spend(2000 + 100 * me)
            shmem.p(slots + 16 * (2 * turn + me), turn, 0)
            shmem.quiet()
            shmem.signal_op(counts + 16 * me * (cure == "a word each"), 1, shmem.SIGNAL_ADD, 0)
            if cure == "acknowledged":
                wait(acks, turn)
            continue
        for sender in (1, 2):
            wait(*((counts + 16 * sender, turn) if cure == "a word each" else (counts, 2 * turn)))
        for past in range(1, turn + 1) if turn == ROUNDS else [turn] * (cure != "read at the end"):
            assert [cce.ld_dev(slots + 16 * (2 * past + each)) for each in (1, 2)] == [past, past]
        for sender in (1, 2) * (cure == "acknowledged"):
            shmem.signal_op(acks, turn, shmem.SIGNAL_SET, sender)


@program(chip="910B1", pes=3)
def main(own: int = 0, cure: int = 0):
    slots, counts, acks = (shmem.zeros(256, np.int32) for _ in range(3))
    gather[1](slots, counts, acks, own_loop if own else library_wait, CURES[cure])
    acl.synchronize_device()
    shmem.free(slots)


@pytest.mark.parametrize("own", [0, 1])
def test_a_sender_that_may_run_ahead_is_found_though_it_did_not(cosim, own):
    [finding] = cosim.run(main, params={"own": own}).findings
    assert finding.kind == "lost-signal" and "can fill by running ahead" in finding.message
    for cure in range(1, len(CURES)):
        result = cosim.run(main, params={"own": own, "cure": cure})
        assert not result.findings, result.summary()
