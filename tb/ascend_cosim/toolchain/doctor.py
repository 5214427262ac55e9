"""Checks that each tool is there and really runs."""

import importlib.util
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from ..support import cache
from ..support.compiled import python_headers, why_plain
from ..support.errors import ToolchainError
from . import locked, system
from .tools import REQUIREMENTS, SIMULATORS, Tool, Toolchain

__all__ = ["Check", "Health", "examine"]

_ROOM_FOR_A_BUILD = 256 << 20


class Health(StrEnum):
    """How one part of the installation stands."""

    OK = "ok"
    LATER = "later"
    """Absent, but optional or installed on first use."""
    BROKEN = "broken"


class Check(NamedTuple):
    """One line of the doctor's report."""

    subject: str
    health: Health
    detail: str


def examine() -> list[Check]:
    folder = _cache()
    tools = [] if folder.health is Health.BROKEN else [_tool(tool) for tool in REQUIREMENTS]
    return [_python(), _checker(), folder, *tools, _dask()]


def _python() -> Check:
    from find_libpython import find_libpython

    if library := os.environ.get("LIBPYTHON_LOC") or find_libpython():
        return Check("Python", Health.OK, f"{platform.python_version()} with {library}")
    package = f"libpython{sys.version_info.major}.{sys.version_info.minor}"
    return Check(
        "Python",
        Health.BROKEN,
        f"{sys.executable} has no shared libpython, which cocotb loads; install one (Debian: "
        f"{package}), or use `make setup` in a checkout, which brings its own Python",
    )


def _checker() -> Check:
    if reason := why_plain():
        return Check("Checker", Health.LATER, f"{reason}, so it runs as plain Python, and slower")
    return Check("Checker", Health.OK, f"compiled on first use, with {python_headers()}")


def _cache() -> Check:
    try:
        cache.scratch("logs").rmdir()
    except ToolchainError as error:
        return Check("Cache", Health.BROKEN, str(error))
    free = shutil.disk_usage(cache.cache_dir()).free
    detail = f"{cache.cache_dir()}, {free / 2**30:.1f} GiB free"
    if free < _ROOM_FOR_A_BUILD:
        cure = "free some, as by `ascend-cosim cache --clear`, or set ASCEND_COSIM_CACHE"
        return Check("Cache", Health.BROKEN, f"{detail}; {cure}")
    return Check("Cache", Health.OK, detail)


def _tool(tool: Tool) -> Check:
    title = REQUIREMENTS[tool].title
    on_path = system.find(tool)
    try:
        found = on_path if isinstance(on_path, Toolchain) else locked.find(tool)
    except ToolchainError as error:
        return Check(title, Health.BROKEN, str(error))
    if found is None:
        if locked.is_available():
            return Check(title, Health.LATER, f"{on_path}; it is installed on first use")
        health = Health.BROKEN if tool in SIMULATORS else Health.LATER
        return Check(title, health, f"{on_path}; install it, since our lock is for x86-64 Linux")
    if tool in SIMULATORS and (trouble := _try_out(tool, found)):
        cure = "repair it or take it off PATH" if found is on_path else f"delete {found.prefix}"
        return Check(title, Health.BROKEN, f"{trouble}; {cure}, and it is installed afresh")
    return Check(title, Health.OK, f"{found.version} {found.program}".lstrip())


def _try_out(tool: Tool, found: Toolchain) -> str | None:
    """Give the tool and its C compiler a tiny source each. Returns what went wrong."""
    folder = cache.scratch("logs")
    (folder / "probe.sv").write_text("module probe; endmodule\n")
    (folder / "probe.c").write_text("#include <stdio.h>\nint main(void) { return 0; }\n")
    check = "--lint-only" if tool == "verilator" else "-g2012"
    try:
        return _failure([str(found.program), check, "probe.sv"], found, folder) or _failure(
            [found.c_compiler, "probe.c", "-o", "probe"], found, folder
        )
    finally:
        shutil.rmtree(folder)


def _failure(command: Sequence[str], found: Toolchain, folder: Path) -> str | None:
    try:
        done = subprocess.run(
            command, cwd=folder, env=found.environment(), capture_output=True, timeout=60
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"{command[0]} does not run ({error})"
    complaint = done.stderr.decode(errors="replace").strip().partition("\n")[0]
    return f"{command[0]} fails ({complaint or done.returncode})" if done.returncode else None


def _dask() -> Check:
    if importlib.util.find_spec("distributed"):
        return Check("Dask", Health.OK, "for --scheduler")
    return Check("Dask", Health.LATER, "only for --scheduler; install the extra [cluster]")
