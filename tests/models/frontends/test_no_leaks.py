"""Python's own behaviour stays out of the simulated device."""

import asyncio
import functools
import random
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest

from ascend_models import UsageError, acl, cce, kernel
from ascend_models.frontends.python.own_state import seed_for_loading
from tests.models.memory_only import kinds, run, run_kernel

GENERATOR = np.random.default_rng(1)


@dataclass
class Tiling:
    out: object
    offsets: list


def test_a_launch_copies_its_arguments_for_each_core():
    @kernel(ratio=(0, 1))
    def fill(tiling, *, values):
        values += 1
        cce.st_dev(values[0], tiling.out + tiling.offsets.pop() + cce.get_block_idx())

    def main():
        tiling, values = Tiling(acl.malloc(24).cast(np.int32), [0]), np.zeros(1, np.int32)
        for turn in range(3):
            tiling.offsets[0], values[0] = 2 * turn, 10 * turn
            fill[2](tiling, values=values)
        acl.synchronize_stream()
        return acl.read(tiling.out, 6).tolist(), values[0]

    assert run(main).returns == (([1, 1, 11, 11, 21, 21], 20),)


def test_an_argument_that_cannot_be_copied_is_refused():
    (finding,) = run(lambda: kernel()(lambda _: None)[1](each for each in "ab")).findings
    assert finding.kind == "misuse" and "copies its arguments" in finding.message


def test_compute_takes_its_captured_variables_when_it_is_issued():
    def body(data):
        tile = cce.ubuf(0, np.int32)
        for turn in range(3):
            cce.compute(lambda: turn, tile + 8 * turn, count=8, cycles=100)  # noqa: B023
        cce.pipe_barrier(cce.PIPE_ALL)
        cce.copy_ubuf_to_gm(data, tile, 0, 1, 3, 0, 0)

    assert run_kernel(body, words=24).returns[0][::8].tolist() == [0, 1, 2]


def draws():
    numbers = []
    for _ in range(3):
        acl.synchronize_stream()
        numbers += random.random(), np.random.rand(), GENERATOR.random()
    return numbers


def test_pes_that_seed_alike_draw_alike():
    def main():
        random.seed(5)
        np.random.seed(5)
        return draws()

    assert run(main, pes=3).returns == 3 * run(main).returns


def by_import():
    from random import random as draw

    return draw()


@pytest.mark.parametrize(
    "draw", [by_import, np.random.rand, random.random, lambda: GENERATOR.random()]
)
def test_each_way_to_a_generator_leads_to_the_pes_own(draw):
    def main():
        acl.synchronize_stream()
        return draw()

    random.seed(1)
    np.random.seed(1)
    first, second = run(main, pes=2).returns
    assert first == second


def test_a_seed_from_the_programs_file_holds_on_each_pe():
    random.seed(0)
    np.random.seed(0)
    assert run(draws, pes=2).returns == 2 * run(draws).returns


def test_pes_that_do_not_seed_draw_other_numbers_which_the_runs_seed_decides():
    seed_for_loading(0)
    first, second = run(draws, pes=2).returns
    assert first[0] != second[0] and first[1] != second[1]
    assert run(draws, pes=2).returns == (first, second)


def test_a_kernel_draws_from_its_own_pes_generator():
    @kernel(ratio=(0, 1))
    def draw(out):
        for i in range(4):
            cce.st_dev(random.randrange(1000), out + i)

    def main():
        random.seed(5)
        draw[1](out := acl.malloc(16).cast(np.int32))
        acl.synchronize_stream()
        return acl.read(out, 4).tolist()

    assert run(main, pes=2).returns == 2 * run(main).returns


def misaligned(data):
    cce.copy_gm_to_ubuf(cce.ubuf(4, np.int32), data, 0, 1, 1, 0, 0)


def ignoring(data):
    with suppress(Exception):
        misaligned(data)
    cce.st_dev(1, data)


def retrying(data):
    while True:
        with suppress(BaseException):
            misaligned(data)


def handling(data):
    try:
        misaligned(data)
    except Exception:
        cce.st_dev(1, data)


def translating(data):
    try:
        misaligned(data)
    except Exception as error:
        raise RuntimeError from error


@pytest.mark.parametrize("body", [ignoring, retrying, handling, translating])
def test_no_except_swallows_a_fault(body):
    (finding,) = run_kernel(body, blocks=2).findings
    assert (finding.kind, finding.count) == ("misuse", 2)
    assert [frame.function for frame in finding.sites[0].stack] == ["misaligned", body.__name__]


def test_a_host_cannot_swallow_a_fault_but_may_handle_a_lack_of_memory():
    def main(size):
        with suppress(Exception):
            acl.malloc(size)

    assert kinds(run(lambda: main(0))) == ["misuse"]
    assert kinds(run(lambda: main(1 << 40))) == []


def wait_for_ever():
    cce.wait_flag(cce.PIPE_V, cce.PIPE_S, 0)


def spin():
    while True:
        pass


@pytest.mark.parametrize(
    "steps", [[wait_for_ever], [wait_for_ever, cce.get_block_idx], [wait_for_ever, spin], [spin]]
)
def test_no_except_outlives_the_run(steps, monkeypatch):
    def body(_):
        while True:
            for step in steps:
                try:  # noqa: SIM105
                    step()
                except:  # noqa: E722
                    pass

    monkeypatch.setattr("ascend_models.frontends.python.watchdog._CPU_SECONDS", 0.2)
    assert kinds(run_kernel(body)) == ["deadlock"]


def test_a_finally_runs_when_a_hung_kernel_is_unwound():
    unwound = []

    def body(_):
        try:
            wait_for_ever()
        finally:
            unwound.append(True)

    assert kinds(run_kernel(body)) == ["deadlock"] and unwound


def joined(work):
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()


def late(work):
    threading.Timer(0.1, work).start()


def pooled(work):
    with ThreadPoolExecutor() as pool:
        pool.submit(work)


@pytest.fixture
def quiet_threads(monkeypatch):
    monkeypatch.setattr(threading, "excepthook", lambda _: None)


@pytest.mark.parametrize("start", [joined, late, pooled])
def test_a_thread_may_compute_but_its_device_calls_are_refused(start, quiet_threads):
    assert not run(lambda: start(lambda: sum(range(9))), pes=2).findings
    (finding,) = run(lambda: start(lambda: acl.malloc(4))).findings
    assert finding.kind == "misuse" and "second thread" in finding.message
    assert finding.sites[0].file == __file__


def test_a_kernels_thread_is_refused_too(quiet_threads):
    assert kinds(run_kernel(lambda data: joined(lambda: cce.st_dev(1, data)))) == ["misuse"]


def test_an_exception_in_a_thread_fails_the_run(quiet_threads):
    (finding,) = run(lambda: joined(lambda: 1 / 0)).findings
    assert finding.kind == "check-failed" and "ZeroDivisionError" in finding.message


def test_a_thread_that_outlives_the_program_fails_the_run(monkeypatch):
    monkeypatch.setattr("ascend_models.frontends.python.unrun._SECONDS_FOR_THREADS", 0.01)
    release = threading.Event()
    outcome = run(lambda: threading.Thread(target=release.wait).start())
    release.set()
    assert kinds(outcome) == ["misuse"]


async def coroutine(*_):
    acl.synchronize_stream()
    return acl.get_device()


def generator(*_):
    yield


async def asynchronous_generator(*_):
    yield


@pytest.mark.parametrize("function", [coroutine, generator, asynchronous_generator])
def test_a_decorator_cannot_hide_a_body_that_never_runs(function):
    with pytest.raises(UsageError, match="a program must be a plain function"):
        run(lambda: function())
    with pytest.raises(UsageError, match="a kernel must be a plain function"):
        run_kernel(functools.wraps(function)(lambda data: function(data)))


def test_a_coroutine_that_is_never_awaited_fails_the_run():
    def main():
        coroutine()

    (finding,) = run(main).findings
    assert "never awaited" in finding.message
    assert finding.sites[0].line == main.__code__.co_firstlineno + 1


def test_each_host_may_run_an_event_loop():
    async def in_its_own_task():
        task = asyncio.current_task()
        device, _ = await asyncio.gather(coroutine(), coroutine())
        return await coroutine() + device, asyncio.current_task() is task

    outcome = run(lambda: asyncio.run(in_its_own_task()), pes=2)
    assert outcome.returns == ((0, True), (2, True))


def test_an_unawaited_coroutine_is_found_as_python_3_14_reports_it():
    def main():
        warning = RuntimeWarning("coroutine 'work' was never awaited")
        sys.unraisablehook(SimpleNamespace(exc_value=warning, object=None))

    (finding,) = run(main).findings
    assert "'work' was never awaited, so it did not run" in finding.message
