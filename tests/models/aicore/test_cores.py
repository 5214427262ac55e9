"""The cores keep the hazards of real ones: the checker is off, and the data shows them."""

import ml_dtypes
import numpy as np
import pytest

from ascend_models import acl, cce, kernel
from ascend_models.cce import PIPE_ALL, PIPE_MTE2, PIPE_MTE3, PIPE_S, PIPE_V
from tests.models.memory_only import kinds, run, run_kernel


def words(body, **options):
    outcome = run_kernel(body, **options)
    assert not outcome.findings
    return outcome.returns[0]


def hand_over(source, target):
    cce.set_flag(source, target, 0)
    cce.wait_flag(source, target, 0)


@pytest.mark.parametrize(
    ("ratio", "expected"),
    [
        ((0, 1), {(0, 0, 0, 1), (0, 1, 0, 1)}),
        ((1, 0), {(1, 0, 0, 1), (1, 1, 0, 1)}),
        ((1, 1), {(cube, block, 0, 1) for cube in (0, 1) for block in (0, 1)}),
        ((1, 2), {(1, 0, 0, 1), (1, 1, 0, 1), *((0, b, s, 2) for b in (0, 1) for s in (0, 1))}),
    ],
)
def test_launch_shapes(ratio, expected):
    seen = []

    def body(_):
        assert cce.get_block_num() == 2
        seen.append(
            (cce.is_cube(), cce.get_block_idx(), cce.get_subblockid(), cce.get_subblockdim())
        )

    words(body, blocks=2, ratio=ratio)
    assert sorted(seen) == sorted(expected)


def test_blocks_beyond_the_cores_run_in_waves():
    def cycles(blocks):
        return run_kernel(lambda _: cce.spend(10_000), blocks, chip="910B4").device_cycles

    assert [cycles(blocks) // 10_000 for blocks in (40, 41, 81)] == [1, 2, 3]


@pytest.mark.parametrize(("blocks", "ordered", "turns"), [(24, 0, 1), (48, 0, 2), (1, 1, 2)])
def test_streams_share_the_cores_and_events_order_them(blocks, ordered, turns):
    busy = kernel(ratio=(0, 1))(lambda: cce.spend(10_000))

    def main():
        first, second, event = acl.create_stream(), acl.create_stream(), acl.create_event()
        busy[blocks, first]()
        if ordered:
            acl.record_event(event, first)
            acl.stream_wait_event(second, event)
        busy[blocks, second]()
        acl.synchronize_device()

    assert run(main).cycles // 10_000 == turns


@pytest.mark.parametrize(
    ("dtype", "stored", "loaded"),
    [
        (np.int8, 200, -56),
        (np.uint16, -1, 65535),
        (np.int32, 2.9, 2),
        (np.uint64, np.uint64(2**63), 2**63),
        (np.float16, 1e6, float("inf")),
        (np.float32, np.int64(3), 3.0),
        (ml_dtypes.bfloat16, 1.003, 1.0),
    ],
)
def test_scalars_convert_as_in_c(dtype, stored, loaded):
    def body(data):
        pointer = np.int64(1) + data.cast(dtype)
        pointer[np.int32(2)] = stored
        assert (pointer[2], type(pointer[2])) == (loaded, type(loaded))
        assert int(pointer + 2) - int(data) == 3 * np.dtype(dtype).itemsize
        cce.dcci(pointer + 2)

    words(body)


@pytest.mark.parametrize(("cleans", "invalidates"), [(1, 1), (0, 1), (1, 0)])
def test_a_value_needs_a_dcci_on_both_sides(cleans, invalidates):
    def body(data):
        if cce.get_block_idx() == 0:
            cce.spend(100)
            data[0] = 7
            if cleans:
                cce.dcci(data)
            cce.spend(1000)
        else:
            data[0]
            cce.spend(500)
            if invalidates:
                cce.dcci(data)
            data[16] = data[0]

    assert words(body, blocks=2, check=False)[16] == (7 if cleans and invalidates else 0)


def test_a_write_back_carries_the_whole_line():
    def body(data):
        data[cce.get_block_idx()] = 1
        cce.spend(100)
        cce.dcci(data)

    assert list(words(body, blocks=2, check=False)[:2]) == [0, 1]


def test_the_line_used_longest_ago_is_evicted():
    def body(data):
        for line in range(512):
            data[16 * line] = 1
        data[0]
        assert cce.ld_dev(data + 16) == 0
        data[16 * 512]
        assert (cce.ld_dev(data), cce.ld_dev(data + 16)) == (0, 1)

    words(body, words=16 * 513, check=False)


def test_a_dirty_line_undoes_st_dev():
    def body(data):
        data[0] = 1
        cce.st_dev(5, data, 4)
        cce.st_dev(6, data + 16)

    assert list(words(body, check=False)[[0, 1, 16]]) == [1, 0, 6]


@pytest.mark.parametrize("omitted", [None, "in", "out"])
def test_a_copy_needs_its_flags(omitted):
    def body(data):
        ub = cce.ubuf(0, np.int32)
        cce.st_dev(7, data)
        cce.copy_gm_to_ubuf(ub, data, 0, 1, 1, 0, 0)
        if omitted != "in":
            hand_over(PIPE_MTE2, PIPE_MTE3)
        cce.copy_ubuf_to_gm(data + 16, ub, 0, 1, 1, 0, 0)
        if omitted != "out":
            hand_over(PIPE_MTE3, PIPE_S)
        cce.st_dev(cce.ld_dev(data + 16), data + 32)

    assert words(body, check=omitted is None)[32] == (0 if omitted else 7)


def test_strided_and_byte_length_copies():
    source = np.arange(256, dtype=np.uint8)

    @kernel(ratio=(0, 1))
    def gather(src, dst):
        ub = cce.ubuf(0)
        cce.copy_gm_to_ubuf(ub, src, 0, 2, 1, 2, 1)
        cce.copy_gm_to_ubuf_align(ub + 128, src + 1, 0, 3, 5, src_stride=7, dst_stride=32)
        cce.pipe_barrier(PIPE_ALL)
        cce.copy_ubuf_to_gm(dst, ub, 0, 2, 1, 1, 0)
        cce.copy_ubuf_to_gm_align_v2(dst + 67, ub + 128, 0, 3, 5, 0, 6, 32)

    def main():
        src, dst = acl.malloc(256), acl.malloc(128)
        acl.write(src, source)
        acl.memset(dst, 255, 128)
        gather[1](src, dst)
        acl.synchronize_stream()
        return acl.read(dst, 128)

    expected = np.full(128, 255, np.uint8)
    expected[:64] = [*source[:32], *source[96:128]]
    for burst in range(3):
        expected[67 + 6 * burst :][:5] = source[1 + 7 * burst :][:5]
    outcome = run(main, chip="950")
    assert not outcome.findings
    np.testing.assert_array_equal(outcome.returns[0], expected)


def test_vector_compute_overlaps_the_scalar_unit():
    def body(data):
        x = cce.ubuf(0, np.int32)
        for i in range(8):
            x[i] = i
        hand_over(PIPE_S, PIPE_V)
        cce.compute(np.multiply, x, x, x, count=8, cycles=5000)
        hand_over(PIPE_V, PIPE_MTE3)
        cce.copy_ubuf_to_gm(data, x, 0, 1, 1, 0, 0)
        cce.spend(5000)

    outcome = run_kernel(body)
    assert not outcome.findings
    assert list(outcome.returns[0][:8]) == [i * i for i in range(8)]
    assert 5000 < outcome.device_cycles < 5500


def test_a_cube_result_leaves_through_fix():
    def body(data):
        a, b, c = cce.cbuf(0, np.int32), cce.cbuf(64, np.int32), cce.cc(0, np.int32)
        cce.create_cbuf_matrix(a, 0x10001, 2)
        cce.create_cbuf_matrix(b, 0x10004, 3)
        hand_over(PIPE_MTE2, cce.PIPE_M)
        cce.compute(np.matmul, c, a, b, count=[(2, 8), (2, 4), (4, 8)], cycles=10)
        hand_over(cce.PIPE_M, cce.PIPE_FIX)
        cce.copy_matrix_cc_to_gm(data, c, 8, rows=2, dst_stride=16)
        cce.copy_cbuf_to_gm(data + 32, cce.cbuf(1024), 0, 0, 1, 0, 0)

    assert list(words(body, ratio=(1, 0))[:32]) == ([24] * 8 + [0] * 8) * 2


def test_a_seed_fixes_the_run():
    def body(data):
        cce.st_dev(cce.get_system_cycle(), data + cce.get_block_idx())

    first, again, other, plain = (
        list(words(body, blocks=8, chip="950", seed=seed)[:8]) for seed in (1, 1, 2, 0)
    )
    assert first == again != other
    assert len(set(plain)) == 1 < len(set(first))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda d: cce.copy_gm_to_ubuf(d, d, 0, 1, 1, 0, 0), "must point into UB, not global"),
        (lambda d: cce.copy_gm_to_ubuf(cce.ubuf(4), d, 0, 1, 1, 0, 0), "32 B aligned"),
        (lambda d: cce.copy_gm_to_ubuf(cce.ubuf(), d, 0, 4096, 1, 0, 0), "n_burst must be 0 to"),
        (lambda d: cce.create_cbuf_matrix(cce.cbuf(), 0x10001, 1), "a vector core cannot reach"),
        (lambda d: cce.set_flag(PIPE_S, PIPE_V, 8), "event id must be 0 to 7"),
        (lambda d: cce.pipe_barrier(PIPE_S), "pipe_barrier cannot take PIPE_S"),
        (lambda d: cce.ffts_msg(mode=0, flag_id=16), "flag id must be 0 to 15"),
        (lambda d: cce.wait_flag_dev(PIPE_V, 1), "needs a 950"),
        (lambda d: cce.set_intra_block(PIPE_S, 1), "needs a 950"),
        (lambda d: cce.ld_dev(d, 2), "not aligned"),
        (lambda d: d[0:2], "one integer index"),
        (lambda d: acl.malloc(8), "malloc is a host call"),
    ],
)
def test_a_broken_rule_names_its_line(body, message):
    (finding,) = run_kernel(body).findings
    assert (finding.kind, finding.sites[0].line) == ("misuse", body.__code__.co_firstlineno)
    assert message in finding.message


@pytest.mark.parametrize(
    ("main", "message"),
    [
        (lambda: acl.malloc(8)[0], "use acl.read"),
        (lambda: acl.malloc(0), "at least 1"),
        (lambda: acl.malloc(1 << 40), "no room"),
        (lambda: acl.free(acl.malloc(8) + 1), "needs the start"),
        (lambda: cce.get_block_idx(), "only in a kernel"),
        (lambda: kernel()(lambda: 0)[0](), "1 to 65535 blocks"),
        (lambda: kernel()(lambda: 0)[1](2), "bad arguments"),
        (lambda: kernel()(lambda: 0)(), r"[blocks, stream]"),
    ],
)
def test_a_broken_rule_on_the_host(main, message):
    outcome = run(main)
    assert kinds(outcome) == ["misuse"]
    assert message in outcome.findings[0].message
