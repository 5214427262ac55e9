"""The checker's rules, on one PE's memory. Each faulty kernel has a silent counterpart."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from ascend_models import acl, cce, kernel
from ascend_models.aicore.core import current_core
from ascend_models.aicore.uncached import poll_until
from ascend_models.cce import PIPE_ALL, PIPE_MTE2, PIPE_MTE3, PIPE_S
from ascend_models.engine.process import current
from tests.models.memory_only import kinds, run, run_kernel

FLAG, ACK = 64, 80


def signal(word, value=1):
    cce.dsb(cce.DSB_DDR)
    with cce.flag_access():
        word[0] = value
        cce.dcci(word)


def wait(word, least=1):
    poll_until(current_core(), word, lambda value: value >= least, f">= {least}")


def two_cores(first, second, **options):
    return run_kernel(lambda data: (first, second)[cce.get_block_idx()](data), 2, **options)


def store(word, value):
    word[0] = value
    cce.dcci(word)
    cce.dsb(cce.DSB_DDR)


def load(word):
    cce.dcci(word)
    return word[0]


def only(outcome, kind):
    assert kinds(outcome) == [kind]
    return outcome.findings[0].message


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("send", [signal, lambda word: store(word, 1)])
def test_a_signal_orders_data(seed, send):
    def producer(data):
        store(data, 5)
        send(data + FLAG)

    def consumer(data):
        wait(data + FLAG)
        assert load(data) == 5
        store(data + FLAG, 0)

    assert not two_cores(producer, consumer, seed=seed).findings


def test_a_race_is_found_though_the_data_is_right():
    def consumer(data):
        cce.spend(1000)
        assert load(data + 1) == 5

    message = only(two_cores(lambda data: store(data + 1, 5), consumer), "data-race")
    assert "PE 0 aiv0 writes bytes 4..7 of the malloc at memory_only.py" in message


def test_a_store_after_its_signal_races():
    def producer(data):
        signal(data + FLAG)
        store(data, 5)

    def consumer(data):
        cce.spend(1000)
        wait(data + FLAG)
        load(data)

    only(two_cores(producer, consumer), "data-race")


def test_a_wait_acquires_from_the_earliest_write_that_meets_it():
    def producer(data):
        signal(data + FLAG, 1)
        store(data, 5)
        signal(data + FLAG, 2)

    def consumer(least):
        return lambda data: (cce.spend(1000), wait(data + FLAG, least), load(data))

    only(two_cores(producer, consumer(1)), "data-race")
    assert not two_cores(producer, consumer(2)).findings


@pytest.mark.parametrize("delay", [0, 1000])
@pytest.mark.parametrize("second", [1, 2])
def test_a_signal_that_repeats_its_value(delay, second):
    def producer(data):
        signal(data + FLAG, 1)
        cce.spend(500)
        signal(data + FLAG, second)

    def consumer(data):
        cce.spend(delay)
        wait(data + FLAG, 1)
        wait(data + FLAG, second)

    assert kinds(two_cores(producer, consumer)) == ["lost-signal"] * (second == 1)


@pytest.mark.parametrize("seed", range(3))
def test_a_flag_that_toggles_under_a_handshake(seed):
    def until(word, value):
        with cce.flag_access():
            while load(word) != value:
                pass

    def producer(data):
        for turn in range(5):
            until(data + FLAG, 0)
            store(data, turn)
            signal(data + FLAG, 1)

    def consumer(data):
        for turn in range(5):
            until(data + FLAG, 1)
            assert load(data) == turn
            signal(data + FLAG, 0)

    assert not two_cores(producer, consumer, seed=seed).findings


def test_data_in_the_line_of_its_flag_needs_no_more():
    def producer(data):
        data[1] = 5
        signal(data)

    def consumer(data):
        wait(data)
        assert data[1] == 5

    assert not two_cores(producer, consumer).findings


def test_a_store_that_stays_in_the_cache():
    def producer(data):
        data[0] = 5
        signal(data + FLAG)
        cce.dcci(data)

    def consumer(data):
        cce.spend(1000)
        wait(data + FLAG)
        assert load(data) == 5

    assert "no dcci of that line between" in only(two_cores(producer, consumer), "stale-read")


def test_a_line_that_was_cached_too_early():
    def consumer(data):
        data[1]
        wait(data + FLAG)
        data[0]

    outcome = two_cores(lambda data: (cce.st_dev(5, data), signal(data + FLAG)), consumer)
    assert "may predate the write" in only(outcome, "stale-read")


@pytest.mark.parametrize("delays", [(0, 0), (0, 1000), (1000, 0)])
def test_neighbours_in_a_line(delays):
    def first(data):
        cce.spend(delays[0])
        store(data, 1)

    def second(data):
        cce.spend(delays[1])
        cce.st_dev(1, data + 15)

    only(two_cores(first, second), "lost-write")
    assert not two_cores(first, lambda data: cce.st_dev(1, data + 16)).findings


def test_a_late_write_back_erases_a_newer_value():
    def body(data):
        data[0] = 1
        cce.st_dev(2, data)
        cce.dcci(data)

    only(run_kernel(body), "lost-write")


@pytest.mark.parametrize("seed", range(3))
def test_cores_may_store_equal_values(seed):
    def fill(data):
        for i in range(40):
            data[i] = 9
        assert data[3] == 9
        cce.dcci(data, cce.ENTIRE_DATA_CACHE)

    assert not run_kernel(fill, 2, (1, 2), seed=seed).findings


def test_copies_32_bytes_apart_of_words_that_nobody_wrote():
    def body(data):
        ub = cce.ubuf(0, np.int32)
        ub[0] = 1
        cce.pipe_barrier(PIPE_ALL)
        cce.copy_ubuf_to_gm(data + 8 * cce.get_block_idx(), ub, 0, 1, 1, 0, 0)
        cce.pipe_barrier(PIPE_ALL)
        return load(data + 8 * cce.get_block_idx() + used)

    used = 0
    assert not run_kernel(body, 4).findings
    used = 1
    only(run_kernel(body, 4), "uninitialised-read")


def test_a_signal_that_nobody_zeroed():
    def main():
        body = kernel(ratio=(0, 1))(lambda word: (signal, wait)[cce.get_block_idx()](word))
        body[2](acl.malloc(4).cast(np.int32))
        acl.synchronize_device()

    only(run(main), "uninitialised-read")


def copy_in(data):
    cce.copy_gm_to_ubuf(cce.ubuf(), data, 0, 1, 1, 0, 0)


def copy_out(data):
    cce.copy_ubuf_to_gm(data + 16, cce.ubuf(), 0, 1, 1, 0, 0)


def put(_):
    cce.ubuf()[0] = 1


def get(_):
    return cce.ubuf()[0]


def flag(source, target):
    return lambda: (cce.set_flag(source, target, 0), cce.wait_flag(source, target, 0))


@pytest.mark.parametrize(
    ("first", "second", "cure", "advice"),
    [
        (copy_in, copy_out, flag(PIPE_MTE2, PIPE_MTE3), "wait_flag(PIPE_MTE2, PIPE_MTE3)"),
        (copy_out, copy_in, flag(PIPE_MTE3, PIPE_MTE2), "wait_flag(PIPE_MTE3, PIPE_MTE2)"),
        (copy_in, get, flag(PIPE_MTE2, PIPE_S), "wait_flag(PIPE_MTE2, PIPE_S)"),
        (copy_out, put, flag(PIPE_MTE3, PIPE_S), "wait_flag(PIPE_MTE3, PIPE_S)"),
        (put, copy_out, flag(PIPE_S, PIPE_MTE3), "wait_flag(PIPE_S, PIPE_MTE3)"),
        (copy_in, copy_in, lambda: cce.pipe_barrier(PIPE_MTE2), "pipe_barrier(PIPE_MTE2)"),
    ],
)
def test_the_pipes_of_one_core(first, second, cure, advice):
    outcome = run_kernel(lambda data: (first(data), second(data)))
    assert f"{advice} between" in only(outcome, "data-race")
    assert not run_kernel(lambda data: (first(data), cure(), second(data))).findings


def test_a_signal_does_not_wait_for_a_copy():
    def producer(data):
        copy_out(data)
        signal(data + FLAG)

    outcome = two_cores(producer, lambda data: (wait(data + FLAG), cce.ld_dev(data + 16)))
    assert "no pipe_barrier(PIPE_ALL) between copy_ubuf_to_gm at" in outcome.findings[0].message


@pytest.mark.parametrize("delay", [0, 2000])
def test_the_race_behind_a_lost_signal_is_the_same_finding(delay):
    def produce(data):
        for turn in range(3):
            cce.st_dev(1, data + 16 * turn)
            signal(data + FLAG)
            cce.spend(delay)

    def consume(data):
        for turn in range(3):
            wait(data + FLAG)
            cce.ld_dev(data + 16 * turn)
            cce.spend(2000 - delay)

    outcome = run_kernel(lambda data: (produce, consume)[cce.get_block_idx()](data), blocks=2)
    assert kinds(outcome) == ["lost-signal"]


def test_a_lost_signal_hides_no_other_race():
    def produce(data):
        for _ in range(2):
            signal(data + FLAG)
        cce.st_dev(1, data)

    def consume(data):
        for _ in range(2):
            wait(data + FLAG)
        cce.ld_dev(data)

    outcome = run_kernel(lambda data: (produce, consume)[cce.get_block_idx()](data), blocks=2)
    assert sorted(kinds(outcome)) == ["data-race", "lost-signal"]


@pytest.mark.parametrize("freed", [False, True])
def test_a_stray_store_is_one_fault_even_if_it_meets_a_neighbour(freed):
    def main():
        first = acl.malloc(64)
        if freed:
            acl.free(first)
        second = acl.malloc(64)
        kernel(ratio=(0, 1))(cce.st_dev)[1](1, first + (second - first))
        acl.memset(second, 0, 64)
        acl.synchronize_device()

    assert kinds(run(main)) == ["access-fault"]


def test_a_pipe_event_that_is_set_twice_is_no_leftover_too():
    def body(_):
        for _ in range(2):
            cce.set_flag(PIPE_MTE2, PIPE_MTE3, 0)
        cce.wait_flag(PIPE_MTE2, PIPE_MTE3, 0)

    assert kinds(run_kernel(body)) == ["lost-signal"]


@pytest.mark.parametrize("ordered", [False, True])
def test_two_streams_that_happen_to_use_one_core(ordered):
    write = kernel(ratio=(0, 1))(cce.st_dev)

    def main():
        word, first, second = acl.malloc(1), acl.create_stream(), acl.create_stream()
        write[1, first](1, word)
        for _ in range(50):
            acl.malloc(1)
        write[1, first if ordered else second](2, word)
        acl.synchronize_device()

    assert kinds(run(main)) == ([] if ordered else ["data-race"])


def test_a_host_read_names_the_missing_stream_sync():
    def main():
        data = acl.malloc(128)
        kernel(ratio=(0, 1))(copy_out)[1](data)
        acl.read(data, 128)
        acl.synchronize_device()

    assert "no synchronize_stream between the launch" in run(main).findings[0].message


def test_an_overrun_into_a_neighbour_and_a_use_after_free():
    def main():
        first, _ = acl.malloc(64), acl.malloc(64)
        acl.write((first + 32).cast(np.int32), np.zeros(9, np.int32))
        acl.free(first)
        acl.write(first, [1])

    overrun, late = run(main).findings
    assert "bytes 32..67 of the malloc at" in overrun.message and "has 64 bytes" in overrun.message
    assert (late.kind, "was freed at" in late.message) == ("access-fault", True)


def test_freed_memory_starts_afresh():
    def main():
        first = acl.malloc(64)
        acl.write(first, [1])
        acl.free(first)
        assert acl.malloc(64) == first
        acl.free(acl.malloc(64))
        acl.read(acl.malloc(64), 1)

    only(run(main), "uninitialised-read")


def test_one_fault_is_one_finding_and_can_be_waived():
    def body(data):
        for turn in range(5):
            cce.st_dev(100 * cce.get_block_idx() + turn, data)

    def waiving(data):
        with cce.waive("data-race", "any writer may win"):
            body(data)

    (finding,) = run_kernel(body, 8, pes=2).findings
    assert finding.count > 8
    outcome = run_kernel(waiving, 8)
    assert not outcome.findings
    assert [(each.kind, each.waived) for each in outcome.waived] == [
        ("data-race", "any writer may win")
    ]
    assert not run_kernel(body, 8, check=False).findings


def test_clocks_do_not_grow_with_the_launches():
    def chains(rounds):
        def main():
            data = acl.malloc(1024).cast(np.int32)
            body = kernel(ratio=(0, 1))(lambda: copy_out(data + 8 * cce.get_block_idx()))
            for _ in range(rounds):
                body[4]()
            acl.synchronize_device()
            return current().events.chains.count

        return run(main).returns[0]

    assert chains(30) == chains(3)


def test_a_race_on_a_resource_is_a_misuse_of_it():
    def body(data):
        data.allocation.rule = "take turns"
        cce.st_dev(cce.get_block_idx(), data)

    assert only(run_kernel(body, 2), "misuse").endswith("\ntake turns")


def test_the_manuals_first_program(tmp_path):
    manual = (Path(__file__).parents[3] / "docs" / "writing-a-kernel.md").read_text()
    source = tmp_path / "square.py"
    source.write_text(manual.split("```python\n")[1].split("```")[0])
    assert not run(runpy.run_path(source)["main"], params={"blocks": 100}).findings
