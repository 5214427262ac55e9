"""Ascend C's queues, copies and synchronisation."""

import numpy as np
import pytest

from ascend_models import acl, cpp, program, shmem

from .harness import PROGRAMS, marked

SOURCE = PROGRAMS / "ascendc" / "framework.cpp"
KERNELS = cpp.load(SOURCE)
UNSYNCHRONISED = cpp.load(SOURCE, define={"ASCEND_COSIM_AUTO_SYNC": 0})
MESH_SOURCE = PROGRAMS / "ascendc" / "tagged_mesh.h"
MESH = cpp.load(MESH_SOURCE)
CHIPS = ["910B1", "950"]
WORDS = np.arange(100, 164, dtype=np.int32)


def launch(cosim, name, chip="910B1", blocks=1, auto_sync=True):
    def main():
        given, out = (acl.malloc(WORDS.nbytes).cast(np.int32) for _ in range(2))
        acl.write(given, WORDS)
        acl.write(out, np.zeros_like(WORDS))
        (KERNELS if auto_sync else UNSYNCHRONISED)[name][blocks](given, out)
        acl.synchronize_device()
        return acl.read(out, len(WORDS)).tolist()

    return cosim.run(program(chip=chip, pes=1)(main))


def output(cosim, *arguments, **options):
    result = launch(cosim, *arguments, **options)
    assert not result.findings, result.summary()
    return result.returns[0]


def lines(result):
    return {site.line for finding in result.findings for site in finding.sites}


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize(
    "way", ["two_queues", "a_pool_in_place", "the_scalar_unit", "a_reset_pipe"]
)
def test_tiles_pass_in_order(cosim, chip, way):
    assert output(cosim, f"through_{way}", chip) == WORDS.tolist()


def test_cores_meet_through_global_memory(cosim):
    assert output(cosim, "relayed", blocks=2)[0] == 4


def test_blocks_take_turns(cosim):
    assert output(cosim, "in_turns", blocks=3)[0] == 123123


@pytest.mark.parametrize("chip", CHIPS)
def test_one_group_waits_for_what_another_has_filled(cosim, chip):
    out = output(cosim, "in_groups", chip, blocks=3)
    assert (out[0], out[16:19], out[32:35]) == (422, [10, 200, 0], [11, 201, 0])


def test_a_group_barrier_that_counts_too_few_is_a_race(cosim):
    result = launch(cosim, "too_few", blocks=3)
    assert not result.passed
    assert marked(SOURCE, "too_few") <= lines(result)


@program(chip="950", pes=2)
def three_gathers(meets=True):
    me, window, table = shmem.my_pe(), shmem.zeros(256, np.int32), acl.malloc(16)
    acl.write(table, np.array([int(shmem.ptr(window, pe)) for pe in range(2)], np.uint64))
    given, out = (acl.malloc(WORDS.nbytes).cast(np.int32) for _ in range(2))
    acl.write(given, WORDS)
    shmem.barrier_all()
    for start in (0, 16, 32):
        MESH.all_gather[2](table, given + start + 8 * me, out + start, me, meets)
    acl.synchronize_device()
    return acl.read(out, 48).tolist()


def test_tags_and_flags_that_are_reset_order_one_launch_after_another(cosim):
    result = cosim.run(three_gathers)
    assert not result.findings, result.summary()
    assert list(result.returns) == [WORDS[:48].tolist()] * 2

    result = cosim.run(three_gathers, params={"meets": False})
    assert "data-race" in [each.kind for each in result.findings]
    assert marked(MESH_SOURCE, "unmet") <= lines(result)


def test_a_950s_mutex_orders_two_pipes(cosim):
    assert output(cosim, "through_a_mutex", "950") == WORDS.tolist()


def test_without_the_compilers_events_the_same_kernels_race(cosim):
    results = [
        launch(cosim, name, auto_sync=False)
        for name in ("through_two_queues", "through_the_scalar_unit")
    ]
    assert all("data-race" in [each.kind for each in result.findings] for result in results)
    assert marked(SOURCE, "unsynchronised") <= lines(results[0]) | lines(results[1])


@pytest.mark.parametrize(("chip", "first_free_id"), [("910B1", 1), ("950", 0)])
def test_buffers_and_ids_come_in_the_vendors_order(cosim, chip, first_free_id):
    assert output(cosim, "addresses_and_ids", chip)[:4] == [first_free_id, 0, 1, 0]


@pytest.mark.parametrize("chip", CHIPS)
def test_a_copy_pads_and_strides(cosim, chip):
    rows = [[-7, first, first + 1, first + 2, -7, -7, -7, -7] for first in (101, 105)]
    expected = [*rows[0], *rows[1], *rows[0][:5], 0, 0, *rows[1][:5], 0]
    assert output(cosim, "padded_rows", chip)[: len(expected)] == expected


@pytest.mark.parametrize("chip", CHIPS)
def test_both_kinds_of_core_run_one_kernel_and_meet(cosim, chip):
    assert output(cosim, "summed_by_all", chip, blocks=2)[:16] == (8 * WORDS[:16]).tolist()


@pytest.mark.parametrize(
    ("name", "chip", "kind", "text"),
    [
        ("copy_overruns", "950", "access-fault", "bytes 32..95 of a queue's buffer from the Init"),
        ("raw_copy_overruns", "910B1", "access-fault", "bytes 64..95 of a queue's buffer"),
        ("beyond_ub", "950", "access-fault", "cut short by the end of UB"),
        ("used_after_free", "950", "misuse", "after its FreeTensor"),
        ("freed_twice", "910B1", "misuse", "a tensor that was freed at"),
        ("freed_to_another_queue", "910B1", "misuse", "not from this queue"),
        ("never_freed", "950", "deadlock", "AllocTensor can never return"),
        ("queue_too_shallow", "950", "misuse", "its depth is 1"),
        ("queue_empty", "950", "misuse", "finds the queue empty"),
        ("queue_after_reset", "950", "misuse", "this queue has no buffers"),
        ("wrong_kind_of_queue", "910B1", "data-race", "MTE3 reads"),
        ("wrong_kind_of_queue", "950", "data-race", "MTE3 reads"),
        ("too_many_buffers", "910B1", "misuse", "at most 64 buffers"),
        ("too_many_buffers", "950", "misuse", "all 28 mutex ids"),
        ("too_many_event_ids", "950", "misuse", "all 8 ids of the event V_S"),
        ("id_of_a_queue", "910B1", "lost-signal", "event 0 from PIPE_MTE2 to PIPE_V"),
        ("through_a_mutex", "910B1", "data-race", "MTE3 reads"),
        ("odd_count", "950", "misuse", "leaves out the last 4"),
        ("misaligned", "950", "misuse", "32 B aligned"),
        ("fill_without_room", "950", "misuse", "the UB that the TPipe has left"),
        ("no_memory", "950", "misuse", "has no memory"),
    ],
)
def test_a_fault_is_named_at_its_line(cosim, name, chip, kind, text):
    result = launch(cosim, name, chip)
    assert {finding.kind for finding in result.findings} == {kind}, result.summary()
    assert text in result.findings[0].message
    assert marked(SOURCE, name) <= lines(result)
