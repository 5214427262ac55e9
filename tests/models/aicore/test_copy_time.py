"""How long copies take: each pipe's rate, and the bandwidth that they share."""

from functools import partial

import numpy as np
import pytest

from ascend_models import acl, cce, kernel, program
from ascend_models.engine.bandwidth import Bandwidth
from ascend_models.engine.choices import Seeded
from ascend_models.engine.process import current
from ascend_models.engine.scheduler import Scheduler
from tests.models.memory_only import MemoryOnly, run

TILE = 64 << 10


def cycles_of(body, blocks=1, ratio=(0, 1), chip="910B1", **options):
    """By block, the cycles until ``body(own tile of memory)`` has drained."""
    ends = {}

    @kernel(ratio=ratio)
    def timed(data):
        body(data + cce.get_block_idx() * 2 * TILE)
        cce.pipe_barrier(cce.PIPE_ALL)
        ends[cce.get_block_idx()] = current().time - began[0]

    def main():
        data = acl.malloc(blocks * 2 * TILE)
        timed[blocks](data)
        began.append(current().time + current().timing.launch)
        acl.synchronize_device()

    began = []
    assert not run(program(chip=chip)(main), check=False, **options).findings
    return [ends[block] for block in range(blocks)]


def load(data, size=TILE):
    cce.copy_gm_to_ubuf_align(cce.ubuf(), data, 0, 1, size)


def store(data):
    cce.copy_ubuf_to_gm_align(data, cce.ubuf(), 0, 1, TILE)


@pytest.mark.parametrize(
    ("chip", "cores", "rate"), [("910B1", 48, 1490 / 1.85), ("950", 64, 1627 / 1.8)]
)
@pytest.mark.parametrize("copy", [load, store])
def test_many_cores_together_get_the_rate_of_memory(chip, cores, rate, copy):
    assert max(cycles_of(copy, cores, chip=chip)) == pytest.approx(cores * TILE / rate, rel=0.02)


@pytest.mark.parametrize(
    ("key", "ratio", "copy"),
    [
        ("copy_in_bytes", (0, 1), load),
        ("copy_out_bytes", (0, 1), store),
        ("l1_in_bytes", (1, 0), lambda gm: cce.copy_gm_to_cbuf(cce.cbuf(), gm, 0, 1, 2048, 0, 0)),
        ("l0c_out_bytes", (1, 0), lambda gm: cce.copy_matrix_cc_to_gm(gm, cce.cc(), TILE)),
        (
            "in_core_bytes",
            (0, 1),
            lambda gm: cce.copy_ubuf_to_ubuf(cce.ubuf(TILE), cce.ubuf(), 0, 1, 2048, 0, 0),
        ),
    ],
)
def test_each_pipe_has_its_own_rate(key, ratio, copy):
    (cycles,) = cycles_of(copy, ratio=ratio, timing={key: 8})
    assert cycles == pytest.approx(TILE / 8, abs=30)


def test_a_short_copy_does_not_wait_for_other_cores_long_ones():
    def body(data):
        if cce.get_block_idx():
            load(data)
        else:
            cce.spend(100)
            load(data, 512)

    short, *long = cycles_of(body, 48)
    assert short < 100 + 70 and min(long) > 3500


def test_misaligned_bursts_cost_a_line_more():
    def rows(offset):
        def body(data):
            cce.copy_gm_to_ubuf_align(cce.ubuf(), data + offset, 0, 100, 512, src_stride=1024)

        return max(cycles_of(body, 48))

    assert rows(32) / rows(0) == pytest.approx(2, rel=0.02)


def test_a_reducing_copy_costs_what_a_plain_one_does():
    def add(data):
        cce.set_atomic_add(np.float32)
        store(data)
        cce.set_atomic_none()

    assert cycles_of(add, 48) == cycles_of(store, 48)


def test_a_seed_decides_the_times():
    first, again, other = (cycles_of(load, 16, seed=seed) for seed in (1, 1, 2))
    assert first == again != other


def ends_of(flows, engines=0):
    """When each ``(start, size)`` ends, in a memory of 10 bytes a cycle."""
    scheduler, ends = Scheduler(MemoryOnly(), 10**6, Seeded(0)), {}
    memory = Bandwidth(scheduler, 10, lambda: engines * scheduler.now)

    def start(index, size):
        assert memory.holds_up(memory.open(size), lambda: ends.update({index: scheduler.now}))

    for index, (cycle, size) in enumerate(flows):
        scheduler.at(cycle, partial(start, index, size))
    scheduler.run()
    return [ends[index] for index in range(len(flows))]


def test_flows_share_equally_and_take_over_what_others_leave():
    assert ends_of([(0, 1000), (20, 100), (500, 10)]) == [110, 40, 501]


def test_engines_are_served_first_but_cannot_stop_the_cores():
    assert ends_of([(0, 1000)], engines=6) == [250]
    assert ends_of([(0, 1000)], engines=50) == [1600]
