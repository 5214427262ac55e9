// A rule that something happens in the end: `waiting` must not stay high for ever.
// How long is too long depends on the memory and the links round the unit. So define
// ASCEND_PATIENCE as a number of cycles, or ASCEND_PROMISE_WATCHER as a watcher of your own.
module ascend_promise #(
    parameter RULE = ""
) (
    input clk,
    input rst,
    input waiting
);
`ifdef ASCEND_PROMISE_WATCHER
  `ASCEND_PROMISE_WATCHER(RULE, waiting)
`elsif ASCEND_PATIENCE
  reg [31:0] waited;
  always @(posedge clk) begin
    waited <= waiting && !rst ? waited + 1 : 0;
    if (!rst && waited == `ASCEND_PATIENCE) $fatal(1, "%0s", RULE);
  end
`else
  wire unused = &{clk, rst, waiting, |RULE};
`endif
endmodule
