# amaranth: UnusedElaboratable=no
import pytest

from ascend_cosim.bench import run_bench
from ascend_cosim.bench.reduce import NUMPY_TYPES, reduce_bytes
from ascend_hdl.formats.transfer import DataType, ReduceOp
from ascend_hdl.transport.reduce import ReduceUnit


def unit_bench(data_bytes, beats, **options):
    env = {"REDUCE_BEATS": str(beats)}
    run_bench(ReduceUnit(data_bytes), "tests.blocks.reduce.bench_unit", env=env, **options)


def test_one_lane():
    unit_bench(8, 4000)


def test_unit_at_full_width():
    unit_bench(64, 100, test_filter="mixed|stalls")


@pytest.mark.long
def test_unit_at_length_on_verilator():
    unit_bench(64, 200_000, sim="verilator", seed=2)


@pytest.mark.parametrize("data_bytes", [4, 24, 512])
def test_width_is_checked(data_bytes):
    with pytest.raises(ValueError, match="data_bytes must be a power of two from 8 to 256"):
        ReduceUnit(data_bytes)


@pytest.mark.parametrize(
    ("op", "dtype", "a", "b", "result"),
    [
        ("ADD", "FP32", 0x7F80_0000, 0xFF80_0000, 0x7FC0_0000),
        ("MAX", "FP16", 0xFC01, 0x3C00, 0x7E00),
        ("MIN", "BF16", 0x3F80, 0xFFFF, 0x7FC0),
        ("MAX", "FP16", 0x8000, 0x0000, 0x0000),
        ("MAX", "FP16", 0x0000, 0x8000, 0x0000),
        ("MIN", "BF16", 0x8000, 0x0000, 0x8000),
        ("MIN", "BF16", 0x0000, 0x8000, 0x8000),
        ("ADD", "FP16", 0x3C00, 0xBC00, 0x0000),
        ("ADD", "FP16", 0x8000, 0x8000, 0x8000),
        ("ADD", "BF16", 0x7F7F, 0x7F7F, 0x7F80),
        ("ADD", "BF16_SATURATING", 0x7F7F, 0x7F7F, 0x7F7F),
        ("ADD", "BF16_SATURATING", 0xFF80, 0x3F80, 0xFF7F),
        ("MAX", "BF16_SATURATING", 0x7F80, 0x3F80, 0x7F80),
        ("ADD", "INT8", 0x7F, 0x01, 0x80),
    ],
)
def test_reference_follows_the_documented_choices(op, dtype, a, b, result):
    a, b, result = (
        x.to_bytes(NUMPY_TYPES[DataType[dtype]].itemsize, "little") for x in (a, b, result)
    )
    assert reduce_bytes(ReduceOp[op], DataType[dtype], a, b) == result
