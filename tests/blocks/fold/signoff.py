from functools import partial

from ascend_dev.signoff import Bench, Signoff
from ascend_hdl.ccu.fold import Fold

# Two lanes, so that a beat has to be shared out.
BENCH = Bench(partial(Fold, 16), "tests.blocks.fold.bench_fold", env={"FOLD_ROUNDS": "2"})

SIGNOFF = Signoff(sources=["ccu/fold.py"], coverage=[BENCH], mutation=[BENCH], mutants=15)
