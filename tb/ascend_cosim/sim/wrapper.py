"""Writes the SystemVerilog that ties the RTL's streams to the runtime's channels.

A ``node`` holds a PE, and a ``plane`` one plane of the switch. Both are islands: their only ports
are ``index``, ``clocks`` and ``active``. All that passes between them goes through the runtime.
"""

from collections.abc import Container

from amaranth.lib import wiring

from ascend_hdl.chip import Chip
from ascend_hdl.config.topology import MAX_PES, PE_BITS, PLANES, Topology
from ascend_hdl.formats.chip import ports_of
from ascend_hdl.lib import axi

from . import verilog
from .channels import SLOTS, Channel, ChannelKind, ChannelTable
from .islands import ISLANDS, Clocks

__all__ = ["channels_of", "icarus_system", "node_module", "plane_module"]

_CREDITS = {ChannelKind.CREDIT_IN, ChannelKind.CREDIT_OUT}
_INTO_RTL = {
    ChannelKind.COMMAND,
    ChannelKind.AXI_R,
    ChannelKind.AXI_B,
    ChannelKind.FLIT_IN,
    ChannelKind.CREDIT_IN,
}
_AXI_STREAMS = {axi.ReadPort: ("ar", "r"), axi.WritePort: ("aw", "w", "b")}


def channels_of(topology: Topology, chip: Chip) -> list[Channel]:
    table = ChannelTable(topology.domains)
    for port in ports_of(chip.config):
        table.add(port.owner, ChannelKind[port.kind.name], port.path)
    for name, member in chip.signature.members.items():
        for stream in _AXI_STREAMS.get(type(member.signature), ()) if member.is_signature else ():
            unit = name.partition("_")[0]
            table.add(unit, ChannelKind[f"AXI_{stream.upper()}"], f"{name}__{stream}")
    for cable in topology.cables:
        at_pe, at_switch = ("transport", cable.pe_port), (cable.plane, cable.switch_port)
        table.add_cable(*((at_pe, at_switch) if cable.to_switch else (at_switch, at_pe)))
    return table.channels


class _Stream:
    """One channel's signals. ``payload`` and ``ready`` are ``None`` where it has none."""

    def __init__(self, channel: Channel, prefix: str, pins: Container[str]) -> None:
        def optional(*suffixes: str) -> str | None:
            names = (f"{prefix}__{suffix}" for suffix in suffixes)
            return next((name for name in names if name in pins), None)

        self.kind, self.slot = channel.kind, channel.number % SLOTS
        self.valid = f"{prefix}__{'credit' if self.kind in _CREDITS else 'valid'}"
        self.payload = None if self.kind in _CREDITS else optional("payload", "flit")
        self.ready = optional("ready")
        self.handshake = self.valid if self.kind in _INTO_RTL else self.ready
        """The one that the wrapper drives."""

    def transfer(self, pe: str, domain: str) -> list[str]:
        """What a rising edge does."""
        is_open, where = f"open[{self.slot}]", f"{pe}, {SLOTS} * ({domain}) + {self.slot}"
        if self.kind not in _INTO_RTL:
            gate = is_open if self.kind == ChannelKind.TRACE else self.ready or "1"
            put = f"if ({self.valid} && {gate}) `COSIM(put)({where}, {self.payload or 0});"
            return [put, f"{self.ready} <= {is_open};"] if self.ready else [put]
        load = f" {self.payload} <= payload;" if self.payload else ""
        taken = f"if ({self.valid} && {self.ready}) `COSIM(taken)({where});"
        return [
            *([taken] if self.kind == ChannelKind.COMMAND else []),
            f"if (!{self.valid} || {self.ready or 1}) begin",
            f"  {self.valid} <= {is_open};",
            f"  if ({is_open}) begin `COSIM(get)({where}, payload);{load} end",
            "end",
        ]


def _process(name: str, clock: str, pe: str, domain: str, streams: list[_Stream]) -> list[str]:
    return [
        f"always @(posedge {clock}) begin : {name}_channels",
        "  // verilator tracing_off",
        "  reg [31:0] open;",
        "  reg [1023:0] payload;",
        "  // verilator tracing_on",
        "  if (rst) begin",
        *(f"    {stream.handshake} <= 0;" for stream in streams if stream.handshake),
        "  end else begin",
        f"    open = `COSIM(open)({pe}, {domain});",
        *(f"    {line}" for stream in streams for line in stream.transfer(pe, domain)),
        "  end",
        "end",
    ]


def _island(
    name: str,
    module: str,
    block: wiring.Component,
    word: Clocks,
    clocks: dict[str, str],
    body: list[str],
) -> str:
    """``block``, with a net for each of its pins; ``body`` drives its inputs."""
    pins = list(verilog.pins(block))
    nets = [
        f"reg [{len(pin.value) - 1}:0] {pin.name} = 0;"
        if pin.is_input
        else f"wire [{len(pin.value) - 1}:0] {pin.name};"
        for pin in pins
        if pin.name != "pe"
    ]
    connections = {pin.name: pin.name for pin in pins} | clocks
    lines = [
        "// Registers, or Verilator would evaluate all the logic behind them at each step.",
        "reg rst = 0;",
        f"reg [{PE_BITS - 1}:0] pe = 0;",
        f"always @(posedge clocks[{word.control}]) begin",
        "  rst <= `COSIM(in_reset)() != 0;",
        "  pe <= index;",
        "end",
        *nets,
        *body,
        f"{module} {module} (",
        ",\n  ".join(f"    .{pin}({net})" for pin, net in connections.items()),
        ");",
    ]
    index, bits = f"[{PE_BITS - 1}:0]", f"[{word.bits - 1}:0]"
    header = f"module {name} (input {index} index, input {bits} clocks, output {bits} active);"
    return "\n".join(
        ['`include "calls.svh"', "", header, *(f"  {x}" for x in lines), "endmodule\n"]
    )


def node_module(topology: Topology, chip: Chip, view: list[str]) -> str:
    pins = {pin.name for pin in verilog.pins(chip)}
    channels, word = channels_of(topology, chip), Clocks.of(topology)
    body = [f"assign active[{word.control}:{len(topology.pe_domains)}] = 0;"]
    clocks: dict[str, str] = {}
    for index, domain in enumerate(topology.pe_domains):
        streams = [_Stream(c, c.name, pins) for c in channels if c.domain == domain]
        causes = [stream.valid for stream in streams]
        if domain in chip.domains:
            causes.append(f"{domain}_busy")
            clocks |= {f"{domain}_clk": f"{domain}_clk", f"{domain}_rst": "rst"}
        body.append(f"wire {domain}_clk = clocks[{index}];")
        body.append(f"assign active[{index}] = {' | '.join(causes) or 0};")
        if streams:
            body += _process(domain, f"{domain}_clk", "pe", str(index), streams)
    return _island("node", "chip", chip, word, clocks, body + view)


def plane_module(topology: Topology, crossbar: wiring.Component, channels: list[Channel]) -> str:
    pins = {pin.name for pin in verilog.pins(crossbar)}
    own = [channel for channel in channels if channel.domain == PLANES[0]]
    domain = f"{topology.domains.index(PLANES[0])} + pe"  # Here `pe` is the number of the plane.
    body, causes = ["wire clk = clocks[0];"], ["busy"]
    for port in range(len(crossbar.rx)):
        streams = [_Stream(channel, f"{channel.name}__{port}", pins) for channel in own]
        causes += [stream.valid for stream in streams]
        body += _process(f"port{port}", "clk", str(port), domain, streams)
    word = Clocks.of(topology)
    body.append(f"assign active = {{{word.bits - 1}'d0, {' | '.join(causes)}}};")
    return _island("plane", "crossbar", crossbar, word, {"clk": "clk", "rst": "rst"}, body)


def icarus_system(topology: Topology) -> str:
    """The top level under Icarus. Its scopes have the names that Verilator's waves have."""
    islands = {f"pe{pe}": ("node", pe) for pe in range(topology.pes)}
    islands |= {name: ("plane", MAX_PES + index) for index, name in enumerate(PLANES)}
    bits = Clocks.of(topology).bits
    lines = [
        "wire wake;",
        f"wire [{ISLANDS * bits - 1}:0] busy, clocks;",
        f"icarus_clocks #({ISLANDS * bits}) icarus_clocks (.*);",
    ]
    dumps = []
    for name, (module, island) in islands.items():
        own, index = f"[{bits * island} +: {bits}]", island % MAX_PES
        ports = f"{PE_BITS}'d{index}, clocks{own}, busy{own}"
        lines.append(f"if (1) begin : {name} {module} {module} ({ports}); end")
        dumps.append(
            f"  if ({f'wave_pes[{index}]' if module == 'node' else 1}) $dumpvars(0, {name});"
        )
    lines += [
        "reg [63:0] wave_pes, wave_from, wave_to;",
        'initial if ($value$plusargs("wave_pes=%h", wave_pes)',
        '    && $value$plusargs("wave_from=%d", wave_from)',
        '    && $value$plusargs("wave_to=%d", wave_to)) begin',
        "  #(wave_from);",
        *dumps,
        "  #(wave_to - wave_from) $dumpoff;",
        "end",
    ]
    return "\n".join(["module system;", *(f"  {line}" for line in lines), "endmodule\n"])
