"""Builds the system for a simulator, and starts cocotb on it."""

import os
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.machinery import PathFinder
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from ascend_hdl.config import MAX_PES, ChipConfig, Topology

from .. import toolchain
from ..support import cache, compiled
from ..support.errors import ToolchainError
from ..toolchain import Toolchain
from .blame import blaming_the_rtl
from .changes import Changes
from .compilers import ICARUS_IMAGE, digest
from .cython.building import compiled_models
from .runtime import BUILD_VARIABLE, CYCLE_FS, RUNTIME_MODULE
from .sources import fingerprint, rtl_fingerprint

__all__ = ["Build", "build_system", "library_path"]

_TOP = "system"
_HERE = Path(__file__).parent
_LAST_WAVE_CYCLE = 10**12
_COCOTBS_ENTRY_POINTS = (
    "cocotb.logging:_configure",
    "cocotb._init:init_package_from_simulation",
    "cocotb.regression:_run_regression",
)


@dataclass(frozen=True)
class Build:
    """A compiled system. Any number of processes can run it at once."""

    sim: str
    pes: int
    folder: Path
    tools: Toolchain
    models: Path | None
    """The folder of the compiled checker, unless that runs as plain Python."""

    def command(
        self,
        test_module: str,
        *,
        results_xml: Path,
        env: Mapping[str, str] | None = None,
        waves: Path | None = None,
        wave_pes: Sequence[int] | None = None,
        wave_cycles: range | None = None,
        test_filter: str | None = None,
        entry_points: Sequence[str] = _COCOTBS_ENTRY_POINTS,
    ) -> tuple[list[str], dict[str, str]]:
        """The arguments and environment of a process that runs the cocotb tests of a module."""
        from cocotb_tools import config

        if self.sim == "verilator":
            argv = [str(self.folder / _TOP), f"+pes={self.pes}"]
        else:
            modules = (config.lib_entry("vpi", "icarus"), self.folder / RUNTIME_MODULE)
            argv = ["vvp", "-n", *(f"-m{m}" for m in modules), str(self.folder / ICARUS_IMAGE)]
            argv += ["-fst", f"-dumpfile={waves}"] if waves else ["-none"]
        if waves:
            cycles = wave_cycles or range(_LAST_WAVE_CYCLE)
            argv += [
                f"+waves={waves}",
                f"+wave_pes={sum(1 << pe for pe in set(wave_pes or range(MAX_PES))):x}",
                f"+wave_from={max(cycles.start, 1) * CYCLE_FS - CYCLE_FS // 2}",
                f"+wave_to={min(cycles.stop, _LAST_WAVE_CYCLE) * CYCLE_FS - 1}",
            ]
        environment = self.tools.environment() | library_path()
        environment |= {
            BUILD_VARIABLE: str(self.folder),
            compiled.FOLDER_VARIABLE: str(self.models or ""),
            "COCOTB_TOPLEVEL": _TOP,
            "COCOTB_TEST_MODULES": test_module,
            "COCOTB_TEST_FILTER": test_filter or "",
            "COCOTB_RESULTS_FILE": str(results_xml),
            "COCOTB_REWRITE_ASSERTION_FILES": "",  # Rewriting would import pytest at each start.
            "GPI_USERS": f"{_libpython()};{_python_entry_point()}",
            "PYGPI_PYTHON_BIN": sys.executable,
            "PYGPI_USERS": ",".join((compiled.ENTRY_POINT, *entry_points)),
            "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path),
            "TOPLEVEL_LANG": "verilog",
            "OPENBLAS_NUM_THREADS": os.environ.get("OPENBLAS_NUM_THREADS", "1"),
        }
        return argv, environment | dict(env or {})

    def run(
        self,
        test_module: str,
        *,
        directory: Path,
        results_xml: Path,
        env: Mapping[str, str] | None = None,
        log: Path | None = None,
        test_filter: str | None = None,
    ) -> int:
        """Run that process and return its status. With no ``log``, it has the terminal."""
        argv, environment = self.command(
            test_module, results_xml=results_xml, env=env, test_filter=test_filter
        )
        with ExitStack() as files:
            out = files.enter_context(log.open("w")) if log else None
            return subprocess.call(argv, cwd=directory, env=environment, stdout=out, stderr=out)


def build_system(
    chip: ChipConfig,
    pes: int,
    sim: str,
    *,
    log: Path,
    waves: bool = False,
    visible: bool = False,
    changes: Changes | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> Build:
    """The cached build that holds at least ``pes`` PEs, made first if need be.

    In a ``visible`` one, a test can reach the RTL's signals, and no cycle is skipped.
    """
    if not 1 <= pes <= MAX_PES:
        raise ValueError(f"a system has 1 to {MAX_PES} PEs, not {pes}")
    size = 1 << (pes - 1).bit_length()
    tools = toolchain.provide("verilator" if sim == "verilator" else "icarus", progress)
    title = f"{size} PE{'s' * (size > 1)} of {chip.name} for {sim.capitalize()}"

    changes = changes or Changes()

    def make(into: Path) -> None:
        with blaming_the_rtl():
            from .system import SystemMaker

            SystemMaker(
                topology=Topology(chip, size),
                sim=sim,
                traced=waves,
                visible=visible,
                changes=changes,
                tools=tools,
                log=log,
                progress=progress,
            ).make(into)

    sources = rtl_fingerprint(), fingerprint(_HERE), version("cocotb")
    key = digest([*sources, chip, size, sim, waves, visible, changes, tools.version, tools.prefix])
    folder = cache.entry(
        "system", key, make, waiting=lambda: progress(f"Waiting for another run to build {title}")
    )
    return Build(sim, size, folder, tools, compiled_models(tools, log, progress))


def library_path() -> dict[str, str]:
    """Where a Verilator build finds cocotb. It is not linked in, so environments share builds."""
    from cocotb_tools import config

    folders = [str(config.libs_dir), os.environ.get("LD_LIBRARY_PATH", "")]
    return {"LD_LIBRARY_PATH": os.pathsep.join(filter(None, folders))}


def _python_entry_point() -> str:
    """cocotb's ``pygpi_entry_point()``, without the 0.3 s that importing cocotb takes."""
    package = find_spec("cocotb")
    module = package and PathFinder.find_spec("simulator", package.submodule_search_locations)
    if not module:
        raise ToolchainError("cocotb is not installed whole; install it again")
    return f"{module.origin},initialize"


def _libpython() -> str:
    from find_libpython import find_libpython

    found = os.environ.get("LIBPYTHON_LOC") or find_libpython()
    if not found:
        raise ToolchainError(
            f"{sys.executable} has no shared libpython, which cocotb needs; "
            "use a Python built with --enable-shared, or `make setup` in a checkout"
        )
    return str(found)
