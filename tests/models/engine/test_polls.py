"""A loop sleeps only if it provably repeats, and sleeping changes no result."""

import collections
import itertools
import random
import time
from dataclasses import dataclass

import numpy as np
import pytest

from ascend_models import acl, cce, kernel
from ascend_models.engine import polling
from ascend_models.engine.look_ahead import LookAhead
from ascend_models.engine.process import current
from tests.models.memory_only import kinds, run, run_kernel

TRIES = 100
calls = 0


def is_set(word):
    with cce.flag_access():
        return cce.ld_dev(word)


def raise_flag(word, value=1):
    cce.dsb(cce.DSB_DDR)
    with cce.flag_access():
        cce.st_dev(value, word)


def plain(word):
    while not is_set(word):
        pass


def by_dcci(word):
    with cce.flag_access():
        while word[0] == 0:
            cce.dcci(word)


def by_copy(word):
    tile = cce.ubuf(0, np.int32)
    while True:
        with cce.flag_access():
            cce.copy_gm_to_ubuf(tile, word, 0, 1, 1, 0, 0)
        cce.pipe_barrier(cce.PIPE_ALL)
        if tile[0]:
            return


def any_of_several(word):
    while not any(is_set(word + 16 * i) for i in range(3)):
        cce.spend(7)


def round_robin(word):
    turn = 0
    while not is_set(word + 16 * turn):
        turn = (turn + 1) % 3


def inside_for_loops(word):
    for _, each in enumerate([word, word]):
        for _ in range(2):
            while not is_set(each):
                pass


def with_growing_back_off(word):
    pause = 1
    while not is_set(word):
        cce.spend(pause := min(2 * pause, 64))


@dataclass
class Waiter:
    word: object
    wanted: np.ndarray

    def wait(self):
        started = time.time()
        while np.any(is_set(self.word) < self.wanted):
            pass
        return time.time() - started


def in_a_method(word):
    Waiter(word, np.ones(2)).wait()


ENDLESS = [
    *(plain, by_dcci, by_copy, any_of_several, round_robin),
    *(inside_for_loops, with_growing_back_off, in_a_method),
]


def by_variable(word):
    tries = 0
    while not is_set(word) and tries < TRIES:
        tries += 1


def by_list(word):
    tries = {"left": [TRIES]}
    while not is_set(word) and tries["left"][0]:
        tries["left"][0] -= 1


def by_iterator(word):
    tries = iter(range(1, TRIES))
    while not is_set(word) and next(tries, 0):
        pass


def by_deadline(word):
    deadline = cce.get_system_cycle() + 30
    while not is_set(word) and cce.get_system_cycle() < deadline:
        pass


def over(make):
    def loop(word):
        for _ in make():
            if is_set(word):
                break

    return loop


def by_inner_loop_of_the_same_name(word):
    for _ in range(TRIES):
        for _ in range(2):
            is_set(word)


def by_generator(word):
    any(is_set(word) for _ in [0] * TRIES)


def by_map(word):
    for _ in range(2):
        with cce.flag_access():
            any(map(cce.ld_dev, [word] * TRIES))


def counts_in_a_global():
    global calls
    calls += 1
    return calls % TRIES == 0


class Budget:
    __slots__ = ("left",)
    spent = 0

    def __init__(self):
        self.left = TRIES

    def in_a_slot(self):
        self.left -= 1
        return not self.left

    @classmethod
    def in_the_class(cls):
        cls.spent += 1
        return cls.spent % TRIES == 0


def counts_in_a_closure():
    left = TRIES

    def gives_up():
        nonlocal left
        left -= 1
        return not left

    return gives_up


def counts_in_an_array():
    spent = np.zeros(1)
    return lambda: np.add(spent, 1, out=spent)[0] == TRIES


def by_wall_clock():
    deadline = time.monotonic() + 0.02
    return lambda: time.monotonic() > deadline


def until(make):
    def loop(word):
        gives_up = make()
        while not is_set(word) and not gives_up():
            pass

    return loop


REPEATABLE = [
    *(by_variable, by_list, by_iterator, by_deadline, by_generator, by_map),
    by_inner_loop_of_the_same_name,
    over(lambda: range(TRIES)),
    over(lambda: [0] * TRIES),
    over(lambda: "x" * TRIES),
    over(lambda: np.zeros(TRIES)),
    over(lambda: itertools.repeat(None, TRIES)),
    over(lambda: (None for _ in [0] * TRIES)),
    until(lambda: Budget().in_a_slot),
    until(lambda: collections.deque([1] + [0] * TRIES).pop),
    until(counts_in_a_closure),
    until(counts_in_an_array),
]
BOUNDED = [
    *REPEATABLE,
    until(lambda: counts_in_a_global),
    until(lambda: Budget.in_the_class),
    until(by_wall_clock),
    until(lambda: lambda: random.random() < 0.005),
    until(lambda: lambda: np.random.rand() < 0.005),
]


@pytest.mark.parametrize("wait", ENDLESS)
def test_a_loop_that_repeats_sleeps_until_the_word_changes(wait, monkeypatch):
    def body(data):
        if cce.get_block_idx():
            return wait(data)
        cce.spend(10_000_000)
        return raise_flag(data)

    loads, loaded = [], polling.PollDetector.loaded
    monkeypatch.setattr(polling.PollDetector, "loaded", lambda *a: loads.append(loaded(*a)))
    outcome = run_kernel(body, blocks=2)
    assert not outcome.findings
    assert len(loads) < 100 and outcome.cycles < 10_001_000


@pytest.mark.parametrize("wait", ENDLESS)
def test_a_loop_that_repeats_and_that_nothing_wakes_is_a_deadlock_at_once(wait):
    outcome = run_kernel(wait, blocks=3)
    assert kinds(outcome) == ["deadlock"] and outcome.cycles < 10_000
    assert outcome.findings[0].message.startswith("nothing can progress")


def test_endless_polls_share_one_line():
    (finding,) = run_kernel(by_dcci, blocks=48, pes=2).findings
    assert finding.sites[0].line == by_dcci.__code__.co_firstlineno + 2
    assert "PEs 0-1 aiv0-47" in finding.message and "keeps reading 0" in finding.message


def test_a_poll_without_dcci_is_told_so():
    def body(data):
        if cce.get_block_idx():
            cce.spend(1000)
            cce.st_dev(1, data)
        while data[0] == 0:
            pass

    (finding,) = run_kernel(body, blocks=2).findings
    assert finding.kind == "deadlock" and "needs a dcci" in finding.message


@pytest.mark.parametrize("wait", BOUNDED)
def test_a_budget_runs_out_when_it_would(wait):
    def body(data):
        if cce.get_block_idx():
            wait(data)
            assert not is_set(data)
        else:
            cce.spend(10_000_000)
            raise_flag(data)

    assert not run_kernel(body, blocks=2).findings


def test_cores_that_read_a_word_a_few_times_still_run_side_by_side():
    def body(data):
        for _ in range(20):
            cce.ld_dev(data)
        cce.spend(200_000)

    outcome = run_kernel(body, blocks=48)
    assert not outcome.findings and outcome.cycles < 201_000


def test_a_loop_with_an_effect_never_sleeps():
    def body(data):
        if cce.get_block_idx():
            while not is_set(data):
                raise_flag(data + 16)
            return
        for _ in range(5):
            cce.spend(1000)
            raise_flag(data + 16, 0)
            plain(data + 16)
        raise_flag(data)

    assert "deadlock" not in kinds(run_kernel(body, blocks=2))


def test_a_host_sleeps_on_a_word_too():
    @kernel(ratio=(0, 1))
    def late(word):
        cce.spend(15_000_000)
        raise_flag(word)

    def main():
        word = acl.malloc(4).cast(np.int32)
        acl.write(word, [0])
        late[1](word)
        with cce.flag_access():
            while not acl.read(word, 1)[0]:
                time.sleep(0.001)
        acl.synchronize_stream()

    assert not run(main).findings


def counting(word, most=float("inf")):
    tries = 0
    while not is_set(word) and tries < most:
        tries += 1


def counting_in_the_cache(word, most=float("inf")):
    tries = 0
    while not word[0] and tries < most:
        tries += 1


@pytest.mark.parametrize("loop", [counting, counting_in_the_cache])
def test_the_limit_stops_a_loop_that_counts_and_names_its_option(loop):
    assert not run_kernel(lambda data: loop(data, 290), blocks=4, poll_limit=300).findings
    (finding,) = run_kernel(loop, blocks=4, poll_limit=300).findings
    assert finding.kind == "deadlock" and "raise --poll-limit" in finding.message
    assert "aiv0-3" in finding.message


@pytest.fixture
def short_default_limit(monkeypatch):
    monkeypatch.setattr("ascend_models.engine.poll_limit.SHARED_READS", 4000)
    monkeypatch.setattr("ascend_models.engine.poll_limit.OWN_READS", 500)


def test_loops_that_run_on_together_share_the_default_limit(short_default_limit):
    assert not run_kernel(lambda data: counting(data, 3900)).findings
    assert not run_kernel(lambda data: counting(data, 490), blocks=16).findings
    assert not run_kernel(lambda data: counting_in_the_cache(data, 3900), blocks=4).findings
    outcome = run_kernel(counting, blocks=16)
    assert kinds(outcome) == ["deadlock"] and outcome.cycles < 10 * 1500


@pytest.fixture
def real_reads(monkeypatch):
    """A look-ahead's reads are made in another process, and so are not counted."""
    reads, loaded = [], polling.PollDetector.loaded
    monkeypatch.setattr(polling.PollDetector, "loaded", lambda *a: reads.append(loaded(*a)))
    monkeypatch.setattr("ascend_models.engine.poll_limit.SHARED_READS", 15_000)
    monkeypatch.setattr("ascend_models.engine.poll_limit.OWN_READS", 5000)
    return reads


def on_its_own_word(data):
    me = cce.get_block_idx()
    for _ in range(10**9):
        if cce.ld_dev(data + me):
            break


@pytest.mark.parametrize("blocks", [1, 48])
@pytest.mark.parametrize("loop", [counting, counting_in_the_cache, on_its_own_word])
def test_a_look_ahead_stops_endless_loops_early(loop, blocks, real_reads, monkeypatch):
    forks, fork = [], LookAhead.goes_on
    monkeypatch.setattr(LookAhead, "goes_on", lambda *a: (forks.append(a), fork(*a))[1])
    (finding,) = run_kernel(loop, blocks=blocks).findings
    assert finding.kind == "deadlock" and "raise --poll-limit" in finding.message
    assert len(real_reads) < 12_000 and len(forks) == 1


@pytest.mark.parametrize(("blocks", "tries"), [(1, 14_500), (7, 4900)])
def test_a_look_ahead_lets_a_loop_end_that_frees_the_others(blocks, tries, real_reads, capsys):
    def body(data):
        counting(data, tries if cce.get_block_idx() == blocks // 2 else float("inf"))
        if cce.get_block_idx() == blocks // 2:
            print("gave up")
            raise_flag(data)

    outcome = run_kernel(body, blocks=blocks, check=False)
    assert not outcome.findings and capsys.readouterr().out == "gave up\n"


def compute_for(cycles):
    cce.compute(lambda: np.ones(8, np.int32), cce.ubuf(0, np.int32), count=8, cycles=cycles)
    cce.pipe_barrier(cce.PIPE_ALL)


@pytest.mark.parametrize("work", [cce.spend, compute_for])
def test_the_limit_counts_no_read_while_another_core_works(work):
    def body(data):
        if cce.get_block_idx():
            counting(data, 2000)
            assert not is_set(data)
        else:
            counting(data + 16, 20)
            work(30_000)
            raise_flag(data)

    assert not run_kernel(body, blocks=2, poll_limit=100).findings


def test_a_long_poll_is_no_livelock(monkeypatch):
    monkeypatch.setattr("ascend_models.aicore.process.IDLE_STEP_LIMIT", 1000)
    monkeypatch.setattr("ascend_models.aicore.process._STEPS_OF_A_LOOP", 500)
    assert not run_kernel(lambda data: counting(data, 3000)).findings


def test_a_loop_that_computes_in_ub_is_no_poll():
    def body(_):
        ub = cce.ubuf(0, np.int32)
        ub[0] = 3
        for turn in range(200):
            ub[1] = ub[0] * turn

    assert not run_kernel(body, poll_limit=50).findings


CORES, ROUNDS, MISS = 4, 4, 99_991
LOG = 16 * (ROUNDS + 2)


def generated(seed, waits):
    """In each round a core raises a flag, or only pulses it, and the others wait or try to."""
    draw = random.Random(seed)

    def step(is_sender, flag):
        if is_sender:
            action = draw.choices(["raise", "pulse"], [9, 1])[0]
            return draw.randrange(120 * MISS), action, flag, None
        wait = draw.choice(REPEATABLE if draw.random() < 0.2 else waits)
        return draw.randrange(10 * MISS), "wait", flag, wait

    senders = [draw.randrange(CORES) for _ in range(ROUNDS)]
    scripts = [[step(me == each, 16 * i) for i, each in enumerate(senders)] for me in range(CORES)]

    def body(data):
        me = cce.get_block_idx()
        for number, (pause, action, flag, wait) in enumerate(scripts[me]):
            cce.spend(pause)
            if action in ("raise", "pulse"):
                raise_flag(data + flag, 1 + me)
            else:
                wait(data + flag)
            if action == "pulse":
                cce.spend(pause // 100)
                raise_flag(data + flag, 0)
            log = data + LOG + 16 * me + 2 * number
            cce.st_dev(is_set(data + flag), log)
            cce.st_dev(current().time, log + 1)

    return body


def test_sleeping_never_changes_the_verdict_the_data_or_the_cycles(monkeypatch):
    # With slow reads, none falls in the very cycle of a write, where either may go first.
    options = {"timing_values": {"cache_miss": MISS, "cycle_limit": 10**10}, "poll_limit": 400}
    scalar_waits = [each for each in ENDLESS if each is not by_copy]
    sleeps, sleep = [], polling.PollDetector._sleep_whole_turns
    monkeypatch.setattr(
        polling.PollDetector, "_sleep_whole_turns", lambda *a: sleeps.append(sleep(*a))
    )

    def results():
        outcomes = [
            run_kernel(generated(seed, scalar_waits), CORES, **options) for seed in range(30)
        ]
        return [
            (sorted(set(kinds(each))), data is not None and (data.tolist(), each.cycles))
            for each in outcomes
            for data in each.returns
        ]

    asleep, slept = results(), len(sleeps)
    monkeypatch.setattr("ascend_models.frontends.python.source.loop_state", lambda _: None)
    assert results() == asleep
    assert len(sleeps) == slept > 100
    assert 1 < sum("deadlock" in verdict for verdict, _ in asleep) < 20
