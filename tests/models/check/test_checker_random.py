"""Random programs in phases, whose faults are known by construction."""

import itertools
import random
from typing import NamedTuple

import numpy as np
import pytest

from ascend_models import cce
from tests.models.memory_only import kinds, run_kernel

CORES, LINES, PHASES, FLAGS = 4, 6, 6, 512


class Step(NamedTuple):
    writes: bool
    path: str
    word: int
    value: int

    @property
    def words(self):
        return set(range(self.word, self.word + (8 if self.path == "copy" else 1)))


def plan(rng):
    """For each phase and core, its steps. In a phase a line has one owner, or only readers."""
    values, phases = itertools.count(1), []
    for _ in range(PHASES):
        owners = [rng.choice([None, *range(CORES)]) for _ in range(LINES)]
        phases.append([[] for _ in range(CORES)])
        for _ in range(8):
            line, path = rng.randrange(LINES), rng.choice(["cache", "bypass", "copy"])
            word = 16 * line + rng.choice([0, 8]) + (0 if path == "copy" else rng.randrange(2))
            owned = owners[line] is not None
            step = Step(owned and rng.random() < 0.7, path, word, next(values))
            phases[-1][owners[line] if owned else rng.randrange(CORES)].append(step)
    return phases


def perform(step, data):
    word, ub = data + step.word, cce.ubuf(0, np.int32)
    if step.path == "copy":
        if step.writes:
            for i in range(8):
                ub[i] = step.value
            cce.pipe_barrier(cce.PIPE_ALL)
            cce.copy_ubuf_to_gm(word, ub, 0, 1, 1, 0, 0)
        else:
            cce.copy_gm_to_ubuf(ub, word, 0, 1, 1, 0, 0)
        cce.pipe_barrier(cce.PIPE_ALL)
    elif step.path == "bypass":
        cce.st_dev(step.value, word) if step.writes else cce.ld_dev(word)
    else:
        word.__setitem__(0, step.value) if step.writes else word[0]
        cce.dcci(word)
    cce.dsb(cce.DSB_DDR)


def barrier(data, generation, by_copy):
    flags, ub = data + FLAGS, cce.ubuf(1024, np.int32)
    with cce.flag_access():
        cce.st_dev(generation, flags + 8 * cce.get_block_idx())
        while True:
            if by_copy:
                cce.copy_gm_to_ubuf(ub, flags, 0, 1, CORES, 0, 0)
                cce.pipe_barrier(cce.PIPE_ALL)
            seen = (ub[8 * i] if by_copy else cce.ld_dev(flags + 8 * i) for i in range(CORES))
            if min(seen) >= generation:
                return


def run_plan(phases, seed, omitted=None):
    def body(data):
        for number, phase in enumerate(phases):
            for step in phase[cce.get_block_idx()]:
                perform(step, data)
            if number != omitted:
                barrier(data, number + 1, by_copy=number % 2)

    return run_kernel(body, CORES, words=1024, seed=seed)


def faults(before, after):
    """The kinds of conflict between two phases that no barrier separates."""
    found = set()
    for one, other in itertools.permutations(range(CORES), 2):
        for a, b in itertools.product(before[one], after[other]):
            if (a.writes or b.writes) and a.words & b.words:
                found.add("data-race")
            elif a.writes and b.writes and a.word // 16 == b.word // 16:
                found.update(["lost-write"] * ("cache" in (a.path, b.path)))
    return found


@pytest.mark.parametrize(
    "seeds", [range(20), pytest.param(range(20, 600), marks=pytest.mark.long)], ids=["few", "many"]
)
def test_findings_match_the_construction(seeds):
    for seed in seeds:
        phases = plan(random.Random(seed))
        assert not run_plan(phases, seed).findings, seed
        expected = faults(phases[0], phases[1])
        found = set(kinds(run_plan(phases[:2], seed, omitted=0)))
        assert bool(found) == bool(expected), seed
        assert ("data-race" in found) == ("data-race" in expected), seed
