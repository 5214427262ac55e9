// A block RAM with no initial contents: one write port with lanes, and READS read ports.
// Data comes one cycle after its address. A read of the row being written gives the old data.
module ascend_ram #(
    parameter WIDTH = 8,
    parameter DEPTH = 2,
    parameter ADDRESS_BITS = 1,
    parameter LANES = 1,
    parameter READS = 1
) (
    input clk,
    input rst,
    input [LANES-1:0] write_lanes,
    input [ADDRESS_BITS-1:0] write_address,
    input [WIDTH-1:0] write_data,
    input [READS-1:0] read_enable,
    input [READS*ADDRESS_BITS-1:0] read_address,
    output reg [READS*WIDTH-1:0] read_data
);
  localparam LANE = WIDTH / LANES;

  reg [WIDTH-1:0] rows[0:DEPTH-1];
  integer lane, port;

`ifdef SYNTHESIS
  always @(posedge clk) begin
    for (port = 0; port < READS; port = port + 1)
      if (read_enable[port])
        read_data[port*WIDTH+:WIDTH] <= rows[read_address[port*ADDRESS_BITS+:ADDRESS_BITS]];
    for (lane = 0; lane < LANES; lane = lane + 1)
      if (write_lanes[lane]) rows[write_address][lane*LANE+:LANE] <= write_data[lane*LANE+:LANE];
  end
`else
  // In simulation, what has not been written since reset reads as 0, so that a run depends neither
  // on the simulator nor on the run before it. Each row has a stamp, which spares a clearing loop.
  reg [31:0] stamps[0:DEPTH-1];
  reg [31:0] epoch = 1;
  reg [ADDRESS_BITS-1:0] address;
  reg [WIDTH-1:0] row;

  always @(posedge clk) begin
    for (port = 0; port < READS; port = port + 1)
      if (read_enable[port]) begin
        address = read_address[port*ADDRESS_BITS+:ADDRESS_BITS];
        read_data[port*WIDTH+:WIDTH] <= stamps[address] === epoch ? rows[address] : 0;
      end
    if (rst) begin
      epoch = epoch + 1;
      read_data <= 0;
    end else if (|write_lanes) begin
      row = write_data;
      if (!(&write_lanes))
        for (lane = 0; lane < LANES; lane = lane + 1)
          if (!write_lanes[lane])
            row[lane*LANE+:LANE] =
                stamps[write_address] === epoch ? rows[write_address][lane*LANE+:LANE] : 0;
      rows[write_address] = row;
      stamps[write_address] = epoch;
    end
  end
`endif
endmodule
