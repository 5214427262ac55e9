"""Every value in a stated range has to work, so these tests draw configurations from the ranges."""

import random
import re
from types import SimpleNamespace

import pytest

from ascend_hdl.config import ASCEND_950
from ascend_hdl.config.fields import unit_configs

WORKLOADS = {
    "allgather": {"size": 2500},
    "mte-allgather": {"size": 2500},
    "atomic-ring": {},
    "syncall": {},
    "ccu-allgather": {"size": 2500},
    "ccu-allreduce": {"size": 2500},
}
LACK = re.compile(r"out of [a-z ]+: wanted \d|needs ffts.intra_block=1|can register at most")


def drawn(choose):
    """A value for every field. ``choose`` picks one from those that the earlier fields leave."""
    fields = {}
    for unit, config in unit_configs(ASCEND_950).items():
        chosen = SimpleNamespace()
        for name, limits in config.limits().items():
            fields[f"{unit}.{name}"] = vars(chosen)[name] = choose(limits.values(chosen))
    return fields


def seeded(seed):
    """Faults gather at the ends of a range, so those get half of the draws."""
    draw = random.Random(seed)
    return lambda values: draw.choice([values[0], values[-1], *draw.choices(values, k=2)])


CHOICES = {"least": min, "most": max, **{f"seed-{seed}": seeded(seed) for seed in range(6)}}


@pytest.mark.long
@pytest.mark.parametrize("choice", CHOICES)
def test_workloads_pass_or_say_what_they_lack(choice, cosim):
    fields = drawn(CHOICES[choice])
    for workload, params in WORKLOADS.items():
        result = cosim.run(
            workload, chip="950", pes=2, sim="icarus", seed=1, params=params, rtl=fields
        )
        may_lack = choice != "most" and workload.startswith(("ccu", "syncall"))
        lacks = may_lack and all(LACK.search(error.message) for error in result.errors)
        assert result.passed or lacks, result.summary()
