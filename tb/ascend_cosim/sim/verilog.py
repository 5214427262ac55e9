"""Turns Amaranth components into Verilog that both simulators run correctly.

This is the only module that may use Amaranth's private names.
"""

import os
import warnings
from collections.abc import Iterator
from importlib import resources
from typing import NamedTuple, TypeVar

from amaranth import ClockDomain, ClockSignal, Elaboratable, Instance, Module, ResetSignal, Value
from amaranth.back import verilog
from amaranth.hdl import UnusedElaboratable
from amaranth.hdl._ir import PortDirection
from amaranth.lib import wiring

from ..support import cache
from .rewrite import repair, streamline

__all__ = [
    "Pin",
    "clock_name",
    "domains_of",
    "emit",
    "hand_written",
    "instanced_in",
    "pins",
    "reset_name",
    "unelaborated",
    "with_clock_ports",
]

_Block = TypeVar("_Block", bound=wiring.Component)


class Pin(NamedTuple):
    """One port of a component's Verilog module."""

    name: str
    is_input: bool
    value: Value


def pins(block: wiring.Component) -> Iterator[Pin]:
    """Every port but clocks and resets. A constant, such as an always-high ``ready``, has none."""
    for path, member, value in block.signature.flatten(block):
        value = Value.cast(value)
        if hasattr(value, "name") and len(value):
            yield Pin("__".join(map(str, path)), member.flow == wiring.In, value)


def domains_of(block: wiring.Component) -> tuple[str, ...]:
    """The clock domains of a unit: ``sync``, and ``x`` for each output called ``x_busy``.

    A whole chip has only those, and no ``busy`` of its own.
    """
    members = block.signature.members
    named = tuple(name.removesuffix("_busy") for name in members if name.endswith("_busy"))
    return named if named and "busy" not in members else ("sync", *named)


def unelaborated(block: _Block) -> _Block:
    """Tells Amaranth not to warn that only the ports of this block were used."""
    block._MustUse__silence = True
    return block


def clock_name(domain: str) -> str:
    return "clk" if domain == "sync" else f"{domain}_clk"


def reset_name(domain: str) -> str:
    return "rst" if domain == "sync" else f"{domain}_rst"


def hand_written() -> dict[str, str]:
    """The Verilog files that the RTL instances, by name."""
    files = (resources.files("ascend_hdl") / "lib").iterdir()
    return {file.name: file.read_text() for file in files if file.name.endswith(".v")}


def instanced_in(text: str) -> dict[str, str]:
    """The hand-written files that ``text`` needs. The module in ``x.v`` is ``ascend_x``."""
    files = hand_written().items()
    return {name: file for name, file in files if f"ascend_{name.removesuffix('.v')}" in text}


def with_clock_ports(
    block: wiring.Component, platform: object, domains: tuple[str, ...]
) -> tuple[Module, dict[str, tuple[Value, PortDirection]]]:
    """The block's body and its ports, with a clock and a reset input for each domain."""
    ports = {
        pin.name: (pin.value, PortDirection.Input if pin.is_input else PortDirection.Output)
        for pin in pins(block)
    }
    body = unelaborated(block).elaborate(platform)
    if not isinstance(body, Module):
        inner, body = body, Module()
        body.submodules.body = inner
    for domain in domains:
        clocks = ClockDomain(domain)
        body.domains += clocks
        ports[clock_name(domain)] = (clocks.clk, PortDirection.Input)
        ports[reset_name(domain)] = (clocks.rst, PortDirection.Input)
    return body, ports


def emit(
    block: wiring.Component,
    name: str,
    domains: tuple[str, ...] = ("sync",),
    *,
    locations: bool = False,
) -> dict[str, str]:
    """Verilog sources by file name: module ``name``, its replicas and the hand-written RAMs.

    With ``locations``, attributes name the lines of Amaranth, and so depend on where it is.
    """
    os.environ["AMARANTH_USE_YOSYS"] = "builtin"  # What is on PATH must not change the output.
    library = _Library(locations)
    with warnings.catch_warnings(), cache.housing_other_tools():
        warnings.simplefilter("ignore", UnusedElaboratable)
        library.add(name, block, domains)
    return dict(sorted((library.files | hand_written()).items()))


class _Library:
    """The platform under which each replica becomes one module and many instances."""

    def __init__(self, locations: bool) -> None:
        self._locations = locations
        self.files: dict[str, str] = {}

    def instance(
        self, name: str, block: wiring.Component, domains: tuple[str, ...]
    ) -> Elaboratable:
        if f"{name}.v" in self.files:
            unelaborated(block)  # Its twin stands for it.
        else:
            self.add(name, block, domains)
        ports = [("i" if pin.is_input else "o", pin.name, pin.value) for pin in pins(block)]
        for domain in domains:
            ports.append(("i", clock_name(domain), ClockSignal(domain)))
            ports.append(("i", reset_name(domain), ResetSignal(domain)))
        return Instance(name, *ports)

    def add(self, name: str, block: wiring.Component, domains: tuple[str, ...]) -> None:
        body, ports = with_clock_ports(block, self, domains)
        text = verilog.convert(body, name, self, ports=ports, emit_src=self._locations)
        self.files[f"{name}.v"] = streamline(repair(text))
