"""Runs Yosys and its companions, which come as Python packages."""

import os
import shutil
import subprocess
import sys
import warnings
from collections.abc import Collection
from importlib.util import find_spec
from pathlib import Path

from amaranth import DomainRenamer
from amaranth.back import rtlil
from amaranth.hdl import UnusedElaboratable
from amaranth.lib import wiring

from ascend_cosim.sim import verilog
from ascend_cosim.support.errors import ToolchainError
from ascend_hdl.lib.rules import only_rules

__all__ = ["require_yosys", "run_tool", "run_yosys", "write_design"]

# Yosys comes as a library, which ends its process on an error.
_YOSYS = "import sys, pyosys.libyosys as yosys; yosys.run_pass('script ' + sys.argv[1])"


def write_design(
    block: wiring.Component,
    folder: Path,
    top: str,
    *,
    one_clock: bool,
    locations: bool = True,
    black_boxes: bool = False,
    rules: Collection[str] = (),
) -> list[str]:
    """Write the block into ``folder``, and return the Yosys commands that read it.

    With ``locations``, attributes name the lines of Amaranth, and so depend on where it is. With
    ``black_boxes``, the modules that are written in Verilog stay as instances. Of the RTL's
    assertions it has only ``rules``.
    """
    folder.mkdir(parents=True, exist_ok=True)
    domains = verilog.domains_of(block)
    with warnings.catch_warnings(), only_rules(rules):
        warnings.simplefilter("ignore", UnusedElaboratable)
        body, ports = verilog.with_clock_ports(block, None, ("sync",) if one_clock else domains)
        if one_clock:
            body = DomainRenamer(dict.fromkeys(domains[1:], "sync"))(body)
        text = rtlil.convert(body, top, ports=ports, emit_src=locations)
        (folder / "design.il").write_text(text)
    commands = ["read_rtlil design.il"]
    for name, text in verilog.hand_written().items():
        (folder / name).write_text(text)
        commands.append(f"read_verilog -sv {'-lib' if black_boxes else '-defer'} {name}")
    return [*commands, f"hierarchy -check -top {top}"]


def run_tool(folder: Path, log: str, *command: str, seconds: float | None = None) -> bool:
    """Whether it succeeded in time. Some tools are sandboxed, so name files from ``folder``."""
    ours = Path(sys.executable).parent, _pyosys_folder()
    path = os.pathsep.join([*map(str, ours), os.environ.get("PATH", "")])
    if not shutil.which(command[0], path=path):
        raise ToolchainError(f"{command[0]} is not installed; run `make setup`")
    with (folder / log).open("w") as out:
        env = os.environ | {"PATH": path}
        try:
            done = subprocess.run(
                command, cwd=folder, env=env, stdout=out, stderr=out, timeout=seconds
            )
        except subprocess.TimeoutExpired:
            return False
    return done.returncode == 0


def run_yosys(folder: Path, name: str, commands: list[str]) -> bool:
    (folder / f"{name}.ys").write_text("\n".join([*commands, ""]))
    return run_tool(folder, f"{name}.log", sys.executable, "-c", _YOSYS, f"{name}.ys")


def require_yosys(folder: Path, name: str, commands: list[str]) -> None:
    """Run a Yosys script that has to succeed. Raises ``ToolchainError``."""
    if not run_yosys(folder, name, commands):
        raise ToolchainError(f"Yosys failed; see {folder / name}.log")


def _pyosys_folder() -> Path:
    """It holds ``yosys-abc``."""
    spec = find_spec("pyosys")
    if spec is None or spec.origin is None:
        raise ToolchainError("Yosys is not installed; run `make setup`")
    return Path(spec.origin).parent
