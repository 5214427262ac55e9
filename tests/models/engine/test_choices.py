"""A run is a function of its choices, and their record repeats it."""

from dataclasses import replace

import numpy as np
import pytest

from ascend_models import UsageError, acl, cce, kernel, program
from ascend_models.engine.choices import Replayed, Seeded
from ascend_models.run import run_program
from tests.models.memory_only import MemoryOnly


@program(chip="910B1", pes=2)
def racing():
    """Gives the order in which the cores started, and the value that won their race."""
    started = []

    @kernel(ratio=(0, 1))
    def work(word):
        started.append(cce.get_block_idx())
        tile = cce.ubuf(0, np.int32)
        tile[0] = cce.get_block_idx()
        cce.pipe_barrier(cce.PIPE_ALL)
        cce.copy_ubuf_to_gm_align(word, tile, 0, 1, 4)

    word = acl.malloc(4).cast(np.int32)
    work[8](word)
    acl.synchronize_device()
    return started, int(acl.read(word, 1)[0])


def run(choices, seed=None, **options):
    seed = choices.record.seed if seed is None else seed
    return run_program(MemoryOnly(), racing, racing.settings(seed=seed, **options), choices=choices)


@pytest.mark.parametrize("reorders", [False, True])
def test_a_replay_gives_the_same_run(reorders):
    outcomes = []
    for seed in range(4):
        first = Seeded(seed, reorders)
        outcomes.append(run(first))
        again = Replayed(first.record)
        assert run(again) == outcomes[-1]
        assert again.record == first.record
    assert len({outcome.cycles for outcome in outcomes}) > 2


def test_a_replay_follows_the_record_and_not_the_seed():
    first = Seeded(1)
    outcome = run(first)
    assert run(Replayed(replace(first.record, seed=2))) == outcome != run(Seeded(2))


def test_ties_keep_their_order_unless_the_strategy_reorders():
    def start_order(reorders):
        return run(Seeded(1, reorders), timing={"skew": 0}).returns[0][0]

    assert start_order(False) == sorted(start_order(True)) != start_order(True)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"pes": 3}, "the record is of another run: decision 2"), ({"seed": 2}, "for seed 1, not 2")],
)
def test_the_record_of_another_run_is_refused(options, message):
    first = Seeded(1)
    run(first)
    with pytest.raises(UsageError, match=message):
        run(Replayed(first.record), **options)
