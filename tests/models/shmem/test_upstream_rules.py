"""What fails with the vendor's libraries has a finding here, and its cure has none."""

from functools import partial

import numpy as np
import pytest

from ascend_models import acl, cce, kernel, pto, shmem
from ascend_models.shmem import TEAM_WORLD, NonContiguousCopyParam
from tests.models.harness import fails, on_device, passes, symmetric, warns

A2, A5 = {"chip": "910B1"}, {"chip": "950"}
ALONE = {**A2, "pes": 1}


def peer():
    return 1 - shmem.my_pe()


def words(count=64, dtype=np.int32):
    return shmem.zeros(count, dtype)


def on_pe_0(body, **launch):
    if shmem.my_pe() == 0:
        on_device(body, **launch)
    shmem.barrier_all()


def two_adds(fixed):
    totals = words()

    def body():
        shmem.atomic_add(totals, 3, 1)
        shmem.atomic_add(totals + 16, 3 if fixed else 500, 1)

    on_pe_0(body)


def add_then_put(fixed):
    total, inbox, outbox = words(), words(), words()

    def body():
        shmem.atomic_add(total, 3, 1)
        if fixed:
            shmem.quiet()
        shmem.put(inbox, outbox, 8, 1)

    on_pe_0(body)


def iput_then_signal(fixed):
    inbox, outbox, signal = words(), words(), words()

    def body():
        if shmem.my_pe() == 0:
            shmem.iput(inbox, outbox, 2, 1, 8, 1)
            if fixed:
                shmem.quiet()
            shmem.signal_op(signal, 1, shmem.SIGNAL_SET, 1)
        else:
            shmem.signal_wait_until(signal, shmem.CMP_EQ, 1)
            shmem.g(inbox + 14, 1)

    on_device(body)


def iget_then_load(fixed):
    inbox, outbox = words(), words()

    def body():
        shmem.iget(inbox, outbox, 1, 2, 8, 1)
        if fixed:
            shmem.quiet()
        return inbox[7]

    on_pe_0(body)


def host_get(fixed):
    inbox, outbox = words(), words()
    shmem.getmem(inbox, outbox, 64, peer())
    if fixed:
        acl.synchronize_stream(shmem.get_default_stream())
    acl.read(inbox, 1)
    shmem.barrier_all()


def host_p_then_g(fixed):
    word = words()
    shmem.p(word, 1, peer())
    if fixed:
        acl.synchronize_device()
    shmem.g(word, peer())
    shmem.barrier_all()


def put_then_finalize(fixed):
    inbox, outbox = words(), words()
    if shmem.my_pe() == 0:
        shmem.put(inbox, acl.malloc(64).cast(outbox.dtype), 8, 1)
    if fixed:
        shmem.barrier_all()
    shmem.finalize()


def without_udma(call):
    def main(fixed):
        shmem.init_attr(data_op_engine_type=None if fixed else shmem.DATA_OP_MTE)
        call(words())
        shmem.udma_quiet(peer())

    return main


def signed_swap(fixed):
    (shmem.atomic_swap if fixed else shmem.mte_atomic_swap)(words(), 1, peer())


def generic_float_fetch_add(fixed):
    total = symmetric(np.array([0.25], np.float32))
    assert (shmem.mte_atomic_fetch_add if fixed else shmem.atomic_fetch_add)(
        total, 1.5, peer()
    ) == 0.25
    shmem.mte_atomic_inc(total, peer())
    assert shmem.mte_atomic_fetch(total, peer()) == 2.75


def one_team_on_two_streams(fixed):
    """The first kernel is long over when the second starts, but nothing says so."""
    first, second, done = acl.create_stream(), acl.create_stream(), acl.create_event()
    kernel(ratio=(0, 1))(shmem.barrier_all)[1, first]()
    acl.record_event(done, first)
    kernel(ratio=(0, 1))(cce.spend)[1, second](20_000)
    if fixed:
        acl.stream_wait_event(second, done)
    kernel(ratio=(0, 1))(shmem.barrier_all)[1, second]()
    acl.synchronize_device()


def both_vector_cores_count_blocks(fixed):
    workspace = words()

    def body():
        if cce.get_subblockid() == 0 or not fixed:
            pto.syncall(workspace, mode="soft")

    on_device(body, 2, (1, 2))


def many_streams(fixed):
    acl.destroy_stream(acl.create_stream())
    for _ in range(1983 if fixed else 1984):
        acl.create_stream()


ERRORS = [
    (many_streams, ALONE, "misuse", "1984 streams"),
    (two_adds, A2, "data-race", "between atomic_add"),
    (add_then_put, A2, "data-race", "between atomic_add"),
    (iput_then_signal, A2, "data-race", "between iput"),
    (iget_then_load, A2, "data-race", "between iget"),
    (host_get, A2, "data-race", "synchronize_stream(shmem.get_default_stream())"),
    (host_p_then_g, A2, "data-race", "synchronize_stream(shmem.get_default_stream())"),
    (put_then_finalize, A2, "access-fault", "finalize"),
    (without_udma(lambda p: shmem.udma_atomic_inc(p, peer())), A5, "misuse", "DATA_OP_UDMA"),
    (without_udma(lambda p: shmem.atomic_or(p, 1, peer())), A5, "misuse", "DATA_OP_UDMA"),
    (signed_swap, A5, "misuse", "takes uint32, uint64, not int32"),
    (generic_float_fetch_add, A5, "misuse", "not float32"),
    (one_team_on_two_streams, A2, "misuse", "can run at the same time"),
    (both_vector_cores_count_blocks, A2, "misuse", "pass used_cores=4"),
]


@pytest.mark.parametrize(("main", "options", "kind", "text"), ERRORS)
def test_an_error_and_its_cure(cosim, main, options, kind, text):
    fails(cosim, lambda: main(False), kind, text, **options)
    passes(cosim, lambda: main(True), **options)


def many_teams(fixed):
    for _ in range(63 if fixed else 64):
        shmem.team_split_strided(TEAM_WORLD, 0, 1, 2)


def uneven_teams(fixed):
    for pe in range(2 if fixed else 1):
        shmem.team_split_strided(TEAM_WORLD, pe, 1, 1)
    shmem.barrier(shmem.team_split_strided(TEAM_WORLD, 0, 1, 2))


def many_cores(fixed):
    if shmem.my_pe() == 0:
        alone = shmem.team_split_strided(TEAM_WORLD, 0, 1, 1)
        on_device(partial(shmem.barrier, alone), 48 if fixed else 49)


def two_float_adds(fixed):
    totals = words(dtype=np.float32)

    def body():
        shmem.udma_atomic_inc(totals, 1)
        shmem.udma_atomic_add(totals + 1, 1 if fixed else 2, 1)
        shmem.udma_quiet(1)

    on_pe_0(body)


def ring_full_of_long_wqes(fixed):
    shmem.init_attr(sq_depth=32)
    total = words()

    def body():
        for _ in range(16 if fixed else 17):
            shmem.udma_atomic_inc(total, 1)
        shmem.udma_quiet(1)

    on_pe_0(body)


def bitwise_atomic_at_home(fixed):
    word = symmetric(np.array([-4], np.int32))
    assert shmem.atomic_fetch_or(word, 1, peer() if fixed else shmem.my_pe()) == -4
    shmem.barrier_all()
    assert acl.read(word, 1)[0] == -3


def high_tile(fixed):
    source = words()
    on_pe_0(lambda: shmem.get(cce.ubuf((192 << 10) - 32 * fixed, np.int32), source, 8, 1))


def packed_rows(fixed):
    source, rows = words(), NonContiguousCopyParam(2, 5, 5, 8 if fixed else 5)
    on_pe_0(lambda: shmem.get(cce.ubuf(0, np.int32), source, rows, 1))


def hard_barrier(ffts, core_type="aiv_only"):
    cce.set_ffts_base_addr(ffts)
    pto.syncall(core_type=core_type)


def cube_only_barrier(fixed):
    body = partial(hard_barrier, acl.get_hardware_sync_addr(), "aic_only")
    on_device(body, 2, (1, 2) if fixed else (1, 0))


def soft_mix_default(fixed):
    workspace = words()
    on_device(lambda: pto.syncall(workspace, 6 * fixed, mode="soft", core_type="mix"), 2, (1, 2))


def slots_at_one_to_two(fixed):
    workspace = words()

    def body():
        if cce.get_subblockid() == 0 or not fixed:
            pto.syncall(workspace, 2 if fixed else 4, mode="soft", ub_workspace=cce.ubuf())

    on_device(body, 2, (1, 2))


def soft_barrier_waits_long(fixed):
    workspace = words()

    def body():
        cce.spend(cce.get_block_idx() * (1000 if fixed else 90_000_000))
        pto.syncall(workspace, mode="soft")

    on_device(body, 2)


def three_streams_of_barriers(fixed):
    for _ in range(3):
        launch = kernel(ratio=(0, 1))(hard_barrier)[16 if fixed else 17, acl.create_stream()]
        launch(acl.get_hardware_sync_addr())
    acl.synchronize_device()


def streams_ordered_by_a_signal(fixed):
    first, second, done = acl.create_stream(), acl.create_stream(), words()
    meet = kernel(ratio=(0, 1))(hard_barrier)
    meet[25, first](acl.get_hardware_sync_addr())
    shmem.signal_op_on_stream(done, 1, shmem.SIGNAL_SET, 0, first)
    if fixed:
        shmem.signal_wait_until_on_stream(done, shmem.CMP_EQ, 1, second)
    meet[25, second](acl.get_hardware_sync_addr())
    acl.synchronize_device()


WARNINGS = [
    (many_teams, A2, "only 64 at a time"),
    (uneven_teams, A2, "the two never meet"),
    (many_cores, A5, "has flags for 48"),
    (two_float_adds, A5, "one scratch word"),
    (ring_full_of_long_wqes, A5, "counts WQEs and not their blocks"),
    (bitwise_atomic_at_home, A5, "no queue to the PE itself"),
    (high_tile, A5, "past 192 KiB"),
    (packed_rows, A2, "20 B apart in UB, and the library takes 32 B"),
    (cube_only_barrier, ALONE, "cube-only kernel"),
    (slots_at_one_to_two, ALONE, "writes only 2"),
    (soft_mix_default, ALONE, "counts 4 of the 6 cores"),
    (soft_barrier_waits_long, {**ALONE, "max_cycles": 10**9}, "gives up"),
    (three_streams_of_barriers, ALONE, "want 51 of the chip's 48 vector cores"),
    (streams_ordered_by_a_signal, ALONE, "want 50 of the chip's 48 vector cores"),
]


@pytest.mark.parametrize(("main", "options", "text"), WARNINGS)
def test_a_warning_and_its_cure(cosim, main, options, text):
    warns(cosim, lambda: main(False), text, **options)
    passes(cosim, lambda: main(True), **options)


def test_a_slot_barrier_on_950_keeps_to_its_tile(cosim):
    def main():
        workspace = words()

        def body():
            tile = cce.ubuf(0, np.int32)
            if cce.is_vector():
                tile[3 * 8] = 77
            tiles = {"ub_workspace": tile, "l1_workspace": cce.cbuf()}
            pto.syncall(workspace, 3, mode="soft", core_type="mix", **tiles)
            assert cce.is_cube() or tile[3 * 8] == 77

        on_device(body, 1, (1, 2))

    passes(cosim, main, **A5)


def test_a_cube_core_of_a_mixed_kernel_passes_over_copies_through_ub(cosim):
    def main():
        total, inbox, outbox = words(), words(), symmetric(np.arange(8, dtype=np.int32))

        def body():
            shmem.put(inbox, outbox, 8, peer())
            shmem.signal_op(total, 1, shmem.SIGNAL_ADD, peer())

        on_device(body, ratio=(1, 1))
        shmem.barrier_all()
        return acl.read(total, 1).tolist() + acl.read(inbox, 8).tolist()

    assert passes(cosim, main, **A2) == [[1, *range(8)]] * 2
