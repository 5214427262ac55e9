"""Every workload and gallery program keeps its recorded cycles, data and findings.

After a change that is meant to alter them, run this file as a script, and read the record's diff.
"""

import json
from pathlib import Path

import pytest

from ascend_cosim import Session
from ascend_models import workloads

RECORD = Path(__file__).with_name("recorded_runs.json")
GALLERY = Path(__file__).parents[2] / "examples" / "bugs"
TARGETS = {name: name for name in workloads.names()}
TARGETS |= {path.stem: path for path in sorted(GALLERY.glob("*.py"))}
SEEDS = range(4)


def outcome(session, name, seed):
    result = session.run(TARGETS[name], seed=seed, sim="verilator")
    findings = [
        [
            f"{finding.kind} x{finding.count}",
            *(f"PE {site.pe} {site.agent} line {site.line}" for site in finding.sites),
            finding.message.replace(f"{GALLERY}/", ""),
        ]
        for finding in result.findings
    ]
    return {"cycles": result.cycles, "data": result.data_digest, "findings": findings}


@pytest.mark.parametrize("name", TARGETS)
def test_the_run_is_as_recorded(cosim, name):
    recorded = json.loads(RECORD.read_text())
    for seed in SEEDS:
        assert outcome(cosim, name, seed) == recorded[f"{name} seed {seed}"], f"seed {seed}"


if __name__ == "__main__":
    with Session() as session:
        lines = [
            f'"{name} seed {seed}": {json.dumps(outcome(session, name, seed))}'
            for name in TARGETS
            for seed in SEEDS
        ]
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
