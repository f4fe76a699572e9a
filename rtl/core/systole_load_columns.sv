// Puts the columns of each transposed piece in the place of its beats. Other spans pass at once.
module systole_load_columns #(
    parameter int BurstBytes = 4096
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic        in_valid_i,
    output logic        in_ready_o,
    input  logic [15:0] in_flags_i,
    input  logic [ 7:0] in_first_i,
    input  logic [ 1:0] in_width_i,
    input  logic [ 8:0] in_elements_i,

    output logic        out_valid_o,
    input  logic        out_ready_i,
    output logic [15:0] out_flags_o,
    output logic [ 7:0] out_first_o,
    output logic [ 1:0] out_width_o,
    output logic [ 8:0] out_elements_o
);

  localparam int RowBits = $clog2(systole_spec::TurnRows) + 1;
  localparam int ColBits = $clog2(2 * BurstBytes / systole_spec::TurnRows) + 1;

  // The size of the piece that comes in, so far.
  logic [RowBits-1:0] rows_q;
  logic [ColBits-1:0] cols_q, cols_with_span;
  // The piece that goes out.
  logic has_piece;
  logic [15:0] flags;
  logic [1:0] width;
  logic [RowBits-1:0] rows;
  logic [ColBits-1:0] cols, col_q;  // From 1.
  logic turns, has_room, is_last;

  assign turns = in_flags_i[systole_load_pkg::Turns];
  assign cols_with_span = cols_q + ColBits'(in_elements_i);
  assign is_last = col_q == cols;
  assign in_ready_o =
      turns ? has_room || !in_flags_i[systole_load_pkg::EndsPiece] : out_ready_i && !has_piece;

  systole_skid #(
      .Bits(16 + 2 + RowBits + ColBits)
  ) u_pieces (
      .clk_i,
      .rst_ni,
      .in_valid_i(in_valid_i && turns && in_flags_i[systole_load_pkg::EndsPiece]),
      .in_ready_o(has_room),
      .in_i({in_flags_i, in_width_i, rows_q, cols_with_span}),
      .out_valid_o(has_piece),
      .out_ready_i(out_ready_i && is_last),
      .out_o({flags, width, rows, cols})
  );

  assign out_valid_o = has_piece || (in_valid_i && !turns);
  assign out_flags_o = !has_piece ? in_flags_i : systole_load_pkg::of_part(flags, is_last) |
      systole_load_pkg::only(systole_load_pkg::EndsSpan) |
      systole_load_pkg::only(systole_load_pkg::EndsRow);
  assign out_first_o = has_piece ? '0 : in_first_i;
  assign out_width_o = has_piece ? width : in_width_i;
  assign out_elements_o = has_piece ? 9'(rows) : in_elements_i;

  always_ff @(posedge clk_i) begin
    if (in_valid_i && in_ready_o && turns) begin
      cols_q <= in_flags_i[systole_load_pkg::EndsRun] ? '0 : cols_with_span;
      if (in_flags_i[systole_load_pkg::EndsPiece]) rows_q <= RowBits'(1);
      else if (in_flags_i[systole_load_pkg::EndsRun]) rows_q <= rows_q + 1'b1;
    end
    if (has_piece && out_ready_i) col_q <= is_last ? ColBits'(1) : col_q + 1'b1;
    if (!rst_ni) {rows_q, cols_q, col_q} <= {RowBits'(1), ColBits'(0), ColBits'(1)};
  end

endmodule
