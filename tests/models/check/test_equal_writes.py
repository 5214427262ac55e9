"""Two unordered writes of one value are silent only if they would be equal for any input."""

from dataclasses import dataclass

import numpy as np
import pytest

from ascend_models import acl, cce, kernel
from ascend_models.cce import PIPE_ALL
from tests.models.check.test_checker import only
from tests.models.check.test_early_waits import send_ones
from tests.models.memory_only import kinds, run, run_kernel


def by_copy(out, source):
    cce.copy_gm_to_ubuf(cce.ubuf(), source, 0, 1, 1, 0, 0)
    cce.pipe_barrier(PIPE_ALL)
    cce.copy_ubuf_to_gm(out, cce.ubuf(), 0, 1, 1, 0, 0)


def by_compute(out, source):
    tile = cce.ubuf(0, np.int32)
    cce.copy_gm_to_ubuf(tile, source, 0, 1, 1, 0, 0)
    cce.pipe_barrier(PIPE_ALL)
    cce.compute(np.square, tile, tile, count=8, cycles=1)
    cce.pipe_barrier(PIPE_ALL)
    cce.copy_ubuf_to_gm(out, tile, 0, 1, 1, 0, 0)


def by_scalar(out, source):
    value = source[0]
    out[0] = value
    cce.dcci(out)


def by_bypass(out, source):
    cce.st_dev(cce.ld_dev(source), out)


def by_scalar_into_ub(out, source):
    cce.ubuf(0, np.int32)[0] = source[0]
    cce.pipe_barrier(PIPE_ALL)
    cce.copy_ubuf_to_gm_align(out, cce.ubuf(), 0, 1, 4)


def by_arithmetic(out, source):
    cce.st_dev(2 * cce.ld_dev(source) + cce.get_block_num(), out)


def by_arithmetic_in_steps(out, source):
    value = source[0]
    doubled = int(value) << 1
    out[0] = -doubled
    cce.dcci(out)


def by_a_sum(out, source):
    total = 0
    for i in range(4):
        total += source[i]
    cce.st_dev(total, out)


def by_a_sum_that_skips(out, source):
    total = 0
    for i in range(4):
        value = source[i]
        if i != 2:
            total = total + value
    cce.st_dev(total, out)


def by_a_generator(out, source):
    cce.st_dev(sum(int(source[i]) for i in range(4)), out)


def by_a_choice(out, source):
    cce.st_dev(1 if source[0] > 0 else 0, out)


def by_clamping(out, source):
    value = source[0]
    if value > 0:
        value = 4
    cce.st_dev(value + 1, out)


def by_a_search(out, source):
    found = -1
    for i in range(4):
        if source[i] == 1:
            found = i
            break
    cce.st_dev(found, out)


def by_a_loops_length(out, source):
    turns = 0
    while turns < source[0]:
        turns += 1
    cce.st_dev(turns, out)


def is_positive(source):
    if source[0] > 0:
        return 1
    return 0


def put(value, word):
    cce.st_dev(value=value, pointer=word)


def by_functions(out, source):
    put(twice(is_positive(source)), out)


def twice(value):
    return 2 * value


def by_a_list(out, source):
    values = []
    for i in range(4):
        values.append(source[i])
    for value in values:
        cce.st_dev(value, out)


def by_numpy(out, source):
    values = np.zeros(4)
    for i in range(4):
        values[i] = source[i]
    cce.st_dev(np.max(values), out)


@dataclass
class Tally:
    total: int = 0
    round: int = 0

    def take(self, value):
        self.total += value
        self.round += 1


def by_an_object(out, source):
    tally = Tally()
    tally.take(source[0])
    cce.st_dev(tally.total, out)


def by_a_closure(out, source):
    total = 0

    def take(i):
        nonlocal total
        total += source[i]

    take(0)
    cce.st_dev(total, out)


def by_a_table(out, source):
    cce.st_dev([5, 6, 7][source[0]], out)


def by_a_parameter(out, source, is_constant=False):
    value = source[0] + 1
    cce.st_dev(1 if is_constant else value, out)


def by_a_sum_in_ub(out, source):
    tile = cce.ubuf(0, np.int32)
    tile[0] = 0
    for i in range(4):
        tile[0] += source[i]
    cce.st_dev(tile[0], out)


def by_a_computed_tile(out, source):
    tile = cce.ubuf(0, np.int32)
    for i in range(32):
        tile[i] = source[i] * 3
    cce.pipe_barrier(PIPE_ALL)
    cce.compute(np.square, tile, tile, count=16, cycles=1)
    cce.pipe_barrier(PIPE_ALL)
    cce.copy_ubuf_to_gm(out, tile, 0, 1, 4, 0, 0)


def by_filling_a_tile(out, source):
    tile, value = cce.ubuf(0, np.int32), source[0]
    cce.compute(lambda: np.full(8, value, np.int32), tile, count=8, cycles=1)
    cce.pipe_barrier(PIPE_ALL)
    cce.copy_ubuf_to_gm(out, tile, 0, 1, 1, 0, 0)


def on_ones(write, stride):
    def main():
        source, out = (acl.malloc(256).cast(np.int32) for _ in range(2))
        acl.write(source, np.ones(64, np.int32))
        kernel(ratio=(0, 1))(lambda: write(out, source + stride * cce.get_block_idx()))[2]()
        acl.synchronize_device()

    return run(main)


@pytest.mark.parametrize("write", [each for name, each in globals().items() if name[:3] == "by_"])
def test_equal_writes_race_unless_they_have_one_source(write):
    assert "equal only with this input" in only(on_ones(write, 16), "data-race")
    assert not on_ones(write, 0).findings


def test_a_constant_is_no_copy_of_an_equal_load():
    def mark(out, source):
        if source[0] == 1:
            cce.st_dev(1, out + source[0])

    assert not on_ones(mark, 16).findings
    assert not on_ones(lambda out, _: send_ones(out, 8), 16).findings


def from_a_table(out, source):
    table = [3]
    cce.st_dev(table[0] + 1, out + source[0])


def replaced(out, source):
    value = source[0]
    value = 4
    cce.st_dev(value, out)


def the_round(out, source):
    total = 0
    for number in range(source[0] + 2):
        total += source[number]
        if source[number] == 0:
            continue
        cce.st_dev(number + 1, out + number)


def an_index(out, source):
    values = [source[i] for i in range(4)]
    for i, _ in enumerate(values):
        cce.st_dev(i + len(values), out + i)


def pair(source):
    return source[0], 7


def the_other_part(out, source):
    _, seven = pair(source)
    tally, state = Tally(), {"sum": source[1], "round": 3}
    tally.take(source[0])
    state["sum"] += source[2]
    cce.st_dev(seven + tally.round + state["round"], out)


def an_arm_not_taken(out, source):
    by_a_parameter(out, source, is_constant=True)
    value = source[0]
    for turn in range(3):
        cce.st_dev(source[0] if turn == 9 else value if turn == 8 else 1, out + 1)


def sum_in_any_order(out, source):
    me, total, most = cce.get_block_idx(), 0, 0
    for i in range(4):
        value = (source - 16 * me)[(i + me) % 4]
        total += value
        if value > most:
            most = value
    cce.st_dev(total, out)
    cce.st_dev(most, out + 1)


def shared_rows(out, source):
    me = cce.get_block_idx()
    source -= 16 * me
    firsts = [source[4 * row] for row in range(me, me + 3)]
    for row in range(me, me + 3):
        total = 0
        for i in range(4):
            total += source[4 * row + i]
        cce.st_dev(total, out + row)
        cce.st_dev(2 * firsts[row - me], out + 8 + row)


def one_sum_two_ways(out, source):
    if cce.get_block_idx():
        by_a_sum_in_ub(out, source - 16)
    else:
        by_a_generator(out, source)


@pytest.mark.parametrize(
    "write",
    [
        *(from_a_table, replaced, the_round, an_index, the_other_part, an_arm_not_taken),
        *(sum_in_any_order, shared_rows, one_sum_two_ways),
    ],
)
def test_a_value_is_not_blamed_on_loads_that_cannot_change_it(write):
    assert not on_ones(write, 16).findings


def test_one_step_on_one_source_still_races_if_its_results_differ():
    def write(out, source):
        tile, me = cce.ubuf(0, np.int32), cce.get_block_idx()
        cce.copy_gm_to_ubuf(tile, source, 0, 1, 1, 0, 0)
        cce.pipe_barrier(PIPE_ALL)
        cce.compute(lambda values: values + me, tile, tile, count=8, cycles=1)
        cce.pipe_barrier(PIPE_ALL)
        cce.copy_ubuf_to_gm(out, tile, 0, 1, 1, 0, 0)

    only(on_ones(write, 0), "data-race")


def test_tiles_that_overlap_may_copy_the_same_bytes_to_the_same_place():
    def copy_own_part(out, source):
        by_copy(out + 5 * cce.get_block_idx(), source)

    assert not on_ones(copy_own_part, 5).findings
    message = only(on_ones(copy_own_part, 8), "data-race")
    assert "writes bytes 0..31 of" in message and "writes bytes 20..51" in message
    assert "rounded up" in message and "barrier" not in message


@pytest.mark.parametrize("is_replaced", [False, True])
def test_copies_of_a_patchwork_have_one_source_until_a_piece_is_replaced(is_replaced):
    def body(data):
        out, source, spare, first, second = data, data + 16, data + 32, cce.ubuf(0), cce.ubuf(64)
        cce.st_dev(0, source + 1)
        cce.dsb(cce.DSB_DDR)
        cce.copy_gm_to_ubuf(first, source, 0, 1, 1, 0, 0)
        cce.pipe_barrier(PIPE_ALL)
        if is_replaced:
            cce.st_dev(cce.ld_dev(spare), source + 1)
            cce.dsb(cce.DSB_DDR)
        cce.copy_gm_to_ubuf(second, source, 0, 1, 1, 0, 0)
        cce.pipe_barrier(PIPE_ALL)
        for tile in (first, second):
            cce.copy_ubuf_to_gm(out, tile, 0, 1, 1, 0, 0)

    assert kinds(run_kernel(body)) == ["data-race"] * is_replaced
