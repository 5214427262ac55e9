"""A lock or a flag that is taken by an atomic, and given by a plain write with no annotation."""

import numpy as np
import pytest

from ascend_models import acl, cce, kernel, program
from tests.models.check.test_own_waits import copy_out, put, store

GIVE = [put, store, copy_out]
TAKE = [lambda lock: cce.atomic_cas(lock, 0, 1), lambda lock: cce.atomic_exch(lock, 1)]


@kernel(ratio=(0, 1))
def count(lock, total, give, take, sets_up):
    if sets_up and not cce.get_block_idx():
        give(lock, 0)
    for _ in range(2):
        while take(lock):
            pass
        put(total, cce.ld_dev(total) + 1)
        give(lock, 0)


@kernel(ratio=(0, 1))
def hand_over(flag, data, give):
    if cce.get_block_idx() == 0:
        cce.spend(500)
        put(data, 6)
        give(flag, 1)
    elif cce.get_block_idx() == 1:
        while cce.atomic_cas(flag, 1, 0) != 1:
            pass
        cce.ld_dev(data)


@program(chip="950", pes=1)
def main(give: int = 0, take: int = 0, sets_up: int = 0):
    data = acl.malloc(1024).cast(np.int32)
    acl.write(data, np.zeros(256, np.int32))
    count[3](data, data + 64, GIVE[give], TAKE[take], sets_up)
    hand_over[2](data + 128, data + 192, GIVE[give])
    acl.synchronize_device()
    return int(acl.read(data + 64, 1)[0])


@pytest.mark.parametrize("take", range(len(TAKE)))
@pytest.mark.parametrize("give", range(len(GIVE)))
def test_it_needs_no_annotation(cosim, give, take):
    for seed in range(3):
        result = cosim.run(main, params={"give": give, "take": take}, seed=seed)
        assert not result.findings, result.summary()
        assert list(result.returns) == [6]


def test_setting_a_lock_up_races_with_taking_it(cosim):
    assert "data-race" in {each.kind for each in cosim.run(main, params={"sets_up": 1}).findings}
