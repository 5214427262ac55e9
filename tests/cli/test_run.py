"""``ascend-cosim run`` on a user's file."""

import io
import json
import shlex
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from ascend_cosim import Result

ICARUS = ("--sim", "icarus")

FAILING_KERNEL = """
@kernel(ratio=(0, 1))
def count(limit):
    secret = 6 * 7
    assert limit < 3, "too many"
stream = acl.create_stream()
count[1, stream](limit)
acl.synchronize_stream(stream)
"""


def test_a_passing_file_imports_its_neighbours_and_prints_to_the_terminal(cli, write_program):
    Path("helper.py").write_text("WORD = 'hello'\nprint('loading')\n")
    Path("data.txt").write_text("world")
    file = write_program(
        "print(WORD, Path('data.txt').read_text(), '[bold]', size)", parameters="size=1, far=1e999"
    )
    file.write_text(f"from helper import WORD\n{file.read_text()}")

    status, out, _ = cli("run", "k.py", *ICARUS, "-p", "size=4K", "--seed", "5")

    assert status == 0
    assert out.splitlines()[:3] == ["loading", *["hello world [bold] 4096"] * 2]
    assert "PASS k: " in out and "Output: build/run/k" in out
    document = json.loads(Path("build/run/k/result.json").read_text())
    expected = {
        "format": 1,
        "verdict": "pass",
        "seed": 5,
        "findings": [],
        "params": {"size": 4096, "far": "inf"},
    }
    assert {key: document[key] for key in expected} == expected
    assert ElementTree.parse("build/run/k/results.xml").find(".//testcase").get("name") == "k"
    assert {path.name for path in Path().iterdir()} == {"k.py", "helper.py", "data.txt", "build"}


def test_a_failure_names_the_line_and_its_replay_gives_the_same_result(cli, write_program):
    file = write_program(FAILING_KERNEL, "it's; $(wrong).py", "limit=0, note=''")
    Path("slow.toml").write_text("launch = 500\n")
    options = ("--seed", 9, "--timing", "slow.toml", "-t", "host_call=7", "--max-cycles", 9999)
    options += ("-p", "limit=3", "-p", "note=a b=`c`", "--poll-limit", 50, "--no-check")

    status, out, _ = cli("run", file.name, *ICARUS, *options, "--out", "first")

    assert status == 1
    assert "error: check-failed: PE " in out and "aiv0: AssertionError: too many" in out
    first = Result.read("first")
    assert (first.verdict, first.params["note"]) == ("fail", "a b=`c`")
    assert first.cycles > 500
    [site] = first.findings[0].sites
    assert (site.agent, site.file, site.line) == ("aiv0", str(file), 10)
    assert f"Replay: {first.replay}\n" in out
    assert cli(*shlex.split(first.replay)[1:], "--out", "again").status == 1
    assert Path("again/result.json").read_text() == Path("first/result.json").read_text()


def test_pdb_stops_in_the_failing_kernel(cli, write_program, monkeypatch):
    write_program(FAILING_KERNEL, parameters="limit=3")
    monkeypatch.setattr(sys, "stdin", io.StringIO("p secret + 1\ncontinue\n"))
    status, out, _ = cli("run", "k.py", *ICARUS, "--pdb")
    assert status == 1
    assert "k.py(10)count()" in out and "(Pdb) 43\n" in out


def test_a_breakpoint_in_a_kernel_prompts_and_goes_on(cli, write_program, monkeypatch):
    body = FAILING_KERNEL.replace(
        'assert limit < 3, "too many"', "breakpoint()\n    print('after')"
    )
    write_program(body, parameters="limit=3")
    monkeypatch.setattr(sys, "stdin", io.StringIO("p secret\ncontinue\n" * 2))
    status, out, _ = cli("run", "k.py", *ICARUS)
    assert status == 0
    assert out.count("(Pdb) 42\n") == out.count("after\n") == 2


def test_a_crash_is_status_3(cli, write_program):
    write_program("os.kill(os.getpid(), signal.SIGKILL)")
    status, _, err = cli("run", "k.py", *ICARUS, "--out", "out")
    assert status == 3
    assert "error: the simulator was ended by signal 9" in err and "simulator.log" in err


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_the_simulator_ends_with_the_command(write_program, spawn, wait_until, is_gone, how):
    write_program("print(os.getpid())\nwhile True: pass")
    command = spawn("ascend_cosim", "run", "k.py", *ICARUS)
    simulator = int(command.stdout.readline())
    command.send_signal(how)
    assert command.wait(60) == (130 if how == signal.SIGINT else -how)
    assert "Traceback" not in command.stderr.read()
    wait_until(lambda: is_gone(simulator), 60)


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "ascend_cosim", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported and "explore" in done.stdout
    assert not imported & {"numpy", "amaranth", "cocotb", "pydantic", "rich", "ascend_hdl"}
