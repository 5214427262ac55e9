import pytest

from ascend_cosim.bench import run_bench

from .funnel import Funnel
from .lender import Lender


@pytest.mark.parametrize("sim", ["icarus", "verilator"])
def test_queue_merge_and_stage(sim):
    run_bench(Funnel(), "tests.blocks.lib.bench_streams", sim=sim)


def test_intake_and_free_list():
    run_bench(Lender(), "tests.blocks.lib.bench_loans")
