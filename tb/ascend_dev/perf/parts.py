"""The parts of the benchmark. Each returns its figures, and keeps its logs in a folder."""

import json
import os
import random
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import ascend_hdl
from ascend_cosim.sim import build_system
from ascend_cosim.support import cache
from ascend_cosim.support.errors import ToolchainError
from ascend_hdl.config import ASCEND_950, Topology

from . import real_sizes
from .commands import Command, best_of, cost_of

if TYPE_CHECKING:
    from ascend_cosim.bench.runner import BenchBuild

__all__ = ["PARTS", "Figures"]

Figures = dict[str, float]

_INSIDE = f"{__package__}.inside"
_EDITS = {  # A unit's file, the block there, and one of its commands.
    "ffts": ("ffts/unit.py", "ports", "command"),
    "udma": ("udma/engine.py", "self", "doorbell"),
}


def _measure(function: str, out: Path, run: Callable[[dict[str, str], Path], object]) -> Figures:
    figures, log = out / "figures.json", out / "sim.log"
    figures.unlink(missing_ok=True)
    run(
        {"ASCEND_COSIM_MEASURE": f"{__package__}.{function}", "ASCEND_COSIM_FIGURES": str(figures)},
        log,
    )
    if not figures.exists():
        raise ToolchainError(f"the measurement failed; see {log}")
    return dict(json.loads(figures.read_text()))


def _on_the_product(function: str, pes: int) -> Callable[[Path], Figures]:
    def part(out: Path) -> Figures:
        build = build_system(ASCEND_950, pes, "verilator", log=out / "build.log")
        xml = out / "results.xml"
        return _measure(
            function,
            out,
            lambda env, log: build.run(_INSIDE, directory=out, results_xml=xml, env=env, log=log),
        )

    return part


def _flat_build() -> "BenchBuild":
    from ascend_cosim.bench.runner import BLOCK, build_bench
    from ascend_cosim.sim import verilog
    from ascend_hdl.lib.pinned import Pinned
    from ascend_hdl.system import System

    from .speed import REFERENCE

    block = Pinned(System(Topology(ASCEND_950, REFERENCE["pes"])))
    return build_bench(block, verilog.emit(block, BLOCK), "verilator", optimise="-O1")


def _conventional(out: Path) -> Figures:
    build = _flat_build()
    return _measure(
        "conventional:measure_conventional",
        out,
        lambda env, log: build.run(_INSIDE, out, seed=1, env=env, log=log),
    )


def _commands(out: Path) -> Figures:
    from ascend_models import workloads

    figures = {"help_seconds": best_of(3, out, Command(["--help"]))[0].seconds}
    runs = {name: Command(("run", name)) for name in workloads.names()}
    costs = dict(zip(runs, best_of(3, out, *runs.values()), strict=True))
    figures["allgather_mb"] = costs["allgather"].megabytes
    figures["slowest_workload_seconds"] = max(cost.seconds for cost in costs.values())
    return figures


def _seconds(out: Path, *arguments: str, env: dict[str, str]) -> float:
    return cost_of(Command(arguments, env=env), out).seconds


@contextmanager
def _cache_of_tools_only() -> Iterator[dict[str, str]]:
    """The environment of a command that has the tools and has built nothing."""
    with tempfile.TemporaryDirectory() as empty:
        tools = cache.cache_dir() / "tools"
        if tools.exists():
            Path(empty, "tools").symlink_to(tools)
        yield {"ASCEND_COSIM_CACHE": empty}


def _cpp(out: Path) -> Figures:
    """Two examples on one RTL. Each cold run has the tools and the RTL, but none of its C++."""
    figures = {}
    with _cache_of_tools_only() as env:
        for name, example in (("cpp", "allgather"), ("ascend_c", "allreduce")):
            run = ("run", str(Path("examples/cpp", example).absolute()), "--chip=950")
            cold, cached = [], []
            _seconds(out, *run, env=env)
            for _ in range(3):
                shutil.rmtree(Path(env["ASCEND_COSIM_CACHE"], "cpp"))
                cold.append(_seconds(out, *run, env=env))
                cached.append(_seconds(out, *run, env=env))
            figures[f"{name}_build_seconds"] = min(cold) - min(cached)
            figures[f"{name}_cached_seconds"] = min(cached)
    return figures


def _edits(out: Path) -> Figures:
    """CPU seconds from a one-line edit of a unit to a verdict, on a copy of the RTL."""
    figures, run = {}, ("run", "allgather", "--pes=2")
    with tempfile.TemporaryDirectory() as copy:
        rtl = shutil.copytree(Path(ascend_hdl.__file__).parent, Path(copy, "ascend_hdl"))
        env = {"PYTHONPATH": copy}
        _seconds(out, *run, env=env)
        for unit, (name, block, port) in _EDITS.items():
            before, line = (rtl / name).read_text(), f"{block}.busy.eq("
            # One more cause of being busy is no fault, and its number is new to the cache.
            cause = f"{block}.{port}.payload.as_value()[-32:] == {random.getrandbits(32)}"
            edited = f"{line}{block}.{port}.valid & ({cause}) | "
            if line not in before:
                raise ToolchainError(f"{name} no longer has the line to edit: {line}")
            (rtl / name).write_text(before.replace(line, edited, 1))
            start = _cpu_of_children()
            _seconds(out, *run, env=env)
            figures[f"{unit}_edit_cpu_seconds"] = _cpu_of_children() - start
            if (out / "command.log").read_text().count("Compiling") != 1:
                raise ToolchainError(f"the edit should compile one unit; see {out / 'command.log'}")
    return figures


def _cpu_of_children() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _sixty_four(out: Path) -> Figures:
    with _cache_of_tools_only() as env:
        first, second = (_seconds(out, "run", "allgather", "--pes=64", env=env) for _ in "12")
    return {"allgather_64_build_seconds": first - second, "allgather_64_seconds": second}


def _calibration(out: Path) -> Figures:
    from .calibration import measure_calibration

    return measure_calibration(out)


PARTS: dict[str, Callable[[Path], Figures]] = {
    "rates": _on_the_product("rates:measure_rates", 8),
    "calibration": _calibration,
    "limit": _on_the_product("speed:measure_limit", 8),
    "conventional": _conventional,
    "scaling": _on_the_product("speed:measure_scaling", 64),
    "checker": _on_the_product("speed:measure_checker", 8),
    "commands": _commands,
    "sizes": real_sizes.measure_sizes,
    "start-up": real_sizes.measure_start_up,
    "threads": real_sizes.measure_threads,
    "growth": real_sizes.measure_growth,
    "moe": real_sizes.measure_moe,
    "cpp": _cpp,
    "edit": _edits,
    "64-pes": _sixty_four,
}
