from functools import partial

from ascend_dev.signoff import Bench, Signoff
from ascend_hdl.transport.reduce import ReduceUnit

BENCH = Bench(
    partial(ReduceUnit, 8), "tests.blocks.reduce.bench_unit", env={"REDUCE_BEATS": "4000"}
)

SIGNOFF = Signoff(sources=["transport/reduce/"], coverage=[BENCH], mutation=[BENCH], mutants=30)
