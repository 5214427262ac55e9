// The top level that cocotb sees under Verilator. The islands are in verilator_islands.cpp.
module system;
  import "DPI-C" function void cosim_create_islands();
  import "DPI-C" function longint cosim_run_islands(input longint now);
  import "DPI-C" function void cosim_close_waves();

  reg wake /* verilator public_flat_rd */ = 0;
  reg [63:0] elapsed;

  initial begin
    cosim_create_islands();
    forever begin
      elapsed = cosim_run_islands($time);
      if (elapsed != 0) #(elapsed);
      wake = ~wake;
      #1;
    end
  end

  final cosim_close_waves();
endmodule
