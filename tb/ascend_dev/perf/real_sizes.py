"""Whole commands at the sizes that people ship, beside the first release in the same run."""

import subprocess
import time
from math import ceil
from pathlib import Path

from ascend_cosim import Session
from ascend_cosim.runs.simulator import THREADS
from ascend_cosim.support.errors import ToolchainError
from ascend_models import workloads

from . import at_scale
from .commands import Command, best_of, cost_of
from .scalar import COPY, COPY_IN_CPP, MOE, MOE_OPTIONS, REREAD

__all__ = ["measure_growth", "measure_moe", "measure_sizes", "measure_start_up", "measure_threads"]

RELEASE = "50efa03"
_CHECKOUT = Path(__file__).parents[3]
_ROUNDS = 5
_WORK = {  # A target, the parameter that is its size, and that size.
    "allgather": ("allgather", "size", 1 << 20),
    "ccu_allreduce": ("ccu-allreduce", "size", 2 << 20),
    "scalar_copy": (COPY, "n", 200_000),
    "reread": (REREAD, "copies", 500),
    "wide_barriers": (f"{at_scale.__file__}:wide_barriers", "rounds", 10),
    "cpp_copy": (COPY_IN_CPP, "n", 2_000_000),
}


def _run(name: str, times: float = 1) -> Command:
    target, parameter, size = _WORK[name]
    return Command(("run", str(target), f"--param={parameter}={ceil(size * times)}"))


def _release(out: Path) -> str:
    """The Python of a checkout of the release, which every part shares."""
    folder = out.with_name(RELEASE)
    if not folder.exists():
        subprocess.call(["git", "clone", "-q", "--no-checkout", _CHECKOUT, folder])
    steps = (["git", "checkout", "-q", RELEASE], ["make", "-s", ".venv/.run"])
    if not folder.exists() or any(subprocess.call(step, cwd=folder) for step in steps):
        raise ToolchainError(f"cannot set up {RELEASE} in {folder}; it needs the git history")
    return str(folder / ".venv" / "bin" / "python")


def measure_sizes(out: Path) -> dict[str, float]:
    """How many times as fast as the release, and what the checker costs."""
    figures: dict[str, float] = {}
    python = _release(out)
    for name in _WORK:
        ours = _run(name)
        # The release has no C++, so that loop is compared with its Python, for each access.
        theirs = _run("scalar_copy" if name == "cpp_copy" else name)._replace(python=python)
        checked, before = best_of(_ROUNDS, out, ours, theirs)
        unchecked = cost_of(ours.plus("--no-check"), out)
        more_work = _WORK[name][2] / _WORK["scalar_copy"][2] if name == "cpp_copy" else 1
        figures |= {
            f"{name}_seconds": checked.seconds,
            f"{name}_vs_release": more_work * before.seconds / checked.seconds,
            f"{name}_checker_time": _checker_time(name),
            f"{name}_checker_memory": checked.megabytes / unchecked.megabytes,
        }
    return figures


def _checker_time(name: str) -> float:
    """Checked over unchecked. A session's simulator has started already, after the first round."""
    target, parameter, size = _WORK[name]
    with Session() as session:

        def seconds(check: bool) -> float:
            start = time.perf_counter()
            result = session.run(str(target), params={parameter: size}, check=check)
            if not result.passed:
                raise ToolchainError(f"{target} failed: {result.errors[0].message}")
            return time.perf_counter() - start

        rounds = [(seconds(False), seconds(True)) for _ in range(_ROUNDS)]
    return min(checked for _, checked in rounds) / min(unchecked for unchecked, _ in rounds)


def measure_start_up(out: Path) -> dict[str, float]:
    """Time over the release's, for ``--help`` and each default workload that it has."""
    figures, python = {}, _release(out)
    listing = "from ascend_models import workloads; print(*workloads.names())"
    theirs = subprocess.check_output([python, "-c", listing], cwd=out, text=True).split()
    commands = {name: Command(("run", name)) for name in workloads.names() if name in theirs}
    for name, command in {"help": Command(("--help",)), **commands}.items():
        now, before = best_of(_ROUNDS, out, command, command._replace(python=python))
        figures[f"{name}_over_release"] = now.seconds / before.seconds
    return figures | {"worst_over_release": max(figures.values())}


def measure_threads(out: Path) -> dict[str, float]:
    """The goal is for 8 PEs that are all busy. In ``allgather``, one at a time is."""
    exchange = Command(("run", f"{at_scale.__file__}:even_exchange", "--param=size=4M"))
    work = {
        "even_exchange_with_2_threads": exchange,
        "ccu_allreduce_with_2_threads": _run("ccu_allreduce", 4),
        "allgather_with_2_threads_and_1_busy_pe": _run("allgather", 4),
    }
    figures = {}
    for name, command in work.items():
        commands = (command._replace(env={THREADS: str(count)}) for count in (1, 2))
        one, two = best_of(_ROUNDS, out, *commands)
        figures[name] = one.seconds / two.seconds
    return figures


def measure_growth(out: Path) -> dict[str, float]:
    """Time and memory at ten times the size, over those at the size itself."""
    figures = {}
    for name in _WORK:
        base = 0.75 if name == "ccu_allreduce" else 1  # It takes at most 16 MiB.
        (small,) = best_of(2, out, _run(name, base))
        large = cost_of(_run(name, 10 * base).plus(f"--max-cycles={10**9}"), out)
        figures[f"{name}_tenfold_time"] = large.seconds / small.seconds
        figures[f"{name}_tenfold_memory"] = large.megabytes / small.megabytes
    return figures


def measure_moe(out: Path) -> dict[str, float]:
    (cost,) = best_of(2, out, Command(("run", str(MOE), *MOE_OPTIONS)))
    return {"moe_in_cpp_seconds": cost.seconds, "moe_in_cpp_mb": cost.megabytes}
