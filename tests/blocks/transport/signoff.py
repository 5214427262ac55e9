from functools import partial

from ascend_dev.signoff import Bench, Proof, Signoff
from ascend_hdl.config.transport import SMALL

from .network import BEHAVIOUR, Network, bench_settings
from .proofs import CreditLoop, NoClientStarves, NoMissedOverlap, NoTransferStarves, WholePackets

BENCHES = [
    Bench(
        partial(Network, SMALL, pes=2, dies=2),
        ",".join(f"tests.blocks.transport.bench_{name}" for name in (*BEHAVIOUR, "walks")),
        env=bench_settings(SMALL, pes=2, dies=2, transfers=120, swapped=swapped),
        seeds=[seed],
    )
    for seed, swapped in ((1, False), (2, True))
]

SIGNOFF = Signoff(
    sources=["transport/", "lib/fields.py"],
    not_sources=["transport/reduce/"],
    coverage=BENCHES,
    mutation=BENCHES,
    mutants=50,
    proofs=[
        Proof(
            "credits",
            "Credits are conserved and no receiver overflows, whatever the delay of the wire.",
            CreditLoop,
            depth=2,
            cover_depth=10,
            scope="one link, with 2 credits",
            rules=["credits-conserved", "credit-for-each-flit", "no-overflow"],
        ),
        Proof(
            "whole_packets",
            "An arbiter never mixes two packets, and never idles while one could start.",
            WholePackets,
            depth=3,
            cover_depth=4,
            scope="one arbiter, with 3 inputs",
            rules=["whole-packets"],
        ),
        Proof(
            "no_client_starves",
            "While one source of transfers waits, each of the others is taken at most once.",
            NoClientStarves,
            depth=None,
            cover_depth=12,
            scope="the splitter's intake alone, with 4 sources",
        ),
        Proof(
            "no_transfer_starves",
            "A waiting transfer is called once those before it in its line have been, and its "
            "path, while it has room, before any other of its kind has been called twice. Reads "
            "and writes alternate.",
            NoTransferStarves,
            depth=None,
            cover_depth=24,
            scope="the paths alone, with 3 of them in use and 3 transfers",
        ),
        Proof(
            "no_missed_overlap",
            "An atomic sees every write in flight that overlaps it.",
            NoMissedOverlap,
            depth=2,
            cover_depth=11,
            scope="the footprints alone, with 8 writes, 4 ranges and 3-bit addresses",
        ),
    ],
)
