"""Leaving out the issue of an operation that only orders others changes no finding."""

import random
from itertools import pairwise

import numpy as np

from ascend_models import cce
from ascend_models.aicore.pipes import PipeQueue
from ascend_models.cce import PIPE_MTE2, PIPE_MTE3, PIPE_S, PIPE_V
from tests.models.memory_only import run_kernel

PIPES = (PIPE_S, PIPE_V, PIPE_MTE2, PIPE_MTE3)


def work(pipe, tile, memory):
    if pipe is PIPE_MTE2:
        cce.copy_gm_to_ubuf(tile, memory, 0, 1, 1, 0, 0)
    elif pipe is PIPE_MTE3:
        cce.copy_ubuf_to_gm(memory, tile, 0, 1, 1, 0, 0)
    elif pipe is PIPE_V:
        cce.compute(np.negative, tile, tile, count=8, cycles=1)
    elif memory[0] + tile[0] >= 0:
        memory[0] = 1
        cce.dcci(memory)


def steps_of(seed):
    """Mostly a chain of events from each piece of work to the next. Some waits come first."""
    rng, steps, last = random.Random(seed), [], PIPE_MTE2
    for number in range(8):
        route = [last, *rng.choices(PIPES, k=rng.randint(1, 3))]
        hops = [(*ends, number) for ends in dict.fromkeys(pairwise(route)) if len({*ends}) > 1]
        steps.append((work, last))
        for hop in hops if rng.random() < 0.9 else hops[1:]:
            pair = [(cce.set_flag, *hop), (cce.wait_flag, *hop)]
            steps += pair[::-1] if hop[1] is not PIPE_S and rng.random() < 0.3 else pair
        last = route[-1]
    return steps


def findings_of(seed):
    def body(memory):
        for call, *arguments in steps_of(seed):
            call(*arguments, *(cce.ubuf(0, np.int32), memory) * (call is work))

    return [(each.kind, each.message) for each in run_kernel(body).findings]


def test_random_chains_of_events_have_the_findings_that_they_have_with_every_issue(monkeypatch):
    found = [findings_of(seed) for seed in range(150)]
    assert 20 < sum(map(bool, found)) < 130
    never = property(lambda _: False, lambda *_: None)  # A pipe's first issue is always an event.
    monkeypatch.setattr(PipeQueue, "_has_had_work", never, raising=False)
    assert found == [findings_of(seed) for seed in range(150)]


def test_a_set_that_comes_after_its_wait_passes_on_what_the_core_did_in_between():
    def body(memory):
        for is_first in (True, False):
            cce.wait_flag(PIPE_V, PIPE_MTE2, 0)
            cce.copy_gm_to_ubuf(cce.ubuf(0, np.int32), memory, 0, 1, 1, 0, 0)
            cce.st_dev(is_first, memory)
            cce.set_flag(PIPE_V, PIPE_MTE2, 0)
            cce.pipe_barrier(cce.PIPE_ALL)

    assert not run_kernel(body).findings
