from cocotb_tools.check_results import get_results

from ascend_cosim.sim import build_system
from ascend_hdl.config import ASCEND_910B


def test_both_simulators_serve_the_interface_with_the_same_cycles(tmp_path):
    for sim in ("icarus", "verilator"):
        build = build_system(ASCEND_910B, 2, sim, log=tmp_path / "build.log")
        results = tmp_path / f"{sim}.xml"
        env = {"SCHEDULES": str(tmp_path / f"{sim}.json")}
        build.run("tests.sim.bench_hardware", directory=tmp_path, results_xml=results, env=env)
        assert get_results(results) == (7, 0)
    assert (tmp_path / "icarus.json").read_text() == (tmp_path / "verilator.json").read_text()
