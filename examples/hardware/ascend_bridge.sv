// A hand-written bridge that routes an access in one cycle, where ours takes two:
//   ascend-cosim run allgather --replace bridge=examples/hardware/ascend_bridge.sv --compare bridge
// docs/hardware/transport.md has its rules, and `ascend-cosim export bridge` lists its pins.
module ascend_bridge (
    input logic clk, rst,
    input logic [5:0] pe,
    output logic busy,

    input logic window_valid,
    output logic window_ready,
    input logic [47:0] window_base,
    input logic [5:0] window_stride_log2,
    input logic [6:0] window_pes,

    input logic access_valid, access_inline,
    output logic access_ready,
    input logic [7:0] access_id, access_flow,
    input logic [1:0] access_kind,
    input logic [47:0] access_core_address, access_address,
    input logic [28:0] access_length,
    input logic [5:0] access_reduce,
    input logic [63:0] access_immediate, access_compare,

    output logic transfers_request_valid,
    input logic transfers_request_ready,
    output logic [7:0] transfers_request_id, transfers_request_flow,
    output logic [1:0] transfers_request_operation,
    output logic [5:0] transfers_request_peer, transfers_request_reduce,
    output logic [103:0] transfers_request_local, transfers_request_remote,
    output logic [28:0] transfers_request_length,
    output logic [63:0] transfers_request_immediate, transfers_request_compare,
    output logic [115:0] transfers_request_register,

    input logic transfers_completion_valid,
    output logic transfers_completion_ready,
    input logic [7:0] transfers_completion_id,
    input logic [2:0] transfers_completion_status,
    input logic [63:0] transfers_completion_value,

    output logic reply_valid, done_valid,
    output logic [7:0] reply_id, done_id,
    output logic [2:0] reply_status, done_status,
    output logic [63:0] reply_value,

    output logic issued_valid, issued_inline,
    output logic [7:0] issued_id,
    output logic [1:0] issued_kind,
    output logic [5:0] issued_peer, issued_reduce,
    output logic [47:0] issued_core_address, issued_address,
    output logic [28:0] issued_length
);
  localparam logic [1:0] MEMORY = 0, IMMEDIATE = 2;
  localparam logic [2:0] REMOTE_UNMAPPED = 4;

  logic [47:0] base, core_address, address;
  logic [5:0] stride_log2;
  logic [6:0] pes;
  logic held, absent, is_inline;

  wire [47:0] stride = (access_address - base) >> stride_log2;
  wire in_window = access_address >= base && stride < 64 && pes != 0;
  // An access to a PE that is not there is answered here, when no completion needs the reply.
  wire leaves = held && (absent ? !transfers_completion_valid : transfers_request_ready);

  assign window_ready = 1;
  assign access_ready = !held || leaves;
  assign transfers_request_valid = held && !absent;
  assign transfers_request_local = is_inline ? {102'd0, IMMEDIATE} : {54'd0, core_address, MEMORY};
  assign transfers_request_remote = {54'd0, address, MEMORY};
  assign transfers_request_register = 0;
  assign transfers_completion_ready = 1;
  assign {done_valid, done_id, done_status} = {reply_valid, reply_id, reply_status};
  assign busy = window_valid | access_valid | transfers_completion_valid | held | issued_valid | reply_valid;

  always_ff @(posedge clk) begin
    if (window_valid) {base, stride_log2, pes} <= {window_base, window_stride_log2, window_pes};

    if (access_ready) held <= access_valid;
    if (access_valid && access_ready) begin
      absent <= in_window && stride[6:0] >= pes;
      {is_inline, core_address, address} <= {access_inline, access_core_address, access_address};
      transfers_request_peer <= in_window ? stride[5:0] : pe;
      transfers_request_id <= access_id;
      transfers_request_flow <= access_flow;
      transfers_request_operation <= access_kind;
      transfers_request_length <= access_length;
      transfers_request_reduce <= access_reduce;
      transfers_request_immediate <= access_immediate;
      transfers_request_compare <= access_compare;
    end

    issued_valid <= leaves;
    {issued_inline, issued_core_address, issued_address} <= {is_inline, core_address, address};
    issued_id <= transfers_request_id;
    issued_kind <= transfers_request_operation;
    issued_peer <= transfers_request_peer;
    issued_length <= transfers_request_length;
    issued_reduce <= transfers_request_reduce;

    reply_valid <= transfers_completion_valid || (leaves && absent);
    reply_id <= transfers_completion_valid ? transfers_completion_id : transfers_request_id;
    reply_status <= transfers_completion_valid ? transfers_completion_status : REMOTE_UNMAPPED;
    reply_value <= transfers_completion_valid ? transfers_completion_value : 0;

    if (rst) {held, issued_valid, reply_valid, pes, base, stride_log2} <= 0;
  end
endmodule
