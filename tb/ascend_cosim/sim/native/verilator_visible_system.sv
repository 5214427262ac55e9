// The top level under Verilator for a test that reaches into the RTL. Each edge is a step of the
// simulator's time, as in icarus_clocks.sv, which explains the signals.
module system;
  import "DPI-C" function int cosim_islands_pause();
  import "DPI-C" function void cosim_next_edge(input longint now, output longint low, output longint high);
  import "DPI-C" function int cosim_is_cycle(output longint cycle);
  import "DPI-C" function void cosim_tell_the_test();
  import "DPI-C" function void cosim_islands_rise(input longint now);
  import "DPI-C" function void cosim_islands_fall(input longint now);
  import "DPI-C" function void cosim_close_waves();

  reg wake /* verilator public_flat_rd */ = 0;
  reg clk /* verilator public_flat_rd */ = 0;
  reg settled /* verilator public_flat_rd */ = 0;
  reg [63:0] cycle /* verilator public_flat_rd */ = 0;
  reg [63:0] low, high;

  initial
    forever
      if (cosim_islands_pause() != 0) begin
        wake = ~wake;
        #1;
      end else begin
        cosim_next_edge($time, low, high);
        #(low);
        if (cosim_is_cycle(cycle) != 0) begin
          clk = 1;
          cosim_tell_the_test();
          settled = 1;
          cosim_tell_the_test();
        end
        cosim_islands_rise($time);
        #(high);
        clk = 0;
        settled = 0;
        cosim_islands_fall($time);
      end

  final cosim_close_waves();
endmodule
