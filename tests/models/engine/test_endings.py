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

    (race,) = run(main).findings
    assert race.kind == "data-race"
    assert "probably as a result, check-failed at test_endings.py:" in race.message
    assert "PE 0 host: AssertionError" in race.message


def racing(data):
    cce.st_dev(cce.get_block_idx(), data)


def test_an_exception_that_no_race_can_explain_stays_a_finding():
    def misspelt(data):
        racing(data)
        cce.dcci_all()

    def waived(data):
        with cce.waive("data-race", "any core may win"):
            racing(data)
        raise ValueError

    assert set(kinds(run_kernel(misspelt, blocks=2))) == {"data-race", "check-failed"}
    assert kinds(run_kernel(waived, blocks=2)) == ["check-failed"]


def test_a_hang_goes_under_the_error_that_lost_its_signal_and_under_no_race():
    def body(data, loses_it):
        with cce.flag_access():
            if cce.get_block_idx():
                cce.st_dev(1, data + 32)
                return
            cce.spend(500)
            if loses_it:
                cce.st_dev(0, data + 32)
            while not cce.ld_dev(data + (32 if loses_it else 64)):
                pass

    (lost,) = run_kernel(lambda data: body(data, True), blocks=2).findings
    assert lost.kind == "lost-signal" and "keeps reading 0" in lost.message
    outcome = run_kernel(lambda data: (racing(data), body(data, False)), blocks=2)
    assert kinds(outcome) == ["data-race", "deadlock"]


def test_a_read_that_races_is_not_also_said_to_be_uninitialised():
    def body(_):
        if cce.get_block_idx():
            cce.spend(500)
            cce.st_dev(1, words[0])
        else:
            cce.ld_dev(words[0])

    def main():
        words.append(acl.malloc(4))
        kernel(ratio=(0, 1))(body)[2](None)
        acl.synchronize_device()

    words = []
    assert kinds(run(main)) == ["data-race"]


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
