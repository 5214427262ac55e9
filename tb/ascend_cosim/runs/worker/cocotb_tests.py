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
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any

import cocotb

from ascend_models.base.errors import CompileError, UsageError
from ascend_models.run import OBJECTS_BETWEEN_COLLECTIONS

from ...sim.hardware import HardwareSettings, drive
from ...support.errors import ToolchainError, blaming_memory_limits
from .. import messages
from ..pickling import pack_returns
from ..request import Request
from .cpp_tools import WorkerTools
from .isolation import in_a_copy
from .running import run_request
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
    tools = WorkerTools(_connection, request.executable)
    result, visits = await run_request(dut, request, job.outputs, tools, _connection.send)
    returns = pack_returns(result.returns) if job.keep_returns else None
    return messages.Finished(replace(result, returns=()), returns, visits)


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
    gc.freeze()  # A process ends after its one run, and need not look for garbage first.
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
gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
gc.enable()
threading.Thread(target=_end_with_the_starter, daemon=True).start()
if _names := json.loads(os.environ[messages.TEST_NAMES]):
    for _name in _names:
        _register(_name, _one_run)
else:
    _register("session", _any_number_of_runs)
