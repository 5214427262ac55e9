"""A unit's documentation, in Markdown, from its declarations."""

import dataclasses
import inspect
from collections.abc import Iterator
from enum import EnumMeta
from typing import Any

from amaranth import Shape
from amaranth.lib import data

from ascend_hdl.formats.port import Port
from ascend_hdl.lib.pinned import Pinned

from ..sim import verilog

__all__ = ["datasheet"]


def datasheet(module: str, block: Pinned, config: Any, ports: tuple[Port, ...]) -> str:
    lines = [f"# `{module}`", "", inspect.getdoc(block.block) or "", "", "## Parameters", ""]
    lines += _table(
        ("Parameter", "Value"), [(f"`{k}`", str(v)) for k, v in dataclasses.asdict(config).items()]
    )
    lines += ["## Clocks", ""]
    lines += [
        "All clocks are one clock. Each may be gated while its busy output and its reset are low.",
        "Reset is synchronous and active high; wait for `busy` to fall after it.",
        "",
    ]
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
            [(f"`{p.name}`", p.kind.name.lower(), p.about) for p in ports],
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
