"""The heap, teams and barriers."""

import numpy as np
import pytest

from ascend_models import acl, cce, kernel, shmem
from ascend_models.shmem import TEAM_INVALID, TEAM_WORLD
from tests.models.harness import fails, on_device, passes, warns

HEAP, STRIDE, FIRST = 0x1400_0000_0000, 2 << 30, 0x52_0200


def test_the_heap_has_the_vendors_layout_and_reuses_the_smallest_gap(cosim):
    def main():
        first, second, third, _ = (shmem.malloc(size) for size in (1024, 1, 33, 16))
        acl.write(third, np.ones(33, np.uint8))
        for pointer in (first, third, None):
            shmem.free(pointer)
        again, aligned = shmem.calloc(3, 11), shmem.align(4096, 8)
        assert not acl.read(again, 33).any()
        assert int(shmem.ptr(second + 5, 0)) == HEAP + FIRST + 1029
        base = HEAP + shmem.my_pe() * STRIDE
        return [int(each) - base for each in (first, second, third, again, aligned)]

    wanted = [FIRST, FIRST + 1024, FIRST + 1040, FIRST + 1040, 0x52_1000]
    assert passes(cosim, main, chip="910B1") == [wanted] * 2


@pytest.mark.parametrize("size", [1 << 30, 3 << 30])
def test_the_last_byte_of_a_whole_heap_is_reachable(cosim, size):
    def main():
        if size > 1 << 30:
            shmem.init_attr(local_mem_size=size)
        last, peer = shmem.malloc(size) + size - 1, 1 - shmem.my_pe()
        acl.write(last - 1, [peer])
        shmem.udma_put_nbi(last, last - 1, 1, peer)
        shmem.udma_quiet(peer)
        return shmem.g(last, peer)

    assert passes(cosim, main) == [1, 0]


def members(team):
    return [shmem.team_pe_mapping(team, rank) for rank in range(shmem.team_n_pes(team))]


def test_splits_of_a_team_count_in_the_parents_ranks(cosim):
    def main():
        odd = shmem.team_split_strided(TEAM_WORLD, 1, 2, 4)
        if odd == TEAM_INVALID:
            return shmem.team_my_pe(odd), shmem.team_n_pes(odd)
        pair = shmem.team_split_strided(odd, 1, 2, 2)
        translated = [shmem.team_translate_pe(odd, rank, pair) for rank in range(5)]
        return shmem.team_my_pe(odd), on_device(lambda: members(pair)), translated

    returns = warns(cosim, main, "takes that for its world PE number", pes=8)
    assert returns[::2] == [(-1, -1)] * 4
    inside, outside = ([3, 7], [-1, 0, -1, 1, -1]), ([], [-1] * 5)
    assert returns[1::2] == [(0, *outside), (1, *inside), (2, *outside), (3, *inside)]


def test_a_2d_split_has_a_short_last_row_and_each_team_its_own_barrier(cosim):
    def main():
        row, column = shmem.team_split_2d(TEAM_WORLD, 3)
        for _ in range(members(row)[0]):
            shmem.barrier(row)
        shmem.sync(column)
        whole, alone = shmem.team_split_2d(TEAM_WORLD, 99)
        assert (members(whole), members(alone)) == (list(range(8)), [shmem.my_pe()])
        return members(row), members(column)

    rows, columns = [[0, 1, 2], [3, 4, 5], [6, 7]], [[0, 3, 6], [1, 4, 7], [2, 5]]
    assert passes(cosim, main, pes=8) == [(rows[pe // 3], columns[pe % 3]) for pe in range(8)]


def test_overlapping_and_reused_teams_warn_and_still_meet(cosim):
    """PE 1 knows the second team by another handle than PE 2, and the third reuses a slot."""

    def main():
        low = shmem.team_split_strided(TEAM_WORLD, 0, 1, 2)
        high = shmem.team_split_strided(TEAM_WORLD, 1, 1, 2)
        for team in (low, high, low):
            shmem.barrier(team)
        for team in (low, high):
            shmem.team_destroy(team)
        assert shmem.team_n_pes(low) == -1
        shmem.control_barrier_all()
        exchange(shmem.team_split_strided(TEAM_WORLD, 0, 1, 3), shmem.barrier, 1, (0, 1))
        return high

    texts = "the two never meet", "out of step"
    assert warns(cosim, main, *texts, pes=3, seed=1) == [TEAM_INVALID, 2, 1]


def exchange(team, barrier, blocks, ratio, rounds=2):
    """Each round, a PE's last vector core stores a word, and the next PE's first one reads it."""
    word, me, pes = shmem.zeros(1, np.int32), shmem.my_pe(), shmem.n_pes()
    ffts = shmem.util_get_ffts_config()

    def body():
        shmem.util_set_ffts_config(ffts)
        index = cce.get_block_idx() * ratio[1] + cce.get_subblockid() if cce.is_vector() else None
        for turn in range(1, rounds + 1):
            if index == blocks * ratio[1] - 1:
                cce.spend(400 * me)
                shmem.p(word, turn, me)
            barrier(team)
            if index == 0:
                assert shmem.g(word, (me + 1) % pes) == turn
            barrier(team)

    on_device(body, blocks, ratio)


@pytest.mark.parametrize(
    ("chip", "pes", "call", "blocks", "ratio"),
    [
        ("910B1", 2, "barrier", 3, (1, 2)),
        ("910B1", 2, "barrier", 2, (1, 1)),
        ("910B1", 2, "barrier_vec", 2, (1, 2)),
        ("910B1", 2, "barrier", 5, (0, 1)),
        ("910B1", 1, "barrier", 48, (0, 1)),
        ("950", 4, "barrier", 2, (1, 2)),
        ("950", 2, "barrier", 2, (1, 1)),
        ("950", 3, "barrier_vec", 2, (0, 1)),
    ],
)
def test_a_barrier_joins_every_core_of_every_pe(cosim, chip, pes, call, blocks, ratio):
    def main():
        exchange(TEAM_WORLD, getattr(shmem, call), blocks, ratio)
        shmem.sync_all()

    passes(cosim, main, chip=chip, pes=pes, seed=1)


def test_a_barrier_in_a_vector_kernel_drains_no_pipe(cosim):
    def main():
        inbox, outbox = shmem.zeros(64, np.uint8), shmem.zeros(64, np.uint8)

        def body():
            shmem.mte_put_nbi(inbox, outbox, 64, 1 - shmem.my_pe())
            shmem.barrier_all_vec()

        on_device(body)
        acl.read(inbox, 64)

    fails(cosim, main, "data-race", "and barrier_all_vec at", chip="910B1")


def test_a_host_barrier_waits_for_no_other_stream(cosim):
    def main():
        word = shmem.zeros(1, np.int32)
        kernel(ratio=(0, 1))(lambda: shmem.p(word, 1, 1 - shmem.my_pe()))[1]()
        shmem.barrier_all()
        acl.read(word, 1)

    fails(cosim, main, "data-race", "no synchronize_stream between", chip="910B1")


def test_a_missing_member_is_named(cosim):
    def main():
        if shmem.my_pe() == 0:
            shmem.barrier_all()

    fails(cosim, main, "deadlock", "for PE 1 to reach barrier 1 of the world team", chip="910B1")


def test_two_streams_may_be_in_barriers_of_different_teams_only(cosim):
    def program(same_team):
        def main():
            other = TEAM_WORLD if same_team else shmem.team_split_strided(TEAM_WORLD, 0, 1, 2)
            for team in (TEAM_WORLD, other):
                kernel(ratio=(0, 1))(shmem.barrier)[3, acl.create_stream()](team)
            acl.synchronize_device()

        return main

    warns(cosim, program(same_team=False), "share one set of flags", chip="910B1")
    fails(cosim, program(same_team=True), "misuse", "A team has one counter", chip="910B1")


def test_a_handle_wait_completes_the_puts_of_its_team(cosim):
    def main():
        me, team = shmem.my_pe(), shmem.team_split_strided(TEAM_WORLD, 1, 1, 3)
        inbox, outbox = shmem.zeros(3000, np.uint8), shmem.zeros(3000, np.uint8)
        for turn in (1, 2):
            acl.memset(outbox, 10 * turn + me, 3000)
            if team != TEAM_INVALID:
                on_device(lambda: shmem.udma_put_nbi(inbox, outbox, 3000, me % 3 + 1))
            shmem.handle_wait(team)
            acl.synchronize_stream()
            seen = set(acl.read(inbox, 3000).tolist())
            shmem.barrier(team)
        return seen

    assert passes(cosim, main, pes=4, seed=1) == [{0}, {23}, {21}, {22}]
