`include "calls.svh"

// Gives each domain an edge only while it has work, and hands the turn to Python through `wake`.
// verilator_islands.cpp does the same under Verilator.
module icarus_clocks #(
    parameter BITS = 1  // The clocks of all islands.
) (
    input [BITS-1:0] busy,
    output reg [BITS-1:0] clocks,
    output reg wake
);
  reg [BITS-1:0] ticking;
  reg [63:0] low, high;

  initial begin
    clocks = 0;
    wake = 0;
    forever begin
      if (`COSIM(pause)(busy) != 0) begin
        wake = ~wake;
        #1;
      end else begin
        `COSIM(next_edge)($time, low, high);
        `COSIM(clocks)(ticking);
        #(low) clocks = ticking;
        #(high) clocks = 0;
      end
    end
  end
endmodule
