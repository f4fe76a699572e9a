// Cuts spans into runs, and gathers those into pieces: as many whole rows as fit a burst, or that
// much of a longer one. A run is on offer in the cycle of its span, which is taken with its last.
module systole_walker_cutter #(
    parameter int BurstBytes = 4096
) (
    input logic clk_i,

    input logic        start_i,
    input logic [ 1:0] shift_i,  // An element has 2 ** shift_i nibbles.
    input logic [31:0] cols_i,   // 0 leaves it to the spans to end the pieces.

    input  logic [64:0] span_nibble_address_i,
    input  logic [63:0] span_elements_i,
    input  logic        span_ends_row_i,
    input  logic        span_ends_piece_i,
    output logic        ends_span_o,

    input  logic        takes_i,
    output logic [64:0] nibble_address_o,
    output logic [21:0] elements_o,
    output logic        begins_piece_o,
    output logic        ends_piece_o
);

  localparam int Bits = $clog2(2 * BurstBytes + 1);

  // What is left of a span that goes on in another piece.
  logic is_cut_q;
  logic [64:0] rest_address_q;
  logic [63:0] rest_elements_q;

  // The elements that the piece has room for: after the runs of this row, and after earlier rows.
  logic [Bits-1:0] room_q, room_for_rows_q;

  logic [Bits-1:0] burst_elements;
  logic [63:0] left;
  logic fills_piece;

  assign burst_elements = Bits'(2 * BurstBytes) >> shift_i;
  assign nibble_address_o = is_cut_q ? rest_address_q : span_nibble_address_i;
  assign left = is_cut_q ? rest_elements_q : span_elements_i;
  assign ends_span_o = left[63:Bits] == '0 && left[Bits-1:0] <= room_q;
  assign fills_piece = left[63:Bits] != '0 || left[Bits-1:0] >= room_q;
  assign elements_o = ends_span_o ? 22'(left[Bits-1:0]) : 22'(room_q);
  assign ends_piece_o = fills_piece || span_ends_piece_i ||
      (span_ends_row_i && 33'(room_for_rows_q) < {cols_i, 1'b0});

  always_ff @(posedge clk_i) begin
    if (takes_i) begin
      is_cut_q <= !ends_span_o;
      rest_address_q <= nibble_address_o + (65'(room_q) << shift_i);
      rest_elements_q <= left - 64'(room_q);
      begins_piece_o <= ends_piece_o;
      room_q <= fills_piece || span_ends_row_i ? burst_elements : room_q - left[Bits-1:0];
      if (ends_piece_o) room_for_rows_q <= burst_elements;
      else if (span_ends_row_i) room_for_rows_q <= room_for_rows_q - cols_i[Bits-1:0];
    end
    if (start_i) begin
      is_cut_q <= 1'b0;
      begins_piece_o <= 1'b1;
      room_q <= burst_elements;
      room_for_rows_q <= burst_elements;
    end
  end

endmodule
