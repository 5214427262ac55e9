"""Builds one block and runs a module of cocotb tests on it."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from amaranth.lib import wiring

from .. import toolchain
from ..sim import compilers, verilog
from ..sim.build import library_path
from ..sim.compilers import Design, compile_design, digest
from ..support import cache
from .clock import INPUTS_VARIABLE

__all__ = ["BLOCK", "BenchBuild", "build_bench", "run_bench"]

BLOCK = "block"
"""The name of the Verilog module under test."""
_TOP = "bench"


def run_bench(
    block: wiring.Component,
    test_module: str,
    *,
    sim: str = "icarus",
    seed: int = 1,
    test_filter: str | None = None,
    env: Mapping[str, str] | None = None,
    directory: Path | None = None,
) -> None:
    """Run the cocotb tests of ``test_module`` on ``block``; raise unless some ran and all passed.

    Each clock domain gets an edge only while its ``busy`` output is high, as in the whole system,
    so a ``busy`` that falls too early fails the bench. ``test_filter`` is a regular expression for
    test names, and ``env`` reaches the tests through ``os.environ``.
    """
    build = build_bench(block, verilog.emit(block, BLOCK, verilog.domains_of(block)), sim)
    with tempfile.TemporaryDirectory(prefix="ascend-cosim-bench-") as scratch:
        folder = directory or Path(scratch)
        ran, failed = build.run(test_module, folder, seed=seed, test_filter=test_filter, env=env)
    assert ran, f"no test of {test_module} matches {test_filter!r}"
    assert not failed, f"{failed} of {ran} tests of {test_module} failed on {sim} with seed {seed}"


@dataclass(frozen=True)
class BenchBuild:
    """A compiled block, on which any number of cocotb modules can run."""

    sim: str
    folder: Path
    environment: dict[str, str]

    def run(
        self,
        test_module: str,
        directory: Path,
        *,
        seed: int,
        test_filter: str | None = None,
        env: Mapping[str, str] | None = None,
        plusargs: Sequence[str] = (),
        log: Path | None = None,
    ) -> tuple[int, int]:
        """How many tests ran, and how many failed. A crash counts as one of each."""
        from cocotb_tools.check_results import get_results
        from cocotb_tools.runner import get_runner

        with mock.patch.dict(os.environ, self.environment | dict(env or {}), clear=True):
            try:
                results = get_runner(self.sim).test(
                    test_module,
                    _TOP,
                    hdl_toplevel_lang="verilog",
                    seed=seed,
                    test_filter=test_filter,
                    plusargs=plusargs,
                    build_dir=self.folder,
                    test_dir=directory,
                    log_file=log,
                )
                return get_results(results)
            except RuntimeError:
                return 1, 1


def build_bench(
    block: wiring.Component,
    files: dict[str, str],
    sim: str,
    *,
    verilator_flags: tuple[str, ...] = (),
    optimise: str = "-O0",
    plusarg_inputs: Sequence[str] = (),
) -> BenchBuild:
    """Compile ``files``, whose module ``block`` has the ports of the component.

    ``plusarg_inputs`` are further input ports, each set by a plusarg of its name.
    """
    tools = toolchain.provide("verilator" if sim == "verilator" else "icarus", lambda _: None)
    around = {
        f"{_TOP}.sv": _gated_top(block, plusarg_inputs),
        f"{_TOP}.vlt": f'`verilator_config\npublic_flat_rw -module "{_TOP}" -var "*"\n',
    }
    design = Design(_TOP, files | around, verilator_flags, optimise)
    key = digest([design, sim, tools.version, Path(compilers.__file__).read_bytes()])
    log = cache.cache_dir() / "logs" / f"bench-{key}.log"
    folder = cache.entry("bench", key, lambda into: compile_design(design, sim, tools, into, log))
    inputs = " ".join(pin.name for pin in verilog.pins(block) if pin.is_input)
    environment = tools.environment() | library_path() | {INPUTS_VARIABLE: inputs}
    # The runner exits on a failure if it sees pytest, and takes these for its own settings.
    for name in ("PYTEST_CURRENT_TEST", "WAVES", "GUI"):
        environment.pop(name, None)
    return BenchBuild(sim, folder, environment)


def _gated_top(block: wiring.Component, plusarg_inputs: Sequence[str]) -> str:
    ports = ["input clk", "input rst", "output any_busy"]
    body, connections, busy_outputs = [], [], []
    for pin in verilog.pins(block):
        ports.append(f"{'input' if pin.is_input else 'output'} [{len(pin.value) - 1}:0] {pin.name}")
        connections.append(f".{pin.name}({pin.name})")
    for name in plusarg_inputs:
        body.append(
            f'reg [31:0] {name}; initial if (!$value$plusargs("{name}=%d", {name})) {name} = 0;'
        )
        connections.append(f".{name}({name})")
    for domain in verilog.domains_of(block):
        busy = "busy" if domain == "sync" else f"{domain}_busy"
        has_busy = busy in block.signature.members
        busy_outputs.append(busy if has_busy else "1'b0")
        body.append(f"reg {domain}_enabled = 1;")
        if has_busy:
            body.append(f"always @(negedge clk) {domain}_enabled <= rst || {busy};")
        connections.append(f".{verilog.clock_name(domain)}(clk & {domain}_enabled)")
        connections.append(f".{verilog.reset_name(domain)}(rst)")
    body.append(f"assign any_busy = {' | '.join(busy_outputs)};")
    body.append(f"{BLOCK} dut({', '.join(connections)});")
    return f"module {_TOP}({', '.join(ports)});\n  " + "\n  ".join(body) + "\nendmodule\n"
