"""How a run ends when it does not end well."""

import io
import sys

import numpy as np
import pytest

from ascend_models import UsageError, acl, cce, kernel, program, pto
from tests.models.memory_only import kinds, run, run_kernel


def poll(word):
    with cce.flag_access():
        while word[0] == 0:
            cce.dcci(word)


def test_an_exception_is_one_finding_with_the_users_traceback():
    def helper():
        np.testing.assert_equal(1, 2)

    (finding,) = run_kernel(lambda _: helper(), blocks=4, pes=2).findings
    assert (finding.kind, finding.count) == ("check-failed", 8)
    assert finding.message.startswith("PE 0 aiv0: AssertionError")
    assert "in helper" in finding.message and "ascend_models" not in finding.message
    assert finding.sites[0].line == helper.__code__.co_firstlineno + 1


def test_a_poll_loop_sleeps_until_the_word_changes():
    loads = 0

    def body(data):
        nonlocal loads
        with cce.flag_access():
            if cce.get_block_idx() == 0:
                cce.spend(1_000_000)
                cce.st_dev(1, data)
            while cce.ld_dev(data) == 0:
                loads += 1

    outcome = run_kernel(body, blocks=2)
    assert not outcome.findings
    assert loads < 10 and outcome.cycles < 1_001_000


def test_a_bounded_poll_runs_out_and_frees_an_endless_one():
    def body(data):
        if cce.get_block_idx() == 0:
            return poll(data)
        with cce.flag_access():
            assert not any(cce.ld_dev(data + 16) for _ in range(90))
            return cce.st_dev(1, data)

    assert not run_kernel(body, blocks=2, poll_limit=100).findings


def test_endless_polls_share_one_line():
    (finding,) = run_kernel(poll, blocks=48, pes=2, poll_limit=200).findings
    assert finding.kind == "deadlock"
    assert finding.sites[0].line == poll.__code__.co_firstlineno + 2
    assert "PEs 0-1 aiv0-47" in finding.message and "keeps reading 0" in finding.message


def test_a_poll_that_counts_nothing_is_found_long_before_the_poll_limit():
    outcome = run_kernel(poll, poll_limit=10**7)
    assert kinds(outcome) == ["deadlock"] and outcome.cycles < 10_000


def by_variable(word):
    tries = 0
    while not cce.ld_dev(word) and tries < 300:
        tries += 1


def by_list(word):
    tries = {"left": [300]}
    while not cce.ld_dev(word) and tries["left"][0]:
        tries["left"][0] -= 1


def by_iterator(word):
    tries = iter(range(1, 300))
    while not cce.ld_dev(word) and next(tries, 0):
        pass


def by_deadline(word):
    while not cce.ld_dev(word) and cce.get_system_cycle() < 500:
        pass


@pytest.mark.parametrize("bounded", [by_variable, by_list, by_iterator, by_deadline])
def test_a_poll_that_gives_up_is_no_deadlock(bounded):
    assert not run_kernel(bounded, blocks=2).findings


def test_a_poll_without_dcci_is_told_so():
    def body(data):
        while data[0] == 0:
            pass

    assert "needs a dcci" in run_kernel(body).findings[0].message


def test_a_poll_by_copies_sleeps_too():
    def body(data):
        ub = cce.ubuf(0, np.int32)
        ub[0] = 0
        with cce.flag_access():
            if cce.get_block_idx() == 0:
                cce.spend(5_000_000)
                cce.st_dev(1, data)
            while ub[0] == 0:
                cce.pipe_barrier(cce.PIPE_ALL)
                cce.copy_gm_to_ubuf(ub, data, 0, 1, 1, 0, 0)
                cce.pipe_barrier(cce.PIPE_ALL)

    assert not run_kernel(body, blocks=2, poll_limit=50).findings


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


def test_a_loop_that_computes_in_ub_is_no_poll():
    def body(_):
        ub = cce.ubuf(0, np.int32)
        ub[0] = 3
        for turn in range(200):
            ub[1] = ub[0] * turn

    assert not run_kernel(body, poll_limit=50).findings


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
