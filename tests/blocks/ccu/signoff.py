from ascend_dev.signoff import Bench, Proof, Signoff
from ascend_hdl.ccu import Ccu
from ascend_hdl.config.ccu import CcuConfig

from .harness import DIRECTED, RANDOM, environment
from .proofs import CkeFileKeepsBits, WaitClearsOnlyItsMask

FULL = CcuConfig(), 64
# Little logic, so that it builds and runs quickly, but whole RAMs, so that every id bit counts.
LEAN = CcuConfig(missions=4, loop_engines=6, operations=4), 32


def bench(module, config, data_bytes, **options):
    env = environment(config, data_bytes)
    return Bench(lambda: Ccu(config, data_bytes=data_bytes), module, env=env, **options)


SIGNOFF = Signoff(
    sources=["ccu/"],
    not_sources=["ccu/fold.py"],
    coverage=[bench(DIRECTED, *FULL), bench(RANDOM, *FULL, seeds=(1, 2))],
    mutation=[
        bench(DIRECTED, *LEAN),
        bench(RANDOM, *LEAN, test_filter="random_programs", seeds=(1, 2, 3)),
    ],
    mutants=50,
    proofs=[
        Proof(
            "cke_file_keeps_bits",
            "No CKE bit is lost or invented, and a parked context is woken when its wait is met.",
            CkeFileKeepsBits,
            depth=None,
            cover_depth=8,
            scope="the CKE file alone, with 4 CKEs of 2 bits",
            rules=["cke-keeps-bits", "set-wakes"],
        ),
        Proof(
            "wait_clears_only_its_mask",
            "A wait passes exactly when all its bits are set, and then clears those and no others.",
            WaitClearsOnlyItsMask,
            depth=1,
            cover_depth=1,
            scope="the decoder and the commit stage alone, with 4 contexts",
            rules=["wait-needs-all-bits", "wait-clears-its-mask"],
        ),
    ],
)
