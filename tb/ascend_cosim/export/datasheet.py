"""A unit's documentation, in Markdown, from its declarations."""

import dataclasses
import inspect
from collections.abc import Iterator, Mapping
from enum import EnumMeta
from typing import Any

from amaranth import Shape
from amaranth.lib import data

from ascend_hdl.formats.port import Port
from ascend_hdl.formats.registers import RegisterMap
from ascend_hdl.lib.pinned import Pinned

from ..sim import verilog
from .software import register_rows

__all__ = ["datasheet"]


_CLOCKING = """\
All clocks are one clock. Each domain has a pin of its own only so that it can be gated: tie them
together, or stop each while its busy output and its reset are low. Gate with a latch that is open
while the clock is low, since a busy output follows the unit's inputs in the same cycle.

Reset is synchronous and active high. Hold all resets together for at least one edge of every
clock, and reset the unit's neighbours with it: what is in flight is dropped. Reset does not clear
RAMs, so some units sweep theirs afterwards, and are busy meanwhile.

A busy output says that the next edge is needed. It does not say that work is outstanding: a unit
that only waits, for memory or for a peer, is not busy.
"""
_REGISTERS = """\
`{module}_axil` holds `{module}`, with its commands and replies behind AXI4-Lite (`s_axil_*`, 32
data bits, {address_bits} address bits). Its one clock is `aclk`, and `aresetn` is a synchronous
reset, active low. Its other pins are those below. `{module}.h` and `{module}.json` have this map.

- **To give a command,** write its fields, and then anything to its `push`. Fields are 0 after
  reset, and keep their values. FULL is set until the unit has taken the command, and meanwhile a
  write to that port stalls the bus.
- **To take a reply,** wait for FULL or for the pin `irq`, read its fields, and write anything to
  its `pop`. Each port keeps {depth} replies. A further one is dropped, and sets LOST.
- A field of more than 32 bits goes on in the next registers, lowest bits first. Any other address,
  a read of a strobe, and a write to what is only read give SLVERR.
"""
_USE = """\
The `.v` files hold one module each, in SystemVerilog: give Icarus `-g2012`. `{module}.core` is for
FuseSoC. `verilator --lint-only -Wall {module}.vlt {module}*.v` is clean. `make -C {module}_example`
runs a cocotb bench, which needs cocotb, cocotbext-axi and Icarus.

Modules whose names end in `_rules` only watch, and their assertions are left out if `SYNTHESIS` is
defined. `ascend-cosim export --no-assertions` writes none of them.
"""


def datasheet(
    module: str,
    block: Pinned,
    config: Any,
    ports: Mapping[str, Port],
    registers: RegisterMap,
    replies_kept: int,
) -> str:
    lines = [f"# `{module}`", "", inspect.getdoc(block.block) or "", ""]
    lines += ["## Files", "", _USE.format(module=module), "## Parameters", ""]
    lines += _table(("Parameter", "Value"), list(_parameters(dataclasses.asdict(config))))
    lines += ["## Clocks, reset and busy", "", _CLOCKING]
    clocks = [
        (
            f"`{verilog.clock_name(d)}`",
            f"`{verilog.reset_name(d)}`",
            "`busy`" if d == "sync" else f"`{d}_busy`",
        )
        for d in verilog.domains_of(block)
    ]
    lines += _table(("Clock", "Reset", "Busy"), clocks)
    if ports:
        lines += ["## Software interface", ""]
        lines += ["A record moves when its `valid` is high, and its `ready` too if it has one.", ""]
        lines += _table(
            ("Stream", "Kind", "Meaning"),
            [(f"`{name}`", port.kind.name.lower(), port.about) for name, port in ports.items()],
        )
        sizes = {"address_bits": registers.address_bits, "depth": replies_kept}
        lines += ["## Registers", "", _REGISTERS.format(module=module, **sizes)]
        lines += _table(
            ("Address", "Register", "Access", "Bits", "Values"), list(register_rows(registers))
        )
    lines += ["## Pins", ""]
    rows = [
        row
        for wire in block.wires
        for row in _rows(f"`{wire.name}`", "in" if wire.is_input else "out", wire.shape, 0)
    ]
    return "\n".join(
        lines + _table(("Pin, or field of the pin above", "Direction", "Bits", "Values"), rows)
    )


def _parameters(fields: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _parameters(value, f"{prefix}{name}.")
        else:
            yield f"`{prefix}{name}`", str(value)


def _rows(name: str, direction: str, shape: Any, offset: int) -> Iterator[tuple[str, ...]]:
    width = Shape.cast(shape).width
    members: Any = shape if isinstance(shape, EnumMeta) else ()
    values = ", ".join(f"{member.value} {member.name}" for member in members)
    yield name, direction, f"{offset + width - 1}:{offset}" if width > 1 else str(offset), values
    if isinstance(shape, data.Layout):
        for key, field in shape:
            yield from _rows(f"{name.strip('`')}.{key}", "", field.shape, offset + field.offset)


def _table(header: tuple[str, ...], rows: list[Any]) -> list[str]:
    cells = [header, ("---",) * len(header), *rows]
    return [
        "| " + " | ".join(c.replace("|", "\\|").replace("\n", " ") for c in row) + " |"
        for row in cells
    ] + [""]
