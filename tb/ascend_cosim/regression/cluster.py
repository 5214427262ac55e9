"""Spreads requests over the workers of a Dask scheduler."""

import logging
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ascend_cosim
import ascend_hdl
import ascend_models
from ascend_models.base.errors import UsageError

from ..runs.request import Request
from ..sim.compilers import digest
from ..sim.sources import fingerprint
from ..support import cache
from ..support.errors import ToolchainError
from ..support.holds import for_a_task
from .batch import Attempt, Batch, Spread, make_batches, run_batch
from .bundle import Bundle, bundle, on_copy, restore

__all__ = ["cluster"]

# A batch's results arrive together, so this is the most that an interrupt or a dead worker loses.
_LARGEST_BATCH = 4
_SECONDS_TO_CONNECT = 10


@contextmanager
def cluster(
    scheduler: str, *, timeout: float | None, progress: Callable[[str], None]
) -> Iterator[Spread]:
    """Each worker builds in its own cache. The batch of one that dies goes to another."""
    bundles: dict[str, Bundle] = {}
    release = _release()

    def bundle_once(request: Request) -> Bundle:
        key = request.with_seed(0).with_delays(()).replay
        return bundles.get(key) or bundles.setdefault(key, bundle(request, progress))

    def spread(requests: Sequence[Request], report: Callable[[Attempt], None]) -> None:
        from distributed import as_completed

        futures, is_first = {}, not bundles
        for batch in make_batches(requests, sum(client.nthreads().values()) or 1, _LARGEST_BATCH):
            task = _Task(batch, list(map(bundle_once, batch)))
            futures[client.submit(task.run, timeout, release, pure=False)] = batch
        if is_first:  # From here on, the user's files may change.
            state = "Running on" if client.nthreads() else "Waiting for workers of"
            progress(f"{state} {scheduler}")
        for future in as_completed(futures, loop=client.loop):  # type: ignore[no-untyped-call]
            try:
                attempts = future.result()
            except ToolchainError:
                raise
            except Exception as error:
                crash = f"the cluster could not run it: {type(error).__name__}: {error}"
                attempts = [Attempt(request=each, crash=crash) for each in futures[future]]
            # Or the scheduler would run it again if the worker that holds the result died.
            future.release()
            for attempt in attempts:
                report(attempt)

    with _connect(scheduler) as client:
        yield spread


@contextmanager
def _connect(scheduler: str) -> Iterator[Any]:
    try:
        import distributed
    except ImportError:
        raise ToolchainError(
            "--scheduler needs Dask distributed; install the extra: pip install '.[cluster]'"
        ) from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    connect: Any = distributed.Client
    try:
        client = connect(scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot reach a Dask scheduler at {scheduler!r}: {error}") from None
    try:
        yield client
    finally:
        client.close()  # It cancels what is left.


def _release() -> str:
    """Differs between installations that could give different results."""
    files = ascend_hdl.__file__, ascend_models.__file__, ascend_cosim.__file__
    return digest(fingerprint(Path(file).parent) for file in files)


class _Task:
    """One batch, with all that a worker needs to run it."""

    def __init__(self, batch: Batch, bundles: list[Bundle]) -> None:
        self._batch, self._bundles = batch, bundles

    @for_a_task()
    def run(self, timeout: float | None, release: str) -> list[Attempt]:
        from distributed import get_worker

        worker = get_worker()
        if release != _release():
            raise ToolchainError(
                f"the worker {worker.address} has another version of ascend-cosim; "
                "install the same one everywhere"
            )
        state = worker.state.tasks[worker.get_current_task()]
        folder = cache.scratch("logs")
        build = self._batch[0].build(folder / "build.log", lambda _: None)
        try:
            roots = [each.unpack(folder / f"copy-{n}") for n, each in enumerate(self._bundles)]
            copies = list(map(on_copy, self._batch, roots))
            attempts = list(run_batch(build, copies, timeout, lambda: state.state == "cancelled"))
            return list(map(restore, attempts, self._batch, roots))
        finally:
            shutil.rmtree(folder, ignore_errors=True)
