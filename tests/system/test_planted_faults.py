"""The RTL does the work: with one fault planted in a unit, the workload that needs it fails."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ascend_hdl

FAULTS = {
    "the transport drops a write strobe": (
        "transport/committer.py",
        ("strb=beat.strobe", "strb=beat.strobe & ~2"),
        ("allgather", {"pes": 2}),
        "slice: 1 of 64 bytes are wrong",
    ),
    "udma notifies with one byte": (
        "udma/issue.py",
        ("length=SIGNAL_BYTES", "length=1"),
        ("putsignal", {"pes": 2}),
        "the signals: 1 of 16 bytes are wrong",
    ),
    "ffts releases a flag early": (
        "ffts/unit.py",
        ("(self.arrived.old == others)", "1"),
        ("syncall", {}),
        "ffts broke the rule all-meet",
    ),
    "a cke wait passes on any bit": (
        "ccu/commit.py",
        (
            "(step.mask & ~self.cke.value) == 0",
            "(step.mask == 0) | (step.mask & self.cke.value).any()",
        ),
        ("ccu-allreduce", {"pes": 2, "params": {"size": 64}}),
        "ccu broke the rule wait-(needs-all-bits|clears-its-mask)",
    ),
}


# With the checker off, only what the hardware really does can fail a run. An early wait needs a
# schedule in which something arrives late.
FIRST_FAILURE = """
import json, sys
from ascend_cosim import Session

workload, options = json.loads(sys.argv[1])
with Session(sim="icarus") as session:
    runs = (session.run(workload, seed=seed, check=False, **options) for seed in range(8))
    failure = next(run for run in runs if not run.passed)
print(json.dumps([failure.seed, failure.errors[0].message]))
"""


@pytest.mark.parametrize("fault", FAULTS)
def test_the_workload_fails(fault, cosim, tmp_path):
    file, (sound, faulty), (workload, options), symptom = FAULTS[fault]
    rtl = shutil.copytree(Path(ascend_hdl.__file__).parent, tmp_path / "ascend_hdl")
    source = (rtl / file).read_text()
    assert source.count(sound) == 1
    (rtl / file).write_text(source.replace(sound, faulty))

    command = [sys.executable, "-c", FIRST_FAILURE, json.dumps([workload, options])]
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    seed, message = json.loads(subprocess.check_output(command, env=env))
    assert re.search(symptom, message)
    assert cosim.run(workload, seed=seed, check=False, **options).passed
