"""What goes with an export's Verilog: lint waivers, a FuseSoC core, and an example bench."""

import fnmatch
import re
from collections.abc import Collection, Iterable
from importlib.metadata import version
from pathlib import Path

__all__ = ["example", "fusesoc_core", "waivers"]

_HERE = Path(__file__).parent


def waivers(module: str, sources: Collection[str]) -> str:
    """Those that concern any of these files."""
    text = (_HERE / "waivers.vlt").read_text().replace("MODULE", module)
    groups = [
        group
        for group in text.strip().split("\n\n")
        if not (files := re.search(r'-file "(.*?)"', group)) or fnmatch.filter(sources, files[1])
    ]
    return "\n\n".join(groups) + "\n"


def fusesoc_core(module: str, top: str, sources: Iterable[str]) -> str:
    files = "".join(f"      - {name}\n" for name in sources)
    return f"""\
CAPI=2:
name: ascend-cosim:rtl:{module}:{version("ascend-cosim")}
description: See {module}.md.

filesets:
  waivers:
    file_type: vlt
    files:
      - {module}.vlt
  rtl:
    file_type: systemVerilogSource
    files:
{files}
targets:
  default: &default
    filesets:
      - "tool_verilator ? (waivers)"
      - rtl
    toplevel: {top}
  lint:
    <<: *default
    default_tool: verilator
    tools:
      verilator:
        mode: lint-only
        verilator_options: [-Wall]
"""


def example(unit: str, module: str, top: str, *, has_registers: bool) -> dict[str, str]:
    """The files of the example bench, by name."""
    scripts = [f"try_{unit}.py", *(["registers.py"] if has_registers else [])]
    makefile = f"""\
# `make` runs the example on Icarus, and `make SIM=verilator` on Verilator.
SIM ?= icarus
TOPLEVEL_LANG = verilog
VERILOG_SOURCES = $(wildcard ../{module}*.v)
COCOTB_TOPLEVEL = {top}
COCOTB_TEST_MODULES = try_{unit}
ifeq ($(SIM),verilator)
COMPILE_ARGS += ../{module}.vlt
endif

include $(shell cocotb-config --makefiles)/Makefile.sim
"""
    return {"Makefile": makefile} | {
        name: (_HERE / "examples" / name).read_text() for name in scripts
    }
