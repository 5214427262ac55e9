import json

import pytest
from cocotb_tools.check_results import get_results

from ascend_cosim.sim import build_system
from ascend_hdl.config import ASCEND_950


def run_cases(folder, sim, pes, cases, **shape):
    """Returns the cycles that each case took."""
    build = build_system(ASCEND_950, pes, sim, log=folder / "build.log")
    results = folder / f"{sim}.xml"
    env = {"CCU_SYSTEM": json.dumps({"pes": pes, "cases": cases, "shape": shape})}
    build.run("tests.blocks.ccu.bench_system", directory=folder, results_xml=results, env=env)
    assert get_results(results) == (1, 0)
    return json.loads((folder / "cycles.json").read_text())


def test_random_programs_on_the_system(tmp_path):
    run_cases(tmp_path, "verilator", pes=2, cases=8, missions=4, phases=3, moves=12)


@pytest.mark.long
def test_every_mission_on_several_ranks(tmp_path):
    run_cases(tmp_path, "verilator", pes=5, cases=12, missions=15, phases=4, moves=16)


@pytest.mark.long
def test_both_simulators_take_the_same_cycles(tmp_path):
    icarus, verilator = (
        run_cases(tmp_path, sim, pes=2, cases=2) for sim in ("icarus", "verilator")
    )
    assert icarus == verilator
