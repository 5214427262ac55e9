"""Threads, and PEs that run ahead of each other, change nothing but the wall time."""

import ctypes
import threading

import numpy as np
import pytest

from ascend_cosim import Session
from ascend_cosim.runs.simulator import THREADS
from ascend_cosim.sim.runtime import runtime
from ascend_cosim.support.errors import SimulatorError
from ascend_hdl.formats import ccu_ports
from ascend_models import acl, cce, kernel, program, shmem, workloads
from ascend_models.engine.process import current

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


@program(chip="950", pes=8)
def traced(breaks: bool = False):
    """PE 0 returns the CCUs' transfers as they were handled, and whether any was on a helper."""
    seen, main_thread, on_a_helper = [], threading.get_ident(), []

    def note(record):
        seen.append((record.cycle, record.pe, record.payload))
        if threading.get_ident() != main_thread:
            on_a_helper.append(record)
            if breaks:
                raise LookupError("a handler broke")

    if acl.get_device() == 0:
        current().world.scheduler.on_record(ccu_ports.TRANSFER, note, passive=True)
    workloads.load("ccu-allreduce").main(size=256 << 10)
    return seen, bool(on_a_helper)


def test_a_helper_handles_the_trace_as_the_main_thread_would(monkeypatch):
    outcomes = []
    for threads in (1, 2):
        monkeypatch.setenv(THREADS, str(threads))
        with Session(sim="verilator") as session:
            result = session.run(traced)
        assert result.passed, result.errors
        transfers, used_a_helper = result.returns[0]
        assert transfers and used_a_helper == (threads == 2)
        outcomes.append((result.cycles, result.waits, result.critical_path, transfers))
    assert outcomes[0] == outcomes[1]


def test_an_error_on_a_helper_is_not_lost(monkeypatch):
    monkeypatch.setenv(THREADS, "2")
    with Session(sim="verilator") as session:
        with pytest.raises(SimulatorError, match="LookupError: a handler broke"):
            session.run(traced, params={"breaks": True})


@kernel(ratio=(0, 1))
def watch_from_afar(inbox, outbox, done):
    """Each PE polls a word in the next one's memory, which a third PE's put ends by writing."""
    me, count = shmem.my_pe(), shmem.n_pes()
    shmem.udma_put_nbi(inbox, outbox, (1 + me) * PART, (me + 2) % count)
    shmem.udma_quiet((me + 2) % count)
    shmem.signal_op(done, 1, shmem.SIGNAL_SET, (me + 2) % count)
    theirs = shmem.ptr(done, (me + 1) % count)
    while theirs[0] != 1:
        cce.dcci(theirs)


def watching():
    inbox, outbox = (shmem.zeros(8 * PART, np.uint8) for _ in range(2))
    watch_from_afar[1](inbox, outbox, shmem.zeros(16, np.int32))
    acl.synchronize_stream()
    shmem.control_barrier_all()


@program(chip="950", pes=8)
def either_way(name: str, lockstep: bool):
    if lockstep:
        current().world.couple_pes()
    if name == "watching":
        watching()
    else:
        workloads.load(name).main(size=PART)
    return current().world.couplings


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("allgather", {}),
        ("allgather", {"seed": 3, "timing": "device"}),
        ("ccu-allreduce", {"seed": 1}),
        ("ccu-alltoall", {"topology": "switch", "timing": "device"}),
        ("mte-allgather", {"seed": 2, "topology": "switch"}),
        ("watching", {"timing": "device"}),
    ],
)
def test_running_ahead_gives_the_run_of_pes_in_lockstep(name, options):
    with Session(sim="verilator") as session:
        ahead, together = (
            session.run(either_way, params={"name": name, "lockstep": each}, **options)
            for each in (False, True)
        )
    assert ahead.passed, ahead.errors
    assert min(ahead.returns) == 0 < min(together.returns)
    for field in ("cycles", "data_digest", "links", "waits", "findings"):
        assert getattr(ahead, field) == getattr(together, field), field
