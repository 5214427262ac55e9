"""A quick slice of `make mutate`, and that neither a kill nor a proof comes for free."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from ascend_cosim.support.errors import ToolchainError
from ascend_dev.signoff.mutation import check_mutants, total_of
from ascend_dev.signoff.mutation.aig import Aig
from ascend_dev.signoff.mutation.equivalence import is_equivalent
from ascend_dev.signoff.mutation.mutants import SELECT, SELECT_BITS
from ascend_dev.signoff.plan import Unit
from ascend_dev.signoff.report import Report

LIB = Unit(Path("tests/blocks/lib"))


def mutate(out, said=None):
    return check_mutants(
        LIB, out, seed=1, progress=(said if said is not None else []).append, count=4
    )


def with_bench(monkeypatch, **changes):
    signoff = LIB.signoff
    bench = replace(signoff.mutation[0], **changes)
    monkeypatch.setattr(Unit, "signoff", replace(signoff, mutation=[bench]))


def test_mutants_are_killed_and_a_run_resumes(tmp_path):
    said = []
    first = mutate(tmp_path, said)
    assert (first.row["Killed"], first.failures, len(said)) == ("4", [], 4)

    (store,) = tmp_path.glob("verdicts-*.json")
    verdicts = json.loads(store.read_text())
    del verdicts["3"]
    store.write_text(json.dumps(verdicts))
    assert mutate(tmp_path, said) == first
    assert said[4:] == said[2:3]


def test_after_a_change_to_the_tests_no_kill_is_taken_on_trust(tmp_path, monkeypatch):
    mutate(tmp_path)
    with_bench(monkeypatch, seeds=[2])
    said = []
    assert mutate(tmp_path, said).row["Killed"] == "4" and len(said) == 4
    for number in range(1, 5):
        assert "TESTS=1 PASS=0 FAIL=1" in (tmp_path / f"runs/{number}/sim.log").read_text()


def test_what_a_blind_bench_misses_is_listed_and_not_called_equivalent(tmp_path, monkeypatch):
    (tmp_path / "blind.py").write_text("import cocotb\n@cocotb.test()\nasync def idle(dut): pass")
    monkeypatch.syspath_prepend(tmp_path)
    with_bench(monkeypatch, test_module="blind")
    report = mutate(tmp_path)
    assert (report.row["Survived"], report.row["Score"]) == ("4", "0.0%")
    assert [" at lib/" in line for line in report.details] == [True] * 4


def test_a_bench_that_cannot_start_kills_nothing(tmp_path, monkeypatch):
    with_bench(monkeypatch, test_module="tests.blocks.lib.no_such_bench")
    with pytest.raises(ToolchainError, match="did not run to a verdict"):
        mutate(tmp_path)


def ring_with_mutants():
    """A token goes round three latches while the input is high. The output shows the last one."""
    graph = Aig(SELECT_BITS + 1, [0] * 4)
    graph.input_names = {f"{SELECT}[{bit}]": bit for bit in range(SELECT_BITS)}
    step, spare = graph.input(SELECT_BITS), graph.latch(3)
    first, second, third = graph.latch(0) ^ 1, graph.latch(1), graph.latch(2)

    def moved(before, here):
        return graph.either(graph.both(step, before), graph.both(step ^ 1, here))

    def flipped(value, bit, when):
        return graph.differ(value, graph.both(graph.input(bit), when))

    two_tokens = graph.both(first, second)
    graph.latches = [
        moved(third, first) ^ 1,
        flipped(moved(first, second), 0, when=two_tokens),
        flipped(moved(second, third), 1, when=third),
        flipped(third, 2, when=first),
    ]
    graph.outputs = [graph.either(third, graph.both(spare, two_tokens))]
    return graph


@pytest.mark.parametrize(
    ("mutant", "equivalent"),
    [
        pytest.param(1, True, id="acts only in an unreachable state"),
        pytest.param(2, False, id="shows after several cycles"),
        pytest.param(4, True, id="changes a latch that never shows"),
        pytest.param(8, True, id="changes nothing"),
    ],
)
def test_equivalence_is_from_reset_and_at_the_outputs(tmp_path, mutant, equivalent):
    assert is_equivalent(ring_with_mutants(), mutant, tmp_path) == equivalent


def test_the_total_counts_mutants_and_not_units():
    rows = [("90", "5", "0"), ("4", "0", "6")]
    columns = ("Killed", "Equivalent", "Survived")
    total = total_of(Report("unit", dict(zip(columns, row, strict=True))) for row in rows)
    assert (total.row["Mutants"], total.row["Score"]) == ("105", "94.0%")
    assert total.failures == ["fewer than 97.0% of the mutants were killed"]
