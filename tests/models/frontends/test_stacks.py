"""A finding carries the user's call stack, and is told from others by it."""

from pathlib import Path

import numpy as np
import pytest

from ascend_cosim.regression.causes import _identity
from ascend_cosim.results.summary import describe
from ascend_models import Frame, acl, cce, kernel
from ascend_models.base.origin import callers
from tests.models.memory_only import kinds, run, run_kernel

HERE = Path(__file__).name


def line_of(marker):
    lines = Path(__file__).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"# {marker}"))


def device_array(size):
    return acl.malloc(size).cast(np.int32)  # allocates


def store(word):
    cce.st_dev(cce.get_block_idx(), word)  # stores


@kernel(ratio=(0, 1))
def two_races(counts, scales):
    if cce.get_block_idx() < 2:
        store(counts)  # first race
    else:
        store(scales)  # second race


def two_races_through_helpers():
    counts = device_array(32)  # first buffer
    scales = device_array(32)  # second buffer
    two_races[4](counts, scales)
    acl.synchronize_device()


def test_two_faults_through_one_helper_are_two_findings():
    findings = run(two_races_through_helpers).findings
    assert len({_identity(finding) for finding in findings}) == 2
    for finding, which in zip(findings, ("first", "second"), strict=True):
        caller = line_of(f"{which} race")
        stack = (Frame(__file__, line_of("stores"), "store"), Frame(__file__, caller, "two_races"))
        assert [site.stack for site in finding.sites] == [stack, stack]
        assert (finding.kind, finding.count) == ("data-race", 1)
        made_at = f"{HERE}:{line_of('allocates')} (called from {HERE}:{line_of(f'{which} buffer')})"
        assert f"the malloc at {made_at}" in finding.message
        assert f"{HERE}:{caller}  store(" in describe(finding).plain


def by_loop(word):
    for _ in range(4):
        store(word)


def by_recursion(word, depth=4):
    if depth:
        store(word)
        by_recursion(word, depth - 1)


def by_mutual_recursion(word, depth=4):
    store(word)
    _and_again(word, depth)


def _and_again(word, depth):
    if depth:
        by_mutual_recursion(word, depth - 1)


@pytest.mark.parametrize("repeat", [by_loop, by_recursion, by_mutual_recursion])
def test_one_fault_that_repeats_is_one_finding(repeat):
    (finding,) = run_kernel(repeat, blocks=3).findings
    assert finding.kind == "data-race" and finding.count > 1


def test_lambdas_are_not_taken_for_a_recursion():
    stack = (Frame("k.py", 1, "<lambda>"), Frame("k.py", 2, "f"), Frame("k.py", 3, "<lambda>"))
    assert callers(stack) == stack[1:]


def test_a_generator_is_blamed_on_whoever_resumed_it():
    def overruns(data):
        while True:
            yield data[256]

    def body(data):
        loads = overruns(data)
        next(loads)  # first resume
        next(loads)  # second resume

    faults = [each for each in run_kernel(body).findings if each.kind == "access-fault"]
    resumed_at = [finding.sites[0].stack[1].line for finding in faults]
    assert resumed_at == [line_of("first resume"), line_of("second resume")]


def test_exceptions_through_one_helper_are_told_apart():
    def refuse():
        cce.spend(-1)

    def body(_):
        if cce.get_block_idx() == 0:
            refuse()
        refuse()

    assert kinds(run_kernel(body, blocks=4)) == ["misuse", "misuse"]


def test_a_deadlock_has_a_site_for_each_caller():
    def hang():
        cce.wait_flag(cce.PIPE_V, cce.PIPE_S, 0)

    def body(_):
        if cce.get_block_idx() == 0:
            hang()  # first hang
        hang()  # second hang

    (finding,) = run_kernel(body, blocks=4).findings
    callers = [site.stack[1].line for site in finding.sites if site.agent != "host"]
    assert callers == [line_of("first hang"), line_of("second hang")]
