"""``explore`` finds a bad schedule and shrinks it, and ``--late`` replays it."""

import json
import re
import shlex
from pathlib import Path

import pytest

from ascend_cosim import UsageError
from ascend_cosim.regression.batch import Attempt
from ascend_cosim.regression.causes import group_by_cause
from ascend_cosim.regression.shrink import Shrinker
from ascend_cosim.runs.request import make_request
from ascend_models.settings.delays import Delay
from ascend_models.settings.options import Options

PROGRAMS = sorted((Path(__file__).parents[2] / "examples" / "schedules").glob("[0-9]*"))


def numbered(number):
    return PROGRAMS[number - 1]


def place(file, text):
    lines = enumerate(file.read_text().splitlines(), 1)
    return f"{file.name}:{next(number for number, line in lines if text in line)}"


def journal(folder):
    entries = map(json.loads, Path(folder, "results.jsonl").read_text().splitlines())
    return sorted(entries, key=lambda entry: entry["seed"])


def replays(out):
    return [shlex.split(command)[1:] for command in re.findall(r"Replay: (.*)", out)]


def test_a_bad_schedule_is_found_shrunk_put_in_words_and_replayed(cli):
    file = numbered(1)
    status, out, _ = cli("explore", file, "--seeds", 4, "-j", 1, "--out", "out")
    assert status == 1 and "FAIL 4 runs" in out
    assert re.search(rf"It fails when PE 0 is late at {file.name}:\d+ \(\w+, by [\d,]+ cycles", out)
    replay = replays(out)[0]
    assert replay.count("--late") == 1 and replay[replay.index("--seed") + 1] == "0"
    status, again, _ = cli(*replay)
    assert status == 1 and again.splitlines()[0] == out.splitlines()[0]

    plain, *_, last = journal("out")
    assert plain["verdict"] == "pass" and "--late" not in plain["replay"]
    cli(*shlex.split(last["replay"])[1:], "--out", "again")
    assert "--late" in last["replay"] and json.loads(Path("again/result.json").read_text()) == last


@pytest.mark.parametrize(
    ("number", "who", "line"),
    [
        (15, "pe0.host", "acl.write"),
        (6, "pe0.stream0", "work[1, first]"),
        (11, "pe0.aiv0", "atomic_max"),
        (9, "pe0.aiv0.MTE3", "copy_ubuf"),
        (10, "pe0.udma_to_2", "udma_put_signal"),
        (16, "pe0.link_to_1", "copy_ubuf"),
    ],
)
def test_each_kind_of_actor_can_be_late(cosim, number, who, line):
    file = numbered(number)
    late = f"{who}@{place(file, line)}=50000"
    assert not cosim.run(file, late=late).passed
    # The delay does not count against the limit.
    cured = cosim.run(file, late=late, params={"fixed": True}, max_cycles=40_000)
    assert not cured.findings and cured.cycles > 50_000


def test_a_delay_whose_step_never_comes_is_named(cosim, capsys):
    assert cosim.run(numbered(1), late="pe0.aiv0@moved.py:1=9").passed
    assert "--late pe0.aiv0@moved.py:1=9 had no effect" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("late", "cause"), [("pe0.host=5", "takes peN.WHO@FILE:LINE"), ("pe2.host@k.py:1=5", "0 to 1")]
)
def test_a_bad_delay_is_refused(late, cause):
    with pytest.raises(UsageError, match=cause):
        make_request(numbered(1), Options(late=(late,)))


def test_shrinking_keeps_the_delays_that_matter_at_their_least_round_length():
    def attempt(request):
        cycles = {delay.skipped: delay.cycles for delay in request.delays}
        fails = cycles.get(3, 0) > 250 and cycles.get(8, 0) > 2000
        return Attempt(request=request, crash="the bug" if fails else "something else")

    delays = [Delay(0, "aiv0", "a=b+1@c.py:1", step, 40_000) for step in range(13)]
    request = make_request(numbered(1), Options(seed=7)).with_delays(delays)
    [cause] = group_by_cause([attempt(request)])
    Shrinker(lambda requests: map(attempt, requests)).shrink(cause)
    shrunk = cause.example.request
    assert shrunk.delays == (delays[3]._replace(cycles=300), delays[8]._replace(cycles=3000))
    assert shrunk.options.seed == 0


@pytest.mark.long
def test_the_search_does_not_depend_on_the_number_of_jobs(cli):
    for jobs in (1, 3):
        cli("explore", numbered(4), "-p", "fixed=1", "-j", jobs, "--out", jobs)
    assert journal("1") == journal("3") and len({each["cycles"] for each in journal("1")}) > 10


@pytest.mark.long
@pytest.mark.parametrize("file", PROGRAMS, ids=lambda file: file.stem)
def test_each_bug_is_found_within_50_runs_and_its_cure_holds(cli, file):
    status, out, _ = cli("explore", file, "--seeds", 50, "--out", "out")
    assert status == 1 and "It fails when PE" in out
    assert journal("out")[0]["findings"] == []
    status, again, _ = cli(*replays(out)[0])
    assert status == 1 and out.splitlines()[0] in again

    cure = ("-D", "FIXED") if file.suffix == ".cpp" else ("-p", "fixed=1")
    assert cli("explore", file, *cure, "--seeds", 50, "--out", "out").status == 0
    assert not any(entry["findings"] for entry in journal("out"))
