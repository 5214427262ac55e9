"""Flags with no annotation: a loop that waits is told from one that only looks like it."""

import os
import subprocess
from contextlib import suppress

import numpy as np
import pytest

from ascend_models import acl, cce, kernel, shmem
from ascend_models.cce import PIPE_ALL
from tests.models.check.test_checker import ACK, FLAG, load, only, store, two_cores
from tests.models.memory_only import kinds, run, run_kernel

OUT = 128
EARLY, LATE = 0, 3000
"""When the reader starts: before the flag is set, or so late that it never has to go round."""


def put(word, value):
    cce.st_dev(value, word)
    cce.dsb(cce.DSB_DDR)


def copy_out(word, value, words=8):
    tile = cce.ubuf(1024, np.int32)
    cce.compute(lambda: value, tile, count=words, cycles=1)
    cce.pipe_barrier(PIPE_ALL)
    cce.copy_ubuf_to_gm(word, tile, 0, 1, words // 8, 0, 0)
    cce.pipe_barrier(PIPE_ALL)


def copy_in(word, words=8):
    cce.copy_gm_to_ubuf(cce.ubuf(), word, 0, 1, words // 8, 0, 0)
    cce.pipe_barrier(PIPE_ALL)
    return cce.ubuf(0, np.int32)[0]


def summed(word):
    tile, total = cce.ubuf(0, np.int32), cce.ubuf(512, np.int32)
    copy_in(word)
    cce.compute(lambda row: row[0] * 2 // 2, total, tile, count=8, cycles=1)
    cce.pipe_barrier(PIPE_ALL)
    return total[0]


def in_the_test(read, word, need):
    while read(word) < need:
        pass


def after_a_first_look(read, word, need):
    seen = read(word)
    while seen < need:
        seen = read(word)


def by_a_predicate(read, word, need):
    def has_come():
        return (read(word) >> 1) >= need >> 1 and read(word) * 3 >= 3 * need

    done = False
    while not done:
        done = has_come()


def with_a_time_out(read, word, need):
    deadline = cce.get_system_cycle() + 10**6
    while read(word) < need:
        assert cce.get_system_cycle() < deadline


def with_a_few_tries(read, word, need):
    for _ in range(40):
        if read(word) >= need:
            return
        cce.spend(200)
    raise AssertionError("no signal")


def with_a_heartbeat(read, word, need):
    beats = 0
    while read(word) < need:
        beats += 1
        put(word - FLAG + OUT + 16, beats)


def handover(send, wait, start):
    def producer(data):
        cce.spend(300)
        send(data + FLAG, 1)
        put(data, 5)
        send(data + FLAG, 2)

    def consumer(data):
        cce.spend(start)
        wait(data + FLAG)
        cce.st_dev(cce.ld_dev(data), data + OUT)

    return producer, consumer


@pytest.mark.parametrize("start", [EARLY, LATE])
@pytest.mark.parametrize(
    ("send", "read"), [(put, cce.ld_dev), (store, load), (copy_out, copy_in), (put, summed)]
)
def test_each_way_to_set_and_read_a_flag_orders_its_data(send, read, start):
    cores = handover(send, lambda flag: in_the_test(read, flag, 2), start)
    outcome, unchecked = two_cores(*cores), two_cores(*cores, check=False)
    assert not outcome.findings and outcome.returns[0][OUT] == 5
    assert outcome.cycles == unchecked.cycles


@pytest.mark.parametrize("start", [EARLY, LATE])
@pytest.mark.parametrize(
    "loop",
    [after_a_first_look, by_a_predicate, with_a_time_out, with_a_few_tries, with_a_heartbeat],
)
def test_the_shape_of_the_loop_does_not_matter(loop, start):
    assert not two_cores(*handover(put, lambda flag: loop(cce.ld_dev, flag, 2), start)).findings


@pytest.mark.parametrize("read", [cce.ld_dev, load, copy_in, summed])
@pytest.mark.parametrize("loop", [in_the_test, with_a_few_tries, with_a_time_out])
def test_a_wait_for_too_little_leaves_its_data_unordered(read, loop):
    outcome = two_cores(*handover(put, lambda flag: loop(read, flag, 1), LATE))
    assert "does not order them: it can end on st_dev" in only(outcome, "data-race")


def once(flag):
    if cce.ld_dev(flag) < 2:
        cce.spend(5)


def with_no_fresh_fetch(flag):
    while flag[0] < 2:
        pass


def a_few_reads(flag):
    sum(cce.ld_dev(flag) for _ in range(6))


def a_great_many_reads(flag):
    sum(cce.ld_dev(flag) for _ in range(3000))


def as_a_bound(flag):
    turns = 0
    while turns < cce.ld_dev(flag):
        turns += 1


def as_a_search(flag):
    while cce.ld_dev(flag):
        flag += 1


def as_a_switch(flag):
    for turn in range(1000):
        if cce.ld_dev(flag):
            cce.st_dev(turn, flag + OUT)
        else:
            cce.st_dev(-turn, flag + OUT)


@pytest.mark.parametrize(
    "loop",
    [
        once,
        with_no_fresh_fetch,
        a_few_reads,
        a_great_many_reads,
        as_a_bound,
        as_a_search,
        as_a_switch,
    ],
)
def test_a_loop_that_only_looks_like_a_poll_races(loop):
    outcome = two_cores(*handover(put, loop, LATE))
    assert set(kinds(outcome)) == {"data-race"}
    readers = {frame.function for each in outcome.findings for frame in each.sites[1].stack}
    assert loop.__name__ in readers


@pytest.mark.parametrize("start", [EARLY, LATE])
def test_a_wait_that_can_give_up_and_go_on_orders_nothing(start):
    def hopeful(flag):
        for _ in range(8):
            if cce.ld_dev(flag) >= 2:
                break

    outcome = two_cores(*handover(put, hopeful, start))
    assert "can go on from it with no signal seen" in only(outcome, "data-race")


def by_test(flag):
    return shmem.test(flag, shmem.CMP_EQ, 1)


def annotated(flag):
    with cce.flag_access():
        return cce.ld_dev(flag)


STATUS = ACK + 16


def goes_on(data, arrived):
    cce.ld_dev(data)


def goes_on_to_another_wait(data, arrived):
    cce.ld_dev(data)
    put(data + STATUS, 1)
    shmem.signal_wait_until(data + ACK, shmem.CMP_EQ, 1)


def notes_it_and_goes_on(data, arrived):
    if not arrived:
        put(data + STATUS, 1)
    cce.ld_dev(data)


def fails(data, arrived):
    assert arrived
    cce.ld_dev(data)


def waits_after_all(data, arrived):
    if not arrived:
        shmem.signal_wait_until(data + FLAG, shmem.CMP_EQ, 1)
    cce.ld_dev(data)


def decides_after_another_wait(data, arrived):
    put(data + STATUS, 1)
    shmem.signal_wait_until(data + ACK, shmem.CMP_EQ, 1)
    if arrived:
        cce.ld_dev(data)


@pytest.mark.parametrize("read", [cce.ld_dev, by_test, annotated])
@pytest.mark.parametrize(
    ("then", "races"),
    [
        *((each, True) for each in (goes_on, goes_on_to_another_wait, notes_it_and_goes_on)),
        *((each, False) for each in (fails, waits_after_all, decides_after_another_wait)),
    ],
)
def test_a_signal_that_comes_in_time_orders_nothing_that_is_read_without_it(read, then, races):
    def consumer(data):
        cce.spend(LATE)
        then(data, any(read(data + FLAG) for _ in range(8)))

    def producer(data):
        put(data, 5)
        put(data + FLAG, 1)
        if "another_wait" in then.__name__:
            shmem.signal_wait_until(data + STATUS, shmem.CMP_EQ, 1)
            put(data + ACK, 1)

    assert [each.kind for each in two_cores(producer, consumer).findings] == ["data-race"] * races


@pytest.mark.parametrize("read", [cce.ld_dev, by_test])
@pytest.mark.parametrize("always", [False, True])
def test_a_wait_that_tells_the_host_of_its_time_out_orders_the_hosts_read(read, always):
    @kernel(ratio=(0, 1))
    def send(data):
        put(data, 5)
        put(data + FLAG, 1)

    @kernel(ratio=(0, 1))
    def receive(data):
        cce.spend(LATE)
        late = not any(read(data + FLAG) for _ in range(8))
        if late or always:
            put(data + STATUS, int(late))

    def main():
        data, streams = acl.malloc(1024).cast(np.int32), (acl.create_stream(), acl.create_stream())
        acl.memset(data, 0, 1024)
        send[1, streams[0]](data)
        receive[1, streams[1]](data)
        acl.synchronize_stream(streams[1])
        if not acl.read(data + STATUS, 1)[0]:
            acl.read(data, 1)
        acl.synchronize_stream(streams[0])

    assert not run(main).findings


@pytest.mark.parametrize("read", [cce.ld_dev, load, copy_in])
def test_a_wait_that_gives_up_safely_does_not_race_with_the_late_signal(read):
    def consumer(data):
        if any(read(data + FLAG) == 1 for _ in range(8)):
            cce.ld_dev(data)

    def producer(data):
        cce.spend(LATE)
        put(data, 5)
        put(data + FLAG, 1)

    assert not two_cores(producer, consumer).findings


@pytest.mark.parametrize("loop", [a_few_reads, as_a_bound])
def test_a_loop_that_is_over_before_the_write_races_too(loop):
    def consumer(data):
        put(data + FLAG, 5)
        put(data + ACK, 1)
        loop(data + FLAG)

    def producer(data):
        in_the_test(cce.ld_dev, data + ACK, 1)
        cce.spend(LATE)
        put(data + FLAG, 9)

    only(two_cores(producer, consumer), "data-race")


def test_a_reset_can_erase_a_signal_that_has_no_annotation():
    def consumer(data):
        in_the_test(cce.ld_dev, data + FLAG, 1)
        put(data + FLAG, 0)

    def producer(data):
        put(data + FLAG, 1)
        cce.spend(LATE)
        put(data + FLAG, 1)

    assert "can erase the signal" in only(two_cores(producer, consumer), "lost-signal")


@pytest.mark.parametrize("start", [EARLY, LATE])
@pytest.mark.parametrize("gap", range(0, 120, 20))
@pytest.mark.parametrize("flag_first", [False, True])
def test_data_that_the_loop_reads_beside_its_flag_is_no_flag(start, gap, flag_first):
    def producer(data):
        cce.spend(300)
        put(data, 5)
        cce.spend(400 + gap)
        put(data + FLAG, 1)

    def consumer(data):
        cce.spend(start)
        ready = 0
        while not ready:
            ready = flag_first and cce.ld_dev(data + FLAG)
            value = cce.ld_dev(data)
            ready = ready if flag_first else cce.ld_dev(data + FLAG)
        cce.st_dev(value, data + OUT)

    assert kinds(two_cores(producer, consumer)) == ["data-race"] * (not flag_first)


@pytest.mark.parametrize("delays", [(0, 500, 900), (0, 900, 500), (3000, 0, 0), (700, 0, 1500)])
@pytest.mark.parametrize("form", ["apart", "loop", "row"])
def test_a_loop_may_wait_for_several_flags(delays, form):
    def all_set(data):
        if form == "row":
            copy_in(data + FLAG, 32)
            return cce.ubuf(0, np.int32)[0] + cce.ubuf(0, np.int32)[16] == 2
        if form == "loop":
            return sum(cce.ld_dev(data + FLAG + 16 * each) for each in range(2)) == 2
        first = cce.ld_dev(data + FLAG)
        second = cce.ld_dev(data + FLAG + 16)
        return first + second == 2

    def body(data):
        me = cce.get_block_idx()
        cce.spend(delays[me])
        if me:
            put(data + 16 * me, me)
            put(data + FLAG + 16 * (me - 1), 1)
            return
        while not all_set(data):
            pass
        assert cce.ld_dev(data + 16) + cce.ld_dev(data + 32) == 3

    assert not run_kernel(body, 3).findings


def test_a_copy_of_a_row_of_flags_orders_only_those_that_it_waits_for():
    def body(data):
        if me := cce.get_block_idx():
            put(data + 16 * me, me)
            put(data + FLAG + 16 * (me - 1), 1)
            return
        cce.spend(LATE)
        while not copy_in(data + FLAG, 32):
            pass
        cce.ld_dev(data + 16)
        cce.ld_dev(data + 32)

    assert "aiv2 writes bytes 128..131" in only(run_kernel(body, 3), "data-race")


@pytest.mark.parametrize("slow", [0, 1])
@pytest.mark.parametrize(("depth", "races"), [(2, False), (3, True)])
def test_a_ring_with_credits_needs_as_many_as_it_has_slots(slow, depth, races):
    def producer(data):
        for item in range(6):
            cce.spend(2000 * (slow == 0))
            while cce.ld_dev(data + ACK) <= item - depth:
                pass
            put(data + 16 * (item % 2), item)
            put(data + FLAG, item + 1)

    def consumer(data):
        for item in range(6):
            while cce.ld_dev(data + FLAG) <= item:
                pass
            cce.spend(500 * slow)
            cce.ld_dev(data + 16 * (item % 2))
            put(data + ACK, item + 1)

    assert kinds(two_cores(producer, consumer)) == ["data-race"] * races


@pytest.mark.parametrize("is_reset", [False, True])
def test_a_value_that_is_its_own_flag_needs_its_reset(is_reset):
    def main():
        data = acl.malloc(1024).cast(np.int32)
        acl.write(data, np.full(256, -1 if is_reset else 7, np.int32))

        def body():
            if not cce.get_block_idx():
                return put(data, 5)
            cce.spend(LATE)
            while (value := cce.ld_dev(data)) == -1:
                pass
            return cce.st_dev(value, data + OUT)

        kernel(ratio=(0, 1))(body)[2]()
        acl.synchronize_device()

    assert kinds(run(main)) == ["data-race"] * (not is_reset)


@pytest.mark.parametrize("start", [EARLY, LATE])
@pytest.mark.parametrize("every_block", [False, True])
def test_a_long_message_that_is_polled_whole_needs_a_flag_in_each_block(start, every_block):
    def message(data):
        return data + -int(data) % 512 // 4

    def consumer(data):
        cce.spend(start)
        tile = cce.ubuf(0, np.int32)
        while not (copy_in(message(data), 256) and (not every_block or tile[255])):
            pass

    outcome = two_cores(lambda data: copy_out(message(data), 1, 256), consumer, words=512)
    assert kinds(outcome) == ["data-race"] * (not every_block)


@pytest.mark.parametrize("start", [EARLY, LATE])
def test_a_flag_that_can_pass_its_data_is_found(start):
    def producer(data):
        cce.st_dev(5, data)
        cce.st_dev(1, data + FLAG)

    def consumer(data):
        cce.spend(start)
        in_the_test(cce.ld_dev, data + FLAG, 1)
        cce.ld_dev(data)

    assert "no dsb" in only(two_cores(producer, consumer), "stale-read")


def test_a_poll_that_never_ends_is_only_a_deadlock():
    def consumer(data):
        while cce.ld_dev(data + FLAG) != 2:
            pass

    only(two_cores(lambda data: (cce.spend(500), put(data + FLAG, 1)), consumer), "deadlock")


def polling_host(then):
    def main():
        data = acl.malloc(1024).cast(np.int32)
        acl.write(data, np.zeros(256, np.int32))
        kernel(ratio=(0, 1))(lambda: (put(data, 5), put(data + FLAG, 1)))[1]()
        for _ in range(50):
            acl.read(data + OUT, 1)
        then(data)
        acl.synchronize_device()

    return run(main)


def test_a_host_may_poll():
    def wait_and_read(data):
        while not acl.read(data + FLAG, 1)[0]:
            pass
        assert acl.read(data, 1)[0] == 5

    assert not polling_host(wait_and_read).findings


def test_a_trial_leaves_no_trace_outside(tmp_path, capfd):
    kept, log = tmp_path / "kept", (tmp_path / "log").open("wb", buffering=0)
    kept.write_text("data")
    shared = np.memmap(tmp_path / "shared", np.uint8, "w+", shape=1)

    def go_on(data):
        if acl.read(data + FLAG, 1)[0] == 1:
            return
        shared[0] = 1
        for harm in (
            lambda: os.write(1, b"stale"),
            lambda: log.write(b"stale"),
            lambda: (tmp_path / "new").write_text("stale"),
            lambda: subprocess.run(["touch", tmp_path / "started"], check=False),
            kept.unlink,
        ):
            with suppress(OSError):
                harm()

    with log:
        only(polling_host(go_on), "data-race")
    assert {each.name: each.read_bytes() for each in tmp_path.iterdir()} == {
        "kept": b"data",
        "log": b"",
        "shared": b"\0",
    }
    assert not capfd.readouterr().out


def test_a_reader_may_serve_other_flags_before_it_comes_back():
    def producer(data):
        put(data, 5)
        put(data + FLAG, 1)
        put(data + FLAG + 16, 1)

    def consumer(data):
        cce.spend(LATE)
        pending = [0, 1]
        while pending:
            if not cce.ld_dev(data + FLAG + 16 * (each := pending.pop(0))):
                pending.append(each)
                continue
            for _ in range(3000):
                cce.ld_dev(data)

    assert not two_cores(producer, consumer).findings
