// Queues the beats of STOREs, and sends them in order to the write data channel or to local memory.
// The output stage cannot stall, so a step takes a credit for its beat long before that comes.
module systole_store_beats #(
    parameter int BusBytes = 64,
    parameter int PortBytes = 256,
    parameter int Credits = 32
) (
    input logic clk_i,
    input logic rst_ni,

    output logic has_credit_o,
    input  logic takes_credit_i,

    input logic                  valid_i,
    input logic [BusBytes*8-1:0] data_i,
    input logic [  BusBytes-1:0] strobes_i,
    input logic [          31:0] local_address_i,
    input logic                  is_on_chip_i,
    input logic                  ends_burst_i,
    input logic                  ends_piece_i,

    output logic                  w_valid_o,
    input  logic                  w_ready_i,
    output logic [BusBytes*8-1:0] w_data_o,
    output logic [  BusBytes-1:0] w_strobes_o,
    output logic                  w_last_o,

    input  logic                   may_write_i,
    output logic                   write_o,
    output logic [           31:0] write_address_o,
    output logic [  PortBytes-1:0] write_mask_o,
    output logic [PortBytes*8-1:0] write_data_o,
    output logic                   write_ends_piece_o
);

  localparam int CreditBits = $clog2(Credits + 1);

  logic [CreditBits-1:0] credits_q;
  logic has_slot, has_beat, is_on_chip, leaves;

  systole_fifo #(
      .Depth(Credits),
      .Bits (3 + 32 + BusBytes * 9)
  ) u_queue (
      .clk_i,
      .rst_ni,
      .in_valid_i(valid_i),
      .in_ready_o(has_slot),
      .in_i({is_on_chip_i, ends_burst_i, ends_piece_i, local_address_i, strobes_i, data_i}),
      .out_valid_o(has_beat),
      .out_ready_i(leaves),
      .out_o({is_on_chip, w_last_o, write_ends_piece_o, write_address_o, w_strobes_o, w_data_o})
  );

  assign w_valid_o = has_beat && !is_on_chip;
  assign write_o = has_beat && is_on_chip && may_write_i;
  assign write_mask_o = PortBytes'(w_strobes_o);
  assign write_data_o = (PortBytes * 8)'(w_data_o);
  assign leaves = write_o || (w_valid_o && w_ready_i);
  assign has_credit_o = credits_q != '0;

  always_ff @(posedge clk_i) begin
    if (takes_credit_i != leaves) credits_q <= leaves ? credits_q + 1'b1 : credits_q - 1'b1;
    if (!rst_ni) credits_q <= CreditBits'(Credits);
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin : a_beat_has_slot
    if (rst_ni && valid_i) assert (has_slot);
  end
`endif

endmodule
