"""What each external tool is called, and which versions will do."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

__all__ = ["REQUIREMENTS", "SIMULATORS", "Requirement", "Tool", "Toolchain", "find_c_compiler"]

Tool = Literal["verilator", "icarus", "gtkwave", "clang", "gdb"]
SIMULATORS: tuple[Tool, ...] = ("verilator", "icarus")


@dataclass(frozen=True, kw_only=True)
class Requirement:
    """What we need of one tool."""

    title: str
    program: str
    version_flag: str
    oldest: str | None
    """``None`` if only the locked one will do."""
    package: str
    """Its name on conda-forge."""
    lock: str
    """The stem of the lock file that holds the package."""


REQUIREMENTS: dict[Tool, Requirement] = {
    "verilator": Requirement(
        title="Verilator",
        program="verilator",
        version_flag="--version",
        oldest="5.036",  # The oldest that cocotb 2 builds with.
        package="verilator",
        lock="simulators",
    ),
    "icarus": Requirement(
        title="Icarus Verilog",
        program="iverilog",
        version_flag="-V",
        oldest="12.0",
        package="iverilog",
        lock="simulators",
    ),
    "gtkwave": Requirement(
        title="GTKWave",
        program="gtkwave",
        version_flag="--version",
        oldest="3.3",
        package="gtkwave",
        lock="gtkwave",
    ),
    "clang": Requirement(
        title="clang",
        program="clang++-23",
        version_flag="--version",
        oldest=None,  # The front end reads its IR, which is no stable interface.
        package="clang-23",
        lock="clang",
    ),
    "gdb": Requirement(
        title="gdb",
        program="gdb",
        version_flag="--version",
        oldest="10.1",  # The oldest that reads clang's DWARF 5.
        package="gdb",
        lock="gdb",
    ),
}


@dataclass(frozen=True, kw_only=True)
class Toolchain:
    """One tool, ready to run."""

    version: str
    program: Path
    c_compiler: str
    """Empty unless it is a simulator."""
    prefix: Path | None
    """The conda environment that holds the tool, with lz4's and zlib's headers in ``include``."""

    def environment(self) -> dict[str, str]:
        """This process's environment, with the tool and its companions first on ``PATH``."""
        environment = dict(os.environ)
        # The options and variables of a make that started us are not meant for Verilator's make.
        for name in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL"):
            environment.pop(name, None)
        if self.prefix:
            folders = [str(self.prefix / "bin"), environment.get("PATH", os.defpath)]
            environment["PATH"] = os.pathsep.join(folders)
            # It would send this Verilator to the files of another one.
            environment.pop("VERILATOR_ROOT", None)
        return environment


def find_c_compiler(prefix: Path | None) -> str | None:
    """The C compiler of a conda environment, or else the one on ``PATH``."""
    if prefix:
        for compiler in sorted((prefix / "bin").glob("*-conda-linux-gnu-gcc")):
            return str(compiler)
    return next(filter(None, map(shutil.which, ("cc", "gcc", "clang"))), None)
