`include "calls.svh"

// Gives each domain an edge only while it has work, and hands the turn to Python through `wake`.
module clock_gates #(parameter PES = 1) (
    input [8*PES-1:0] pe_busy,
    input [1:0] switch_busy,
    output reg [8*PES-1:0] pe_clocks,
    output reg [1:0] switch_clocks,
    output reg rst,
    output reg wake
);
  reg [8*PES-1:0] in_use = 0;
  reg [1023:0] due;
  reg control_clock = 0;
  reg [63:0] low, high;

  initial begin
    pe_clocks = 0;
    switch_clocks = 0;
    wake = 0;
    forever begin
      if (`COSIM(pause)(|{pe_busy & in_use, switch_busy}) != 0) begin
        wake = ~wake;
        #1;
      end else begin
        `COSIM(phases)($time, low, high);
        #(low);
        `COSIM(due)(due);
        // One assignment, so that every edge of a cycle sees the values from before it.
        {control_clock, switch_clocks, pe_clocks} =
            {due[514], due[513:512] | switch_busy, due[8*PES-1:0] | pe_busy & in_use};
        #(high);
        {control_clock, switch_clocks, pe_clocks} = 0;
      end
    end
  end

  // Not set by the process above: Verilator would evaluate all logic behind `rst` at each step.
  always @(posedge control_clock) begin
    rst <= `COSIM(in_reset)() != 0;
    in_use <= ~({8*PES{1'b1}} << 8 * `COSIM(pes)());
  end
endmodule
