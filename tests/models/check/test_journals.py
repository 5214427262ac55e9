"""Accesses that go through a journal have the findings, data and cycles of those that do not."""

from collections import Counter

import numpy as np
import pytest

from ascend_models import acl, cce, journal, kernel, program
from ascend_models.aicore.core import current_core
from ascend_models.aicore.uncached import poll_until
from ascend_models.check.stretch import Stretch
from tests.models.memory_only import kinds, run, run_kernel
from tests.models.scalar_programs import (
    CORES,
    TILE,
    Op,
    before_each_event,
    both_ways,
    random_program,
)


def copy(to, source, count, stride):
    for i in range(count):
        to[i * stride] = source[i]


def add(to, source, count, stride):
    for i in range(count):
        to[i * stride] = to[i * stride] + source[i]


def fill(to, source, count, stride):
    for i in range(count):
        to[i * stride] = i + 1


def total(to, source, count, stride):
    result = 0
    for i in range(count):
        result += source[i]
    to[0] = result


def copy_bytes(to, source, count, stride):
    to, source = to.cast(np.uint8), source.cast(np.uint8)
    for i in range(count):
        to[i * stride + 1] = source[i]


def look_up(to, source, count, stride):
    for i in range(count):
        to[i * stride] = source[source[i] % count]


def divide(to, source, count, stride):
    for i in range(count):
        to[i * stride] = 1000 // (source[i] or 1)


LOOPS = {
    Op.COPY: copy,
    Op.ADD: add,
    Op.FILL: fill,
    Op.SUM: total,
    Op.BYTES: copy_bytes,
    Op.LOOK_UP: look_up,
    Op.DIVIDE: divide,
}


@kernel(ratio=(0, 1))
def follow(data, flags, table):
    tile = cce.ubuf(0, np.int32, TILE)
    for op, to, source, count, stride in table[cce.get_block_idx()].tolist():
        if op in LOOPS:
            LOOPS[op](data + to, data + source, count, stride)
        elif op == Op.TO_UB:
            copy(tile + to, data + source, count, stride)
        elif op == Op.FROM_UB:
            copy(data + to, tile + source, count, stride)
        elif op == Op.FILL_UB:
            fill(tile + to, None, count, stride)
        elif op == Op.COPY_IN:
            cce.copy_gm_to_ubuf(tile + to, data + source, 0, 1, count, 0, 0)
        elif op == Op.COPY_OUT:
            cce.compute(np.negative, tile + 384, tile + source, count=8, cycles=4)
            cce.copy_ubuf_to_gm(data + to, tile + source, 0, 1, count, 0, 0)
        elif op == Op.DRAIN:
            cce.pipe_barrier(cce.PIPE_ALL)
        elif op == Op.CLEAN:
            cce.dcci(data, cce.ENTIRE_DATA_CACHE)
        elif op == Op.FENCE:
            cce.dsb(cce.DSB_DDR)
        elif op == Op.BYPASS:
            cce.st_dev(7, data + to)
        elif op == Op.SIGNAL:
            with cce.flag_access():
                cce.st_dev(source, flags + 16 * to)
        elif op == Op.WAIT:
            poll_until(current_core(), flags + 16 * to, source.__le__, "a phase")


def launch(*arguments):
    follow[CORES](*arguments)


@pytest.fixture(autouse=True)
def short_loops_get_a_journal_too(monkeypatch):
    monkeypatch.setattr(journal, "_FIRST_WAIT", 4)


@pytest.fixture
def counts(monkeypatch):
    """How many accesses the checker has had as events, and how often a stretch was unfolded."""
    counts, replay = Counter(), Stretch.replay
    monkeypatch.setattr(Stretch, "replay", lambda *a: (counts.update(["replay"]), replay(*a)))
    with before_each_event("access", lambda *_: counts.update(["access"])):
        yield counts


@pytest.mark.parametrize("seed", range(10))
def test_a_journal_changes_nothing(seed, counts):
    quick, plain = both_ways(random_program(seed, launch), seed=seed % 3)
    assert quick == plain
    assert counts["replay"]


def copy_and_reread(count, racing=False):
    @kernel(ratio=(0, 1))
    def work(to, source):
        if cce.get_block_idx():
            cce.spend(100 * count)
            to[count // 2]
            return
        copy(to, source, count, 1)
        cce.dcci(to, cce.ENTIRE_DATA_CACHE)
        cce.dsb(cce.DSB_DDR)
        for _ in range(3):
            cce.copy_gm_to_ubuf(cce.ubuf(0, np.int32), to, 0, 1, count // 8, 0, 0)
            cce.pipe_barrier(cce.PIPE_ALL)

    def main():
        to, source = (acl.malloc(4 * count).cast(np.int32) for _ in range(2))
        acl.write(source, np.arange(count, dtype=np.int32))
        work[1 + racing](to, source)
        acl.synchronize_device()
        np.testing.assert_array_equal(acl.read(to, count), np.arange(count))
        for each in (to, source):
            acl.free(each)

    return run(main)


def test_the_checkers_steps_do_not_grow_with_a_loop(counts):
    assert not copy_and_reread(1024).findings
    short = dict(counts)
    assert not copy_and_reread(16 * 1024).findings
    assert counts == {name: 2 * count for name, count in short.items()}


def test_a_core_with_few_accesses_keeps_no_journal(monkeypatch):
    monkeypatch.undo()
    monkeypatch.setattr(Stretch, "__init__", lambda *_: pytest.fail("a stretch costs more"))
    assert not run_kernel(lambda data: (total(data, data, 256, 1), clean(data))).findings


def test_a_transfer_does_not_visit_the_first_stores_of_a_loop(monkeypatch):
    monkeypatch.undo()
    stores = []

    def count(checker, agent, target, to, source, address, size, *_):
        cells = checker._accesses.shadow(0).as_it_stands(address, address + size)
        stores.append(sum(write.cached for _, _, cell in cells for write in cell.writes))

    with before_each_event("copy", count):
        copy_and_reread(1024)
    assert 0 < max(stores) <= 32  # Those of two lines.


def test_a_race_names_the_one_store_of_a_loop_that_it_meets():
    outcome = copy_and_reread(4096, racing=True)
    assert kinds(outcome) == ["data-race"]
    assert "aiv0 writes bytes 8192..8195 of" in outcome.findings[0].message


def test_a_long_chain_of_copies_is_followed_to_its_start():
    """Both cores store one input everywhere, each element from the one before it."""

    @kernel(ratio=(0, 1))
    def spread(to, source):
        tile = cce.ubuf(0, np.int32)
        fill(tile, None, 4000, 1)
        tile[0] = source[cce.get_block_idx() * step]
        copy(tile + 1, tile, 3999, 1)
        cce.st_dev(tile[3999], to)

    def main():
        to, source = (acl.malloc(64).cast(np.int32) for _ in range(2))
        acl.write(source, np.ones(16, np.int32))
        spread[2](to, source)
        acl.synchronize_device()

    step = 0
    assert not run(main).findings
    step = 1
    assert kinds(run(main)) == ["data-race"]


def test_many_turns_of_scalar_and_vector_work_are_followed_to_their_start():
    def body(data):
        tile, other = (cce.ubuf(at, np.int32) for at in (0, 1024))
        copy(tile, data, 32, 1)
        for _ in range(300):
            copy(other, tile, 32, 1)
            cce.pipe_barrier(cce.PIPE_ALL)
            cce.compute(np.negative, tile, other, count=32, cycles=4)
            cce.pipe_barrier(cce.PIPE_ALL)
        cce.copy_ubuf_to_gm(data + 128, tile, 0, 1, 4, 0, 0)

    assert not run_kernel(body, 2).findings


def clean(data):
    cce.dcci(data, cce.ENTIRE_DATA_CACHE)
    cce.dsb(cce.DSB_DDR)


def signal(word):
    with cce.flag_access():
        cce.st_dev(1, word)


def wait(word):
    poll_until(current_core(), word, bool, "a signal")


def stale_line(data, flags, faulty):
    """The reader has a line in the middle from before the writer's loop."""
    if cce.get_block_idx():
        total(flags + 32, data, 128, 1)
        cce.dcci(flags + 32)
        cce.dcci_cachelines(data, 4 * (96 if faulty else 128))
        signal(flags)
        wait(flags + 16)
        total(flags + 32, data, 128, 1)
        cce.dcci(flags + 32)
    else:
        wait(flags)
        fill(data, None, 128, 1)
        clean(data)
        signal(flags + 16)


def unwritten_line(data, flags, faulty):
    if cce.get_block_idx():
        wait(flags)
        cce.copy_gm_to_ubuf(cce.ubuf(), data, 0, 1, 16, 0, 0)
    else:
        fill(data, None, 128, 1)
        cce.dcci_cachelines(data, 4 * (96 if faulty else 128))
        cce.dsb(cce.DSB_DDR)
        signal(flags)
        cce.spend(1000)
        clean(data)


def missing_fence(data, flags, faulty):
    if cce.get_block_idx():
        wait(flags)
        cce.copy_gm_to_ubuf(cce.ubuf(), data + 32, 0, 1, 8, 0, 0)
    else:
        fill(data, None, 128, 1)
        cce.dcci(data, cce.ENTIRE_DATA_CACHE)
        cce.dsb(cce.DSB_UB if faulty else cce.DSB_DDR)
        signal(flags)


def dropped_lines(data, flags, faulty):
    """After ``dci``, a later write-back of the line does not bring the lost stores."""
    if cce.get_block_idx():
        wait(flags)
        cce.copy_gm_to_ubuf(cce.ubuf(), data + 32, 0, 1, 8, 0, 0)
    else:
        fill(data, None, 128, 1)
        cce.dci() if faulty else clean(data)
        fill(data, None, 64, 2)
        clean(data)
        signal(flags)


def store_of_a_loop_as_a_flag(data, flags, faulty):
    """Only the stores before the polled one are ordered by it."""
    if cce.get_block_idx():
        cce.spend(5000)
        while not cce.ld_dev(data + 127):
            pass
        total(flags + 32, data + 128 * faulty, 96, 1)
        cce.dcci(flags + 32)
    else:
        fill(data, None, 112, 1)
        clean(data)
        fill(data + 112, None, 144, 1)
        clean(data)


def overwritten_while_read(data, flags, faulty):
    if cce.get_block_idx():
        cce.spend(3000)
        wait(flags) if not faulty else None
        cce.copy_ubuf_to_gm(data + 64, cce.ubuf(), 0, 1, 8, 0, 0)
    else:
        total(flags + 32, data, 256, 1)
        clean(data)
        signal(flags)


def equal_results(data, flags, faulty):
    """Both cores write the same bytes, which is harmless only if they have the same inputs."""
    tile = cce.ubuf(0, np.int32)
    copy(tile, data + faulty * cce.get_block_idx(), 96, 1)
    for _ in range(20):
        cce.pipe_barrier(cce.PIPE_ALL)
        cce.compute(np.negative, tile, tile, count=96, cycles=4)
    cce.pipe_barrier(cce.PIPE_ALL)
    cce.copy_ubuf_to_gm(flags, tile, 0, 1, 12, 0, 0)


@pytest.mark.parametrize("faulty", [False, True])
@pytest.mark.parametrize(
    ("body", "kind"),
    [
        (stale_line, "stale-read"),
        (unwritten_line, "stale-read"),
        (missing_fence, "stale-read"),
        (dropped_lines, "stale-read"),
        (store_of_a_loop_as_a_flag, "data-race"),
        (overwritten_while_read, "data-race"),
        (equal_results, "data-race"),
    ],
)
def test_a_fault_inside_a_loop_is_found_as_ever(body, kind, faulty):
    @program(chip="950")
    def main():
        data, flags = (acl.malloc(1024).cast(np.int32) for _ in range(2))
        for each in (data, flags):
            acl.write(each, np.zeros(256, np.int32))
        kernel(ratio=(0, 1))(body)[2](data, flags, faulty)
        acl.synchronize_device()

    quick, plain = both_ways(main)
    assert quick == plain
    assert kinds(quick[0]) == [kind] * faulty
