"""A core's reducing copy to its own PE, which meets those that the RTL carries out."""

import ml_dtypes
import numpy as np
import pytest

from ascend_models import acl, cce, ccu, kernel, program, shmem
from ascend_models.shmem import Opcode, ReduceOpcode, WorkRequest
from tests.models.harness import passes, symmetric

WORDS, REMOTE_ADDS, LOCAL_ADDS = 256, 6, 150
BYTES = 4 * WORDS


def load(data, size=BYTES):
    cce.copy_gm_to_ubuf_align(cce.ubuf(), data, 0, 1, size)
    cce.pipe_barrier(cce.PIPE_ALL)


@kernel(ratio=(0, 1))
def add_by_copies(total, ones, times, pause):
    load(ones)
    cce.set_atomic_add(np.int32)
    for _ in range(times):
        cce.copy_ubuf_to_gm_align(total, cce.ubuf(), 0, 1, BYTES)
        cce.pipe_barrier(cce.PIPE_ALL)
        cce.spend(pause)
    cce.set_atomic_none()


def by_copies(total, ones):
    add_by_copies[1](shmem.ptr(total, 0), ones, REMOTE_ADDS, 100)


def by_udma(total, ones):
    @kernel(ratio=(0, 1))
    def post():
        for _ in range(REMOTE_ADDS):
            request = WorkRequest(Opcode.WRITE, total, [(ones, BYTES)], reduce=ReduceOpcode.ADD)
            shmem.udma_post_send(request, 0)
            shmem.udma_quiet(0)

    post[1]()


def by_atomics(total, ones):
    @kernel(ratio=(0, 1))
    def add():
        for _ in range(REMOTE_ADDS):
            cce.atomic_add(shmem.ptr(total, 0) + 2 * cce.get_block_idx(), 1)

    add[4]()


@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.parametrize(
    ("remote", "words"), [(by_copies, WORDS), (by_udma, WORDS), (by_atomics, 4)]
)
def test_no_add_is_lost_among_a_peers(cosim, remote, words, seed):
    def main():
        total, ones = symmetric(np.zeros(WORDS, np.int32)), symmetric(np.ones(WORDS, np.int32))
        if shmem.my_pe():
            remote(total, ones)
        else:
            add_by_copies[2](total, ones, LOCAL_ADDS // 2, 0)
        acl.synchronize_stream()
        shmem.control_barrier_all()
        return int(acl.read(total, WORDS).sum())

    sums = passes(cosim, main, seed=seed, check=seed == 0 and remote is not by_atomics)
    assert sums[0] == LOCAL_ADDS * WORDS + REMOTE_ADDS * words


def test_no_add_is_lost_among_a_ccus(cosim):
    def adds():
        total, ones, token = ccu.load_args(3)
        ends, done = (ccu.LocalAddr(total, token), ccu.LocalAddr(ones, token)), ccu.Event()
        for _ in range(REMOTE_ADDS):
            ccu.local_reduce(*ends, BYTES, np.int32, "sum", done)
            ccu.event_wait(done)

    def main():
        total, ones = symmetric(np.zeros(WORDS, np.int32)), symmetric(np.ones(WORDS, np.int32))
        ccu.register(adds)(total, ones, ccu.get_mem_token(total))
        add_by_copies[2, acl.create_stream()](total, ones, LOCAL_ADDS // 2, 0)
        acl.synchronize_device()
        return set(acl.read(total, WORDS).tolist())

    assert passes(cosim, main, pes=1, check=False) == [{LOCAL_ADDS + REMOTE_ADDS}]


@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.float16, np.float32, ml_dtypes.bfloat16])
def test_its_arithmetic_is_the_rtls(cosim, dtype):
    """Random bits hold NaNs and subnormals. The first elements are zeros of each sign."""
    size, modes = 2048, (cce.set_atomic_add, cce.set_atomic_max, cce.set_atomic_min)
    old, new = np.random.default_rng(0).integers(0, 256, (2, size), np.uint8).view(dtype)
    old[:4], new[:4] = [0.0, 0.0, -0.0, -0.0], [0.0, -0.0, 0.0, -0.0]

    @kernel(ratio=(0, 1))
    def reduce(targets, source):
        load(source, size)
        for index, mode in enumerate(modes):
            mode(dtype)
            cce.copy_ubuf_to_gm_align(targets + index * size, cce.ubuf(), 0, 1, size)
        cce.set_atomic_none()

    def main():
        targets, source = symmetric(np.tile(old, 3).view(np.uint8)), symmetric(new.view(np.uint8))
        for pe in range(2 * (shmem.my_pe() == 0)):
            reduce[1](shmem.ptr(targets, pe), source)
        acl.synchronize_stream()
        shmem.control_barrier_all()
        return acl.read(targets, 3 * size).tobytes()

    in_memory, in_the_rtl = passes(cosim, main, chip="910B1")
    assert in_memory == in_the_rtl != np.tile(old, 3).tobytes()


def test_a_copy_to_a_peer_is_no_faster_than_its_pipe(cosim):
    def main():
        data = symmetric(np.ones(WORDS, np.int32))
        if shmem.my_pe():
            add_by_copies[1](shmem.ptr(data, 0), data, 1, 0)
            acl.synchronize_stream()
        shmem.control_barrier_all()

    result = cosim.run(program(chip="910B1", pes=2)(main), timing={"copy_out_bytes": 1})
    assert result.passed and BYTES < result.device_cycles < BYTES + 200
