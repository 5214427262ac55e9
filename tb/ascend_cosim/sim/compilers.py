"""Compiles Verilog and C into a program that cocotb can drive.

cocotb's runner cannot do this part: Verilator's makefiles fail on any path with a space, so the
build runs in a scratch folder that reaches everything through links.
"""

import hashlib
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..support import cache
from ..support.errors import ToolchainError
from ..support.files import usable_cores
from ..toolchain import Toolchain
from .runtime import RUNTIME_MODULE

__all__ = ["ICARUS_IMAGE", "Design", "Steps", "compile_design", "digest"]

ICARUS_IMAGE = "sim.vvp"

_CLUE_CHARACTERS = 300
_VERILATOR_FLAGS = (
    *("--cc", "--exe", "--output-groups", "4"),
    *("-Wno-lint", "-Wno-style", "-Wno-UNOPTFLAT", "--assert"),
    *("--x-assign", "0", "--x-initial", "0"),
    # Without these, a wide crossbar becomes one C++ function that takes minutes to compile.
    *("--output-split-cfuncs", "500", "--expand-limit", "4"),
)
_DIRECT_CALLS = "-fno-semantic-interposition -ftls-model=initial-exec"


@dataclass(frozen=True)
class Design:
    """All that goes into one compilation, and so the key of its result in the cache."""

    top: str
    files: dict[str, str]
    """Sources by name: ``.v``, ``.sv``, Verilator's ``.vlt``, ``.c``, ``.cpp`` and headers."""
    verilator_flags: tuple[str, ...] = ()
    optimise: str = "-O1"
    is_library: bool = False
    """Not a program for cocotb, but a Verilated model for such a program to load."""
    prefix: str = "Vtop"
    """The C++ class that Verilator makes. cocotb's program needs a ``Vtop``, made or given."""

    @property
    def product(self) -> str:
        """The file that Verilator makes."""
        return f"{self.top}.so" if self.is_library else self.top

    def names(self, *suffixes: str) -> list[str]:
        return [name for suffix in suffixes for name in self.files if name.endswith(suffix)]


def digest(parts: Iterable[object]) -> str:
    """A cache key."""
    state = hashlib.sha256()
    for part in parts:
        state.update(part if isinstance(part, bytes) else str(part).encode())
        state.update(b"\0")
    return state.hexdigest()[:20]


def compile_design(design: Design, sim: str, tools: Toolchain, into: Path, log: Path) -> None:
    """Leaves the sources and the compiled simulation in ``into``."""
    sources = into / "src"
    sources.mkdir(exist_ok=True)
    for name, text in design.files.items():
        (sources / name).write_text(text)
    scratch_root = tempfile.gettempdir()
    with tempfile.TemporaryDirectory(
        prefix="ascend-cosim-", dir="/tmp" if " " in scratch_root else scratch_root
    ) as scratch:
        shutil.copytree(sources, scratch, dirs_exist_ok=True)
        steps = Steps(Path(scratch), tools, log)
        for product in (_verilate if sim == "verilator" else _compile_for_icarus)(design, steps):
            shutil.copy(steps.folder / product, into)


@dataclass(frozen=True)
class Steps:
    """Runs a build's commands in its scratch folder, with their output in the log."""

    folder: Path
    tools: Toolchain
    log: Path

    def run(self, *command: str) -> None:
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with self.log.open("a") as out:
            print("$", *command, file=out, flush=True)
            try:
                status = subprocess.call(
                    command, cwd=self.folder, env=self.tools.environment(), stdout=out, stderr=out
                )
            except OSError as error:
                raise ToolchainError(f"cannot start {command[0]}: {error.strerror}") from error
        if status:
            said = self.log.read_text(errors="replace").rpartition(f"$ {command[0]} ")[2]
            clues = re.findall(r"(?mi)^.*\b(?:error|sorry)\b.*$", said.partition("\n")[2])
            clue = f" ({clues[0].strip()[:_CLUE_CHARACTERS]})" if clues else ""
            raise ToolchainError(f"{command[0]} failed with status {status}{clue}; see {self.log}")

    def link(self, name: str, target: Path) -> str:
        (self.folder / name).symlink_to(target)
        return str(self.folder / name)

    def compile_c(self, files: Sequence[str], *arguments: str) -> None:
        """As one unit, so that a function can be inlined into the other files."""
        lines = ["#define _GNU_SOURCE", *(f'#include "{name}"' for name in files), ""]
        (self.folder / "whole.c").write_text("\n".join(lines))
        flags = "-std=gnu11", "-O2", "-fPIC", "-Wall", *_DIRECT_CALLS.split()
        self.run(self.tools.c_compiler, *flags, "whole.c", *arguments)


def _compile_for_icarus(design: Design, steps: Steps) -> Sequence[str]:
    products = [ICARUS_IMAGE]
    if c_files := design.names(".c"):
        headers = steps.tools.program.resolve().parent.parent / "include" / "iverilog"
        steps.compile_c(c_files, "-shared", f"-I{headers}", "-o", RUNTIME_MODULE)
        products.append(RUNTIME_MODULE)
    (steps.folder / "options.f").write_text("+timescale+1fs/1fs\n")
    steps.run(
        *("iverilog", "-g2012", "-f", "options.f", "-s", design.top, "-o", ICARUS_IMAGE),
        *design.names(".v", ".sv"),
    )
    return products


def _verilate(design: Design, steps: Steps) -> Sequence[str]:
    from cocotb_tools import config

    inputs = design.names(".vlt", ".v", ".sv", ".cpp")
    if c_files := design.names(".c"):
        steps.compile_c(c_files, "-c", "-o", "whole.o")
        inputs.append(str(steps.folder / "whole.o"))
    prefix = design.prefix
    if design.is_library:
        compiling, linking = f"-fPIC {_DIRECT_CALLS}", "-shared -Wl,-Bsymbolic"
    else:
        shutil.copy(config.share_dir / "lib" / "verilator" / "verilator.cpp", steps.folder)
        inputs += ["--vpi", "verilator.cpp"]
        compiling = f"-I{steps.folder}"
        linking = f"-rdynamic -ldl -L{steps.link('cocotb', config.libs_dir)} -lcocotbvpi_verilator"
    if steps.tools.prefix is not None:  # FST needs lz4.h, and conda's compiler does not look there.
        compiling += f" -I{steps.link('include', steps.tools.prefix / 'include')}"
    steps.run(
        *("verilator", *_VERILATOR_FLAGS, *design.verilator_flags, "--timescale", "1fs/1fs"),
        *("--top-module", design.top, "--prefix", prefix, "-Mdir", "obj", "-o", design.product),
        *("-CFLAGS", compiling, "-LDFLAGS", linking, *inputs),
    )
    root = subprocess.check_output(
        ["verilator", "--getenv", "VERILATOR_ROOT"], env=steps.tools.environment(), text=True
    )
    make = [
        *("make", "-C", "obj", "-f", f"{prefix}.mk", f"-j{usable_cores()}"),
        f"VERILATOR_ROOT={steps.link('verilator', Path(root.strip()))}",
        *(f"OPT_FAST={design.optimise}", "OPT_GLOBAL=-O1", "OBJCACHE="),
        "PYTHON3=python3 -I",  # It may be another version than the one that PYTHONPATH is for.
    ]
    if design.is_library:  # It uses Verilator's runtime from the program that loads it.
        make += ["VM_GLOBAL_FAST=", "VM_GLOBAL_SLOW="]
    else:
        _reuse_verilator_runtime(steps, make, prefix)
    steps.run(*make)
    return [f"obj/{design.product}"]


def _reuse_verilator_runtime(steps: Steps, make: Sequence[str], prefix: str) -> None:
    """Verilator's own library takes half a minute to compile, and is the same for every design."""
    lines = (steps.folder / "obj" / f"{prefix}_classes.mk").read_text().splitlines()
    objects = [f"{line.split()[0]}.o" for line in lines if line.strip().startswith("verilated")]
    switches = [line for line in lines if line.startswith(("VM_COVERAGE", "VM_TIMING", "VM_TRACE"))]

    def compile_runtime(folder: Path) -> None:
        steps.run(*make, *objects)
        for name in objects:
            shutil.copy(steps.folder / "obj" / name, folder)

    key = digest([steps.tools.version, steps.tools.c_compiler, *objects, *switches])
    folder = cache.entry("verilator-runtime", key, compile_runtime)
    for name in objects:
        shutil.copyfile(folder / name, steps.folder / "obj" / name)
