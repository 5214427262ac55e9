"""A googletest suite runs with its own main, and each test has a run and a verdict of its own."""

import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from ascend_cosim import Result
from ascend_models.base.errors import UsageError

from .harness import PROGRAMS, marked

SUITE = [PROGRAMS / "suite.cpp", PROGRAMS / "suite_kernel.cpp"]
OPTIONS = {"chip": "910B1", "pes": 2, "args": "{pes}"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("suite")


@pytest.fixture(scope="module")
def result(cosim, folder):
    return cosim.run(SUITE, **{**OPTIONS, "args": "{pes} --gtest_filter=-Stuck.*"}, out=folder)


def test_each_test_has_its_own_verdict_and_findings(result):
    assert {t.name: (t.verdict, {f.kind for f in t.findings}) for t in result.tests} == {
        "Ring.Races": ("fail", {"data-race"}),
        "Ring.Hangs": ("fail", {"data-race", "deadlock"}),
        "Ring.Crashes": ("fail", {"access-fault"}),
        "Ring.ExpectsTheWrongValue": ("fail", {"check-failed"}),
        "Ring.Passes": ("pass", set()),
        "Host.Skips": ("skip", set()),
        "Host.Exits": ("fail", {"check-failed"}),
        "Host.Dies": ("pass", set()),
    }
    assert not result.passed
    assert "5 tests failed, 2 tests passed, 1 test skipped" in result.summary()


def test_a_failed_expectation_in_a_child_is_a_finding_at_its_line(result):
    [test] = [each for each in result.tests if each.name == "Ring.ExpectsTheWrongValue"]
    lines = [{finding.sites[0].line} for finding in test.findings]
    assert lines == [marked(SUITE[0], "expectation"), marked(SUITE[0], "parent")]
    assert "Which is: 11" in test.findings[0].message
    assert test.replay.endswith("--gtest_filter Ring.ExpectsTheWrongValue")


def test_the_files_have_a_case_for_each_test(result, folder):
    assert Result.read(folder) == result
    assert json.loads((folder / "result.json").read_text())["format"] == 1
    root = ElementTree.parse(folder / "junit.xml").getroot()
    assert [root.get(key) for key in ("tests", "failures", "skipped")] == ["8", "5", "1"]
    assert root.find("*/*[@name='Races']/failure").get("type") == "data-race"
    assert root.find("*/*[@name='Skips']/skipped").get("message") == "needs 8 PEs"


def test_our_filter_comes_before_the_programs(cosim):
    options = {**OPTIONS, "args": "{pes} --gtest_filter=Host.*", "gtest_filter": "*.Pass*"}
    result = cosim.run(SUITE, **options)
    assert result.passed and [test.name for test in result.tests] == ["Ring.Passes"]


def test_a_filter_that_matches_nothing_is_refused(cosim):
    with pytest.raises(UsageError, match=r"no test that is enabled and matches 'Rnig\.\*'"):
        cosim.run(SUITE, **OPTIONS, gtest_filter="Rnig.*")


def test_a_trace_is_for_one_test(tmp_path):
    command = [sys.executable, "-m", "ascend_cosim", "run", *SUITE, "--chip", "910B1", "--trace"]
    done = subprocess.run([*command, "--args", "2"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2 and "as in --gtest_filter Ring.Races" in done.stderr


def test_a_test_that_outlasts_the_time_out_spares_the_next(cosim):
    result = cosim.run(SUITE, **OPTIONS, gtest_filter="Stuck.*", timeout=10)
    assert [test.verdict for test in result.tests] == ["crash", "pass"]
    assert not result.passed and "within 10 s" in result.tests[0].reason


@pytest.mark.parametrize("command", [["regress", "--sim", "verilator"], ["explore"]])
def test_a_campaign_runs_each_test_under_each_seed(tmp_path, command):
    options = ["--chip", "910B1", "--args", "2", "--gtest_filter", "*.Passes:*.Skips", "-j", "1"]
    command = [sys.executable, "-m", "ascend_cosim", *command, *SUITE, *options, "--seeds", "2"]
    subprocess.run([*command, "--out", tmp_path], check=True)
    cases = ElementTree.parse(tmp_path / "junit.xml").iter("testcase")
    assert {case.get("name"): case.find("skipped") is not None for case in cases} == {
        f"{name}/seed={seed}": name == "Host.Skips"
        for name in ("Ring.Passes", "Host.Skips")
        for seed in (0, 1)
    }


def test_a_suite_with_no_main_runs_on_each_pe(cosim, tmp_path):
    (tmp_path / "plain.cpp").write_text(
        "#include <gtest/gtest.h>\n"
        "struct Sizes : testing::TestWithParam<int> {};\n"
        'TEST_P(Sizes, Fit) { EXPECT_LT(GetParam() + atoi(getenv("PE")), 3); }\n'
        "INSTANTIATE_TEST_SUITE_P(Some, Sizes, testing::Values(1, 2));\n"
    )
    result = cosim.run(tmp_path / "plain.cpp", chip="910B1", pes=2, env="PE={pe}")
    verdicts = {test.name: test.verdict for test in result.tests}
    assert verdicts == {"Some/Sizes.Fit/0": "pass", "Some/Sizes.Fit/1": "fail"}
    assert [finding.sites[0].pe for finding in result.findings] == [1]
