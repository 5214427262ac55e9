"""Waits that can end too early, and signals that can be erased."""

from types import SimpleNamespace

import numpy as np
import pytest

from ascend_models import cce
from ascend_models.cce import PIPE_ALL, PIPE_MTE2, PIPE_MTE3
from tests.models.check.test_checker import ACK, FLAG, only, two_cores, wait
from tests.models.memory_only import kinds, run_kernel


def post(word, value):
    cce.dsb(cce.DSB_DDR)
    with cce.flag_access():
        cce.st_dev(value, word)


def fresh(word):
    cce.dcci(word)
    return word[0]


def in_the_test(word, need):
    while cce.ld_dev(word) < need:
        pass


def through_a_helper(word, need):
    while need - 1 >= fresh(word):
        pass


def through_a_variable(word, need):
    while True:
        seen = cce.ld_dev(word)
        if seen >= need:
            break


def round_the_loop(word, need):
    seen = 0
    while seen < need:
        seen = cce.ld_dev(word)


def against_an_expression(word, need):
    plan = SimpleNamespace(needs=[need])
    while cce.ld_dev(word) < (plan.needs[0] if need else 0) + cce.get_block_num() - 2:
        pass


def by_its_difference(word, need):
    while need and cce.ld_dev(word) - need < 0:
        pass


def by_a_mask(word, need):
    while not cce.ld_dev(word) & (3 if need == 1 else 2):
        pass


@pytest.mark.parametrize(
    "loop",
    [
        in_the_test,
        through_a_helper,
        through_a_variable,
        round_the_loop,
        against_an_expression,
        by_its_difference,
        by_a_mask,
    ],
)
@pytest.mark.parametrize("need", [1, 2])
def test_ones_own_wait_is_after_the_earliest_write_that_could_end_it(loop, need):
    def producer(data):
        post(data + FLAG, 1)
        cce.st_dev(5, data)
        post(data + FLAG, 2)

    def consumer(data):
        cce.spend(2000)
        with cce.flag_access():
            loop(data + FLAG, need)
        cce.ld_dev(data)

    outcome = two_cores(producer, consumer)
    assert kinds(outcome) == ["data-race"] * (need == 1)
    assert all("does not order them: it can end on st_dev" in f.message for f in outcome.findings)


def test_finding_a_waits_test_runs_none_of_the_users_loads():
    class Limits:
        asked = 0

        @property
        def least(self):
            Limits.asked += 1
            return 0

    def body(data):
        limits = Limits()
        with cce.flag_access():
            assert cce.ld_dev(data) >= limits.least
            assert cce.ld_dev(data) >= data[16]

    assert run_kernel(body).cycles == run_kernel(body, check=False).cycles
    assert Limits.asked == 2


def test_a_loop_that_uses_the_value_may_rely_on_all_that_it_saw():
    def producer(data):
        for item in range(3):
            cce.st_dev(5, data + item)
            post(data + FLAG, item + 1)

    def consumer(data):
        cce.spend(2000)
        with cce.flag_access():
            while True:
                ready = cce.ld_dev(data + FLAG)
                if ready > 0:
                    break
        assert sum(cce.ld_dev(data + item) for item in range(ready)) == 15

    def remembering_consumer(data):
        cce.spend(2000)
        ready = 0
        for item in range(3):
            while ready <= item:
                with cce.flag_access():
                    ready = cce.ld_dev(data + FLAG)
            cce.ld_dev(data + item)

    assert not two_cores(producer, consumer).findings
    assert not two_cores(producer, remembering_consumer).findings


@pytest.mark.parametrize("rounds", [3, 700])
def test_no_number_of_later_signals_hides_an_early_wait(rounds):
    def producer(data):
        post(data + FLAG, 1)
        cce.st_dev(5, data)
        for turn in range(2, rounds):
            post(data + FLAG, turn)

    def consumer(least):
        return lambda data: (cce.spend(10_000), wait(data + FLAG, least), cce.ld_dev(data))

    (race,) = two_cores(producer, consumer(1)).findings
    assert [site.stack[0].function for site in race.sites] == [
        "producer",
        "<lambda>",
        "wait",
        "post",
    ]
    assert not two_cores(producer, consumer(2)).findings


def send_ones(target, words, *, as_flag=False):
    tile = cce.ubuf(0, np.int32)
    cce.compute(lambda: 1, tile, count=words, cycles=1)
    cce.pipe_barrier(PIPE_ALL)
    if as_flag:
        with cce.flag_access():
            cce.copy_ubuf_to_gm_align(target, tile, 0, 1, 4 * words)
    else:
        cce.copy_ubuf_to_gm_align(target, tile, 0, 1, 4 * words)


@pytest.mark.parametrize("as_flag", [False, True])
@pytest.mark.parametrize("load", [cce.ld_dev, fresh])
@pytest.mark.parametrize(
    ("polled", "read", "races"),
    [([0], 127, False), ([0], 128, True), ([255], 0, True), ([0, 128], 255, False)],
)
def test_a_word_of_a_message_proves_only_its_own_block(as_flag, load, polled, read, races):
    def message(data):
        return data + -int(data) % 512 // 4

    def consumer(data):
        for word in polled:
            wait(message(data) + word)
        load(message(data) + read)

    outcome = two_cores(
        lambda data: send_ones(message(data), 256, as_flag=as_flag), consumer, words=512
    )
    assert kinds(outcome) == ["data-race"] * races
    assert all("512 B block" in finding.message for finding in outcome.findings)


@pytest.mark.parametrize("ordered", [False, True])
def test_a_copy_that_is_awaited_does_not_prove_the_copy_before_it(ordered):
    def producer(data):
        send_ones(data, 8)
        if ordered:
            cce.pipe_barrier(PIPE_MTE3)
        cce.copy_ubuf_to_gm(data + FLAG, cce.ubuf(), 0, 1, 1, 0, 0)

    outcome = two_cores(producer, lambda data: (wait(data + FLAG), cce.ld_dev(data)))
    assert kinds(outcome) == ["data-race"] * (not ordered)
    assert ordered or " and copy_ubuf_to_gm at" in outcome.findings[0].message


@pytest.mark.parametrize("idle", [0, -1])
@pytest.mark.parametrize("delays", [(0, 3000), (3000, 0)])
@pytest.mark.parametrize("acknowledged", [False, True])
def test_a_reset_can_erase_the_next_signal_whichever_came_first(idle, delays, acknowledged):
    def sender(data):
        post(data + FLAG, 1)
        cce.spend(500 + delays[0])
        if acknowledged:
            wait(data + ACK)
        post(data + FLAG, 2)

    def receiver(data):
        wait(data + FLAG)
        cce.spend(delays[1])
        post(data + FLAG, idle)
        post(data + ACK, 1)

    outcome = two_cores(sender, receiver)
    assert kinds(outcome) == ["lost-signal"] * (not acknowledged)


def test_buffers_that_overlap_are_not_cured_by_order():
    def body(data):
        for side in (0, 96):
            cce.copy_gm_to_ubuf(cce.ubuf(side), data + side, 0, 1, 4, 0, 0)

    message = only(run_kernel(body), "data-race")
    assert "overlap by 32 B" in message and "pipe_barrier" not in message


def test_a_flag_that_is_a_block_can_repeat_its_value_too():
    def producer(data):
        for _ in range(2):
            send_ones(data, 32, as_flag=True)
            cce.pipe_barrier(PIPE_ALL)
            cce.spend(2000)

    def consumer(data):
        cce.spend(1000)
        for _ in range(2):
            with cce.flag_access():
                cce.copy_gm_to_ubuf(cce.ubuf(), data, 0, 1, 4, 0, 0)
            cce.pipe_barrier(PIPE_ALL)

    only(two_cores(producer, consumer), "lost-signal")


def test_the_race_behind_a_lost_event_is_the_same_finding():
    def body(data):
        for tile in (cce.ubuf(0), cce.ubuf(32)):
            cce.copy_gm_to_ubuf(tile, data, 0, 1, 1, 0, 0)
            cce.set_flag(PIPE_MTE2, PIPE_MTE3, 0)
        cce.wait_flag(PIPE_MTE2, PIPE_MTE3, 0)
        cce.copy_ubuf_to_gm(data + 16, tile, 0, 1, 1, 0, 0)

    only(run_kernel(body), "lost-signal")
