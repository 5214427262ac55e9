# amaranth: UnusedElaboratable=no
"""The wrapper and the runtime follow the topology."""

from dataclasses import replace

import pytest
from cocotb_tools.check_results import get_results

from ascend_cosim.sim import build_system
from ascend_hdl.config import ASCEND_910B, ASCEND_950, Topology
from ascend_hdl.formats.ccu_ports import COMMAND
from ascend_hdl.formats.chip import ports_of

ONE_DIE = replace(ASCEND_950, dies=1)


def test_a_second_die_has_its_own_domains_and_ports():
    one, two = (Topology(chip, 2).pe_domains for chip in (ONE_DIE, ASCEND_950))
    assert set(two) - set(one) == {"ccu1", "fold1"} and len(two) == 9
    added = set(ports_of(ASCEND_950)) - set(ports_of(ONE_DIE))
    assert {port.owner for port in added} == {"ccu1"}
    assert COMMAND.on(1) in added and COMMAND.on(0) is COMMAND
    assert COMMAND.on(1).path == "ccu1_command"


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Topology(ASCEND_950, 65), "pes must be 1 to 64, not 65"),
        (lambda: replace(ASCEND_950, dies=0), "dies must be 1 to 2"),
    ],
)
def test_what_cannot_be_built_is_refused(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


@pytest.mark.parametrize("sim", ["icarus", pytest.param("verilator", marks=pytest.mark.long)])
def test_a_unit_works_in_the_ninth_domain(sim, tmp_path):
    chip = replace(ASCEND_910B, dies=2)
    assert Topology(chip, 2).pe_domains[8] == "bridge"
    build = build_system(chip, 2, sim, log=tmp_path / "build.log")
    results, env = tmp_path / "results.xml", {"SCHEDULES": str(tmp_path / "schedules.json")}
    build.run("tests.sim.bench_hardware", directory=tmp_path, results_xml=results, env=env)
    assert get_results(results) == (7, 0)
