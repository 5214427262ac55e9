"""Wall times inside one simulator process, so without start-up."""

import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from ascend_cosim.sim.hardware import HardwareSettings
from ascend_hdl.formats.transport import ACCESS_REPLY
from ascend_models import workloads

from .programs import puts
from .replay import replay
from .tap import Tap, Timed, tapped_run, timed_run

__all__ = ["REFERENCE", "measure_checker", "measure_limit", "measure_scaling"]

REFERENCE: dict[str, Any] = {"pes": 8, "params": {"size": 1 << 20}}
"""The all-gather on which the set-ups are compared."""
_ROUNDS = 3


async def _best(*runs: Callable[[], Awaitable[Timed]]) -> list[Timed]:
    """The best time of each. They take turns, so that a noisy moment does not favour one."""
    rounds = [[await run() for run in runs] for _ in range(_ROUNDS)]
    return [min(times) for times in zip(*rounds, strict=True)]


async def measure_limit(dut: Any) -> dict[str, float]:
    """The product against the same RTL and commands in a bare C++ loop."""
    allgather, tap = workloads.load("allgather"), Tap([ACCESS_REPLY])
    await tapped_run(dut, tap, allgather, **REFERENCE)
    system = HardwareSettings.of(allgather.settings(**REFERENCE))

    async def bare() -> Timed:
        start = time.perf_counter()
        cycles = await replay(dut, system, tap.memory, tap.commands)
        if cycles < tap.records[-1].cycle:
            raise AssertionError(f"the replay stopped at cycle {cycles}, before the run did")
        return Timed(time.perf_counter() - start, cycles)

    product, limit = await _best(partial(timed_run, dut, allgather, **REFERENCE), bare)
    return {
        "product_seconds": product.seconds,
        "product_cycles": product.cycles,
        "limit_seconds": limit.seconds,
        "vs_limit": limit.seconds / product.seconds,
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
        unchecked, checked = await _best(run, partial(run, check=True))
        figures[f"{name}_checker_cost"] = checked.seconds / unchecked.seconds
    return figures | {"worst_checker_cost_without_start_up": max(figures.values())}
