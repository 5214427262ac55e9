"""The cocotb tests of a simulator process. Each takes its run from the process that started it."""

import gc
import json
import linecache
import os
import pickle
import signal
import sys
import threading
import traceback
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import cocotb

from ascend_models.base.errors import CompileError, UsageError
from ascend_models.engine.choices import Seeded
from ascend_models.engine.lateness import Visits
from ascend_models.frontends.python.own_state import seed_for_loading
from ascend_models.run import Outcome, run_program
from ascend_models.settings.option_model import plain_value
from ascend_models.settings.programs import Program

from ...results.record import CaseRecord
from ...results.result import Result
from ...results.wave_commands import with_wave_commands
from ...sim.hardware import HardwareSettings, data_digest, drive, link_use
from ...support.errors import ToolchainError, blaming_memory_limits
from ...views.pictures import Pictures
from .. import messages
from ..pickling import pack_returns
from ..request import Request
from .cpp_tools import WorkerTools
from .isolation import in_a_copy
from .streams import forwarded_streams, take_logging_from_cocotb

__all__: list[str] = []

_LIBRARIES = ("acl", "cce", "ccu", "cpp", "pto", "shmem")
_IMPORTED_LATE = ("numpy.random", "ascend_cosim.cpp", *(f"ascend_models.{n}" for n in _LIBRARIES))

_is_warm = False
_connection = Connection(int(os.environ[messages.CONNECTION]))
os.set_inheritable(_connection.fileno(), False)


async def _run(dut: Any, job: messages.Job) -> messages.Finished:
    sys.path[:] = job.search_path
    os.chdir(job.directory)
    linecache.checkcache()
    request: Request = pickle.loads(job.request)
    seed_for_loading(request.options.seed)
    with request.target.load(request.options) as program:
        settings = request.settings(program)
        system = HardwareSettings(
            pes=settings.pes,
            seed=settings.seed,
            memory_latency=settings.timing.memory_latency,
            link_latency=settings.timing.link_latency,
        )
        counts_steps = request.notes_steps or request.delays
        choices = Seeded(settings.seed, late=request.delays if counts_steps else None)
        pictures = Pictures(job.outputs, settings)
        with _recording(program, request.target.name, job.outputs.microcode) as watched:
            run = partial(
                run_program,
                program=watched,
                settings=settings,
                observers=pictures.observers,
                choices=choices,
                cpp_tools=WorkerTools(_connection, request.executable),
            )
            outcome = await drive(dut, system, run)
    result = Result(
        target=request.target.name,
        chip=settings.chip.name,
        pes=settings.pes,
        sim=request.options.sim,
        seed=settings.seed,
        params={name: plain_value(value) for name, value in settings.params.items()},
        cycles=outcome.cycles,
        device_cycles=outcome.device_cycles,
        data_digest=data_digest(),
        replay=request.replay,
        findings=with_wave_commands(outcome.findings, request.replay),
        waived=outcome.waived,
        links=link_use(settings.pes),
        waits=outcome.waits,
        tests=tuple(_test(request.with_test(name), outcome) for name in outcome.tests),
    )
    pictures.write(result)
    visits: tuple[Visits, ...] = ()
    if choices.lateness and request.notes_steps:
        visits = choices.lateness.visits
    elif choices.lateness:  # An edit may have moved the line, and then a pass would prove nothing.
        for delay in choices.lateness.unused.values():
            print(f"warning: --late {delay} had no effect: that step never came", file=sys.stderr)
    returns = pack_returns(outcome.returns) if job.keep_returns else None
    return messages.Finished(result, returns, visits)


def _test(request: Request, outcome: Outcome) -> CaseRecord:
    listed = CaseRecord(name=request.test, verdict="skip", replay=request.replay)
    if len(outcome.tests) > 1:
        return listed
    ran = replace(listed, cycles=outcome.cycles, findings=outcome.findings)
    if outcome.passed and outcome.skipped is not None:
        return replace(ran, reason=outcome.skipped)
    return replace(ran, verdict="pass" if outcome.passed else "fail")


@contextmanager
def _recording(program: Program, name: str, file: Path | None) -> Iterator[Program]:
    """The program to run so that its CCU launches end up in ``file``, if there is one."""
    if file is None:
        yield program
        return
    from ascend_models.ccu.cases import Recorder

    recorder = Recorder(name)
    yield recorder.watch(program)
    try:
        recorder.write(file)
    except UsageError as error:  # The run's own result still counts.
        print(f"error: {error}", file=sys.stderr)


async def _serve_one(dut: Any, job: messages.Job) -> str:
    """Run a job and answer it. Returns why it failed, if it did."""
    try:
        with blaming_memory_limits(), forwarded_streams(_connection, job):
            finished = await _run(dut, job)
    except ToolchainError as error:
        _connection.send(messages.Broken(str(error)))
        return str(error)
    except UsageError as error:
        is_toolchains = isinstance(error.__cause__, ToolchainError)
        kind = CompileError if isinstance(error, CompileError) else UsageError
        _connection.send(
            messages.Broken(str(error)) if is_toolchains else messages.Refused(kind(str(error)))
        )
        return str(error)
    except Exception as error:
        traceback.print_exc()
        sys.stderr.flush()
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        _connection.send(messages.Broken(f"the testbench failed: {cause}"))
        raise
    _connection.send(finished)
    return "\n".join(f"{each.kind}: {each.message}" for each in finished.result.errors)


async def _serve_in_a_copy(dut: Any, job: messages.Job) -> str:
    global _is_warm
    if not _is_warm:  # What every copy would otherwise do for itself.
        for name in _IMPORTED_LATE:
            import_module(name)
        await drive(dut, HardwareSettings(pes=1), lambda _: None)
        gc.freeze()
        _is_warm = True
    return await in_a_copy(partial(_serve_one, dut, job))


async def _one_run(dut: Any) -> None:
    serve = _serve_one if len(_names) == 1 else _serve_in_a_copy
    if failure := await serve(dut, _connection.recv()):
        raise AssertionError(failure)


async def _any_number_of_runs(dut: Any) -> None:
    while True:
        try:
            job = _connection.recv()
        except EOFError:
            return
        await _serve_in_a_copy(dut, job)


def _register(name: str, body: Callable[[Any], Awaitable[None]]) -> None:
    async def test(dut: Any) -> None:
        await body(dut)

    globals()[f"test_{len(globals())}"] = cocotb.test(name=name)(test)


def _end_with_the_starter() -> None:
    os.read(int(os.environ[messages.LIFELINE]), 1)
    os.killpg(0, signal.SIGKILL)


take_logging_from_cocotb()
gc.freeze()
gc.enable()
threading.Thread(target=_end_with_the_starter, daemon=True).start()
if _names := json.loads(os.environ[messages.TEST_NAMES]):
    for _name in _names:
        _register(_name, _one_run)
else:
    _register("session", _any_number_of_runs)
