"""Gathers the sources of a whole system, and compiles those that the cache lacks."""

import json
import shutil
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from amaranth.lib import wiring

from ascend_hdl.chip import Chip
from ascend_hdl.config import Topology
from ascend_hdl.transport import Crossbar

from ..support import cache
from ..toolchain import Toolchain
from . import verilog, wrapper
from .assertions import reporting
from .compilers import Design, compile_design, digest
from .header import HEADER, system_header
from .rewrite import power_up_dirty, prune
from .runtime import BEAT_BYTES, MANIFEST
from .sources import rtl_fingerprint
from .tracing import TRACE_FLAGS, for_tracing
from .view import view_of

__all__ = ["make_system"]

_NATIVE = Path(__file__).with_name("native")
_RUNTIME = (
    "runtime.h",
    "axi.c",
    "channels.c",
    "clock.c",
    "link.c",
    "memory.c",
    "notes.c",
    "rules.c",
)


def make_system(
    topology: Topology,
    sim: str,
    *,
    traced: bool,
    tools: Toolchain,
    into: Path,
    log: Path,
    progress: Callable[[str], None],
) -> None:
    config = topology.chip
    if (width := config.transport.data_bytes) != BEAT_BYTES:
        raise ValueError(f"the wrapper needs {BEAT_BYTES} B beats, not {width}")
    progress(f"Generating the Verilog of the {config.name}")
    chip, crossbar = Chip(config), Crossbar(config.transport, topology.switch_ports)
    channels = wrapper.channels_of(topology, chip)
    node = _emit_cached("chip", config, chip, chip.domains) | _native("calls.svh")
    view, signals = view_of(topology, node) if traced else ([], [])
    node["node.sv"] = wrapper.node_module(topology, chip, view)
    plane = _emit_cached("crossbar", (config.transport, len(crossbar.rx)), crossbar, ("sync",))
    plane |= _native("calls.svh") | {"plane.sv": wrapper.plane_module(topology, crossbar, channels)}
    manifest = {
        "pes": topology.pes,
        "dies": topology.dies,
        "domains": topology.domains,
        "channels": channels,
        "link_credits": config.transport.link_credits,
        "view": signals,
    }
    (into / MANIFEST).write_text(json.dumps(manifest))
    runtime = _native(*_RUNTIME) | {HEADER: system_header(topology)}

    if sim == "icarus":
        progress(f"Compiling the {config.name} for Icarus")
        files = node | plane | runtime | _native("vpi.c", "icarus_clocks.sv")
        files["system.sv"] = wrapper.icarus_system(topology)
        if not traced:
            files |= {name: prune(text) for name, text in files.items() if name.endswith(".v")}
        compile_design(Design("system", files), sim, tools, into, log)
        return

    waves = TRACE_FLAGS if traced else ()
    if traced:
        node, plane = for_tracing(node), for_tracing(plane)
    island = _native("verilator_island.cpp")
    top = runtime | _native("verilator_system.sv", "verilator_islands.cpp")
    parts = {
        "the testbench": Design("system", top, ("--timing", "--no-sched-zero-delay", *waves)),
        f"the {config.name}": Design("node", node | island, waves, is_library=True),
        f"a switch of {len(crossbar.rx)} ports": Design(
            "plane", plane | island, waves, is_library=True
        ),
    }
    for title, design in parts.items():

        def make(folder: Path, title: str = title, design: Design = design) -> None:
            progress(f"Compiling {title} with Verilator")
            compile_design(design, sim, tools, folder, log)

        compilers = Path(__file__).with_name("compilers.py").read_bytes()
        key = digest([design, compilers, tools.version, tools.prefix, version("cocotb")])
        shutil.copy(cache.entry("verilated", key, make) / design.product, into)


def _native(*names: str) -> dict[str, str]:
    return {name: (_NATIVE / name).read_text() for name in names}


def _emit_cached(
    name: str, parameters: object, block: wiring.Component, domains: tuple[str, ...]
) -> dict[str, str]:
    def make(into: Path) -> None:
        for file, text in verilog.emit(block, name, domains).items():
            (into / file).write_text(text)

    verilog.unelaborated(block)
    folder = cache.entry("verilog", digest([rtl_fingerprint(), name, parameters]), make)
    files = {path.name: power_up_dirty(path.read_text()) for path in sorted(folder.glob("*.v"))}
    return reporting(files)
