// The write address channel. A burst is queued with its first step, so a slave that wants the
// address before the data never waits in vain, and nor does one that wants the data first.
module systole_store_addresses #(
    parameter int Depth = 32
) (
    input logic clk_i,
    input logic rst_ni,
    input logic [2:0] size_i,

    // A step of a run to the memory.
    output logic        may_step_o,
    input  logic        steps_i,
    input  logic        ends_burst_i,
    input  logic [63:0] run_address_i,
    input  logic [20:0] run_bytes_i,
    input  logic [ 1:0] run_caching_i,
    input  logic        run_ends_piece_i,

    output logic        aw_valid_o,
    input  logic        aw_ready_i,
    output logic [63:0] aw_address_o,
    output logic [ 7:0] aw_length_o,
    output logic [15:0] aw_user_o
);

  logic begins_burst_q, has_burst;
  logic unused_ends_run;  // The steps know that.
  logic [63:0] address;
  logic [7:0] length;
  logic [15:0] user;

  always_ff @(posedge clk_i) begin
    if (steps_i) begins_burst_q <= ends_burst_i;
    if (!rst_ni) begins_burst_q <= 1'b1;
  end

  systole_bursts #(
      .HoldsBack(1'b0)
  ) u_bursts (
      .clk_i,
      .rst_ni,
      .size_i,
      .run_valid_i(steps_i && begins_burst_q),
      .run_ready_o(unused_ends_run),
      .run_is_in_memory_i(1'b1),
      .run_address_i,
      .run_bytes_i,
      .run_caching_i,
      .run_ends_piece_i,
      .valid_o(has_burst),
      .ready_i(may_step_o),
      .address_o(address),
      .length_o(length),
      .user_o(user)
  );

  systole_fifo #(
      .Depth(Depth),
      .Bits (16 + 8 + 64)
  ) u_queue (
      .clk_i,
      .rst_ni,
      .in_valid_i(has_burst),
      .in_ready_o(may_step_o),
      .in_i({user, length, address}),
      .out_valid_o(aw_valid_o),
      .out_ready_i(aw_ready_i),
      .out_o({aw_user_o, aw_length_o, aw_address_o})
  );

endmodule
