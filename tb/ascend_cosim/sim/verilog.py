"""Turns Amaranth components into Verilog that both simulators run correctly.

Only this module and ``lazy.netlist`` may use Amaranth's private names.
"""

import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from importlib import resources
from typing import Any, NamedTuple, TypeVar

from amaranth import ClockDomain, ClockSignal, Elaboratable, Instance, Module, ResetSignal, Value
from amaranth._toolchain import yosys
from amaranth.back import verilog
from amaranth.hdl import Fragment, UnusedElaboratable, _ast, _ir, _nir
from amaranth.hdl._ir import PortDirection
from amaranth.lib import wiring

from ..support import cache
from .lazy import NotLazy, read_netlist, write_module
from .rewrite import repair, streamline

__all__ = [
    "NotOnlyWires",
    "Pin",
    "clock_name",
    "domains_of",
    "emit",
    "hand_written",
    "instance_of",
    "instanced_in",
    "joined_replicas",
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
    forceable: bool = False,
    lazy: bool = False,
) -> dict[str, str]:
    """Verilog sources by file name: module ``name``, its replicas and the hand-written RAMs.

    With ``locations``, attributes name the lines of Amaranth, and so depend on where it is.
    In a ``forceable`` design, each signal is a net of its own, under its own name.
    A ``lazy`` one is quick under Verilator, and keeps no names but its ports'.
    """
    os.environ["AMARANTH_USE_YOSYS"] = "builtin"  # What is on PATH must not change the output.
    library = _Library(locations, lazy)
    nets = _a_net_for_each_signal() if forceable else nullcontext()
    with warnings.catch_warnings(), cache.housing_other_tools(), nets:
        warnings.simplefilter("ignore", UnusedElaboratable)
        library.add(name, block, domains)
    return dict(sorted((library.files | hand_written()).items()))


@contextmanager
def _a_net_for_each_signal() -> Iterator[None]:
    """Amaranth makes ``a.eq(b)`` one net with two names, so forcing ``a`` would change nothing.

    Here each signal comes out of a buffer. That of a port is in the port's own component, even if
    it is an input, so the parent too reads what a test forces there.
    """
    from unittest import mock

    assign_names, emit_undriven = _ir.Design._assign_names, _ir.NetlistEmitter.emit_undriven
    run_yosys, owners = yosys._BuiltinYosys.run, _ast.SignalDict()

    def named_by_their_owners(design: Any, fragment: Any, hierarchy: Any) -> None:
        """Or a child's port may take the name of its parent's port, signal or submodule."""
        if fragment is design.fragment:
            owners.update((pin, each) for each in design.fragments for pin in _ports_of(each))
            owners.update((port, fragment) for _, port, _ in design.ports)
        info = design.fragments[fragment]
        names = (*_ports_of(fragment), *(each for each in info.used_signals if each not in owners))
        info.used_signals = _ast.SignalDict((signal, None) for signal in names)
        assign_names(design, fragment, hierarchy)

    def buffered(emitter: Any) -> None:
        """This is the last step of making a netlist, so every signal has its source by then."""
        emit_undriven(emitter)
        sources = emitter.netlist.connections
        for signal, nets in emitter.netlist.signals.items():
            if (home := _home_of_buffer(emitter, signal, owners.get(signal))) is not None:
                value, zeros = _nir.Value(map(sources.get, nets)), _nir.Value.zeros(len(nets))
                buffer = emitter.emit_operator(home, "|", value, zeros, src_loc=signal.src_loc)
                sources.update(zip(nets, buffer, strict=True))

    def unoptimised(arguments: list[str], script: str = "", **options: Any) -> Any:
        """Or Yosys would take the buffers out again."""
        return run_yosys(arguments, script.replace("\nproc ", "\nproc -noopt "), **options)

    with (
        mock.patch.object(yosys._BuiltinYosys, "run", unoptimised),
        mock.patch.object(_ir.Design, "_assign_names", named_by_their_owners),
        mock.patch.object(_ir.NetlistEmitter, "emit_undriven", buffered),
    ):
        yield


def _home_of_buffer(emitter: Any, signal: Any, owner: Any) -> int | None:
    """The number of a module. An input of the design, or a register there, needs no buffer."""
    design, modules = emitter.design, emitter.fragment_module_idx
    is_input = any(port is signal and way is PortDirection.Input for _, port, way in design.ports)
    if is_input or not (signal.name and len(signal)):
        return None
    drivers = list(emitter.drivers.get(signal, {}).values())
    home = drivers[0].module_idx if drivers else modules.get(design.signal_lca.get(signal))
    home = modules.get(owner, home)
    is_register = drivers and all(each.domain and each.module_idx == home for each in drivers)
    return None if is_register else home


def _ports_of(fragment: Any) -> list[Any]:
    blocks = (each for each in fragment.origins or () if isinstance(each, wiring.Component))
    values = (pin.value for block in blocks for pin in pins(block))
    return [value for value in values if isinstance(value, _ast.Signal)]


def instance_of(module: str, name: str, nets: Mapping[str, str]) -> str:
    return f"{module} {name} ({', '.join(f'.{pin}({net})' for pin, net in nets.items())});"


class NotOnlyWires(Exception):
    """A block that should only join others does more."""


def joined_replicas(
    block: wiring.Component, domains: tuple[str, ...]
) -> dict[str, tuple[wiring.Component, dict[str, str]]]:
    """Each replica in ``block`` by its instance's name, with its pins' nets. None is elaborated.

    A net has the name of the pin of ``block`` that it is, or else that of its driver.
    """
    library = _Hollow(locations=False)
    body, ports = with_clock_ports(block, library, domains)
    top, *cells = _ir.build_netlist(Fragment.get(body, library), ports).cells
    for cell in cells:
        if not isinstance(cell, _nir.Instance):
            raise NotOnlyWires("it has logic at {}:{}".format(*cell.src_loc))

    def driven(number: int, pins: dict[str, tuple[int, int]]) -> dict[str, Any]:
        return {
            pin: _nir.Value(_nir.Net.from_cell(number, start + bit) for bit in range(width))
            for pin, (start, width) in pins.items()
        }

    outputs = {cell.name: driven(number, cell.ports_o) for number, cell in enumerate(cells, 1)}
    names = {net: f"{name}_{pin}" for name, own in outputs.items() for pin, net in own.items()}
    names |= {net: pin for pin, net in (driven(0, top.ports_i) | top.ports_o).items()}
    replicas = {}
    for cell in cells:
        nets = cell.ports_i | outputs[cell.name]
        for pin, net in nets.items():
            if net not in names:
                raise NotOnlyWires(f"no one pin drives {pin} of {cell.name}")
        replicas[cell.name] = library.blocks[cell.type], {p: names[n] for p, n in nets.items()}
    return replicas


class _Library:
    """The platform under which each replica becomes one module and many instances."""

    def __init__(self, locations: bool, lazy: bool = False) -> None:
        self._locations, self._lazy = locations, lazy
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
        design = Fragment.get(body, self).prepare(ports, hierarchy=(name,))
        if self._lazy:
            with suppress(NotLazy):  # Such as for a Print that a user has added.
                read = read_netlist(_ir.build_netlist(design), list(map(reset_name, domains)))
                self.files[f"{name}.v"] = write_module(name, read)
                return
        text, _ = verilog.convert_fragment(design, name=name, emit_src=self._locations)
        self.files[f"{name}.v"] = streamline(repair(text))


class _Hollow(_Library):
    """The platform under which a replica is only an instance."""

    def __init__(self, locations: bool) -> None:
        super().__init__(locations)
        self.blocks: dict[str, wiring.Component] = {}

    def add(self, name: str, block: wiring.Component, domains: tuple[str, ...]) -> None:
        self.blocks[name] = unelaborated(block)
