"""A wait can miss its value if a later write has no order with it, however the run went."""

import pytest

from ascend_models import cce, shmem
from tests.models.check.test_checker import ACK, FLAG, load, only, two_cores
from tests.models.check.test_own_waits import copy_in, put

PAUSE = 2000


def own(read, holds):
    def wait(flag, value):
        while not holds(read(flag), value):
            pass

    return wait


def library(cmp):
    return lambda flag, value: shmem.signal_wait_until(flag, cmp, value)


READS = (cce.ld_dev, load, copy_in)
EXACT = [library(shmem.CMP_EQ), *(own(read, lambda seen, value: seen == value) for read in READS)]
AT_LEAST = [library(shmem.CMP_GE), own(cce.ld_dev, lambda seen, value: seen >= value)]
BITS = own(cce.ld_dev, lambda seen, value: seen & value == value)


def exchange(wait, values, awaited=None, acknowledged=False):
    def producer(data):
        for value in values:
            cce.spend(PAUSE)
            put(data + FLAG, value)
            if acknowledged and value:
                shmem.signal_wait_until(data + ACK, shmem.CMP_GE, value)

    def consumer(data):
        for value in awaited or values:
            wait(data + FLAG, value)
            put(data + ACK, value)

    return two_cores(producer, consumer)


@pytest.mark.parametrize("wait", EXACT)
def test_a_sender_can_run_past_an_exact_wait(wait):
    assert "can replace it before it is seen" in only(exchange(wait, (1, 2, 3)), "lost-signal")
    assert not exchange(wait, (1, 2, 3), acknowledged=True).findings


@pytest.mark.parametrize("wait", AT_LEAST)
def test_a_sender_can_take_its_signal_back_too_soon(wait):
    only(exchange(wait, (1, 0), awaited=[1]), "lost-signal")
    assert not exchange(wait, (1, 0), awaited=[1], acknowledged=True).findings


@pytest.mark.parametrize("wait", [*AT_LEAST, BITS])
def test_a_later_value_that_ends_the_wait_too_is_harmless(wait):
    assert not exchange(wait, (1, 3, 7)).findings


@pytest.mark.parametrize("wait", EXACT)
def test_the_values_before_the_awaited_one_are_harmless(wait):
    def producer(data):
        for value in range(1, 10):
            cce.spend(PAUSE)
            put(data + FLAG, value)
            if value % 3 == 0:
                shmem.signal_wait_until(data + ACK, shmem.CMP_GE, value)

    def consumer(data):
        for value in (3, 6, 9):
            wait(data + FLAG, value)
            put(data + ACK, value)

    assert not two_cores(producer, consumer).findings


@pytest.mark.parametrize("wait", EXACT)
def test_a_flag_that_goes_up_and_down_in_turns_is_harmless(wait):
    def player(mine, theirs, starts):
        def play(data):
            for value in (1, 0, 1, 0):
                if starts:
                    put(data + mine, value)
                wait(data + theirs, value)
                if not starts:
                    put(data + mine, value)

        return play

    assert not two_cores(player(FLAG, ACK, True), player(ACK, FLAG, False)).findings


@pytest.mark.parametrize("wait", EXACT)
def test_a_value_that_comes_back_by_itself_is_harmless(wait):
    assert not exchange(wait, (1, 2, 1), awaited=[1]).findings
