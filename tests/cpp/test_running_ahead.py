"""A loop that runs ahead in the PE's process ends as one whose every access goes to Python."""

from collections import Counter

import numpy as np
import pytest

from ascend_cosim.runs.worker.cpp_tools import WorkerTools
from ascend_models import acl, cpp, program
from ascend_models.frontends.cpp import labels
from ascend_models.frontends.cpp.ahead import Ahead
from tests.models.memory_only import kinds
from tests.models.scalar_programs import CORES, Op, both_ways, random_program

kernels = cpp.load("programs/scalar_steps.cpp")


class Tools(WorkerTools):
    """It asks the build cache only once."""

    def build(self, sources, chip):
        self._ready = super().build(sources, chip)
        return self._ready


TOOLS = Tools(None, None)


def to_device(values):
    pointer = acl.malloc(4 * len(values)).cast(np.int32)
    acl.write(pointer, np.array(values, np.int32))
    return pointer


def launch(data, flags, table):
    """A launch for each phase, since a wait in C++ would be tried out in many forks."""
    for phase in np.unique(table[table[..., 0] == Op.SIGNAL][:, 2]):
        steps = np.zeros_like(table)
        for core, own in enumerate(table):
            is_signal = own[:, 0] == Op.SIGNAL
            in_phase = own[:, 2][is_signal].min() + is_signal.cumsum() == phase
            chosen = own[in_phase & ~is_signal & (own[:, 0] != Op.WAIT)]
            steps[core, : len(chosen)] = chosen
        kernels.follow[CORES](data, to_device(steps.ravel()), table.shape[1])


@pytest.fixture
def counts(monkeypatch):
    """The runs, those of them that were redone, and the accesses that held."""
    counts, end = Counter(), Ahead.end

    def counted_end(ahead, places, *rest):
        counts["runs"] += 1
        redone = end(ahead, places, *rest)
        counts.update(ahead=len(places) // 8) if redone is None else counts.update(redone=1)
        return redone

    monkeypatch.setattr(Ahead, "end", counted_end)
    return counts


def alike(main, **options):
    quick, plain = both_ways(program(chip="910B1")(main), TOOLS, **options)
    assert quick == plain
    return quick[0]


@pytest.mark.parametrize("seed", range(8))
def test_running_ahead_changes_nothing(seed, counts):
    options = {"seed": seed % 3, "check": seed % 4 > 0}
    quick, plain = both_ways(random_program(seed, launch), TOOLS, **options)
    assert quick == plain
    assert counts["ahead"] > 500


@pytest.mark.parametrize("check", [False, True])
@pytest.mark.parametrize("delay", [0, 4000])
def test_a_crash_counts_only_if_memory_still_holds_its_cause(counts, check, delay):
    """Core 0 divides by each word. Core 1 replaces the one that is 0, in time or too late."""

    def main():
        data, out = to_device([1] * 600 + [0] * 8), to_device([0] * 16)
        kernels.divide_while_mended[2](data, out, 601, delay)
        acl.synchronize_device()
        return acl.read(out, 1).tolist()

    outcome = alike(main, check=check)
    assert kinds(outcome) == (["data-race"] if check else ["check-failed"] * bool(delay))
    assert outcome.returns == (None if delay else [6005],)
    assert delay or counts["redone"]


def test_packed_labels_name_the_same_loads(monkeypatch):
    monkeypatch.setattr(labels, "_WORTH_PACKING", 4)
    table = labels.Labels()
    for first in range(0, 30, 3):  # Each call takes the last pair of the one before it back.
        pairs = [[4 * number + 1, 4 * number + 3] for number in range(first, first + 3)] + [[1, 1]]
        table.add_pairs(first, np.array(pairs, np.uint32).tobytes())
    assert [table.inputs(2 * n + 2).parts for n in range(30)] == [
        (2 * n, 2 * n + 1) for n in range(30)
    ]


def test_a_poll_that_follows_a_loop_still_sleeps(counts):
    def main():
        kernels.sum_and_spin[1](to_device([1] * 1000), 1000)
        acl.synchronize_device()

    assert kinds(alike(main)) == ["deadlock"]
    assert 900 < counts["ahead"] < 1100


@pytest.mark.parametrize("op", [Op.COPY, Op.FILL_UB])
@pytest.mark.parametrize("limit", [700, 711, 722])
def test_a_limit_stops_a_loop_at_the_same_access(counts, op, limit):
    def main():
        steps = to_device([op, 1000, 0, 1000, 1, Op.DRAIN, 0, 0, 0, 0])
        kernels.follow[1](to_device([1] * 2000), steps, 2)
        acl.synchronize_device()

    assert kinds(alike(main, max_cycles=limit)) == ["deadlock"]
    assert counts["runs"]


def test_an_overrun_is_found_at_its_first_element(counts):
    def main():
        data, _ = to_device([1] * 300), to_device([0] * 300)
        kernels.follow[1](data, to_device([Op.FILL, 0, 0, 310, 1, Op.CLEAN, 0, 0, 0, 0]), 2)
        acl.synchronize_device()

    [finding] = alike(main).findings
    assert "reaches bytes 1200..1203" in finding.message and finding.count == 10
    assert counts["ahead"] > 250


@pytest.mark.parametrize("frees_early", [0, 1])
def test_a_tensors_waits_and_findings_stay_with_python(counts, frees_early):
    def main():
        kernels.through_tensors[1](data := to_device(range(800)), frees_early)
        acl.synchronize_device()
        return acl.read(data, 768).tolist()

    outcome = alike(main)
    if frees_early:
        assert ("misuse", 768) in [(each.kind, each.count) for each in outcome.findings]
    else:
        assert not outcome.findings and counts["ahead"] > 1400
        assert outcome.returns == ([i + sum(range(768, 800)) for i in range(768)],)
