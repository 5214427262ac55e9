from functools import partial

from ascend_dev.signoff import Bench, Proof, Signoff
from ascend_hdl.ffts import Ffts
from ascend_hdl.formats.ffts import FLAGS

from .proofs import DEPTH, CountsAreConserved, NoEarlyFire
from .test_ffts import CONFIGS


def bench(name, commands):
    env = {"FFTS_CONFIG": name, "FFTS_COMMANDS": str(commands)}
    return Bench(partial(Ffts, CONFIGS[name]), "tests.blocks.ffts.bench_ffts", env=env)


def proof(name, claim, harness, flag, rules):
    scope = "the whole unit, with 3 cores and one flag id"
    return Proof(name, claim, partial(harness, flag), DEPTH, 32, scope, rules, map_memories=True)


SIGNOFF = Signoff(
    sources=["ffts/"],
    coverage=[bench("small", 4000), bench("950", 4000)],
    mutation=[bench("small", 4000)],
    mutants=40,
    proofs=[
        proof(
            "counts_are_conserved",
            "On any of 3 cores, counter 13 is its fires less its consumes and reported overflows. "
            "A wait is released only if there is a count, and is never left parked beside one.",
            CountsAreConserved,
            13,
            ["counts-conserved", "count-releases", "wait-takes-count"],
        ),
        proof(
            "intra_block_counts_are_conserved",
            "So is intra-block counter 12.",
            CountsAreConserved,
            FLAGS + 12,
            [],
        ),
        proof(
            "no_early_fire",
            "In modes 0 to 2, a fire of id 14 takes a set that each of its senders really made, "
            "and in mode 0 its senders are as many as the launch has. There are 3 cores, and "
            "2 launches of up to 3 blocks.",
            NoEarlyFire,
            14,
            [],
        ),
    ],
)
