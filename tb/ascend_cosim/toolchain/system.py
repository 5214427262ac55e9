"""Decides whether a tool that is already on ``PATH`` will do."""

import hashlib
import re
import shutil
import subprocess
from pathlib import Path

from ..support import cache
from .tools import REQUIREMENTS, SIMULATORS, Tool, Toolchain, find_c_compiler

__all__ = ["find"]


def find(tool: Tool) -> Toolchain | str:
    """The tool on ``PATH``, or the reason why there is none to use."""
    wanted = REQUIREMENTS[tool]
    if wanted.oldest is None:
        return f"only the locked {wanted.title} will do"
    location = shutil.which(wanted.program)
    if location is None:
        return f"{wanted.program} is not on PATH"
    program = Path(location).absolute()
    home = program.resolve().parent.parent
    prefix = home if (home / "conda-meta").is_dir() else None
    if tool == "gtkwave":  # Any will do, and it cannot be asked its version without a display.
        return Toolchain(version="", program=program, c_compiler="", prefix=prefix)

    version = _version(program, wanted.version_flag)
    if version is None:
        return f"{program} does not tell its version"
    if _numbers(version) < _numbers(wanted.oldest):
        return f"{program} is version {version}, and {wanted.oldest} or later is needed"
    if tool not in SIMULATORS:
        return Toolchain(version=version, program=program, c_compiler="", prefix=prefix)
    c_compiler = find_c_compiler(prefix)
    if c_compiler is None:
        return f"{program} has no C compiler beside it or on PATH"
    if tool == "verilator" and prefix is None:
        for companion in ("make", "g++"):
            if shutil.which(companion) is None:
                return f"{program} needs {companion}, which is not on PATH"
    return Toolchain(version=version, program=program, c_compiler=c_compiler, prefix=prefix)


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in version.split("."))


class _NoVersionError(Exception):
    pass


def _version(program: Path, flag: str) -> str | None:
    """Ask a program its version, and remember the answer for as long as its file is unchanged."""

    def ask(folder: Path) -> None:
        try:
            answer = subprocess.run(
                [program, flag], capture_output=True, text=True, errors="replace", timeout=60
            ).stdout
        except (OSError, subprocess.TimeoutExpired):
            answer = ""
        match = re.search(r"\d+\.\d+", answer)
        if match is None:
            raise _NoVersionError
        (folder / "version").write_text(match[0])

    status = program.stat()
    identity = repr((str(program.resolve()), status.st_size, status.st_mtime_ns, status.st_ino))
    key = hashlib.sha256(identity.encode()).hexdigest()[:16]
    try:
        return (cache.entry("versions", key, ask) / "version").read_text()
    except _NoVersionError:
        return None
