"""Progress and estimates: on stderr only, with their basis, and absent when there is none."""

import time
from pathlib import Path

import pytest

from ascend_cosim.cli import screen
from ascend_cosim.regression.batch import Attempt
from ascend_cosim.regression.pace import Pace
from ascend_cosim.runs.forecast import Forecast
from ascend_cosim.runs.messages import Heartbeat
from ascend_cosim.runs.request import make_request
from ascend_cosim.support import durations
from ascend_models.settings.options import Options

ICARUS = ("--sim", "icarus")


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ASCEND_COSIM_CACHE", str(tmp_path / "cache"))


def request(target="allgather", **options):
    return make_request(target, Options().changed(**options))


def test_declared_traffic_gives_an_estimate_until_it_is_all_sent(empty_cache):
    forecast = Forecast(request(pes=4, params={"size": 1000}), False)
    assert forecast.describe(Heartbeat(5, 0), 2) == "Simulating allgather: cycle 5"
    assert forecast.describe(Heartbeat(1500, 3000), 6) == (
        "Simulating allgather: cycle 1,500; about 12 s left, going by its declared traffic "
        "(25% sent)"
    )
    assert forecast.describe(Heartbeat(9000, 12_000), 20) == "Simulating allgather: cycle 9,000"


def test_the_last_run_of_the_same_command_gives_an_estimate_at_todays_pace(empty_cache):
    first = Forecast(request("syncall"), False)
    assert "left" not in first.describe(Heartbeat(900, 0), 2)
    first.passed(1000, 10)
    again = Forecast(request("syncall"), False)
    assert again.describe(Heartbeat(900, 0), 4).endswith("about 16 s left, going by its last run")
    assert "left" not in again.describe(Heartbeat(1001, 0), 30)
    for other in (Forecast(request("syncall"), True), Forecast(request("syncall", seed=1), False)):
        assert "left" not in other.describe(Heartbeat(900, 0), 4)


def test_a_campaign_weighs_each_kind_of_run():
    quick, slow = ([request(sim=sim, seed=s) for s in range(3)] for sim in ("verilator", "icarus"))
    pace = Pace(quick + slow)
    assert pace.estimate(100) == ""
    pace.ended(Attempt(request=quick[0], seconds=1), 101)
    assert pace.estimate(101) == "; about 5 s left, if the rest are like those so far"
    pace.ended(Attempt(request=slow[0], seconds=7), 108)
    assert pace.estimate(108) == "; about 16 s left, going by other seeds"


def test_a_builds_step_says_what_it_last_took(empty_cache, monkeypatch):
    now, said = [0.0], []
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    for kind in ("plain", "plain", "waves"):
        with durations.timing_steps(said.append, kind) as progress:
            for text, seconds in (("Waiting for another", 50), ("Quick", 1), ("Slow", 200)):
                progress(text)
                now[0] += seconds
    steps = ["Waiting for another", "Quick", "Slow"]
    assert said == [*steps, *steps[:2], "Slow (it last took 3 min)", *steps]


def test_a_log_gets_ever_fewer_lines(monkeypatch, capsys):
    now = [0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    log = screen.Screen()
    for now[0] in range(200):
        log.report(str(now[0]))
    assert capsys.readouterr() == ("", "10\n30\n70\n130\n190\n")


@pytest.mark.parametrize(("end", "reports"), [("\n", ["Simulating k: cycle 20"]), ("", [])])
def test_a_run_reports_on_stderr_and_not_within_a_line(
    cli, write_program, monkeypatch, end, reports
):
    monkeypatch.setattr(screen, "_FIRST_PAUSE", 0)
    write_program(
        f"""
        acl.malloc(64)
        print("text", end={end!r}, flush=True)
        signal.raise_signal(signal.SIGVTALRM)  # As after a second of work.
        """
    )
    status, out, err = cli("run", "k.py", *ICARUS, "--pes", 1, "--out", "o")
    assert status == 0 and out.startswith("text\nPASS") and "Simulating" not in out
    assert [line for line in err.splitlines() if "Simulating" in line] == reports
    assert not any("Simulating" in file.read_text() for file in Path("o").iterdir())
