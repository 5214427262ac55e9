"""Under ``ulimit``, a run is the same as without, or else it is status 3 and says why."""

import subprocess
import sys

import pytest

from ascend_cosim import Result, run

SIX_GB = 6_000_000


def limited(limit, *arguments):
    script = f'ulimit {limit}; exec "$0" -m ascend_cosim "$@"'
    command = ["sh", "-c", script, sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=1200)


@pytest.mark.parametrize(("flag", "workload"), [("-v", "allgather"), ("-d", "ccu-allgather")])
def test_a_workload_gives_the_same_result(flag, workload):
    plain = run(workload, params={"size": 64})
    done = limited(f"{flag} {SIX_GB}", "run", workload, "-p", "size=64", "--out", "out")
    assert done.returncode == 0, done.stdout + done.stderr
    assert Result.read("out") == plain


@pytest.mark.parametrize(
    "body", ["try: acl.malloc(7 << 30)\nexcept Exception: pass", "np.zeros(7 << 30, np.uint8)"]
)
def test_a_limit_that_is_too_low_is_not_the_programs_fault(write_program, body):
    done = limited(f"-v {SIX_GB}", "run", write_program(body), "--sim", "icarus")
    assert done.returncode == 3
    assert "error: out of memory: " in done.stderr and f"ulimit -v {SIX_GB}" in done.stderr


def test_more_than_the_device_has_is_still_the_programs_fault(write_program):
    done = limited(f"-v {SIX_GB}", "run", write_program("acl.malloc(9 << 30)"), "--sim", "icarus")
    assert done.returncode == 1 and "device memory has no room" in done.stdout


@pytest.mark.long
def test_yosys_runs_from_an_empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("ASCEND_COSIM_CACHE", str(tmp_path / "cache"))
    done = limited(f"-v {SIX_GB}", "export", "ffts", "--small")
    assert done.returncode == 0, done.stderr
