// The transactions that a unit has made on one stream, and the reference beside it has not yet.
module cosim_follower #(
    parameter BITS = 1
) (
    input clk,
    input rst,
    input [63:0] now,
    input led,  // The unit makes a transaction, with `payload`.
    input [BITS-1:0] payload,
    input followed,  // The reference makes one.
    output behind,
    output ahead,
    output [63:0] since,  // When the unit made the oldest that is missed; all ones if none is.
    output [BITS-1:0] missed
);
  localparam INDEX_BITS = 14;
  reg [31:0] leads = 0, follows = 0;
  reg [63:0] times[1 << INDEX_BITS];
  reg [BITS-1:0] payloads[1 << INDEX_BITS];
  wire signed [31:0] lead = leads - follows;

  assign behind = lead > 0;
  assign ahead = lead < 0;
  assign since = behind ? times[follows[INDEX_BITS-1:0]] : ~64'd0;
  assign missed = payloads[follows[INDEX_BITS-1:0]];

  always @(posedge clk) begin
    leads <= rst ? 0 : leads + led;
    follows <= rst ? 0 : follows + followed;
    if (led) begin
      times[leads[INDEX_BITS-1:0]] <= now;
      payloads[leads[INDEX_BITS-1:0]] <= payload;
    end
  end
endmodule
