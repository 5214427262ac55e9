"""Spreads requests over this machine's cores."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue

from ..runs.request import Request
from ..sim import Build
from ..support.files import usable_cores
from .batch import Attempt, Batch, make_batches, run_batch

__all__ = ["run_locally"]

_LARGEST_BATCH = 16


def run_locally(
    requests: Sequence[Request],
    report: Callable[[Attempt], None],
    *,
    jobs: int | None,
    timeout: float | None,
    build_log: Path,
    progress: Callable[[str], None],
) -> None:
    """Calls ``report`` on this thread. On an interrupt, every process ends before it goes on."""
    jobs = jobs or usable_cores()
    batches = make_batches(requests, jobs, _LARGEST_BATCH)
    # Each build uses every core, so they are made in turn.
    builds = [batch[0].build(build_log, progress) for batch in batches]
    finished: SimpleQueue[Attempt | Exception] = SimpleQueue()
    stop = threading.Event()

    def work(build: Build, batch: Batch) -> None:
        try:
            for attempt in run_batch(build, batch, timeout, stop.is_set):
                finished.put(attempt)
        except Exception as error:
            finished.put(error)

    pool = ThreadPoolExecutor(jobs)
    try:
        for build, batch in zip(builds, batches, strict=True):
            pool.submit(work, build, batch)
        for _ in requests:
            item = finished.get()
            if isinstance(item, Exception):
                raise item
            report(item)
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
        while not finished.empty():
            if isinstance(item := finished.get(), Attempt):
                report(item)
