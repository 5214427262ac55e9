"""What the hardware leaves unordered, and what it writes on the side."""

import numpy as np
import pytest

from ascend_models import acl, cce, kernel
from ascend_models.cce import PIPE_ALL, PIPE_MTE2, PIPE_MTE3, PIPE_S, PIPE_V
from tests.models.check.test_checker import FLAG, only, two_cores
from tests.models.memory_only import kinds, run, run_kernel


def write_back(word, value=1):
    word[0] = value
    cce.dcci(word)


def bypass(word, value=1):
    cce.st_dev(value, word)


def until_set(word):
    with cce.flag_access():
        while cce.ld_dev(word) == 0:
            pass


FENCES = {
    "dsb": lambda: cce.dsb(cce.DSB_DDR),
    "dsb of all": lambda: cce.dsb(cce.DSB_ALL),
    "pipe barrier": lambda: cce.pipe_barrier(PIPE_ALL),
    "event": lambda: (cce.set_flag(PIPE_S, PIPE_MTE3, 0), cce.wait_flag(PIPE_S, PIPE_MTE3, 0)),
}


def hand_over(write, fence, flag, use=cce.ld_dev):
    def producer(data):
        write(data, 5)
        fence()
        with cce.flag_access():
            flag(data + FLAG)

    return two_cores(producer, lambda data: (until_set(data + FLAG), use(data)))


@pytest.mark.parametrize(
    ("write", "flag", "severity"),
    [
        (write_back, bypass, "error"),
        (bypass, bypass, "error"),
        (bypass, write_back, "error"),
        (write_back, write_back, "warning"),
    ],
)
def test_a_flag_can_pass_a_write_until_a_dsb(write, flag, severity):
    outcome = hand_over(write, lambda: cce.dsb(cce.DSB_UB), flag)
    assert "no dsb(DSB_DDR) between" in only(outcome, "stale-read")
    assert outcome.findings[0].severity == severity
    for name, fence in FENCES.items():
        assert not hand_over(write, fence, flag).findings, name


def test_a_write_that_a_flag_passed_can_land_on_a_later_one():
    only(hand_over(bypass, lambda: None, bypass, use=lambda data: bypass(data, 6)), "lost-write")


@pytest.mark.parametrize("late", [0, 1])
@pytest.mark.parametrize("value", [1, 2])
def test_a_line_erases_nothing_that_its_core_has_stored_too(value, late):
    """Each core writes word 0, and one then writes the line back again, for word 1."""

    def core(number):
        def body(data):
            for _ in range(20 * (number == late)):
                cce.ld_dev(data + FLAG)
            write_back(data, value if number else 1)
            if number:
                write_back(data + 1)

        return body

    outcome = two_cores(core(0), core(1))
    assert any("bytes 0..3" in each.message for each in outcome.findings) == (value != 1)


def fill_a_line(words, lag):
    """Three cores write back the same words, one by one. Each starts ``lag`` after the last."""

    def body(data):
        cce.spend(1 + lag * cce.get_block_idx())
        for word in range(words):
            write_back(data + word, 7)

    return run_kernel(body, 3)


@pytest.mark.parametrize("lag", [0, 30, 130, 250, 5000])
@pytest.mark.parametrize("words", [2, 3, 8])
def test_cores_that_fill_a_line_alike_are_one_fault_from_the_third_word_on(words, lag):
    """The last write-back has its own word and the first. Any other, it may have fetched erased."""
    assert kinds(fill_a_line(words, lag)) == ["lost-write"] * (words > 2)


@pytest.mark.parametrize("is_early", [False, True])
@pytest.mark.parametrize("waits", [False, True])
def test_a_word_that_is_erased_and_then_stored_again_cannot_be_read_in_between(waits, is_early):
    def reader(data):
        cce.spend(1 + 2000 * (not is_early))
        write_back(data)
        write_back(data + 1)
        cce.dsb(cce.DSB_DDR)
        cce.ld_dev(data + 1)
        with cce.flag_access():
            bypass(data + FLAG)

    def eraser(data):
        cce.spend(1000)
        write_back(data)
        if waits:
            until_set(data + FLAG)
        else:
            cce.spend(4000)
        write_back(data + 1)

    assert ("lost-write" if waits else "data-race") in kinds(two_cores(reader, eraser))


@pytest.mark.parametrize("word", [0, 9])
def test_a_cores_st_dev_can_pass_its_write_back_of_the_line(word):
    def body(fence):
        return lambda data: (write_back(data), fence(), bypass(data + word, 2))

    assert "dsb(DSB_DDR)" in only(run_kernel(body(lambda: None)), "lost-write")
    assert not run_kernel(body(FENCES["dsb"])).findings


def tile(number):
    return cce.ubuf(256 * number, np.int32)


def step(target, *sources):
    return lambda: cce.compute(
        lambda *views: sum(views) + 1, tile(target), *map(tile, sources), count=64, cycles=9
    )


def move(target, source):
    return lambda: cce.copy_ubuf_to_ubuf(tile(target), tile(source), 0, 1, 8, 0, 0)


@pytest.mark.parametrize(
    ("first", "second", "result"),
    [
        (step(1, 0), step(2, 1), 3),
        (step(1, 0), step(0), 0),
        (step(2, 0), step(2), 1),
        (step(2, 0), step(2, 2), 3),
        (move(1, 0), move(2, 1), 1),
        (step(1, 0), move(2, 1), 2),
    ],
)
def test_dependent_vector_steps_need_a_barrier_only_on_910b(first, second, result):
    def body(between):
        def chain(data):
            step(0)()
            cce.pipe_barrier(PIPE_V)
            first(), between(), second()
            cce.pipe_barrier(PIPE_ALL)
            cce.copy_ubuf_to_gm(data, tile(2), 0, 1, 1, 0, 0)

        return chain

    bare, cured = body(lambda: None), body(lambda: cce.pipe_barrier(PIPE_V))
    assert "no pipe_barrier(PIPE_V) between" in only(run_kernel(bare), "data-race")
    for outcome in (run_kernel(cured), run_kernel(bare, chip="950")):
        assert (kinds(outcome), outcome.returns[0][0]) == ([], result)


def test_independent_vector_steps_and_one_in_place_need_none():
    def body(_):
        step(0)(), step(1)()
        cce.pipe_barrier(PIPE_V)
        step(0, 0)(), step(1, 1)()

    assert not run_kernel(body).findings
    only(run_kernel(lambda _: step(0, 0)()), "uninitialised-read")


def test_a_fill_of_l1_does_not_wait_for_a_copy_on_its_pipe():
    def body(data):
        cce.copy_gm_to_cbuf(cce.cbuf(), data, 0, 1, 1, 0, 0)
        cce.create_cbuf_matrix(cce.cbuf(0, np.int32), 0x10001, 9)

    assert "pipe_barrier(PIPE_MTE2)" in only(run_kernel(body, ratio=(1, 0)), "data-race")


@pytest.mark.parametrize("by_copy", [False, True])
@pytest.mark.parametrize("kept", [3, 8])
def test_a_short_copy_pads_its_unit(kept, by_copy):
    def body(data):
        tile(0)[kept] = 77
        cce.pipe_barrier(PIPE_ALL)
        cce.copy_gm_to_ubuf_align(tile(0), data, 0, 1, 12)
        cce.pipe_barrier(PIPE_ALL)
        if by_copy:
            cce.copy_ubuf_to_gm(data, tile(0), 0, 1, 2, 0, 0)
        else:
            cce.st_dev(tile(0)[kept], data + kept)

    outcome = run_kernel(body)
    assert outcome.returns[0][kept] == (77 if kept == 8 else 0)
    assert kinds(outcome) == ["lost-write"] * (kept == 3)


def test_a_short_last_tile_may_be_computed_on_whole():
    def body(data):
        for length in (256, 12):
            cce.copy_gm_to_ubuf_align(tile(0), data, 0, 1, length)
            cce.pipe_barrier(PIPE_ALL)
            step(1, 0)()
            cce.pipe_barrier(PIPE_ALL)

    assert not run_kernel(body).findings


def test_only_a_950_packs_bursts_that_are_no_whole_units():
    def body(data):
        cce.copy_gm_to_ubuf_align(tile(0), data, 0, 3, 12, src_stride=16)

    assert "stride 12 is not" in only(run_kernel(body), "misuse")
    assert not run_kernel(body, chip="950").findings


@pytest.mark.parametrize(
    ("use", "text"),
    [
        (lambda t, _: t.__setitem__(8, 1), "reaches bytes 32..35 of the UB tile at"),
        (lambda t, _: t.__setitem__(-1, 1), "reaches bytes -4..-1"),
        (lambda t, data: cce.copy_gm_to_ubuf(t, data, 0, 1, 2, 0, 0), "which has 32 bytes"),
        (lambda t, _: cce.compute(lambda: 1, t, count=9, cycles=1), "reaches bytes 0..35"),
    ],
)
def test_a_tile_has_bounds(use, text):
    outcome = run_kernel(lambda data: use(cce.ubuf(64, np.int32, count=8), data))
    assert text in only(outcome, "access-fault")
    assert not run_kernel(lambda data: use(cce.ubuf(0, np.int32, count=48) + 16, data)).findings


def test_tiles_share_their_buffer_with_plain_pointers():
    def body(data):
        cce.ubuf(64, np.int32)[0] = 5
        cce.pipe_barrier(PIPE_ALL)
        source, target = (cce.ubuf(at, np.int32, count=1) for at in (64, 128))
        cce.compute(np.negative, target, source, count=1, cycles=1)
        cce.pipe_barrier(PIPE_ALL)
        cce.st_dev(cce.ubuf(128, np.int32)[0], data)

    outcome = run_kernel(body)
    assert (kinds(outcome), outcome.returns[0][0]) == ([], -5)


def test_tiles_of_a_cube_core_and_one_that_leaves_its_buffer():
    def body(data):
        cce.copy_gm_to_cbuf(cce.cbuf(0, np.int32, count=8), data, 0, 1, 2, 0, 0)
        cce.copy_matrix_cc_to_gm(data + 64, cce.cc(0, np.int32, count=8), 9)

    first, second = run_kernel(body, ratio=(1, 0)).findings
    assert "the L1 tile" in first.message and "the L0C tile" in second.message
    only(run_kernel(lambda _: cce.ubuf(191 << 10, count=1025)), "access-fault")


@pytest.mark.parametrize(
    ("chip", "ratio", "call", "text"),
    [
        ("910B1", (0, 1), lambda _: cce.pipe_barrier(cce.PIPE_FIX), "no PIPE_FIX"),
        ("910B1", (0, 1), lambda _: cce.set_flag(PIPE_S, cce.PIPE_M, 0), "no PIPE_M,"),
        ("950", (0, 1), lambda _: cce.spend(1, cce.PIPE_MTE1), "no PIPE_MTE1"),
        ("910B1", (1, 0), lambda _: cce.wait_flag(PIPE_V, PIPE_MTE2, 0), "no PIPE_V"),
        ("950", (1, 0), lambda _: cce.ffts_cross_core_sync(PIPE_MTE3, 1), "no PIPE_MTE3"),
        ("910B1", (1, 0), lambda _: cce.set_flag(cce.PIPE_M, PIPE_MTE3, 0), "no event joins"),
        ("950", (0, 1), lambda _: cce.set_atomic_add(np.int64), "no chip has it for int64"),
        ("950", (0, 1), lambda _: cce.set_atomic_max(np.uint32), "no chip has it for uint32"),
        ("910B1", (0, 1), lambda p: cce.st_atomic(1, p.cast(np.uint8)), "st_atomic takes int8"),
        ("950", (0, 1), lambda p: cce.atomic_add(p.cast(np.int16), 1), "not int16"),
        ("950", (0, 1), lambda p: cce.atomic_exch(p.cast(np.float64), 1), "not float64"),
        ("910B1", (0, 1), lambda p: cce.dcci(p, target=cce.CACHELINE_ATOMIC), "needs a 950"),
        (
            "910B1",
            (0, 1),
            lambda p: cce.copy_ubuf_to_gm_align_v2(p, tile(0), 0, 1, 4, 0, 4, 4),
            "needs a 950",
        ),
        (
            "910B1",
            (0, 1),
            lambda p: (
                cce.set_atomic_add(),
                cce.copy_ubuf_to_gm(p.cast(np.uint16), tile(0), 0, 1, 1, 0, 0),
            ),
            "no chip has it for uint16",
        ),
    ],
)
def test_what_a_core_lacks_is_refused(chip, ratio, call, text):
    assert text in only(run_kernel(call, ratio=ratio, chip=chip), "misuse")


@pytest.mark.parametrize("reset", ["never", "at the end", "by the next kernel"])
def test_atomic_mode_outlives_its_kernel(reset):
    @kernel(ratio=(0, 1))
    def first():
        cce.set_atomic_add(np.int32)
        if reset == "at the end":
            cce.set_atomic_none()

    @kernel(ratio=(0, 1))
    def second(data):
        if reset == "by the next kernel":
            cce.set_atomic_none()
        cce.copy_ubuf_to_gm(data, tile(0), 0, 1, 1, 0, 0)

    def main():
        first[1]()
        second[1](acl.malloc(32))
        acl.synchronize_device()

    expected = {"never": ["misuse", "leftover"], "at the end": []}.get(reset, ["leftover"])
    assert kinds(run(main)) == expected


@pytest.mark.parametrize("is_zeroed", [False, True])
@pytest.mark.parametrize("late", [0, 1])
def test_a_hand_made_wait_on_a_flag_that_nobody_zeroed_is_warned_of_either_way(late, is_zeroed):
    @kernel(ratio=(0, 1))
    def meet(flag):
        cce.spend(1 + 2000 * (cce.get_block_idx() == late))
        if cce.get_block_idx():
            write_back(flag)
        else:
            while cce.ld_dev(flag) != 1:
                pass

    def main():
        flag = acl.malloc(64).cast(np.int32)
        if is_zeroed:
            acl.write(flag, [0])
        meet[2](flag)
        acl.synchronize_device()

    assert kinds(run(main)) == ["uninitialised-read"] * (not is_zeroed)
