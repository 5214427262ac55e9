// The runtime's calls (runtime.h): DPI functions on Verilator, system tasks on Icarus.
`ifndef COSIM_CALLS
`define COSIM_CALLS
`ifdef VERILATOR
`define COSIM(name) cosim_``name
import "DPI-C" function int cosim_in_reset();
import "DPI-C" function int cosim_open(input int pe, input int domain);
import "DPI-C" function void cosim_put(input int pe, input int channel, input bit [1023:0] payload);
import "DPI-C" function void cosim_get(input int pe, input int channel, output bit [1023:0] payload);
import "DPI-C" function void cosim_incoming(input int run, output bit [1023:0] words);
import "DPI-C" function void cosim_taken(input int pe, input int channel);
import "DPI-C" function void cosim_note(output bit [1023:0] note);
import "DPI-C" function void cosim_broken(input string what);
import "DPI-C" function int cosim_promise(input string what);
import "DPI-C" function void cosim_waiting(input int promise, input bit waiting);
`else
`define COSIM(name) $cosim_``name
`endif
// The body of ascend_promise: the runtime knows when the whole system has come to a stop.
`define ASCEND_PROMISE_WATCHER(rule, level) \
  integer number = -1; \
  initial number = `COSIM(promise)($sformatf("%m\t\t%0s", rule)); \
  always @* `COSIM(waiting)(number, level);
`endif
