"""The gallery's faults in other shapes. Each is one finding, and its cured form is silent."""

import numpy as np
import pytest

from ascend_models import acl, cce, kernel, program, pto, shmem

LINE = 16
vector_kernel = kernel(ratio=(0, 1))


def launch(body, blocks=1, ratio=(0, 1)):
    kernel(ratio=ratio)(body)[blocks]()
    acl.synchronize_device()


def heap_lines(*counts):
    return [shmem.zeros(count * LINE, np.int32) for count in counts]


def peer():
    return 1 - shmem.my_pe()


def acknowledged_get(faulty):
    source, target, ack = heap_lines(1, 1, 1)

    def body():
        shmem.mte_get_nbi(target, source, LINE, peer())
        if not faulty:
            shmem.quiet()
        shmem.signal_op(ack, 1, shmem.SIGNAL_SET, peer())
        shmem.signal_wait_until(ack, shmem.CMP_EQ, 1)
        cce.st_dev(7, source)

    launch(body)


def stores_then_udma_put(faulty):
    source, target = heap_lines(1, 1)

    def body():
        source[0] = 1
        if not faulty:
            cce.dcci(source)
        shmem.udma_put_nbi(target, source, LINE, peer())
        shmem.udma_quiet(peer())

    launch(body)


def one_signal_over_three_launches(faulty):
    inbox, signal = heap_lines(3, 1)

    @vector_kernel
    def exchange(turn, value):
        shmem.p(inbox + turn * LINE, 5, peer())
        shmem.signal_op(signal, value, shmem.SIGNAL_SET, peer())
        shmem.signal_wait_until(signal, shmem.CMP_GE, value)
        cce.ld_dev(inbox + turn * LINE)

    for turn in range(3):
        exchange[1](turn, 1 if faulty else turn + 1)
        acl.synchronize_device()
        shmem.barrier_all()


def barrier_before_stream_sync(faulty):
    source, target = heap_lines(1, 1)
    vector_kernel(lambda: shmem.put(target, source, LINE, peer()))[1]()
    if not faulty:
        acl.synchronize_device()
    shmem.barrier_all()
    acl.synchronize_device()
    acl.read(target, LINE)


def skipped_host_barrier(faulty):
    if not (faulty and shmem.my_pe() == 1):
        shmem.barrier_all()


def host_rewrites_a_source(faulty):
    source, target = heap_lines(1, 1)

    def body():
        shmem.udma_put_nbi(target, source, LINE, peer())
        if not faulty:
            shmem.udma_quiet(peer())

    launch(body)
    acl.write(source, [1])


def cube_overwrites_what_a_loop_loads(faulty):
    def body():
        ub = cce.ubuf(0, np.int32)
        if cce.is_cube():
            cce.wait_intra_block(cce.PIPE_S, 0)
            cce.spend(1000)
            cce.copy_cbuf_to_ubuf(ub + 8, cce.cbuf(0, np.int32), 0, 1, 1, 0, 0)
        if cce.is_cube() or cce.get_subblockid():
            return
        cce.compute(lambda: np.ones(LINE, np.int32), ub, count=LINE, cycles=1)
        cce.pipe_barrier(cce.PIPE_ALL)
        if faulty:
            cce.set_intra_block(cce.PIPE_S, 0)
        assert sum(ub[i] for i in range(LINE)) == LINE
        if not faulty:
            cce.set_intra_block(cce.PIPE_S, 0)

    launch(body, ratio=(1, 2))


def soft_barrier_on_fresh_memory(faulty):
    slots = shmem.malloc(256) if faulty else shmem.calloc(1, 256)
    launch(lambda: pto.syncall(slots, mode="soft", ub_workspace=cce.ubuf(0)), blocks=4)


def _poll_a_peer(faulty, fetch):
    flag, copy = heap_lines(1, 1)

    def body():
        if shmem.my_pe() == 0:
            with cce.flag_access():
                while not fetch(copy, flag):
                    pass
        elif not faulty:
            cce.spend(3000)
            shmem.signal_op(flag, 1, shmem.SIGNAL_SET, 1)

    launch(body)


def poll_by_udma_get(faulty):
    def fetch(copy, flag):
        shmem.udma_get_nbi(copy, flag, 1, 1)
        shmem.udma_quiet(1)
        return cce.ld_dev(copy)

    _poll_a_peer(faulty, fetch)


def poll_by_mte_get(faulty):
    def fetch(copy, flag):
        shmem.mte_get_nbi(copy, flag, 1, 1)
        shmem.quiet()
        return copy[0]

    _poll_a_peer(faulty, fetch)


def poll_by_compare_swap(faulty):
    _poll_a_peer(faulty, lambda _, flag: shmem.udma_atomic_compare_swap(flag, 1, 2, 1))


VARIANTS = [
    (acknowledged_get, "data-race", "no shmem.quiet() between mte_get_nbi"),
    (stores_then_udma_put, "stale-read", "no dcci of that line"),
    (one_signal_over_three_launches, "lost-signal", "rises with the round"),
    (barrier_before_stream_sync, "data-race", "and barrier_all at"),
    (skipped_host_barrier, "deadlock", "for PE 1 to reach barrier 1"),
    (host_rewrites_a_source, "data-race", "no udma_quiet"),
    (cube_overwrites_what_a_loop_loads, "data-race", "reads bytes 32..35 of aiv0's UB"),
    (soft_barrier_on_fresh_memory, "uninitialised-read", "nobody has written"),
    (poll_by_udma_get, "deadlock", "keeps reading 0"),
    (poll_by_mte_get, "deadlock", "keeps reading 0"),
    (poll_by_compare_swap, "deadlock", "keeps reading 0"),
]


@pytest.mark.parametrize(("host", "kind", "hint"), VARIANTS, ids=[v[0].__name__ for v in VARIANTS])
def test_one_fault_is_one_finding_and_its_cure_is_silent(cosim, host, kind, hint):
    @program(chip="950", pes=2)
    def main(faulty: bool = False):
        host(faulty)

    (finding,) = cosim.run(main, params={"faulty": True}, max_cycles=50_000).findings
    assert finding.kind == kind and hint in finding.message
    assert "whose counter" not in finding.message
    assert {site.file for site in finding.sites} == {__file__}
    for seed in (0, 1):
        assert not cosim.run(main, seed=seed).findings
