// The runtime's calls (runtime.h): DPI functions on Verilator, system tasks on Icarus.
`ifndef COSIM_CALLS
`define COSIM_CALLS
`ifdef VERILATOR
`define COSIM(name) cosim_``name
import "DPI-C" function int cosim_in_reset();
import "DPI-C" function int cosim_open(input int pe, input int domain);
import "DPI-C" function void cosim_put(input int pe, input int channel, input bit [1023:0] payload);
import "DPI-C" function void cosim_get(input int pe, input int channel, output bit [1023:0] payload);
import "DPI-C" function void cosim_taken(input int pe, input int channel);
`else
`define COSIM(name) $cosim_``name
`endif
`endif
