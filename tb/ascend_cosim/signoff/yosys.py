"""Runs Yosys and its companions, which come as Python packages."""

import os
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

from amaranth import DomainRenamer
from amaranth.back import rtlil
from amaranth.hdl import UnusedElaboratable
from amaranth.lib import wiring

from ..errors import ToolchainError
from ..sim import verilog

__all__ = ["run_tool", "run_yosys", "write_design"]


def write_design(block: wiring.Component, folder: Path, top: str, *, one_clock: bool) -> list[str]:
    """Write the block into ``folder``, and return the Yosys commands that read it."""
    folder.mkdir(parents=True, exist_ok=True)
    domains = verilog.domains_of(block)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UnusedElaboratable)
        body, ports = verilog.with_clock_ports(block, None, ("sync",) if one_clock else domains)
        if one_clock:
            body = DomainRenamer(dict.fromkeys(domains[1:], "sync"))(body)
        (folder / "design.il").write_text(rtlil.convert(body, top, ports=ports))
    commands = ["read_rtlil design.il"]
    for name, text in verilog.hand_written().items():
        (folder / name).write_text(text)
        commands.append(f"read_verilog -sv -defer {name}")
    return [*commands, f"hierarchy -check -top {top}"]


def run_tool(folder: Path, log: str, *command: str) -> bool:
    """Whether it succeeded. The tools are sandboxed, so they name files relative to ``folder``."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    if not shutil.which(command[0], path=path):
        raise ToolchainError(f"{command[0]} is not installed; run `make setup`")
    with (folder / log).open("w") as out:
        env = os.environ | {"PATH": path}
        return subprocess.call(command, cwd=folder, env=env, stdout=out, stderr=out) == 0


def run_yosys(folder: Path, name: str, commands: list[str]) -> bool:
    (folder / f"{name}.ys").write_text("\n".join([*commands, ""]))
    return run_tool(folder, f"{name}.log", "yowasp-yosys", f"{name}.ys")
