"""``ascend-cosim test``: a user's cocotb tests on the whole system."""

import json
import shlex
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).parents[2]
BENCH = Path(__file__).with_name("bench_whole_system.py")
SIMULATORS = ["icarus", pytest.param("verilator", marks=pytest.mark.long)]


def outcomes(folder):
    cases = ElementTree.parse(Path(folder, "junit.xml")).iter("testcase")
    return {case.get("name"): case.find("failure") is None for case in cases}


@pytest.mark.parametrize("sim", SIMULATORS)
def test_a_test_watches_and_forces_and_gets_the_cycles_of_a_plain_run(sim, cli, cosim):
    done = cli("test", BENCH, "--chip", "910B", "--sim", sim, "--seed", 3, "--out", "out")
    assert done.status == 0 and "PASS 9 tests" in done.out
    assert len(outcomes("out")) == 9
    plain = cosim.run(f"{BENCH}:swap", chip="910B", pes=2, sim="icarus", seed=3, topology="switch")
    watched = json.loads(Path("watched/result.json").read_text())
    assert (watched["cycles"], watched["data_digest"]) == (plain.cycles, plain.data_digest)


@pytest.mark.parametrize("sim", ["icarus", pytest.param("verilator", marks=pytest.mark.long)])
def test_the_example_passes(sim, cli):
    done = cli("test", ROOT / "examples/hardware/watch_and_force.py", "--sim", sim)
    assert done.status == 0 and "2 passed" in done.out


@pytest.mark.long
@pytest.mark.parametrize("sim", ["icarus", "verilator"])
def test_a_test_tells_the_two_dies_apart(sim, cli):
    done = cli("test", BENCH.with_name("bench_two_dies.py"), "--sim", sim)
    assert done.status == 0 and "2 passed" in done.out, done.out


def test_a_failure_is_status_1_and_its_replay_runs_it_alone(cli):
    Path("mine.py").write_text(
        "import cocotb\n"
        "@cocotb.test()\nasync def bad(dut):\n    assert dut.pe1.ffts.command__valid.value == 1\n"
        "@cocotb.test()\nasync def bad_too(dut):\n    pass\n"
    )
    done = cli("test", "mine.py", "--chip", "910B", "--sim", "icarus")
    assert done.status == 1
    assert outcomes("build/test/mine") == {"bad": False, "bad_too": True}
    replay = done.out.partition("Replay bad: ")[2].splitlines()[0]
    assert cli(*shlex.split(replay)[1:]).status == 1
    assert outcomes("build/test/mine") == {"bad": False}


@pytest.mark.parametrize(
    ("text", "more", "cause"),
    [
        (None, [], "cannot read mine.py"),
        ("x = (\n", [], "mine.py:1: SyntaxError"),
        ("", ["--only", "("], "regular expression"),
        ("", ["--pes", 65], "PE count"),
        ("import cocotb\nimport no_such_module\n", [], "no test of mine.py could be loaded"),
        ("import cocotb\n@cocotb.test()\nasync def a(dut): pass\n", ["-k", "b$"], "matches 'b$'"),
    ],
)
def test_bad_input_is_status_2_and_leaves_no_verdict(text, more, cause, cli):
    if text is not None:
        Path("mine.py").write_text(text)
    done = cli("test", "mine.py", "--chip", "910B", "--sim", "icarus", *more)
    assert done.status == 2 and cause in done.err
    assert not Path("build/test/mine/junit.xml").exists()
