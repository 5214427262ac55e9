"""Builds one block and runs a module of cocotb tests on it."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from unittest import mock

from amaranth.lib import wiring

from .. import cache, toolchain
from ..sim import verilog
from ..sim.build import library_path
from ..sim.compilers import Design, compile_design, digest
from ..sim.sources import fingerprint
from .clock import INPUTS_VARIABLE

__all__ = ["run_bench"]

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
    from cocotb_tools.check_results import get_results
    from cocotb_tools.runner import get_runner

    tools = toolchain.provide("verilator" if sim == "verilator" else "icarus", lambda _: None)
    domains = verilog.domains_of(block)
    files = verilog.emit(block, "block", domains) | {f"{_TOP}.sv": _gated_top(block, domains)}
    public = f'`verilator_config\npublic_flat_rw -module "{_TOP}" -var "*"\n'
    design = Design(_TOP, files | {f"{_TOP}.vlt": public}, optimise="-O0")

    with tempfile.TemporaryDirectory(prefix="ascend-cosim-bench-") as scratch:
        directory = directory or Path(scratch)
        key = digest([design, sim, tools.version, fingerprint(Path(verilog.__file__).parent)])
        log = cache.cache_dir() / "logs" / f"bench-{key}.log"
        built = cache.entry(
            "bench", key, lambda into: compile_design(design, sim, tools, into, log)
        )
        inputs = " ".join(pin.name for pin in verilog.pins(block) if pin.is_input)
        environment = tools.environment() | library_path() | {INPUTS_VARIABLE: inputs}
        environment.pop("PYTEST_CURRENT_TEST", None)  # With it, the runner exits on a failure.
        with mock.patch.dict(os.environ, environment | dict(env or {}), clear=True):
            results = get_runner(sim).test(
                test_module,
                _TOP,
                hdl_toplevel_lang="verilog",
                seed=seed,
                test_filter=test_filter,
                build_dir=built,
                test_dir=directory,
            )
        ran, failed = get_results(results)
    assert ran, f"no test of {test_module} matches {test_filter!r}"
    assert not failed, f"{failed} of {ran} tests of {test_module} failed on {sim} with seed {seed}"


def _gated_top(block: wiring.Component, domains: tuple[str, ...]) -> str:
    ports, body, connections, busy_outputs = (
        ["input clk", "input rst", "output any_busy"],
        [],
        [],
        [],
    )
    for pin in verilog.pins(block):
        ports.append(f"{'input' if pin.is_input else 'output'} [{len(pin.value) - 1}:0] {pin.name}")
        connections.append(f".{pin.name}({pin.name})")
    for domain in domains:
        busy = "busy" if domain == "sync" else f"{domain}_busy"
        has_busy = busy in block.signature.members
        busy_outputs.append(busy if has_busy else "1'b0")
        body.append(f"reg {domain}_enabled = 1;")
        if has_busy:
            body.append(f"always @(negedge clk) {domain}_enabled <= rst || {busy};")
        connections.append(f".{verilog.clock_name(domain)}(clk & {domain}_enabled)")
        connections.append(f".{verilog.reset_name(domain)}(rst)")
    body.append(f"assign any_busy = {' | '.join(busy_outputs)};")
    body.append(f"block dut({', '.join(connections)});")
    return f"module {_TOP}({', '.join(ports)});\n  " + "\n  ".join(body) + "\nendmodule\n"
