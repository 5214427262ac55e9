"""Writes the SystemVerilog that ties the RTL's streams to the runtime's channels.

A ``node`` holds a PE, and a ``plane`` one plane of the switch. Both are islands: their only ports
are ``index``, ``clocks`` and ``active``. All that passes between them goes through the runtime.
Under Verilator a PE is several nodes, one for each unit, with further ports for their ``Joins``.
There the node of die 0's unit is instanced for die 1 too, and the top bit of ``index`` tells it so.
"""

from collections.abc import Container, Sequence
from itertools import product
from typing import NamedTuple

from ascend_hdl.config.topology import MAX_PES, PE_BITS, PLANES, Topology
from ascend_hdl.formats.chip import ports_of
from ascend_hdl.lib import axi

from . import verilog
from .channels import SLOTS, Channel, ChannelKind, ChannelTable, banks_of
from .islands import ISLANDS, Clocks
from .joins import Joins
from .units import Island, Unit

__all__ = ["Extras", "channels_of", "icarus_system", "node_module", "plane_module"]

_CREDITS = {ChannelKind.CREDIT_IN, ChannelKind.CREDIT_OUT}
_INTO_RTL = {
    ChannelKind.COMMAND,
    ChannelKind.AXI_R,
    ChannelKind.AXI_B,
    ChannelKind.FLIT_IN,
    ChannelKind.CREDIT_IN,
}
_AXI_STREAMS = {axi.ReadPort: ("ar", "r"), axi.WritePort: ("aw", "w", "b")}


class Extras(NamedTuple):
    """What a wrapper holds besides its units and their channels."""

    beside: dict[str, list[str]]
    """By label, for each unit that has a reference beside it."""
    view: list[str]
    joins: Joins | None


def channels_of(topology: Topology, node: Island) -> list[Channel]:
    table = ChannelTable(topology)
    for port in ports_of(topology.chip):
        table.add(port.owner, ChannelKind[port.kind.name], port.path)
    for name, member in node.block.signature.members.items():
        for stream in _AXI_STREAMS.get(type(member.signature), ()) if member.is_signature else ():
            unit, kind = name.partition("_")[0], ChannelKind[f"AXI_{stream.upper()}"]
            beat_bytes = member.signature.beat["data"].width // 8
            table.add(unit, kind, f"{name}__{stream}", beat_bytes=beat_bytes)
    flit_bytes = topology.chip.transport.data_bytes
    for cable in topology.cables:
        at_pe = f"{cable.plane}_links", f"{cable.pe_port}__0"
        at_switch = cable.plane, cable.switch_port
        ends = (at_pe, at_switch) if cable.to_switch else (at_switch, at_pe)
        table.add_cable(*ends, flit_bytes)
    for plane, link in product(PLANES, topology.direct_links):
        sender, receiver = ((f"{plane}_links", f"{plane}_{end}__{link}") for end in ("tx", "rx"))
        table.add_cable(sender, receiver, flit_bytes, link)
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

    def transfer(self, pe: str, bank: str, handshakes: str) -> list[str]:
        """What a rising edge does, before any new offer is made.

        It reads its own handshake from the register, since a test may have forced the net.
        """
        where, own = f"{pe}, {SLOTS} * ({bank}) + {self.slot}", f"{handshakes}[{self.slot}]"
        if self.kind not in _INTO_RTL:
            ready = own if self.ready else "1"
            gate = f"open[{self.slot}]" if self.kind == ChannelKind.TRACE else ready
            return [f"if ({self.valid} && {gate}) `COSIM(put)({where}, {self.payload or 0});"]
        taken = f"`COSIM(taken)({where});" if self.kind == ChannelKind.COMMAND else ";"
        if not self.ready:
            return []
        return [f"if ({own}) if ({self.ready}) {taken} else held[{self.slot}] = 1;"]


class _Bank(NamedTuple):
    """Streams that one process serves. Its handshakes are the bits of one register, by slot."""

    name: str
    streams: list[_Stream]
    clock: str
    pe: str
    number: str

    @property
    def causes(self) -> list[str]:
        """What asks for another edge."""
        offers = (each.valid for each in self.streams if each.kind not in _INTO_RTL)
        return [f"(|({self.name}_handshakes & {self._into_rtl}))", *offers]

    @property
    def _into_rtl(self) -> str:
        return f"32'h{sum(1 << each.slot for each in self.streams if each.kind in _INTO_RTL):x}"

    def process(self) -> list[str]:
        """It calls ``get`` in one place, since Verilator clears a buffer for each at every edge."""
        name, streams, clock, pe, number = self
        handshakes = f"{name}_handshakes"
        loads = [each for each in streams if each.kind in _INTO_RTL and each.payload]
        return [
            f"reg [31:0] {handshakes} = 0;",
            *(f"assign {s.handshake} = {handshakes}[{s.slot}];" for s in streams if s.handshake),
            f"always @(posedge {clock}) begin : {name}_channels",
            "  reg [31:0] open, held, wanted, slot;",
            "  reg [1023:0] payload;",
            "  if (rst) begin",
            f"    {handshakes} <= 0;",
            "  end else begin",
            f"    open = `COSIM(open)({pe}, {number});",
            "    held = 0;",
            *(f"    {line}" for s in streams for line in s.transfer(pe, number, handshakes)),
            f"    {handshakes} <= open | held;",
            f"    wanted = open & ~held & {self._into_rtl};",
            "    while (wanted != 0) begin",
            "      slot = $clog2(wanted & -wanted);",
            "      wanted &= wanted - 1;",
            f"      `COSIM(get)({pe}, {SLOTS} * ({number}) + slot, payload);",
            *(f"      if (slot == {each.slot}) {each.payload} <= payload;" for each in loads),
            "    end",
            "  end",
            "end",
        ]


class _Edge(NamedTuple):
    """What drives an island's pins."""

    clocks: list[str]
    banks: list[_Bank]
    active: list[str]


def _island(
    name: str, island: Island, units: Sequence[Unit], word: Clocks, edge: _Edge, extras: Extras
) -> str:
    """``units``, with a net for each of their pins."""
    nets = {}
    for unit in units:
        for net, bits in unit.widths(inputs=True).items():
            if net != "pe" and net in island.pins and island.pins[net].is_input:
                nets[net] = f"reg [{bits - 1}:0] {net} = 0;"
        nets |= {n: f"wire [{bits - 1}:0] {n};" for n, bits in unit.widths(inputs=False).items()}
        if unit.label in extras.beside:
            nets |= {d: f"wire {d}_reference_busy;" for d in unit.domains.values()}
    streams = (stream for bank in edge.banks for stream in bank.streams)
    nets |= {each.handshake: f"wire {each.handshake};" for each in streams if each.handshake}
    index, clocks = f"[{PE_BITS}:0]", f"[{word.bits - 1}:0]"
    ports = [f"input {index} index", f"input {clocks} clocks", f"output {clocks} active"]
    joined = []
    if extras.joins:
        only = units[0].label if units else ""
        ports, joined = ports + extras.joins.ports(only), extras.joins.lines(only)
    instances = [verilog.instance_of(unit.module, unit.instance, unit.nets) for unit in units]
    lines = [
        "// Registers, or Verilator would evaluate all the logic behind them at each step.",
        "reg rst = 0;",
        f"reg [{PE_BITS - 1}:0] pe = 0;",
        "reg die = 0;",
        f"always @(posedge clocks[{word.control}]) begin",
        "  rst <= `COSIM(in_reset)() != 0;",
        "  {die, pe} <= index;",
        "end",
        *nets.values(),
        *joined,
        *edge.clocks,
        *(line for bank in edge.banks for line in bank.process()),
        *edge.active,
        "// verilator tracing_on",
        *(_scope("chip", instances) if name == "node" else instances),
        *(line for each in extras.beside.values() for line in each),
        *_scope("view", extras.view),
    ]
    # The wrapper's own nets stay out of the waves, since each model of a PE would repeat them.
    head = [
        '`include "calls.svh"',
        "// verilator tracing_off",
        f"module {name} ({', '.join(ports)});",
    ]
    return "\n".join([*head, *(f"  {line}" for line in lines), "endmodule\n"])


def _scope(name: str, lines: list[str]) -> list[str]:
    return [f"if (1) begin : {name}", *(f"  {line}" for line in lines), "end"] if lines else []


def node_module(
    topology: Topology, node: Island, units: Sequence[Unit], channels: list[Channel], extras: Extras
) -> str:
    word, edge = Clocks.of(topology), _Edge([], [], [])
    active = ["1'b0"] * word.bits
    for unit in units:
        for domain in unit.domains.values():
            index = topology.pe_domains.index(domain)
            causes = [
                f"{domain}_busy",
                *[f"{domain}_reference_busy"] * (unit.label in extras.beside),
            ]
            edge.clocks.append(f"wire {domain}_clk = clocks[{index}];")
            for number, (bank, clock) in enumerate(banks_of(topology).items()):
                streams = [_Stream(c, c.name, node.pins) for c in channels if c.bank == bank]
                if clock == domain and streams:
                    own = f"{number} + {len(unit.domains)} * die" if extras.joins else str(number)
                    edge.banks.append(_Bank(bank, streams, f"{domain}_clk", "pe", own))
                    causes += edge.banks[-1].causes
            active[index] = " | ".join(causes)
    edge.active.extend(f"assign active[{n}] = {causes};" for n, causes in enumerate(active))
    return _island("node", node, units, word, edge, extras)


def plane_module(topology: Topology, plane: Island, channels: list[Channel], extras: Extras) -> str:
    own = [channel for channel in channels if channel.bank == PLANES[0]]
    bank = f"{topology.domains.index(PLANES[0])} + pe"  # Here `pe` is the number of the plane.
    edge = _Edge(["wire clk = clocks[0];"], [], [])
    causes = ["busy", *["sync_reference_busy"] * len(extras.beside)]
    for port in range(topology.switch_ports):
        streams = [_Stream(channel, f"{channel.name}__{port}", plane.pins) for channel in own]
        edge.banks.append(_Bank(f"port{port}", streams, "clk", str(port), bank))
        causes += edge.banks[-1].causes
    word = Clocks.of(topology)
    edge.active.append(f"assign active = {{{word.bits - 1}'d0, {' | '.join(causes)}}};")
    return _island("plane", plane, plane.units, word, edge, extras)


def icarus_system(topology: Topology, *, visible: bool) -> str:
    """The top level under Icarus. Its scopes have the names that Verilator's waves have."""
    islands = {f"pe{pe}": ("node", pe) for pe in range(topology.pes)}
    islands |= {name: ("plane", MAX_PES + index) for index, name in enumerate(PLANES)}
    bits = Clocks.of(topology).bits
    lines = [
        "wire wake, clk, settled;",
        "wire [63:0] cycle;",
        f"wire [{ISLANDS * bits - 1}:0] busy, clocks;",
        f"icarus_clocks #({ISLANDS * bits}, {int(visible)}) icarus_clocks (.*);",
    ]
    dumps = []
    for name, (module, island) in islands.items():
        own, index = f"[{bits * island} +: {bits}]", island % MAX_PES
        ports = f"{PE_BITS + 1}'d{index}, clocks{own}, busy{own}"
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
