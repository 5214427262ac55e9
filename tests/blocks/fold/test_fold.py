import pytest

from ascend_cosim.bench import run_bench
from ascend_hdl.ccu.fold import Fold
from ascend_hdl.lib.interfaces import BEAT_INDEX_BITS


def bench(data_bytes, rounds, **options):
    # The index of a narrow beat reaches fewer buffers.
    buffers = min(1024, (data_bytes << BEAT_INDEX_BITS) // 4096)
    env = {"FOLD_ROUNDS": str(rounds), "FOLD_BUFFERS": str(buffers)}
    run_bench(Fold(data_bytes), "tests.blocks.fold.bench_fold", env=env, **options)


def test_one_lane():
    bench(8, 2)


def test_full_width():
    bench(64, 1, test_filter="every_operation.*0.5|cast=1")


@pytest.mark.long
def test_at_length_on_verilator():
    bench(64, 20, sim="verilator", seed=2)
