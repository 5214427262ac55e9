"""Writes the SystemVerilog around the RTL: a node for each PE, and the system that joins them."""

import re
from collections.abc import Iterable

from ascend_hdl.chip import Chip
from ascend_hdl.formats.chip import ports_of
from ascend_hdl.lib import axi

from . import verilog
from .channels import DOMAINS, PLANES, SLOTS, Channel, ChannelKind, ChannelTable

__all__ = ["channels_of", "node_module", "system_module", "verilator_config"]

_INTO_RTL = {
    ChannelKind.COMMAND,
    ChannelKind.AXI_R,
    ChannelKind.AXI_B,
    ChannelKind.CREDIT_TO_PE,
    ChannelKind.LINK_TO_SWITCH,
}
_AXI_STREAMS = {axi.ReadPort: ("ar", "r"), axi.WritePort: ("aw", "w", "b")}
_LINK_PINS = {"valid": 1, "flit": 514, "credit": 1}


def channels_of(chip: Chip) -> list[Channel]:
    table = ChannelTable()
    for port in ports_of(chip.config):
        table.add(port.unit, ChannelKind[port.kind.name], port.path)
    for name, member in chip.signature.members.items():
        for stream in _AXI_STREAMS.get(type(member.signature), ()) if member.is_signature else ():
            unit = name.partition("_")[0]
            table.add(unit, ChannelKind[f"AXI_{stream.upper()}"], f"{name}__{stream}")
    for plane in PLANES:
        to_switch = table.add("uplink", ChannelKind.LINK_TO_SWITCH, f"{plane}_up")
        table.add("uplink", ChannelKind.CREDIT_FROM_SWITCH, f"{plane}_up")
        table.add("transport", ChannelKind.LINK_FROM_PE, f"{plane}_tx", to_switch)
        table.add("transport", ChannelKind.CREDIT_TO_PE, f"{plane}_tx")
    return table.channels


class _Pins:
    """The names of one channel's signals; ``None`` where it has none."""

    def __init__(self, channel: Channel, existing: Iterable[str]) -> None:
        def optional(*suffixes: str) -> str | None:
            names = (f"{channel.name}__{suffix}" for suffix in suffixes)
            return next((name for name in names if name in existing), None)

        is_credit = channel.kind in (ChannelKind.CREDIT_TO_PE, ChannelKind.CREDIT_FROM_SWITCH)
        self.valid = f"{channel.name}__{'credit' if is_credit else 'valid'}"
        self.payload = None if is_credit else optional("payload", "flit")
        self.ready = optional("ready")
        self.driven = [self.valid, self.payload] if channel.kind in _INTO_RTL else [self.ready]


def _transfer(channel: Channel, pins: _Pins) -> list[str]:
    """What a rising edge does on one channel."""
    is_open, where = f"open[{channel.number % SLOTS}]", f"pe, {channel.number}"
    if channel.kind not in _INTO_RTL:
        gate = is_open if channel.kind == ChannelKind.TRACE else pins.ready or "1"
        put = f"if ({pins.valid} && {gate}) `COSIM(put)({where}, {pins.payload or 0});"
        return [put, f"{pins.ready} <= {is_open};"] if pins.ready else [put]
    load = f" {pins.payload} <= payload;" if pins.payload else ""
    taken = f"if ({pins.valid} && {pins.ready}) `COSIM(taken)({where});"
    return [
        *([taken] if channel.kind == ChannelKind.COMMAND else []),
        f"if (!{pins.valid} || {pins.ready or 1}) begin",
        f"  {pins.valid} <= {is_open};",
        f"  if ({is_open}) begin `COSIM(get)({where}, payload);{load} end",
        "end",
    ]


def _domain_process(domain: str, channels: dict[Channel, _Pins]) -> list[str]:
    handshakes = [pins.driven[0] for pins in channels.values() if pins.driven[0]]
    return [
        f"always @(posedge {domain}_clk) begin : {domain}_channels",
        "  reg [31:0] open;",
        "  reg [1023:0] payload;",
        "  if (rst) begin",
        *(f"    {name} <= 0;" for name in handshakes),
        "  end else begin",
        f"    open = `COSIM(open)(pe, {DOMAINS.index(domain)});",
        *(f"    {line}" for item in channels.items() for line in _transfer(*item)),
        "  end",
        "end",
    ]


def _module(name: str, ports: list[str], body: list[str]) -> str:
    lines = ['`include "calls.svh"', "", f"module {name} (", ",\n".join(f"    {p}" for p in ports)]
    return "\n".join([*lines, ");", *(f"  {line}" for line in body), "endmodule", ""])


def _instance(module: str, name: str, connections: dict[str, str]) -> list[str]:
    wires = ",\n".join(f"      .{pin}({net})" for pin, net in connections.items())
    return [f"{module} {name} (\n{wires}\n  );"]


def _switch_side_pins() -> dict[str, tuple[str, int]]:
    """A node's links to (``up``) and from (``rx``) the switch: direction and width by name."""
    return {
        f"{plane}_{link}__{pin}": (
            "output" if (link == "up") != (pin == "credit") else "input",
            bits,
        )
        for plane in PLANES
        for link in ("up", "rx")
        for pin, bits in _LINK_PINS.items()
    }


def node_module(chip: Chip) -> str:
    """One PE, with each of its streams tied to a channel of the runtime."""
    outer = _switch_side_pins()
    widths = {pin.name: len(pin.value) for pin in verilog.pins(chip)}
    connections = {name: name for name in widths}
    widths |= {name: bits for name, (_, bits) in outer.items()}
    channels = {channel: _Pins(channel, widths) for channel in channels_of(chip)}
    driven = {name for pins in channels.values() for name in pins.driven}

    ports = ["input [5:0] pe", "input [7:0] clocks", "input rst", "output [7:0] busy"]
    for name, (direction, bits) in outer.items():
        ports.append(f"{direction} {'reg ' if name in driven else ''}[{bits - 1}:0] {name}")
    body = []
    for name, bits in widths.items():
        if name in driven:
            body.append(
                f"initial {name} = 0;" if name in outer else f"reg [{bits - 1}:0] {name} = 0;"
            )
        elif name not in outer and name != "pe":
            body.append(f"wire [{bits - 1}:0] {name};")
    for index, domain in enumerate(DOMAINS):
        own = {channel: pins for channel, pins in channels.items() if channel.domain == domain}
        causes = [pins.valid for pins in own.values()]
        if domain in chip.domains:
            causes.append(f"{domain}_busy")
            connections |= {f"{domain}_clk": f"{domain}_clk", f"{domain}_rst": "rst"}
        body.append(f"wire {domain}_clk = clocks[{index}];")
        body.append(f"assign busy[{index}] = {' | '.join(causes) or 0};")
        if own:
            body += _domain_process(domain, own)
    return _module("node", ports, body + _instance("chip", "chip", connections))


def system_module(pes: int) -> str:
    """``pes`` nodes around the two planes of the switch."""
    body = [
        "wire rst, wake;",
        f"wire [{8 * pes - 1}:0] pe_busy, pe_clocks;",
        "wire [1:0] switch_busy, switch_clocks;",
        f"clock_gates #(.PES({pes})) clock_gates (.*);",
    ]
    outer = _switch_side_pins()
    for pe in range(pes):
        body += [f"wire [{bits - 1}:0] pe{pe}_{name};" for name, (_, bits) in outer.items()]
        own = f"[{8 * pe} +: 8]"
        common = {
            "pe": f"6'd{pe}",
            "rst": "rst",
            "clocks": f"pe_clocks{own}",
            "busy": f"pe_busy{own}",
        }
        body += _instance("node", f"pe{pe}", common | {name: f"pe{pe}_{name}" for name in outer})
    for index, plane in enumerate(PLANES):
        links = {
            f"{side}__{pe}__{pin}": f"pe{pe}_{plane}_{link}__{pin}"
            for pe in range(pes)
            for side, link in (("rx", "up"), ("tx", "rx"))
            for pin in _LINK_PINS
        }
        if pes > 1:
            common = {
                "clk": f"switch_clocks[{index}]",
                "rst": "rst",
                "busy": f"switch_busy[{index}]",
            }
            body += _instance("crossbar", f"{plane}_switch", common | links)
        else:  # A lone PE has nobody to talk to.
            inputs = (name for name, (way, _) in outer.items() if way == "input" and plane in name)
            body += [f"assign pe0_{name} = 0;" for name in inputs]
            body.append(f"assign switch_busy[{index}] = 0;")
    body += [
        "`ifndef VERILATOR",
        'initial if ($test$plusargs("waves")) $dumpvars(0, system);',
        "`endif",
    ]
    return _module("system", [], body)


def verilator_config(files: dict[str, str]) -> str:
    """Keeps each replica a module with real ports, so that all its instances share one C++ body."""
    lines = ["`verilator_config", 'public_flat_rd -module "system" -var "wake"']
    for name, text in files.items():
        module = name.removesuffix(".v")
        if found := re.search(rf"(?m)^module {module}\((.*?)\);", text, re.S):
            ports = (port.strip() for port in found[1].split(","))
            lines.append(f'no_inline -module "{module}"')
            lines += [
                f'public_flat_rd -module "{module}" -var "{port}"'
                for port in ports
                if not port.endswith(("clk", "rst"))
            ]
    return "\n".join([*lines, ""])
