"""``regress`` and ``explore`` on this machine."""

import json
import shlex
import signal
from pathlib import Path
from xml.etree import ElementTree

import pytest

from ascend_cosim import Result
from ascend_cosim.regression.batch import Attempt
from ascend_cosim.regression.causes import compare_simulators
from ascend_cosim.regression.junit import junit_xml
from ascend_cosim.regression.sweep import Axis, measure
from ascend_cosim.regression.tables import csv_text
from ascend_cosim.runs.request import make_request
from ascend_models.settings.options import Options

ICARUS = ("--sim", "icarus")
SEED = """
from ascend_models.engine.process import current
seed = current().world.settings.seed
"""
SPEND = """
@kernel(ratio=(0, 1))
def work():
    cce.spend(size)
stream = acl.create_stream()
work[1, stream]()
acl.synchronize_stream(stream)
"""


def outcomes(junit):
    cases = ElementTree.parse(junit).iter("testcase")
    return {
        (case.get("classname"), case.get("name")): "".join(
            child.tag for child in case if child.tag in ("failure", "error")
        )
        for case in cases
    }


def made_up(file, *, cycles=100, device_cycles=0, data_digest="", output="", **options):
    request = make_request(file, Options(**options))
    result = Result(
        target=request.target.name,
        chip=request.chip.name,
        pes=request.pes,
        sim=request.options.sim,
        seed=0,
        params=request.options.params,
        cycles=cycles,
        device_cycles=device_cycles,
        data_digest=data_digest,
        replay=request.replay,
        findings=(),
    )
    return Attempt(request=request, result=result, output=output)


def test_explore_groups_failures_and_a_crash_fails_alone(cli, write_program):
    write_program(
        SEED + "assert seed not in (1, 3, 4), f'seed {seed}'\n"
        "if seed == 2: os.kill(os.getpid(), signal.SIGKILL)"
    )
    status, out, _ = cli("explore", "k.py", *ICARUS, "--seeds", 6, "--jobs", 1, "--out", "out")

    assert status == 1
    assert out.count("error: check-failed") == out.count("error: crash") == 1
    assert "In 3 runs: k on icarus, seeds 1,3-4\n" in out
    assert "In 1 run: k on icarus, seed 2\n" in out
    assert "FAIL 6 runs: 2 passed, 4 failed" in out
    replays = [shlex.split(line)[1:] for line in out.splitlines() if "Replay:" in line]
    assert [words[words.index("--seed") + 1] for words in replays] == ["1", "2"]
    assert [*outcomes("out/junit.xml").values()] == ["", "failure", "error", *["failure"] * 2, ""]


def test_regress_runs_both_simulators_and_compares_them(cli, write_program):
    write_program(SPEND, "a.py", "size=5")
    write_program(SPEND, "b.py", "size=9")
    status, out, _ = cli("regress", "a.py", "b.py", "a.py", "--jobs", 1)

    assert status == 0
    assert "PASS 8 runs: 8 passed, 0 failed; Verilator and Icarus agree on 4 of 4" in out
    assert outcomes("build/regress/junit.xml") == {
        (f"{suite}.{name}", f"{name}/seed={seed}"): ""
        for suite in ("verilator", "icarus", "agreement")
        for name in "ab"
        for seed in (0, 1)
    }


@pytest.mark.parametrize(
    ("difference", "message"),
    [
        ({"cycles": 101}, "100 cycles on Verilator and 101 on Icarus"),
        ({"data_digest": "1"}, "the RTL wrote different data"),
    ],
)
def test_a_difference_between_the_simulators_is_a_failure(write_program, difference, message):
    file = write_program("pass")
    attempts = [made_up(file, sim="verilator"), made_up(file, sim="icarus", **difference)]
    root = ElementTree.fromstring(junit_xml(attempts, compare_simulators(attempts)))
    assert (root.get("tests"), root.get("failures")) == ("3", "1")
    assert root.find(".//failure").get("message") == message


def test_a_programs_text_stays_text_in_xml_and_csv(write_program):
    attempt = made_up(write_program("pass", "=1+1<&.py"), pes=2, output="]]></x>\x00\x1b\udc80")
    root = ElementTree.fromstring(junit_xml([attempt], []).encode())
    assert root.find(".//testcase").get("name") == "=1+1<&/seed=0"
    assert root.find(".//system-out").text == r"]]></x>\x00\x1b\udc80"
    axes = [Axis.parse("pes=2")]
    assert csv_text([measure(attempt, axes)], axes).splitlines()[1].startswith("'=1+1<&,pes,2,")


def test_an_interrupt_keeps_finished_results_and_leaves_no_process(
    write_program, spawn, wait_until, is_gone
):
    write_program(SEED + "if seed >= 4: Path(f'{os.getpid()}.pid').touch(); time.sleep(1000)")
    command = spawn("ascend_cosim", "regress", "k.py", *ICARUS, "--seeds", 8, "--jobs", 2)
    wait_until(lambda: len(list(Path().glob("*.pid"))) == 2)
    command.send_signal(signal.SIGINT)
    out, err = command.communicate(timeout=60)

    assert (command.returncode, "Traceback" in err) == (130, False)
    assert "INTERRUPTED 4 of 8 runs: 4 passed, 0 failed" in out
    wait_until(lambda: all(is_gone(int(file.stem)) for file in Path().glob("*.pid")), 30)
    assert len(outcomes("build/regress/junit.xml")) == 4
    journal = Path("build/regress/results.jsonl").read_text().splitlines()
    assert sorted(json.loads(line)["seed"] for line in journal) == [0, 1, 2, 3]
