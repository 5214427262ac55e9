"""Threads change nothing but the wall time."""

import ctypes

import numpy as np
import pytest

from ascend_cosim import Session
from ascend_cosim.runs.simulator import THREADS
from ascend_cosim.sim.runtime import runtime
from ascend_models import acl, kernel, program, shmem

PART = 16 << 10


@kernel(ratio=(0, 1))
def spread(inbox, outbox, arrived):
    me, count = shmem.my_pe(), shmem.n_pes()
    peers = [peer for peer in range(count) if peer != me]
    for peer in peers:
        shmem.udma_put_nbi(inbox + me * PART, outbox, PART, peer)
    for peer in peers:
        shmem.udma_quiet(peer)
        shmem.signal_op(arrived, 1, shmem.SIGNAL_ADD, peer)
    shmem.signal_wait_until(arrived, shmem.CMP_EQ, count - 1)


@program(chip="950", pes=8)
def gather():
    inbox, outbox = shmem.zeros(8 * PART, np.uint8), shmem.zeros(PART, np.uint8)
    arrived = shmem.zeros(16, np.int32)
    acl.write(outbox, np.random.default_rng(shmem.my_pe()).integers(256, size=PART, dtype=np.uint8))
    spread[1](inbox, outbox, arrived)
    acl.synchronize_stream()
    shmem.control_barrier_all()
    return ctypes.c_int.in_dll(runtime().library, "most_threads_so_far").value


@pytest.mark.parametrize(("seed", "topology"), [(0, "board"), (1, "board"), (2, "switch")])
def test_any_number_gives_the_same_run(seed, topology, monkeypatch):
    outcomes = []
    for threads in (1, 2, 3):
        monkeypatch.setenv(THREADS, str(threads))
        with Session(sim="verilator") as session:
            result = session.run(gather, seed=seed, topology=topology)
        assert result.passed and max(result.returns) == threads
        outcomes.append((result.cycles, result.data_digest, result.links))
    assert outcomes == [outcomes[0]] * 3
