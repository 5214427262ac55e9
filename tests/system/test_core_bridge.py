"""A core's remote accesses and atomics, which the RTL's bridge carries."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from ascend_models import acl, cce, kernel, program, shmem


def run(cosim, body, blocks=1, chip="910B1", seed=0, expect=()):
    """Launch ``body(here, there)`` on two PEs, and return each one's 64 words."""

    @program(chip=chip, pes=2)
    def main():
        words = shmem.zeros(64, np.int32)
        kernel(ratio=(0, 1))(body)[blocks](words, shmem.ptr(words, 1 - shmem.my_pe()))
        acl.synchronize_stream()
        shmem.barrier_all()
        return acl.read(words, 64)

    result = cosim.run(main, seed=seed)
    assert tuple(finding.kind for finding in result.findings) == expect, result.summary()
    return result.returns


@pytest.mark.parametrize("seed", [0, 1])
def test_neighbour_signal(cosim, seed):
    example = Path(__file__).parents[2] / "examples" / "neighbour_signal.py"
    assert not cosim.run(example, pes=2, seed=seed).findings


@pytest.mark.parametrize("seed", [0, 1])
def test_remote_scalars_and_a_remote_poll(cosim, seed):
    def body(here, there):
        me = shmem.my_pe()
        there[1] = 10 + me
        cce.dcci(there)
        cce.st_dev(20 + me, there + 16)
        cce.dsb(cce.DSB_DDR)
        cce.spend(3000 * me)
        with cce.flag_access():
            cce.st_dev(1, here + 32)
            while there[32] == 0:
                cce.dcci(there + 32)
        cce.st_dev(here[1] + cce.ld_dev(there + 16), here + 48)

    first, second = run(cosim, body, seed=seed)
    assert (list(first[[1, 16, 48]]), list(second[[1, 16, 48]])) == ([11, 21, 31], [10, 20, 31])


def test_remote_strided_copies(cosim):
    def body(here, there):
        ub = cce.ubuf(0)
        for i in range(3):
            ub.cast(np.uint64)[4 * i] = 0x0101010101010101 * (i + 1)
        cce.pipe_barrier(cce.PIPE_ALL)
        remote = there.cast(np.uint8) + 61
        cce.copy_ubuf_to_gm_align(remote, ub, 0, 3, 5, src_stride=32, dst_stride=6)
        cce.pipe_barrier(cce.PIPE_ALL)
        cce.copy_gm_to_ubuf_align(ub + 128, remote + 4, 0, 1, 3)
        cce.pipe_barrier(cce.PIPE_ALL)
        assert [ub[128 + i] for i in range(3)] == [1, 0, 2]

    expected = [0] * 61 + [1] * 5 + [0] + [2] * 5 + [0] + [3] * 5 + [0] * 178
    assert run(cosim, body, seed=1)[0].view(np.uint8).tolist() == expected


@pytest.mark.parametrize("dtype", [np.int16, np.float32, ml_dtypes.bfloat16])
@pytest.mark.parametrize(("mode", "result"), [(cce.set_atomic_add, 12), (cce.set_atomic_max, 3)])
def test_atomic_copies_from_both_pes(cosim, dtype, mode, result):
    def body(here, there):
        ub = cce.ubuf(0, dtype)
        for i in range(32 // ub.itemsize):
            ub[i] = cce.get_block_idx() + 1
        cce.pipe_barrier(cce.PIPE_ALL)
        mode()
        for target in (here, there):
            cce.copy_ubuf_to_gm(target.cast(dtype), ub, 0, 1, 1, 0, 0)
        cce.set_atomic_none()

    for words in run(cosim, body, blocks=3):
        assert set(words[:8].view(dtype).tolist()) == {result}


def test_st_atomic_lands_at_its_dcci(cosim):
    def body(here, _):
        cce.st_atomic(5, here)
        assert cce.ld_dev(here) == 0
        cce.dcci(here)
        assert cce.ld_dev(here) == 5

    run(cosim, body)


@pytest.mark.parametrize("seed", [0, 1])
def test_a_lock_of_atomics_guards_a_counter(cosim, seed):
    def body(here, there):
        words = there if shmem.my_pe() else here
        while cce.atomic_cas(words, 0, 1):
            pass
        cce.st_dev(cce.ld_dev(words + 16) + 1, words + 16)
        cce.dsb(cce.DSB_DDR)
        assert cce.atomic_exch(words, 0) == 1

    assert run(cosim, body, blocks=3, chip="950", seed=seed)[0][16] == 6


def test_the_last_to_arrive_reads_what_all_wrote(cosim):
    def body(here, _):
        cce.st_dev(cce.get_block_idx(), here + 16 + cce.get_block_idx())
        cce.dsb(cce.DSB_DDR)
        if cce.atomic_add(here, 1) == 7:
            cce.st_dev(sum(here[16 + i] for i in range(8)), here + 32)

    assert run(cosim, body, blocks=8, chip="950", seed=3)[0][32] == 28


def test_an_access_outside_the_heap_is_a_fault(cosim):
    run(cosim, lambda _, there: there[-(1 << 28)], expect=("access-fault",))


def by_st_dev(word):
    cce.st_dev(1, word)


def by_write_back(word):
    word[0] = 1
    cce.dcci(word)


def by_copy(word):
    tile = cce.ubuf(0, np.int32)
    tile[0] = 1
    cce.pipe_barrier(cce.PIPE_ALL)
    cce.copy_ubuf_to_gm_align(word, tile, 0, 1, 4)
    cce.pipe_barrier(cce.PIPE_ALL)


@pytest.mark.parametrize("post", [by_st_dev, by_write_back, by_copy])
def test_a_poll_by_atomics_never_undoes_the_store_that_it_waits_for(cosim, post):
    def body(here, there):
        for turn in range(4):
            if cce.get_block_idx():
                while cce.atomic_add(here + 16 * turn, 0) == 0:
                    pass
            else:
                cce.spend(400 + 7 * turn)
                with cce.flag_access():
                    post(here + 16 * turn)

    for words in run(cosim, body, blocks=4, chip="950"):
        assert list(words[::16]) == [1] * 4


def test_a_poll_by_atomics_never_undoes_the_hosts_write(cosim):
    @kernel(ratio=(0, 1))
    def poll(word):
        while cce.atomic_add(word, 0) == 0:
            pass

    @program(chip="950", pes=1)
    def main():
        for delay in range(6):
            block = acl.malloc(192)
            acl.memset(block, 0, 192)
            poll[3]((block + 64).cast(np.int32))
            for _ in range(2 * delay + 4):
                acl.malloc(64)
            with cce.flag_access():
                acl.write(block + 61, np.arange(1, 71, dtype=np.uint8))
            acl.synchronize_stream()
            assert list(acl.read(block + 60, 72)) == [*range(71), 0]

    result = cosim.run(main)
    assert not result.findings, result.summary()


@pytest.mark.parametrize(
    "arrive", [shmem.atomic_or, shmem.atomic_swap, shmem.udma_atomic_fetch_add]
)
@pytest.mark.parametrize("least", [1, 2])
def test_a_wait_can_end_on_the_earlier_of_two_atomics(cosim, arrive, least):
    def body(here, there):
        if shmem.my_pe():
            arrive(here, 1, 0)
            shmem.p(here + 16, 5, 0)
            arrive(here, 2, 0)
        else:
            cce.spend(5000)
            shmem.wait_until(here, shmem.CMP_GE, least)
            cce.ld_dev(here + 16)

    run(cosim, body, chip="950", expect=("data-race",) * (least == 1))


@pytest.mark.parametrize("looks", [False, True])
def test_an_atomic_orders_nothing_if_its_value_is_thrown_away(cosim, looks):
    @kernel(ratio=(0, 1))
    def count(words):
        if cce.get_block_idx():
            cce.st_dev(7, words + 16)
            cce.dsb(cce.DSB_DDR)
            cce.atomic_add(words, 1)
            return
        cce.spend(2000)
        if looks:
            assert cce.atomic_add(words, 1) == 1
        else:
            cce.atomic_add(words, 1)
        cce.ld_dev(words + 16)

    @program(chip="950", pes=1)
    def main():
        count[2](shmem.zeros(32, np.int32))
        acl.synchronize_stream()

    assert [each.kind for each in cosim.run(main).findings] == ["data-race"] * (not looks)
