"""Builds one block and runs a module of cocotb tests on it."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

from amaranth.lib import wiring

from .. import toolchain
from ..sim import compilers, verilog
from ..sim.build import library_path
from ..sim.compilers import Design, compile_design, digest
from ..sim.tracing import TRACE_FLAGS
from ..support import cache
from ..support.bench_choices import BenchChoices, benches_run
from ..support.holds import hold
from .choices import both_filters, pytest_test, replay_command, wave_folder
from .clock import INPUTS_VARIABLE
from .waves import SAVE_FILE, WAVE_FILE, view_lines, write_save_file

__all__ = ["BLOCK", "BenchBuild", "build_bench", "run_bench"]

BLOCK = "block"
"""The name of the Verilog module under test."""
_TOP = "bench"
_RESULTS = "results.xml"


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

    pytest's ``--bench-`` options override the simulator and the seed, narrow the filter, and ask
    for waves.
    """
    choices = BenchChoices.current()
    sim, seed = choices.sim or sim, seed if choices.seed is None else choices.seed
    files = verilog.emit(block, BLOCK, verilog.domains_of(block))
    build = build_bench(block, files, sim, waves=choices.waves)
    with tempfile.TemporaryDirectory(prefix="ascend-cosim-bench-") as scratch:
        folder = directory or (wave_folder(test_module) if choices.waves else Path(scratch))
        only = both_filters(test_filter, choices.only)
        ran, failed = build.run(test_module, folder, seed=seed, test_filter=only, env=env)
        names = _failed_tests(folder / _RESULTS)
    if not ran and choices.only:
        import pytest

        pytest.skip(f"no test of {test_module} matches --bench-only")
    assert ran, f"no test of {test_module} matches {test_filter!r}"
    benches_run.append(folder / SAVE_FILE if choices.waves else None)
    if choices.waves:
        write_save_file(block, _TOP, folder)
    if failed:
        lines = [f"{failed} of {ran} tests of {test_module} failed on {sim} with seed {seed}"]
        lines += [f"  {name}" for name in names]
        if pytest_test():
            lines.append(f"Replay: {replay_command(replace(choices, sim=sim, seed=seed), names)}")
        raise AssertionError("\n".join(lines))


def _failed_tests(results: Path) -> list[str]:
    cases = ElementTree.parse(results).iter("testcase") if results.exists() else ()
    return [case.attrib["name"] for case in cases if {"failure", "error"} & {c.tag for c in case}]


@dataclass(frozen=True)
class BenchBuild:
    """A compiled block, on which any number of cocotb modules can run."""

    sim: str
    folder: Path
    environment: dict[str, str]
    waves: bool = False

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

        names_file = self.waves and self.sim == "verilator"
        with mock.patch.dict(os.environ, self.environment | dict(env or {}), clear=True):
            try:
                results = get_runner(self.sim).test(
                    test_module,
                    _TOP,
                    hdl_toplevel_lang="verilog",
                    seed=seed,
                    test_filter=test_filter,
                    plusargs=plusargs,
                    waves=self.waves,
                    test_args=["--trace-file", WAVE_FILE] if names_file else [],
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
    waves: bool = False,
) -> BenchBuild:
    """Compile ``files``, whose module ``block`` has the ports of the component.

    ``plusarg_inputs`` are further input ports, each set by a plusarg of its name.
    """
    tools = toolchain.provide("verilator" if sim == "verilator" else "icarus", lambda _: None)
    around = {
        f"{_TOP}.sv": _gated_top(block, plusarg_inputs, view_lines(block, _TOP) if waves else []),
        f"{_TOP}.vlt": f'`verilator_config\npublic_flat_rw -module "{_TOP}" -var "*"\n',
    }
    design = Design(_TOP, files | around, verilator_flags + TRACE_FLAGS * waves, optimise)
    key = digest([design, sim, tools.version, Path(compilers.__file__).read_bytes()])
    log = cache.cache_dir() / "logs" / f"bench-{key}.log"
    hold(cache.cache_dir(), log)
    folder = cache.entry("bench", key, lambda into: compile_design(design, sim, tools, into, log))
    inputs = " ".join(pin.name for pin in verilog.pins(block) if pin.is_input)
    environment = tools.environment() | library_path() | {INPUTS_VARIABLE: inputs}
    # The runner exits on a failure if it sees pytest, and takes these for its own settings.
    for name in ("PYTEST_CURRENT_TEST", "WAVES", "GUI"):
        environment.pop(name, None)
    return BenchBuild(sim, folder, environment, waves)


def _gated_top(block: wiring.Component, plusarg_inputs: Sequence[str], view: list[str]) -> str:
    ports = ["input clk", "input rst", "output any_busy"]
    body, connections, busy_outputs = list(view), [], []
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
