from dataclasses import replace
from functools import partial

from ascend_dev.signoff import Bench, Proof, Signoff
from ascend_hdl.config.udma import SMALL
from ascend_hdl.udma import Udma

from .proofs import CqRoom, RetireOrder, SignalOrder
from .steps import environment

BENCH = Bench(
    partial(Udma, SMALL, data_bytes=64),
    ",".join(f"tests.blocks.udma.bench_{name}" for name in ("random", "rules", "setup", "walks")),
    env=environment(SMALL, wqes=150),
)

ONE_STAGE = "one stage alone, with 2 queues and 4 slots"

SIGNOFF = Signoff(
    sources=["udma/"],
    coverage=[BENCH],
    mutation=[replace(BENCH, seeds=(1, 2))],
    mutants=50,
    proofs=[
        Proof(
            "cq_room",
            "Admission never lets a CQE overwrite an unread one, in a CQ of 1 to 8 entries.",
            CqRoom,
            scope=ONE_STAGE,
            rules=["cq-room"],
            depth=2,
            cover_depth=10,
        ),
        Proof(
            "signal_order",
            "A signal falls due once, after all its WQE's data has landed, and never after a "
            "fault. A WQE finishes once, with none of its transfers in flight.",
            SignalOrder,
            scope=ONE_STAGE,
            depth=2,
            cover_depth=12,
        ),
        Proof(
            "retire_order",
            "A WQE retires at most once, after it has finished, and in its queue's posting order.",
            RetireOrder,
            scope=ONE_STAGE,
            depth=2,
            cover_depth=10,
        ),
    ],
)
