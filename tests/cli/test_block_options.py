"""pytest's ``--bench-`` options, which ``make block`` passes on."""

import re
import shlex
from pathlib import Path

import pytest

BENCH = """\
import random, cocotb
from ascend_cosim.bench import StreamSink, StreamSource, configured, start
from ascend_hdl.config import TransportConfig

@cocotb.test()
async def holds_as_many_as_configured(dut):
    clock = await start(dut)
    StreamSource(clock, "i").send(*range(100))
    await clock.cycles(100)
    assert dut.level.value == configured(TransportConfig()).link_credits == 4

@cocotb.test()
async def draws(dut):
    await start(dut)
    assert False, f"drew {random.random()} on {cocotb.SIM_NAME}"
"""
ENTRY = """\
from amaranth.lib import data
from ascend_cosim.bench import configured, run_bench
from ascend_hdl.config import TransportConfig
from ascend_hdl.lib.queue import Queue

def test_queue():
    depth = configured(TransportConfig()).link_credits
    run_bench(Queue(data.StructLayout({"tag": 7, "last": 1}), depth), "bench_mine")
"""


@pytest.fixture
def run_pytest(spawn):
    Path("bench_mine.py").write_text(BENCH)
    Path("test_mine.py").write_text(ENTRY)

    def run(*arguments):
        process = spawn("pytest", "-p", "ascend_cosim.pytest_plugin", *arguments)
        out, err = process.communicate(timeout=1200)
        return process.returncode, out + err

    return run


@pytest.mark.parametrize("sim", ["icarus", pytest.param("verilator", marks=pytest.mark.long)])
def test_a_failure_gives_a_command_that_repeats_it_alone_with_waves(sim, run_pytest):
    options = ("--bench-sim", sim, "--bench-seed", 7, "--bench-rtl", "transport.link_credits=4")
    status, out = run_pytest(*options)
    assert status == 1 and f"1 of 2 tests of bench_mine failed on {sim} with seed 7" in out
    drawn = re.search(rf"(?i)drew \S+ on {sim}", out)[0]

    status, out = run_pytest(*shlex.split(re.search(r"(?m)^E +Replay: pytest (.*)", out)[1]))
    assert status == 1 and "1 of 1 tests" in out and drawn in out
    save_file = Path(shlex.split(re.search(r"Waves: gtkwave (.*)", out)[1])[0])
    assert "bench.i__field__tag[6:0]" in save_file.read_text()
    assert save_file.with_suffix(".fst").stat().st_size


def test_a_filter_or_a_field_that_names_nothing_is_no_pass(run_pytest):
    status, out = run_pytest("--bench-only", "no_such_test")
    assert status and "No cocotb test matches" in out
    status, out = run_pytest("--bench-rtl", "transport.credits=4")
    assert status and "transport has no field 'credits'" in out
