"""How a run ends when it does not end well."""

import io
import sys

import numpy as np
import pytest

from ascend_models import UsageError, acl, cce, kernel, program, pto
from tests.models.memory_only import kinds, run, run_kernel


def test_an_exception_is_one_finding_with_the_users_traceback():
    def helper():
        np.testing.assert_equal(1, 2)

    (finding,) = run_kernel(lambda _: helper(), blocks=4, pes=2).findings
    assert (finding.kind, finding.count) == ("check-failed", 8)
    assert finding.message.startswith("PE 0 aiv0: AssertionError")
    assert "in helper" in finding.message and "ascend_models" not in finding.message
    assert finding.sites[0].line == helper.__code__.co_firstlineno + 1


def test_a_pipe_that_waits_for_no_set():
    def body(_):
        cce.wait_flag(cce.PIPE_MTE2, cce.PIPE_MTE3, 3)

    (finding,) = run_kernel(body).findings
    assert (finding.sites[0].agent, finding.kind) == ("aiv0.MTE3", "deadlock")
    assert "event 3 from PIPE_MTE2 to PIPE_MTE3, which no set_flag matches" in finding.message


@pytest.mark.parametrize("step", [lambda d: cce.spend(3), lambda d: d.__setitem__(0, d[0] + 1)])
def test_the_cycle_limit_ends_a_livelock(step):
    def body(data):
        while True:
            step(data)

    outcome = run_kernel(body, max_cycles=2000)
    assert (kinds(outcome), outcome.cycles) == (["deadlock"], 2000)
    assert "limit of 2000 cycles" in outcome.findings[0].message


@pytest.mark.parametrize(("gibibytes", "expected"), [(0, ["deadlock"]), (2, [])])
def test_the_default_limit_grows_with_the_memory_in_use(gibibytes, expected):
    @program(chip="910B1", pes=1)
    def main():
        acl.malloc(64 + (gibibytes << 30))
        kernel(ratio=(0, 1))(lambda: cce.spend(50_000_000))[1, acl.create_stream()]()
        acl.synchronize_device()

    assert kinds(run(main)) == expected


@pytest.fixture
def short_idle_limit(monkeypatch):
    monkeypatch.setattr("ascend_models.aicore.process.IDLE_STEP_LIMIT", 100)
    monkeypatch.setattr("ascend_models.aicore.process._STEPS_OF_A_LOOP", 50)


@pytest.mark.parametrize("step", [cce.spend, lambda _: cce.pipe_barrier(cce.PIPE_ALL)])
def test_a_loop_with_no_effect_is_a_livelock(step, short_idle_limit):
    def body(_):
        for _ in range(200):
            step(1)

    (finding,) = run_kernel(body, blocks=4).findings
    assert finding.kind == "deadlock" and "livelock" in finding.message
    assert finding.sites[0].line in (body.__code__.co_firstlineno + 2, step.__code__.co_firstlineno)
    assert not run_kernel(body, blocks=4, max_cycles=10**6).findings


def test_a_loop_that_waits_for_the_clock_runs_until_its_deadline_or_the_limit(short_idle_limit):
    def pause(ticks):
        while cce.get_system_cycle() < ticks:
            pass

    options = {"timing_values": {"cycle_limit": 5000}}
    assert not run_kernel(lambda _: pause(50), **options).findings
    (finding,) = run_kernel(lambda _: pause(10**9), **options).findings
    assert finding.kind == "deadlock" and "--max-cycles" in finding.message


def test_many_barriers_on_the_same_memory_are_no_livelock(short_idle_limit):
    def body(data):
        for _ in range(40):
            pto.syncall(data, mode="soft", ub_workspace=cce.ubuf(0))

    assert not run_kernel(body, blocks=4).findings


def test_a_kernel_that_loops_in_plain_python_is_stopped(monkeypatch):
    def body(data):
        ready = data[0]
        while not ready:
            pass

    monkeypatch.setattr("ascend_models.frontends.python.watchdog._CPU_SECONDS", 0.2)
    (finding,) = run_kernel(body, blocks=48).findings
    assert (finding.kind, finding.count) == ("deadlock", 1)
    assert finding.sites[0].line - body.__code__.co_firstlineno in (2, 3)


def test_a_usage_error_ends_the_run_and_comes_out():
    def body(_):
        raise UsageError("this chip will not do")

    with pytest.raises(UsageError, match="will not do"):
        run_kernel(body, blocks=2)
    assert run(lambda: 1).returns == (1,)


def test_a_race_outlives_the_assertion_that_it_breaks():
    late = kernel(ratio=(0, 1))(lambda data: (cce.spend(1000), cce.st_dev(1, data)))

    def main():
        data = acl.malloc(1)
        acl.write(data, [0])
        late[1](data)
        assert acl.read(data, 1)[0] == 1

    assert kinds(run(main)) == ["check-failed", "data-race"]


@pytest.mark.parametrize(
    "fail",
    [
        lambda d: 1 / 0,
        lambda d: d[-1],
        lambda d: pytest.fail(),
        lambda d: cce.wait_flag(cce.PIPE_V, cce.PIPE_S, 0),
    ],
)
def test_pdb_stops_in_the_kernels_frame(fail, monkeypatch, capsys):
    def body(data):
        secret = 6 * 7
        fail(data + secret - secret)

    monkeypatch.setattr(sys, "stdin", io.StringIO("up\np secret\ncontinue\n"))
    assert not run_kernel(body, pdb=True).passed
    assert "(Pdb) 42" in capsys.readouterr().out
