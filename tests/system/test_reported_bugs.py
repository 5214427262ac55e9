"""Kinds of bug from public reports that need the RTL or a library. Each has its cure beside it."""

import numpy as np
import pytest

from ascend_models import acl, cce, ccu, kernel, program, pto, shmem


def launch(body, blocks=1, ratio=(0, 1)):
    base = acl.get_hardware_sync_addr() if ratio[0] else None

    def entry():
        if base is not None:
            cce.set_ffts_base_addr(base)
        body()

    kernel(ratio=ratio)(entry)[blocks]()
    acl.synchronize_stream()


def words(count=16):
    return shmem.zeros(count, np.int32)


def reset_erases_an_add(faulty):
    counter, me = words(), shmem.my_pe()

    def body():
        for _ in range(2):
            shmem.signal_op(counter, 1, shmem.SIGNAL_ADD, 1 - me)
            shmem.signal_wait_until(counter, shmem.CMP_GE, 1)
            if faulty:
                shmem.signal_op(counter, 0, shmem.SIGNAL_SET, me)
            else:
                shmem.signal_op(counter, -1, shmem.SIGNAL_ADD, me)
            cce.spend(2000)

    launch(body)


def atomic_set_erases_an_add(faulty):
    counter = words()

    def body():
        if shmem.my_pe() == 0:
            for _ in range(2):
                shmem.signal_op(counter, 1, shmem.SIGNAL_ADD, 1)
                cce.spend(2000)
        else:
            shmem.signal_wait_until(counter, shmem.CMP_GE, 1)
            (shmem.atomic_set if faulty else shmem.atomic_swap)(counter, 0, 1)

    launch(body)


def count_runs_ahead(faulty):
    data, signal = words(64), words()

    def body():
        for turn in range(3):
            if shmem.my_pe() == 0:
                shmem.p(data + 16 * turn, 7, 1)
                shmem.signal_op(signal, turn + 1 if faulty else 1, shmem.SIGNAL_ADD, 1)
            else:
                shmem.signal_wait_until(signal, shmem.CMP_GE, turn + 1)
                cce.ld_dev(data + 16 * turn)

    launch(body)


def count_wraps(faulty):
    data, count = words(), words().cast(np.int8 if faulty else np.int16)

    def body():
        if shmem.my_pe() == 0:
            for turn in range(2):
                shmem.p(data + turn, 7, 0)
                shmem.quiet()
                shmem.atomic_add(count, 100, 1)
                shmem.quiet()
        else:
            shmem.wait_until(count, shmem.CMP_GE, 100)
            shmem.wait_until(count, shmem.CMP_GE, 200)
            cce.ld_dev(shmem.ptr(data, 0) + 1)

    launch(body)


def wait_gives_up(faulty):
    data, signal = words(), words()

    def body():
        if shmem.my_pe() == 0:
            cce.spend(3000)
            shmem.p(data, 7, 1)
            shmem.signal_op(signal, 1, shmem.SIGNAL_SET, 1)
            return
        if not shmem.test(signal, shmem.CMP_EQ, 1) and not faulty:
            shmem.signal_wait_until(signal, shmem.CMP_EQ, 1)
        cce.ld_dev(data)

    launch(body)


def quiet_taken_for_a_barrier(faulty):
    inbox, outbox, peer = words(), words(), 1 - shmem.my_pe()

    def body():
        shmem.udma_put_nbi(inbox, outbox, 16, peer)
        shmem.udma_quiet(peer)
        if not faulty:
            shmem.barrier_all_vec()
        cce.ld_dev(inbox)

    launch(body)


def own_wait_for_too_few(faulty):
    data, count = words(64), words()

    def body():
        if me := cce.get_block_idx():
            cce.st_dev(me, data + 16 * me)
            cce.dsb(cce.DSB_DDR)
            cce.atomic_add(count, 1)
            return
        cce.spend(2000)
        while cce.atomic_add(count, 0) < 2 - faulty:
            pass
        for core in (1, 2):
            cce.ld_dev(data + 16 * core)

    launch(body, blocks=3)


def id_of_a_barrier(faulty):
    ready = 14 if faulty else 3

    def body():
        if cce.is_cube():
            cce.ffts_cross_core_sync(cce.PIPE_FIX, cce.ffts_msg(2, ready))
        else:
            pto.syncall()
            cce.wait_flag_dev(ready)

    launch(body, ratio=(1, 2))


def id_in_two_modes(faulty):
    def body():
        for mode in (0, 1) if cce.is_vector() else ():
            cce.ffts_cross_core_sync(cce.PIPE_MTE3, cce.ffts_msg(mode, 3))
            if not faulty:
                cce.wait_flag_dev(3)

    launch(body, ratio=(1, 2))


def mode_outside_its_ratios(faulty):
    def body():
        if cce.is_cube():
            cce.set_intra_block(cce.PIPE_S, 0)
        elif cce.get_subblockid() == 0:
            cce.wait_intra_block(cce.PIPE_S, 0)

    launch(body, ratio=(1, 1 if faulty else 2))


def tile_under_staging(faulty):
    window, source = words(), words()

    def body():
        tile = cce.ubuf(4096 if faulty else 0, np.int32, count=8)
        tile[0] = 7
        cce.pipe_barrier(cce.PIPE_ALL)
        shmem.mte_put_nbi(window, source, 8, 1 - shmem.my_pe(), buf=cce.ubuf(4096), ub_size=64)
        shmem.quiet()
        tile[0]

    launch(body)


def long_queue_hides_nothing(faulty):
    slots = 258
    ring, source = words(slots), words(2 * slots)

    def body():
        for chunk in range(2 * slots * (shmem.my_pe() == 0)):
            if chunk == slots and not faulty:
                shmem.udma_quiet(1)
            shmem.udma_put_nbi(ring + chunk % slots, source + chunk, 1, 1, wqe_pipe=cce.PIPE_S)
        shmem.udma_quiet(1 - shmem.my_pe())

    launch(body)


def host_reads_after_a_failed_mission(faulty):
    def copy():
        source, target, token, size = ccu.load_args(4)
        done = ccu.Event()
        ccu.local_copy(ccu.LocalAddr(target, token), ccu.LocalAddr(source, token), size, done)
        ccu.event_wait(done)

    source, target = acl.malloc(64), acl.malloc(64)
    acl.memset(source, 9, 64)
    ccu.register(copy)[None](source, target, ccu.get_mem_token(source), 0 if faulty else 64)
    acl.synchronize_stream()
    assert (acl.read(target, 64) == 9).all()


BUGS = [
    (reset_erases_an_add, "910B1", "lost-signal", "subtract what the wait used"),
    (atomic_set_erases_an_add, "950", "lost-signal", "can erase the add"),
    (count_runs_ahead, "910B1", "data-race", "does not order them: it can end on signal_op"),
    (count_wraps, "910B1", "data-race", "wait_until at"),
    (wait_gives_up, "910B1", "data-race", "can go on from it with no signal seen"),
    (quiet_taken_for_a_barrier, "950", "data-race", "put a barrier"),
    (own_wait_for_too_few, "950", "data-race", "it can end on atomic_add"),
    (id_of_a_barrier, "910B1", "lost-signal", "the library takes that id"),
    (id_in_two_modes, "910B1", "misuse", "no wait yet for its set in mode 0"),
    (mode_outside_its_ratios, "950", "misuse", "only to 1:2"),
    (tile_under_staging, "910B1", "lost-write", "has staged its transfer"),
    (long_queue_hides_nothing, "950", "data-race", "no udma_quiet(1)"),
    (host_reads_after_a_failed_mission, "950", "misuse", "the length is 0"),
]


@pytest.mark.parametrize(("bug", "chip", "kind", "text"), BUGS, ids=[b[0].__name__ for b in BUGS])
def test_the_bug_is_one_finding_and_its_cure_is_silent(cosim, bug, chip, kind, text):
    def run(faulty):
        return cosim.run(program(chip=chip, pes=2)(lambda: bug(faulty)))

    result = run(True)
    assert [finding.kind for finding in result.findings] == [kind], result.summary()
    assert text in result.findings[0].message
    assert not run(False).findings


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_the_maximum_and_minimum_of_64_bit_words(cosim, dtype):
    def main():
        pair = words().cast(dtype)
        acl.write(pair, [5, 5 << 40])

        def body():
            value = (cce.get_block_idx() + 1) << 40
            cce.atomic_max(pair, value)
            cce.atomic_min(pair + 1, value)

        launch(body, blocks=3)
        return acl.read(pair, 2).tolist()

    result = cosim.run(program(chip="950", pes=2)(main))
    assert (result.findings, result.returns[0]) == ((), [3 << 40, 1 << 40])
