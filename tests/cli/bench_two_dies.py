"""cocotb tests for test_own_tests.py, on 2 PEs of a 950."""

from pathlib import Path

import cocotb
from cocotb.handle import Force, Release

from ascend_cosim import simulate
from ascend_cosim.monitors import StreamMonitor

EXAMPLE = Path(__file__).parents[2] / "examples/ccu_two_dies.py"


@cocotb.test()
async def each_die_has_its_own_streams(dut):
    monitors = [StreamMonitor(unit, "sync") for unit in (dut.pe1.ccu, dut.pe1.ccu1)]
    assert (await simulate(dut, EXAMPLE)).passed
    for die, monitor in enumerate(monitors):
        assert {(each.peer, each.die) for each in monitor.records} == {(0, die), (1, 1 - die)}


@cocotb.test()
async def a_broken_rule_names_its_die(dut):
    dut.pe1.ccu1.commit.cke__park.value = Force(0xFFFF)
    (fault,) = (await simulate(dut, EXAMPLE)).errors
    dut.pe1.ccu1.commit.cke__park.value = Release()
    assert "PE 1 ccu1 broke the rule" in fault.message
