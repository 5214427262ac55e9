"""Random programs of scalar loops, for comparing the quick ways to run them with the plain one.

A kernel reads its steps from a table, so that one in Python and one in C++ run the same programs.
"""

import random
from dataclasses import replace
from enum import IntEnum
from itertools import groupby
from unittest.mock import patch

import numpy as np

import ascend_models.run
from ascend_models import acl, program
from ascend_models.check.provenance import _final, _sources
from ascend_models.check.shadow import Write, by_name
from ascend_models.events import Observer
from ascend_models.run import run_program
from tests.models.memory_only import MemoryOnly

WORDS, CORES, TILE = 1536, 3, 512
SHARE = WORDS // CORES
CACHE_BYTES = 1024
"""A small cache has more to do."""

Op = IntEnum(
    "Op",
    "END COPY ADD FILL SUM BYTES LOOK_UP TO_UB FROM_UB FILL_UB COPY_IN COPY_OUT DRAIN CLEAN FENCE "
    "SIGNAL WAIT BYPASS DIVIDE",
    start=0,
)
_LOOPS = [Op.COPY, Op.COPY, Op.ADD, Op.FILL, Op.SUM, Op.BYTES, Op.LOOK_UP, Op.DIVIDE]


class EachAccess(Observer):
    """With this observer, every access is an event of its own."""


def _work(rng, core, phase, slip):
    """A core writes its share of one half of the data, and reads anywhere in the other half."""

    def place(half, share, count):
        if slip():
            return rng.randrange(2 * WORDS - count)
        unit = rng.choice([1, 16, 16])
        return half * WORDS + share * SHARE + rng.randrange(0, SHARE - count + 1, unit)

    count, stride = rng.choice([20, 64, 100, 128]), rng.choice([1, 1, 1, 2, 4])
    target = place(phase % 2, core, count * stride)
    source = place(1 - phase % 2, rng.randrange(CORES), count)
    if rng.random() < 0.15:
        source = place(phase % 2, core, count)
    drain = [] if slip() else [(Op.DRAIN,)]
    clean = [] if slip() else [(Op.CLEAN,), (Op.FENCE,)]
    tile, units = rng.choice([0, 8, 128]), count // 8
    return rng.choice(
        [
            *([(op, target, source, count, stride)] for op in _LOOPS),
            [(Op.TO_UB, tile, source, count, 1), (Op.FROM_UB, target, tile, count, stride)],
            [
                *(*clean, (Op.COPY_IN, tile, source, units), *drain),
                (Op.FROM_UB, target, tile, 8 * units, stride),
            ],
            [
                (rng.choice([Op.FILL_UB, Op.TO_UB]), tile, source, count, 1),
                *(*clean, *drain, (Op.COPY_OUT, target, tile, units), (Op.DRAIN,)),
            ],
            [*clean, (Op.BYPASS, target), (Op.FENCE,)],
        ]
    )


def _steps(rng, phases, slip):
    """For each core of a launch. They meet after each phase, by flags of their own making."""
    steps = [[] for _ in range(CORES)]
    for phase in phases:
        # Cores that all do the same to the same bytes have no race, if their inputs are the same.
        shared = _work(rng, 0, phase, slip) if rng.random() < 0.2 else None
        for core, own in enumerate(steps):
            for _ in range(rng.randrange(1, 4)):
                own += shared or _work(rng, core, phase, slip)
            meeting = [(Op.DRAIN,), (Op.CLEAN,), (Op.FENCE,)]
            own += [step for step in meeting if not slip()] + [(Op.SIGNAL, core, phase + 1)]
            own += [(Op.WAIT, other, phase + 1) for other in range(CORES) if not slip()]
            own += [] if slip() else [(Op.CLEAN,)]
    table = np.zeros((CORES, max(map(len, steps)) + 1, 5), np.int32)
    for core, own in enumerate(steps):
        for index, step in enumerate(own):
            table[core, index, : len(step)] = step
    return table


def random_program(seed, launch):
    """``launch(data, flags, table)`` starts the kernel on ``CORES`` vector cores."""

    @program(chip="910B1")
    def main():
        rng = random.Random(seed)
        rate = rng.choice([0, 0.02, 0.06])

        def slip():
            return rng.random() < rate

        data, flags = (acl.malloc(4 * words).cast(np.int32) for words in (2 * WORDS, 16 * CORES))
        values = np.random.default_rng(seed).integers(1, 99, 2 * WORDS, np.int32)
        acl.write(data, values[: -SHARE if slip() else None])
        acl.write(flags, np.zeros(16 * CORES, np.int32))
        for phases in (range(3), range(3, 5)):
            launch(data, flags, _steps(rng, phases, slip))
            if not slip():
                acl.synchronize_device()
            if rng.random() < 0.3:
                acl.write(data + rng.randrange(WORDS), values[: rng.randrange(1, WORDS)])
        result = acl.read(data, 2 * WORDS).tobytes()
        acl.free(data)
        acl.synchronize_device()
        return result

    return main


def before_each_event(name, call):
    """Patches each run's own checker, since a compiled class cannot be changed."""
    make = ascend_models.run.Checker

    def patched(*arguments):
        checker = make(*arguments)
        event = getattr(checker, name)
        setattr(checker, name, lambda *given: (call(checker, *given), event(*given)))
        return checker

    return patch.object(ascend_models.run, "Checker", patched)


def both_ways(main, tools=None, **options):
    """With and without the quick ways: the outcome, and what the checker knew at a ``free``."""
    settings = main.settings(**options)
    settings = replace(settings, chip=replace(settings.chip, cache_bytes=CACHE_BYTES))
    results = []
    for observers in ([], [lambda now: EachAccess()]):
        known = []

        def look_first(checker, agent, allocation, origin, known=known):
            if settings.seed:  # It makes every line catch up, which the free might not.
                known += _history(checker._accesses.shadow(0), allocation)

        with before_each_event("freed", look_first):
            outcome = run_program(MemoryOnly(), main, settings, observers, cpp_tools=tools)
        results.append((outcome, known))
    return results


def _history(shadow, allocation):
    """For each run of bytes, its last accesses and where its value came from."""
    cells = [
        (start, [*map(_stamps, (*cell.writes, *by_name(cell.reads.values())))])
        for start, _, cell in shadow.cells(allocation.address, allocation.end)
    ]
    runs = _final(shadow.runs_of(allocation, allocation.address, allocation.size))
    sources = [(run[0], _inputs_of(run)) for run in runs]
    return [next(alike) for _, alike in groupby(cells, lambda cell: cell[1])] + sources


def _inputs_of(run):
    sure = _sources(run).sure
    return sorted((size, root.address, at) for size, root, at in sure if hasattr(root, "address"))


def _stamps(access):
    stamps = [str(access.actor.agent), access.origin, access.address, access.size, access.tick]
    if isinstance(access, Write):
        stamps += [access.value, access.visible, access.batch and access.batch.fence]
        stamps += [access.earlier and (access.earlier.address, access.earlier.tick)]
    return stamps
