"""The Python API, and the ``cosim`` fixture."""

import os
import random
import signal
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import ascend_cosim
from ascend_cosim import Result, SimulatorError, UsageError
from ascend_models import acl, cce, kernel, program


@kernel(ratio=(0, 1))
def store(target, value):
    target[0] = value
    cce.dcci(target, cce.ENTIRE_DATA_CACHE)


@program(chip="910B1", pes=2)
def store_and_read(value: int = 7):
    target, stream = acl.malloc(64).cast(np.int32), acl.create_stream()
    store[1, stream](target, value)
    acl.synchronize_stream(stream)
    return int(acl.read(target, 1)[0])


def on_two_pes(main):
    return program(chip="910B1", pes=2)(main)


@pytest.fixture
def run(cosim):
    return partial(cosim.run, sim="icarus")


def test_a_program_of_this_module_runs_and_returns_values(run):
    result = run(store_and_read, params={"value": 11})
    assert result.passed and result.returns == (11, 11)
    assert f"{__file__}:store_and_read" in result.replay


def test_a_closure_fails_at_its_own_line(run):
    wanted = 3

    @on_two_pes
    def main():
        assert wanted == 4

    [finding] = run(main).errors
    assert "assert 3 == 4" in finding.message
    line = main.main.__code__.co_firstlineno + 2
    assert (finding.sites[0].file, finding.sites[0].line) == (__file__, line)


def test_runs_share_a_simulator_and_each_is_a_function_of_its_seed(run):
    where = on_two_pes(lambda: (os.getppid(), random.random(), np.random.random()))
    first, other, again = (run(where, seed=seed) for seed in (1, 2, 1))
    assert first.returns == again.returns != other.returns
    assert first.returns[0][0] == other.returns[0][0] != os.getpid()
    assert run(store_and_read, seed=3).cycles == run(store_and_read, seed=3).cycles


def test_a_file_and_its_neighbours_are_loaded_afresh_for_each_run(run, write_program):
    file = write_program("from state import seen\nseen.append(1)\nreturn seen[0], len(seen)")
    for first in "ab":
        Path("state.py").write_text(f"seen = ['{first}']")
        assert run(file).returns == ((first, 2), (first, 3))


def test_a_returned_pointer_does_not_bring_the_memory_along(run):
    (pointer, number), _ = run(on_two_pes(lambda: (acl.malloc(1 << 30), 5))).returns
    assert isinstance(pointer, str) and number == 5


def test_a_crash_or_a_hang_fails_alone(run):
    with pytest.raises(SimulatorError, match="signal 9"):
        run(on_two_pes(lambda: os.kill(os.getpid(), signal.SIGKILL)))
    assert run(store_and_read).passed
    with pytest.raises(SimulatorError, match=r"within 0\.2 s"):
        run(on_two_pes(lambda: time.sleep(1000)), timeout=0.2)
    assert run(store_and_read).passed


def test_a_usage_error_in_mid_run_is_raised_and_the_session_goes_on(run):
    @on_two_pes
    def main():
        raise UsageError("size must be even")

    with pytest.raises(UsageError, match="size must be even"):
        run(main)
    assert run(store_and_read).passed


def test_timing_keys_take_effect(run):
    plain, slow = (run(store_and_read, timing={"launch": cycles}) for cycles in (50, 1050))
    assert slow.cycles - plain.cycles == 1000


def test_run_returns_a_failure_as_the_result_that_it_writes(write_program):
    result = ascend_cosim.run(write_program("raise KeyError(1)"), sim="icarus", out="here")
    assert (result.verdict, result.findings[0].kind) == ("fail", "check-failed")
    assert Result.read("here/result.json") == result


@pytest.mark.parametrize(
    ("target", "options", "cause"),
    [
        (print, {}, "a name, a path or a @program"),
        (store_and_read, {"waves": True}, "needs out="),
        (store_and_read, {"params": {"valeu": 1}}, "valeu"),
    ],
)
def test_bad_input_raises(target, options, cause):
    with pytest.raises(UsageError, match=cause):
        ascend_cosim.run(target, **options)
