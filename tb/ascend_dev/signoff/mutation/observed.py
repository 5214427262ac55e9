"""The unit as gates and latches, with only what its neighbours may look at as its outputs."""

from pathlib import Path

from amaranth.lib import wiring

from ascend_cosim.bench.runner import BLOCK
from ascend_cosim.sim import verilog

from ..yosys import require_yosys
from .mutants import PLANTED, SELECT, SELECT_BITS

__all__ = ["write_observed"]

_CARGO = ("payload", "flit")

# A deep RAM is left out: what goes to it counts as an output, and it may answer anything.
_RAM_PORTS = """
module ascend_ram #(parameter WIDTH = 1, DEPTH = 1, ADDRESS_BITS = 1, LANES = 1, READS = 1) (
    input clk, rst,
    input [LANES-1:0] write_lanes,
    input [ADDRESS_BITS-1:0] write_address,
    input [WIDTH-1:0] write_data,
    input [READS-1:0] read_enable,
    input [READS*ADDRESS_BITS-1:0] read_address,
    output [READS*WIDTH-1:0] read_data
);
  (* keep, to_ram *) wire [LANES+ADDRESS_BITS+WIDTH-1:0] written =
      |write_lanes ? {write_lanes, write_address, write_data} : 0;
  (* keep, to_ram *) wire [READS*(1+ADDRESS_BITS)-1:0] asked =
      |read_enable ? {read_enable, read_address} : 0;
  (* keep, from_ram *) wire [READS*WIDTH-1:0] given;
  assign read_data = given;
endmodule
"""


def write_observed(block: wiring.Component, graph: Path) -> None:
    """Write the netlist with its mutants as an and-inverter graph, beside its other files."""
    out = graph.parent
    (out / "observed.sv").write_text(_observed(block))
    (out / "ram_ports.sv").write_text(_RAM_PORTS)
    commands = [
        *(f"read_rtlil {PLANTED}", "read_verilog -sv observed.sv", "hierarchy -top observed"),
        *("proc", "flatten -noscopeinfo", "chformal -remove", "opt_clean -purge"),
        *("memory_map", "techmap -map ram_ports.sv"),
        *("expose a:to_ram", "expose -input a:from_ram"),
        # Verilator starts at 0, and takes that for what is undefined.
        *("setundef -zero -undriven -init", "opt_clean -purge", "dffunmap", "formalff -clk2ff"),
        *("techmap", "opt_clean", "aigmap", "write_aiger -ascii -zinit -symbols observed.aag"),
    ]
    require_yosys(out, "observed", commands)
    (out / "observed.aag").replace(graph)


def _observed(block: wiring.Component) -> str:
    """A payload counts only while it is valid."""
    pins = list(verilog.pins(block))
    names = {pin.name for pin in pins}
    ports = ["input clk", "input rst", f"input [{SELECT_BITS - 1}:0] {SELECT}"]
    body, connections = [], [f".{SELECT}({SELECT})"]
    for domain in verilog.domains_of(block):
        connections.append(f".{verilog.clock_name(domain)}(clk)")
        connections.append(f".{verilog.reset_name(domain)}(rst)")
    for pin in pins:
        bits, wire = f"[{len(pin.value) - 1}:0]", pin.name
        ports.append(f"{'input' if pin.is_input else 'output'} {bits} {pin.name}")
        stream, _, member = pin.name.rpartition("__")
        if not pin.is_input and member in _CARGO and f"{stream}__valid" in names:
            wire = f"raw_{pin.name}"
            body.append(f"wire {bits} {wire}; assign {pin.name} = {stream}__valid ? {wire} : 0;")
        connections.append(f".{pin.name}({wire})")
    body.append(f"{BLOCK} dut({', '.join(connections)});")
    return f"module observed({', '.join(ports)});\n  " + "\n  ".join(body) + "\nendmodule\n"
