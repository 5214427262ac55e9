"""Wall times inside one simulator process, so without start-up."""

import time
from collections.abc import Awaitable, Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from ascend_models import workloads

from .programs import puts
from .tap import Timed, timed_run

__all__ = ["REFERENCE", "measure_checker", "measure_limit", "measure_scaling"]

REFERENCE: dict[str, Any] = {"pes": 8, "params": {"size": 1 << 20}}
"""The all-gather on which the set-ups are compared."""
_ROUNDS = 3
_SHORT_ROUNDS = 10
"""For runs of a tenth of a second, which one interruption can double."""
_STAGES = 14
"""The registers and queues that hold a put's payload, from memory to memory. The cable is one."""
_PIECE = 1 << 16
"""Large enough to hide numpy's calls, while all the stages fit in the processor's cache."""


async def _best(*runs: Callable[[], Awaitable[Timed]], count: int = _ROUNDS) -> list[Timed]:
    """The best time of each. They take turns, so that a noisy moment does not favour one."""
    rounds = [[await run() for run in runs] for _ in range(count)]
    return [min(times) for times in zip(*rounds, strict=True)]


async def measure_limit(dut: Any) -> dict[str, float]:
    """The product against the host's own copying of the same bytes through as many stages."""
    pes = REFERENCE["pes"]
    moved = np.ones((pes * (pes - 1) * REFERENCE["params"]["size"] // _PIECE, _PIECE), np.uint8)
    stages, landed = np.ones((_STAGES - 1, _PIECE), np.uint8), np.ones_like(moved)

    async def copy() -> Timed:
        start = time.perf_counter()
        for source, target in zip(moved, landed, strict=True):
            for earlier, later in pairwise((source, *stages, target)):
                np.copyto(later, earlier)
        return Timed(time.perf_counter() - start, 0)

    gather = partial(timed_run, dut, workloads.load("allgather"), **REFERENCE)
    product, limit = await _best(gather, copy)
    return {
        "product_seconds": product.seconds,
        "product_cycles": product.cycles,
        "host_copy_seconds": limit.seconds,
        "over_host_copy": product.seconds / limit.seconds,
    }


async def measure_scaling(dut: Any) -> dict[str, float]:
    """How wall time grows with the bytes moved, and with PEs that stay idle.

    Needs a build of 64 PEs.
    """
    gather = partial(timed_run, dut, workloads.load("allgather"), pes=2)
    small, large = await _best(*(partial(gather, params={"size": n << 20}) for n in (1, 10)))
    put = partial(timed_run, dut, puts, params={"size": 8 << 20})
    alone, among_idle = await _best(partial(put, pes=2), partial(put, pes=64))
    return {
        "ten_times_the_bytes": large.seconds / small.seconds,
        "with_62_idle_pes": among_idle.seconds / alone.seconds,
    }


async def measure_checker(dut: Any) -> dict[str, float]:
    """Checked over unchecked time of each workload, at its defaults."""
    figures = {}
    for name in workloads.names():
        run = partial(timed_run, dut, workloads.load(name), chip="950")
        unchecked, checked = await _best(run, partial(run, check=True), count=_SHORT_ROUNDS)
        figures[f"{name}_checker_cost"] = checked.seconds / unchecked.seconds
    return figures | {"worst_checker_cost_without_start_up": max(figures.values())}
