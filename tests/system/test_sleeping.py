"""Generated programs come to the same end whether or not their polls sleep, however they poll.

tests/models/engine/test_polls.py holds a PE's own scalar loads to the very cycle.
"""

import random
from functools import partial

import numpy as np
import pytest

from ascend_models import acl, cce, kernel, program, shmem
from ascend_models.engine.polling import PollDetector
from ascend_models.engine.process import current
from ascend_models.frontends.python import source

PES, CORES, ROUNDS, WORDS = 2, 2, 3, 3
LINE = 16
"""In int32 words."""
LONGEST_TURN = 1500
FAR = 10**9


def tile(number=0):
    return cce.ubuf(32768 + 64 * number, np.int32)


def by_ld_dev(word, pe, own):
    return cce.ld_dev(shmem.ptr(word, pe))


def by_load(word, pe, own):
    cce.dcci(shmem.ptr(word, pe))
    return shmem.ptr(word, pe)[0]


def by_copy(word, pe, own):
    cce.copy_gm_to_ubuf(tile(), shmem.ptr(word, pe), 0, 1, 1, 0, 0)
    cce.set_flag(cce.PIPE_MTE2, cce.PIPE_S, 1)
    cce.wait_flag(cce.PIPE_MTE2, cce.PIPE_S, 1)
    return tile()[0]


def by_copy_and_compute(word, pe, own):
    cce.copy_gm_to_ubuf(tile(), shmem.ptr(word, pe), 0, 1, 1, 0, 0)
    cce.pipe_barrier(cce.PIPE_ALL)
    cce.compute(np.abs, tile(1), tile(), count=8, cycles=10)
    cce.pipe_barrier(cce.PIPE_ALL)
    return tile(1)[0]


def by_get(word, pe, own):
    shmem.mte_get_nbi(own, word, 1, pe)
    shmem.quiet()
    return own[0]


def by_get_into_ub(word, pe, own):
    shmem.mte_get_nbi(tile(), word, 8, pe)
    shmem.quiet()
    return tile()[0]


READS = [
    *(by_ld_dev, by_load, by_copy, by_copy_and_compute, by_get, by_get_into_ub),
    lambda word, pe, own: shmem.g(word, pe),
    lambda word, pe, own: shmem.atomic_fetch(word, pe),
    lambda word, pe, own: cce.atomic_add(shmem.ptr(word, pe), 0),
    lambda word, pe, own: cce.atomic_cas(shmem.ptr(word, pe), -1, -1),
    lambda word, pe, own: int(shmem.test(shmem.ptr(word, pe), shmem.CMP_NE, 0)),
]


def set_by_copy(word, pe):
    tile(2)[0] = 1
    cce.pipe_barrier(cce.PIPE_ALL)
    cce.copy_ubuf_to_gm_align(shmem.ptr(word, pe), tile(2), 0, 1, 4)
    cce.pipe_barrier(cce.PIPE_ALL)


SETS = [
    set_by_copy,
    lambda word, pe: cce.st_dev(1, shmem.ptr(word, pe)),
    lambda word, pe: shmem.p(word, 1, pe),
    lambda word, pe: shmem.signal_op(word, 1, shmem.SIGNAL_ADD, pe),
    lambda word, pe: cce.atomic_add(shmem.ptr(word, pe), 1),
]


def each_in_turn(read, words):
    for word in words:
        while not read(word):
            pass
    return True


def all_at_once(read, words):
    while sum(read(word) for word in words) < len(words):
        pass
    return True


def the_last_of_any(read, words):
    turn = 0
    while not (read(words[turn]) and turn == len(words) - 1):
        turn = (turn + 1) % len(words)
    return True


def backing_off(read, words):
    pause = 1
    while not read(words[-1]):
        cce.spend(pause := min(2 * pause, 64))
    return True


def bounded(read, words, tries=FAR):
    return any(read(words[-1]) for _ in range(tries))


def timed(read, words, ticks=FAR):
    deadline = cce.get_system_cycle() + ticks
    while not read(words[-1]):
        if cce.get_system_cycle() > deadline:
            return False
    return True


def giving_up(read, words):
    """Nobody sets the word after the last."""
    never = [words[-1] + LINE]
    return not bounded(read, never, 40) and not timed(read, never, 600) and bounded(read, words)


WAITS = [each_in_turn, all_at_once, the_last_of_any, backing_off] * 2 + [bounded, timed, giving_up]


def script(seed):
    """For each round: its sender, the PE of its words, and each core's steps."""
    draw = random.Random(seed)
    for number in range(ROUNDS):
        count = draw.randint(1, WORDS)
        sent = count - (seed % 5 == 4 and number == 1)  # Every fifth program forgets a word.
        sets = [(draw.randrange(24_000 // count), draw.choice(SETS)) for _ in range(sent)]
        waits = [(draw.choice(READS), draw.choice(WAITS)) for _ in range(PES * CORES)]
        yield draw.randrange(PES * CORES), draw.randrange(PES), count, sets, waits


@kernel(ratio=(0, 1))
def rounds(plan, flags, payloads, logs):
    """In each round one core leaves a number and sets some words. The others wait, and fetch it."""
    me = CORES * shmem.my_pe() + cce.get_block_idx()
    log = logs + 2 * LINE * cce.get_block_idx()
    for number in range(ROUNDS):
        sender, home, count, sets, waits = plan[number]
        words = [flags + LINE * ((WORDS + 1) * number + index) for index in range(count)]
        (read, wait), payload = waits[me], shmem.ptr(payloads + number, home)
        if me == sender:
            cce.st_dev(100 + number, payload)
            for word, (pause, set_word) in zip(words, sets, strict=False):
                cce.dsb(cce.DSB_DDR)
                cce.spend(pause)
                set_word(word, home)
        elif wait(partial(read, pe=home, own=log + LINE), words):
            cce.st_dev(cce.ld_dev(payload), log + number)
        cce.st_dev(current().time, log + ROUNDS + number)


@program(chip="950", pes=PES)
def generated(number: int = 0, sleeps: bool = True):
    slept, sleep = [], PollDetector._sleep_whole_turns
    PollDetector._sleep_whole_turns = lambda *given: slept.append(sleep(*given))
    if not sleeps:  # Each run has a process of its own.
        source.loop_state = lambda _: None
    flags = shmem.zeros(LINE * (WORDS + 1) * ROUNDS, np.int32)
    payloads, logs = shmem.zeros(LINE, np.int32), shmem.zeros(2 * LINE * CORES, np.int32)
    rounds[CORES](list(script(number)), flags, payloads, logs)
    acl.synchronize_stream()
    shmem.control_barrier_all()
    log = acl.read(logs, 2 * LINE * CORES).reshape(CORES, -1)
    return log[:, :ROUNDS], log[:, ROUNDS : 2 * ROUNDS], len(slept)


@pytest.mark.parametrize("number", range(5))
def test_sleeping_changes_no_verdict_or_data_and_no_time_by_more_than_a_turn(cosim, number):
    asleep, awake = (
        cosim.run(
            generated, params={"number": number, "sleeps": each}, seed=number % 3, poll_limit=200
        )
        for each in (True, False)
    )
    expected = ["deadlock"] if number % 5 == 4 else []
    for result in (asleep, awake):
        assert [finding.kind for finding in result.findings] == expected, result.summary()
    if not expected:
        (data, times, slept), (same_data, other_times, never) = (
            zip(*result.returns, strict=True) for result in (asleep, awake)
        )
        np.testing.assert_array_equal(data, same_data)
        np.testing.assert_allclose(times, other_times, rtol=0, atol=ROUNDS * LONGEST_TURN)
        assert np.count_nonzero(data) == ROUNDS * (PES * CORES - 1)
        assert any(slept) and not any(never)
