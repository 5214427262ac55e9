"""``System``, the flat design, with no wrapper and no C runtime around it."""

from ascend_cosim.bench import run_bench
from ascend_hdl.config import ASCEND_910B, Topology
from ascend_hdl.system import System


def test_each_pe_stores_to_and_loads_from_the_next():
    run_bench(System(Topology(ASCEND_910B, 3)), "tests.hdl.bench_system")
