// Writes the masked bytes of a window at any address, in WriteCycles: registers, then rotation.
module systole_write_port #(
    parameter int Banks = 4,
    parameter int WordBytes = 4,
    parameter int Bytes = 4,
    // Bank b takes lane b % Lanes, so the window's words all have lanes of their own.
    parameter int Lanes = 2
) (
    input logic               clk_i,
    input logic               write_i,
    input logic [       31:0] address_i,
    input logic [  Bytes-1:0] mask_i,
    input logic [Bytes*8-1:0] data_i,

    // As in systole_window.
    output logic [            Banks-1:0] banks_o,
    output logic [            Banks-1:0] wraps_o,
    output logic [                 31:0] row_o,
    output logic [                 31:0] next_row_o,
    output logic [  Lanes*WordBytes-1:0] masks_o,
    output logic [Lanes*WordBytes*8-1:0] words_o
);

  localparam int LaneBytes = Lanes * WordBytes;
  localparam int LaneBits = LaneBytes * 8;

  logic write_q;
  logic [31:0] address_q;
  logic [Bytes-1:0] mask_q;
  logic [Bytes*8-1:0] data_q;
  logic [$clog2(LaneBytes)-1:0] turn;  // To the right, which brings byte 0 to its place.

  assign turn = -address_q[$clog2(LaneBytes)-1:0];

  systole_window #(
      .Banks(Banks),
      .WordBytes(WordBytes),
      .Words(Lanes)
  ) u_window (
      .valid_i  (write_q),
      .address_i(address_q),
      .*
  );

  always_ff @(posedge clk_i) begin
    if (write_q) begin
      masks_o <= LaneBytes'({2{LaneBytes'(mask_q)}} >> turn);
      words_o <= LaneBits'({2{LaneBits'(data_q)}} >> {turn, 3'b0});
    end
    write_q <= write_i;
    if (write_i) begin
      address_q <= address_i;
      mask_q <= mask_i;
      data_q <= data_i;
    end
  end

endmodule
