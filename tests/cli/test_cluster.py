"""``--scheduler``, on a real Dask scheduler and workers on the loopback interface."""

import json
import shutil
import signal
import socket
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from ascend_cosim.regression import cluster
from tests.cpp.harness import write

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@pytest.fixture
def scheduler(spawn, wait_until, tmp_path):
    file = tmp_path / "scheduler.json"
    arguments = (*LOOPBACK, "--port", 0, "--scheduler-file", file)
    spawn("distributed.cli.dask_scheduler", *arguments, cwd=tmp_path, **QUIET)
    wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
    return json.loads(file.read_text())["address"]


@pytest.fixture
def start_worker(scheduler, spawn, tmp_path):
    arguments = (scheduler, *LOOPBACK, "--nthreads", 1, "--no-nanny", "--local-directory", tmp_path)
    return lambda: spawn("distributed.cli.dask_worker", *arguments, cwd=tmp_path, **QUIET)


def test_a_killed_workers_runs_go_to_another_and_files_travel(
    scheduler, start_worker, write_program, spawn, wait_until, is_gone, tmp_path
):
    marker = tmp_path / "stalled"
    file = write_program(
        f"""
        if not os.path.exists({str(marker)!r}):
            Path({str(marker)!r}).write_text(str(os.getpid()))
            time.sleep(1000)
        check()
        """
    )
    file.write_text(f"from parts.checks import check\n{file.read_text()}")
    Path("parts").mkdir()
    Path("parts/checks.py").write_text("def check():\n    raise ValueError('from a neighbour')\n")
    doomed = start_worker()
    arguments = ("--sim", "icarus", "--seeds", 6, "--scheduler", scheduler, "--out", tmp_path)
    command = spawn("ascend_cosim", "explore", "k.py", *arguments)
    stalled = int(wait_until(lambda: marker.exists() and marker.read_text()))
    # From here on, a worker can get the program only through the scheduler.
    file.unlink()
    Path("parts/checks.py").unlink()
    doomed.kill()
    start_worker()
    out, _ = command.communicate(timeout=600)

    assert command.returncode == 1
    assert "ValueError: from a neighbour" in out and "In 6 runs: k on icarus, seeds 0-5" in out
    assert f"Replay: ascend-cosim run '{file}' " in out
    journal = [json.loads(line) for line in (tmp_path / "results.jsonl").read_text().splitlines()]
    sites = {entry["findings"][0]["sites"][0]["file"] for entry in journal}
    assert sites == {str(file.parent / "parts" / "checks.py")}
    assert ElementTree.parse(tmp_path / "junit.xml").getroot().get("failures") == "6"
    wait_until(lambda: is_gone(stalled), 30)


@pytest.mark.long
def test_an_interrupt_ends_the_simulators_on_the_workers(
    scheduler, start_worker, write_program, spawn, wait_until, is_gone, tmp_path
):
    marker = tmp_path / "stalled"
    write_program(f"Path({str(marker)!r}).write_text(str(os.getpid()))\ntime.sleep(1000)")
    worker = start_worker()
    command = spawn("ascend_cosim", "regress", "k.py", "--sim", "icarus", "--scheduler", scheduler)
    stalled = int(wait_until(lambda: marker.exists() and marker.read_text()))
    command.send_signal(signal.SIGINT)
    assert command.wait(60) == 130
    wait_until(lambda: is_gone(stalled), 60)
    assert worker.poll() is None


@pytest.mark.long
def test_a_search_of_cpp_gives_the_same_report_as_on_this_machine(scheduler, start_worker, cli):
    [file] = (Path(__file__).parents[2] / "examples" / "schedules").glob("*.cpp")
    start_worker()
    here = cli("explore", file, "--seeds", 9)
    there = cli("explore", file, "--seeds", 9, "--scheduler", scheduler)
    assert "It fails when PE" in here.out and there[:2] == here[:2]


def test_a_scheduler_that_does_not_answer_is_named(cli, write_program, monkeypatch):
    write_program("pass")
    monkeypatch.setattr(cluster, "_SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        status, _, err = cli("explore", "k.py", "--scheduler", address)
    assert status == 2
    assert err.startswith(f"error: cannot reach a Dask scheduler at '{address}'")


@pytest.mark.parametrize("host", ["C++", "Python"])
def test_cpp_sources_and_their_headers_travel(scheduler, start_worker, spawn, tmp_path, host):
    project, elsewhere = Path("project").absolute(), Path("elsewhere").absolute()
    (project / "include").mkdir(parents=True), elsewhere.mkdir()
    header = elsewhere / "racy.inl"
    header.write_text("__aicore__ void racy(int* word) { st_dev(block_idx, word, 0); }")
    (project / "include" / "near.h").write_text('#include "../../elsewhere/racy.inl"')
    write(project, "racy(data);", top="#include <near.h>", blocks=2)
    (project / "cosim.toml").write_text('sources = ["k.cpp"]\ninclude = ["include"]')
    (project / "host.py").write_text(
        "from ascend_models import acl, cpp, program\n"
        "kernels = cpp.load('cosim.toml')\n"
        "main = program()(lambda: (kernels.work[2](acl.malloc(64)), acl.synchronize_device()))"
    )
    target = project / "host.py" if host == "Python" else project
    arguments = ("--chip", "910B1", "--sim", "icarus", "--seeds", 1, "--scheduler", scheduler)
    command = spawn("ascend_cosim", "explore", target, *arguments)
    # Wait until the files have been handed over, and then leave the worker nothing else to read.
    while "Waiting for workers" not in (line := command.stderr.readline()):
        assert line
    for folder in (project, elsewhere):
        shutil.rmtree(folder)
    start_worker()
    out, err = command.communicate(timeout=600)
    assert command.returncode == 1 and "data-race" in out, out + err
    [journal] = Path("build/explore").glob("*/results.jsonl")
    assert json.loads(journal.read_text())["findings"][0]["sites"][0]["file"] == str(header)


def test_a_suite_and_its_compile_commands_travel(scheduler, start_worker, spawn, tmp_path):
    (tmp_path / "headers").mkdir()
    (tmp_path / "headers" / "size.h").write_text("#define SIZE (2 * HALF)")
    (tmp_path / "suite.cpp").write_text(
        '#include <gtest/gtest.h>\n#include "size.h"\n'
        "TEST(Size, Four) { EXPECT_EQ(SIZE, 4); }\nTEST(Size, Five) { EXPECT_EQ(SIZE, 5); }\n"
    )
    entry = {"directory": str(tmp_path), "file": "suite.cpp", "command": "c++ -Iheaders -DHALF=2"}
    (tmp_path / "compile_commands.json").write_text(json.dumps([entry]))
    (tmp_path / "cosim.toml").write_text('sources = "suite.cpp"\ncompile_commands = "."\npes = 1')
    start_worker()
    options = ("--chip", "910B1", "--sim", "verilator", "--seeds", 1, "--scheduler", scheduler)
    command = spawn("ascend_cosim", "regress", tmp_path, *options, "--out", tmp_path / "out")
    out, err = command.communicate(timeout=600)
    assert command.returncode == 1, out + err
    cases = ElementTree.parse(tmp_path / "out" / "junit.xml").iter("testcase")
    failures = {case.get("name"): case.find("failure") is not None for case in cases}
    assert failures == {"Size.Four/seed=0": False, "Size.Five/seed=0": True}


def test_changed_hardware_travels(scheduler, start_worker, spawn):
    example = Path(__file__).parents[2] / "examples/hardware/ascend_bridge.sv"
    wrong = example.read_text().replace("issued_peer <= transfers_request_peer", "issued_peer <= 7")
    Path("bridge.sv").write_text(wrong)
    hardware = ("--replace", "bridge=bridge.sv", "--compare", "bridge", "--rtl", "ffts.blocks=24")
    arguments = ("--chip", "910B", "--pes", 2, "--sim", "icarus", "--seeds", 1, *hardware)
    command = spawn(
        "ascend_cosim", "regress", "mte-allgather", *arguments, "--scheduler", scheduler
    )
    assert "Waiting for workers" in command.stderr.readline()
    Path("bridge.sv").unlink()
    start_worker()
    out, _ = command.communicate(timeout=600)
    assert command.returncode == 1 and "on issued has peer=7 where the reference has" in out
