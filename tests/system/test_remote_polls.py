"""A PE polls a flag in its peer's memory, with no annotation."""

import numpy as np
import pytest

from ascend_models import acl, cce, kernel, program, shmem


def by_load(flag, local):
    return cce.ld_dev(shmem.ptr(flag, 0))


def by_g(flag, local):
    return shmem.g(flag, 0)


def into_ub(flag, local):
    shmem.mte_get_nbi(cce.ubuf(0, np.int32), flag, 1, 0)
    cce.pipe_barrier(cce.PIPE_ALL)
    return cce.ubuf(0, np.int32)[0]


def through_memory(flag, local):
    shmem.mte_get_nbi(local, flag, 1, 0)
    shmem.quiet()
    return local[0]


def by_udma(flag, local):
    shmem.udma_get_nbi(local, flag, 1, 0)
    shmem.udma_quiet(0)
    return cce.ld_dev(local)


@kernel(ratio=(0, 1))
def hand_over(data, flag, local, read, least, start):
    if shmem.my_pe() == 0:
        cce.spend(500)
        for word, value in ((flag, 1), (data, 5), (flag, 2)):
            cce.st_dev(value, word)
            cce.dsb(cce.DSB_DDR)
        return
    cce.spend(start)
    while read(flag, local) < least:
        pass
    shmem.g(data, 0)


READS = [by_load, by_g, into_ub, through_memory, by_udma]


@program(chip="950", pes=2)
def main(way: int = 0, least: int = 2, start: int = 0):
    data, flag, local = (shmem.zeros(16, np.int32) for _ in range(3))
    hand_over[1](data, flag, local, READS[way], least, start)
    acl.synchronize_device()


@pytest.mark.parametrize("way", range(len(READS)), ids=[each.__name__ for each in READS])
def test_it_orders_what_came_before_the_value_that_it_waits_for(cosim, way):
    for start in (0, 3000):
        result = cosim.run(main, params={"way": way, "start": start})
        assert not result.findings, result.summary()
    [race] = cosim.run(main, params={"way": way, "start": 3000, "least": 1}).findings
    assert race.kind == "data-race" and "it can end on st_dev" in race.message
    [hang] = cosim.run(main, params={"way": way, "least": 3}).findings
    assert hang.kind == "deadlock" and "nothing can progress" in hang.message


@pytest.mark.parametrize(
    "options",
    [{"sim": "icarus"}, pytest.param({"waves": True}, marks=pytest.mark.long), {"check": False}],
    ids=str,
)
def test_trials_leave_the_run_as_it_was(cosim, tmp_path, options):
    usual = cosim.run(main, params={"way": 2})
    other = cosim.run(main, params={"way": 2}, out=tmp_path, **options)
    assert not other.findings, other.summary()
    assert (other.cycles, other.data_digest) == (usual.cycles, usual.data_digest)
