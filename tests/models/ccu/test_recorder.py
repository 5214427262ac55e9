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
TWO_DIES = SWAP.with_name("ccu_two_dies.py")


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
    assert json.loads(case.read_text())["version"] == 1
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


def test_two_dies_on_two_streams_make_one_launch(cosim, dump):
    case, done = dump(TWO_DIES, "--seed", "1")
    assert done.returncode == 0, done.stderr
    (launch,) = json.loads(case.read_text())["launches"]
    for rank, factor in zip(launch["ranks"], (4, 2), strict=True):
        assert len({(sqe["dieId"], sqe["stream"]) for sqe in rank["sqes"]}) == 2
        total = np.arange(100, dtype=np.int32) * factor
        assert rank["expect"][0]["sha256"] == hashlib.sha256(total.tobytes()).hexdigest()
    assert not cosim.run(case).findings


STREAMS = """
    @program()
    def main():
        first, second, done = acl.create_stream(), acl.create_stream(), acl.create_event()
        wait, record = (ccu.register(half, "go") for half in (ccu.event_wait, ccu.event_record))
        idle = ccu.register(lambda: None)
        {}
        acl.record_event(done, first)
        acl.stream_wait_event(second, done)
        {}
        acl.synchronize_device()
"""


@pytest.mark.parametrize(
    ("before", "after", "streams"),
    [
        ("wait[first](); record[second]()", "idle[second]()", [2, 1]),
        ("idle[first]()", "idle[second]()", [1, 1]),
    ],
)
def test_a_launch_holds_the_kernels_that_nothing_orders(cosim, dump, before, after, streams):
    case, _ = dump("streams.py", kernels=STREAMS.format(before, after))
    parts = [launch["ranks"][0] for launch in json.loads(case.read_text())["launches"]]
    assert [len({sqe.get("stream") for sqe in part["sqes"]}) for part in parts] == streams
    assert not cosim.run(case).findings


def test_streams_that_meet_while_a_third_runs_make_no_case(dump):
    before = "wait[acl.create_stream()](); idle[first]()"
    case, done = dump("streams.py", kernels=STREAMS.format(before, "record[second]()"))
    assert "meet only between launches" in done.stdout + done.stderr
    assert not case.exists()
