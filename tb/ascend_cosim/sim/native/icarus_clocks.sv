`include "calls.svh"

// Gives each domain an edge only while it has work, and hands the turn to Python through `wake`.
// verilator_islands.cpp does the same under Verilator.
module icarus_clocks #(
    parameter BITS = 1,  // The clocks of all islands.
    parameter VISIBLE = 0  // Whether a test reaches into the RTL, and so needs the last three ports.
) (
    input [BITS-1:0] busy,
    output reg [BITS-1:0] clocks,
    output reg wake,
    output reg clk = 0,  // Rises in every cycle, just before the domains' clocks.
    output reg settled = 0,  // Rises between the two, once what was forced at `clk` has spread.
    output reg [63:0] cycle = 0  // Of the run, or 0 outside one.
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
      end else if (VISIBLE) begin
        `COSIM(next_edge)($time, low, high);
        #(low);
        if (`COSIM(is_cycle)(cycle) != 0) begin
          #0 clk = 1;
          #0 settled = 1;
          #0;
        end
        `COSIM(take_busy)(busy);
        `COSIM(clocks)(ticking);
        clocks = ticking;
        #(high) {clocks, clk, settled} = 0;
      end else begin
        `COSIM(next_edge)($time, low, high);
        `COSIM(clocks)(ticking);
        #(low) clocks = ticking;
        #(high) clocks = 0;
      end
    end
  end
endmodule
