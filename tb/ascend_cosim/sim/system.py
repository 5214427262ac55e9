"""Gathers the sources of a whole system."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from amaranth.lib import wiring

from ascend_hdl.chip import Chip
from ascend_hdl.config import ChipConfig
from ascend_hdl.transport import Crossbar

from .. import cache
from . import verilog, wrapper
from .compilers import digest
from .sources import rtl_fingerprint

__all__ = ["describe_system"]


def describe_system(config: ChipConfig, pes: int) -> tuple[dict[str, str], dict[str, Any]]:
    """Source files by name, and what the runtime has to know about them."""
    if config.transport.data_bytes != 64:
        raise ValueError(f"the wrapper needs 64 B beats, not {config.transport.data_bytes}")
    chip = verilog.unelaborated(Chip(config))
    files = _emit_cached("chip", config, lambda: Chip(config), chip.domains)
    if pes > 1:
        key = config.transport, pes
        files |= _emit_cached("crossbar", key, lambda: Crossbar(config.transport, pes), ("sync",))
    files |= {
        path.name: path.read_text() for path in sorted(Path(__file__).with_name("native").iterdir())
    }
    files |= {
        "node.sv": wrapper.node_module(chip),
        "system.sv": wrapper.system_module(pes),
        "system.vlt": wrapper.verilator_config(files),
    }
    channels = wrapper.channels_of(chip)
    return files, {"pes": pes, "channels": channels, "link_credits": config.transport.link_credits}


def _emit_cached(
    name: str, parameters: object, block: Callable[[], wiring.Component], domains: tuple[str, ...]
) -> dict[str, str]:
    def make(into: Path) -> None:
        for file, text in verilog.emit(block(), name, domains).items():
            (into / file).write_text(text)

    folder = cache.entry("verilog", digest([rtl_fingerprint(), name, parameters]), make)
    return {path.name: path.read_text() for path in sorted(folder.glob("*.v"))}
