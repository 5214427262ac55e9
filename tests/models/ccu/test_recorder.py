"""``--dump-microcode`` writes a case that runs, and whose hashes are those of the right bytes."""

import hashlib
import json
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

SWAP = Path(__file__).parents[3] / "examples/ccu_swap.py"


@pytest.fixture
def dump(tmp_path, pytestconfig):
    def run(target, *options, kernels=""):
        if kernels:
            header = "import numpy as np\nfrom ascend_models import acl, ccu, program\n"
            target = tmp_path / target
            target.write_text(header + textwrap.dedent(kernels))
        case = tmp_path / "out/microcode.json"
        command = [sys.executable, "-m", "ascend_cosim", "run", target, "--pes", "2", *options]
        command += ["--sim", pytestconfig.getoption("cosim_sim"), "--out", tmp_path / "out"]
        done = subprocess.run([*command, "--dump-microcode"], capture_output=True, text=True)
        return case, done

    return run


def test_the_hashes_are_those_of_the_programs_result(cosim, dump):
    case, done = dump(SWAP)
    assert done.returncode == 0, done.stderr
    (launch,) = json.loads(case.read_text())["launches"]
    assert [[each["sha256"] for each in rank["expect"]] for rank in launch["ranks"]] == [
        [hashlib.sha256(bytes([value]) * 1000).hexdigest()] for value in (11, 10)
    ]
    assert not cosim.run(case, seed=1).findings


def test_a_workload_with_loops_and_many_arguments_replays(cosim, dump):
    case, _ = dump("ccu-allreduce", "--seed", "3", "--no-check", "-p", "dtype=int8")
    assert not cosim.run(case).findings


def test_each_launch_starts_from_what_the_host_left(cosim, dump):
    kernels = """
        def increment():
            (counter,), value = ccu.load_args(1), ccu.Variable()
            ccu.load(counter, value)
            value += 1
            ccu.store(counter, value)

        @program()
        def main():
            counter, kernel = acl.malloc(8), ccu.register(increment)
            for start in (5, 70)[: 1 + acl.get_device()]:
                acl.write(counter, np.uint64(start))
                kernel(counter)
                acl.synchronize_device()
    """
    case, _ = dump("twice.py", kernels=kernels)
    idle, busy = json.loads(case.read_text())["launches"][1]["ranks"]
    assert not idle["sqes"]
    assert busy["expect"][0]["sha256"] == hashlib.sha256(np.uint64(71).tobytes()).hexdigest()
    assert not cosim.run(case).findings


def test_kernels_that_overlap_make_no_case(dump):
    kernels = """
        @program()
        def main():
            for half in (ccu.event_wait, ccu.event_record):
                ccu.register(half, "go")[acl.create_stream()]()
            acl.synchronize_device()
    """
    case, done = dump("overlap.py", kernels=kernels)
    assert "runs two CCU kernels at once" in done.stdout + done.stderr
    assert not case.exists()
