import json

import pytest
from cocotb_tools.check_results import get_results

from ascend_cosim.sim import build_system
from ascend_hdl.config import ASCEND_950


def run(folder, sim, pes, test, **settings):
    """Returns the figures that the test left."""
    results = folder / f"{sim}.xml"
    build_system(ASCEND_950, pes, sim, log=folder / "build.log").run(
        "tests.blocks.ccu.bench_system",
        directory=folder,
        results_xml=results,
        env={"CCU_SYSTEM": json.dumps({"pes": pes, **settings})},
        test_filter=test,
    )
    assert get_results(results) == (1, 0)
    return json.loads((folder / "figures.json").read_text())


def run_cases(folder, sim, pes, cases, **shape):
    return run(folder, sim, pes, "random_programs", cases=cases, shape=shape)


def test_random_programs_on_the_system(tmp_path):
    run_cases(tmp_path, "verilator", pes=2, cases=4, missions=4, phases=3, moves=12)


@pytest.mark.long
def test_every_mission_on_several_ranks(tmp_path):
    run_cases(tmp_path, "verilator", pes=5, cases=4, missions=15, phases=3, moves=16)


@pytest.mark.long
def test_both_simulators_take_the_same_cycles(tmp_path):
    cycles = run_cases(tmp_path, "icarus", pes=2, cases=2)
    assert cycles == run_cases(tmp_path, "verilator", pes=2, cases=2)


@pytest.mark.long
def test_a_broadcast_keeps_the_roots_link_busy(tmp_path):
    share = run(tmp_path, "verilator", 8, "a_broadcast")
    print(f"The root's link carried payload in {share:.1%} of its cycles.")
    assert share >= 0.9
