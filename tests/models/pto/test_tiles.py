"""PTO's loads, stores and arithmetic, and the chunks of its transfers, within one PE."""

import numpy as np
import pytest

from ascend_models import cce, pto
from ascend_models.pto import GlobalTensor, Tile
from tests.models.memory_only import kinds, run_kernel

WORDS = 4096
NUMBERS = np.arange(1, WORDS // 2 + 1, dtype=np.int32)


def tile(number, *shape, dtype=np.int32, **form):
    return Tile(cce.ubuf(4096 * number, dtype), *shape, **form)


def run(body, **options):
    """``body(src, dst)`` gets a pointer to ``NUMBERS``, and one to as many zeros."""

    def prepared(data):
        count, ub = len(NUMBERS), cce.ubuf(1 << 16, np.int32)
        cce.compute(lambda: NUMBERS, ub, count=count, cycles=1)
        cce.pipe_barrier(cce.PIPE_ALL)
        cce.copy_ubuf_to_gm_align(data, ub, 0, 1, 4 * count)
        cce.pipe_barrier(cce.PIPE_ALL)
        body(data, data + count)

    return run_kernel(prepared, words=WORDS, **options)


def result(body, **options):
    outcome = run(body, **options)
    assert not outcome.findings, outcome.findings
    return outcome.returns[0][len(NUMBERS) :]


def view(array, shape, stride):
    return np.lib.stride_tricks.as_strided(array, shape, [4 * step for step in stride])


@pytest.mark.parametrize("chip", ["910B1", "950"])
@pytest.mark.parametrize("col_major", [False, True])
def test_a_tile_takes_the_lines_of_every_matrix(chip, col_major):
    shape, apart, dense = (2, 2, 3, 5), (200, 70, 11, 1), (30, 15, 5, 1)
    form = (16, 8, 12, 5)
    if col_major:
        shape, apart, dense, form = (2, 2, 5, 3), (200, 70, 1, 11), (30, 15, 1, 5), (8, 16, 5, 12)

    def body(src, dst):
        staged = tile(0, *form, col_major=col_major)
        pto.tload(staged, GlobalTensor(src, shape, apart))
        cce.pipe_barrier(cce.PIPE_ALL)
        assert staged.data[8 * 7 + 2] == NUMBERS[200 + 11 + 2]
        pto.tstore(GlobalTensor(dst, shape, dense), staged)

    stored = result(body, chip=chip)
    np.testing.assert_array_equal(view(stored, shape, dense), view(NUMBERS, shape, apart))
    assert not stored[60:].any()


@pytest.mark.parametrize(
    ("instruction", "reference"),
    [(pto.tadd, np.add), (pto.tmax, np.maximum), (pto.tmin, np.minimum)],
)
@pytest.mark.parametrize("cols", [5, 8])
def test_arithmetic_covers_the_valid_elements(instruction, reference, cols):
    def body(src, dst):
        a, b = tile(0, 4, 8, 3, cols), tile(1, 4, 8, 3, cols)
        pto.tload(a, GlobalTensor(src + 20, (3, cols), (8, 1)))
        pto.tload(b, GlobalTensor(src, (3, cols), (30, 1)))
        cce.pipe_barrier(cce.PIPE_ALL)
        instruction(a, a, b)
        cce.pipe_barrier(cce.PIPE_ALL)
        pto.tstore(GlobalTensor(dst, (3, cols)), a)

    wanted = reference(view(NUMBERS[20:], (3, cols), (8, 1)), view(NUMBERS, (3, cols), (30, 1)))
    np.testing.assert_array_equal(result(body)[: 3 * cols], wanted.ravel())


@pytest.mark.parametrize("instruction", [pto.tput, pto.tget])
@pytest.mark.parametrize("tiles", [1, 2])
@pytest.mark.parametrize("shape", [(1, 4, 8), (1, 7, 10), (2, 9, 19), (2, 17, 16)])
def test_a_transfer_copies_any_shape_in_chunks(instruction, tiles, shape):
    apart, denser, left = (700, 33, 1), (500, 20, 1), []

    def body(src, dst):
        staging = [tile(number, 4, 8, 4, 8) for number in range(tiles)]
        instruction(GlobalTensor(dst, shape, denser), GlobalTensor(src, shape, apart), *staging)
        left.extend(each.valid for each in staging)

    wanted = np.zeros_like(NUMBERS)
    view(wanted, shape, denser)[...] = view(NUMBERS, shape, apart)
    np.testing.assert_array_equal(result(body), wanted)
    assert (shape[1] % 4 or 4, shape[2] % 8 or 8) in left


@pytest.mark.parametrize(
    ("instruction", "rows", "copies"),
    [(pto.tput, 28, 7), (pto.tput, 32, 16), (pto.tput, 68, 17), (pto.tget, 68, 34)],
)
def test_a_single_tile_is_halved_for_some_numbers_of_chunks(monkeypatch, instruction, rows, copies):
    loads, load = [], cce.copy_gm_to_ubuf_align
    monkeypatch.setattr(
        cce, "copy_gm_to_ubuf_align", lambda *a, **k: (loads.append(a), load(*a, **k))
    )
    result(
        lambda src, dst: instruction(
            GlobalTensor(dst, (rows, 8)), GlobalTensor(src, (rows, 8)), tile(0, 4, 8)
        )
    )
    assert len(loads) == copies


def test_a_transfer_holds_later_loads_but_not_the_scalar_unit():
    def then(use):
        def body(src, dst):
            pto.tput(GlobalTensor(dst, 8), GlobalTensor(src, 8), tile(0, 1, 8))
            use(dst)

        return kinds(run(body))

    assert then(lambda dst: pto.tload(tile(0, 1, 8), GlobalTensor(dst, 8))) == []
    assert then(cce.ld_dev) == ["data-race"]


def test_a_static_tile_moves_whole_rows_of_a_short_chunk_with_a_warning():
    outcome = run(
        lambda src, dst: pto.tput(GlobalTensor(dst, 11), GlobalTensor(src, 11), tile(0, 1, 8))
    )
    [warning] = outcome.findings
    assert warning.severity == "warning"
    assert "valid shape is (1, 8), but its tensor has (1, 3)" in warning.message
    assert np.count_nonzero(outcome.returns[0][len(NUMBERS) :]) == 16


@pytest.mark.parametrize(
    ("body", "text"),
    [
        (lambda src, _: tile(0, 1, 7), "multiples of 32 B, not 28 B"),
        (lambda src, _: Tile(src, 1, 8), "must point into UB"),
        (lambda src, _: GlobalTensor(src, (1,) * 6), "at most 5 dimensions"),
        (lambda src, _: GlobalTensor(src, (2, 2), (1,)), "a stride for each"),
        (lambda src, _: pto.tload(tile(0, 1, 8), src), "needs a GlobalTensor, not a Pointer"),
        (lambda src, dst: pto.tput(GlobalTensor(dst), GlobalTensor(src), src), "needs a Tile"),
        (lambda src, _: pto.tload(tile(0, 1, 8, 2, 8), GlobalTensor(src)), "must be 1 to 1, not 2"),
        (lambda src, _: pto.tload(tile(0, 1, 8, dtype="f"), GlobalTensor(src)), "of one type"),
        (lambda src, _: pto.tadd(*[tile(0, 1, 32, dtype="b")] * 3), "on 910B tadd takes int16"),
        (lambda src, _: pto.tmax(*[tile(0, 8, 8, col_major=True)] * 3), "only row-major"),
        (lambda src, _: pto.twait(src.cast("q"), 1, "eq"), "a signal is an int32"),
        (lambda src, _: pto.ttest(src, 1, "=="), "one of eq, ne, gt, ge, lt, le, not '=='"),
        (lambda src, _: pto.tnotify(src, 1, "add"), "one of atomic_add, set"),
        (
            lambda src, _: pto.tgather(pto.ParallelGroup([], 0), GlobalTensor(src), tile(0, 1, 8)),
            "at least one tensor",
        ),
        (
            lambda src, dst: pto.tscatter(
                pto.ParallelGroup([GlobalTensor(dst)], 1), GlobalTensor(src), tile(0, 1, 8)
            ),
            "root must be 0 to 0, not 1",
        ),
    ],
)
def test_bad_operands_are_named(body, text):
    [finding] = run(body).findings
    assert (finding.kind, text in finding.message) == ("misuse", True), finding.message


def test_a_tile_that_is_reused_is_no_librarys_staging():
    def body(src, dst):
        staged = tile(0, 1, 8)
        staged.data[0] = 99
        cce.pipe_barrier(cce.PIPE_ALL)
        pto.tload(staged, GlobalTensor(src, 8))
        cce.pipe_barrier(cce.PIPE_ALL)
        pto.tstore(GlobalTensor(dst, 8), staged)
        cce.pipe_barrier(cce.PIPE_ALL)
        cce.st_dev(staged.data[0], dst + 8)

    assert list(result(body)[7:9]) == [8, 1]
