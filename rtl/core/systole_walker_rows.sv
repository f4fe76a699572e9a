// Gives the rows of a LOAD or STORE as spans, one a cycle. A dense block is one span. A transposed
// one goes by bands of TurnRows rows, which it walks again for each piece along them.
module systole_walker_rows #(
    parameter int BurstBytes = 4096
) (
    input logic clk_i,
    input logic rst_ni,

    // These hold still from the start on.
    input logic        start_i,
    input logic [ 1:0] shift_i,         // An element has 2 ** shift_i nibbles.
    input logic [31:0] rows_i,
    input logic [31:0] cols_i,
    input logic [31:0] first_col_i,
    input logic [63:0] pitch_bytes_i,
    input logic        transposes_i,
    input logic        may_be_dense_i,  // It is, if its rows adjoin.
    input logic [31:0] indices_i,
    input logic [63:0] block_elements_i,  // If it may be dense: MultiplyCycles after the start.

    // systole_walker_pattern, which starts in the same cycle.
    input  logic        pattern_is_ready_i,
    output logic        step_o,
    output logic        mark_o,
    output logic        rewind_o,
    input  logic [63:0] row_address_i,
    input  logic [31:0] rest_i,

    output logic        valid_o,
    input  logic        ready_i,
    output logic [64:0] nibble_address_o,
    output logic [63:0] elements_o,
    output logic [31:0] index_address_o,
    output logic        ends_piece_o,
    output logic        ends_command_o
);

  localparam int BandRows = systole_spec::TurnRows;
  localparam int BandBits = $clog2(BandRows);
  localparam int PieceRowNibbles = 2 * BurstBytes / BandRows;

  logic has_started_q;  // A cycle ago. The first span is on offer as block_elements_i comes.
  logic is_dense_q, is_walking_q;
  logic [31:0] piece_cols_q;

  // Of the next span. A block that is not transposed has bands of one row.
  logic [31:0] rows_left_q, cols_left_q, band_rows_left_q;
  logic [BandBits-1:0] row_in_band_q;
  logic [35:0] skipped_nibbles_q;
  logic is_last_row_q, is_rightmost_q;
  logic moves, begins_band, ends_band, goes_right;

  // Of the span on offer.
  logic [63:0] span_address_q;
  logic [35:0] span_skipped_nibbles_q;
  logic [31:0] span_cols_q;

  assign moves = is_walking_q && pattern_is_ready_i && (!valid_o || ready_i);
  assign begins_band = row_in_band_q == '0;
  assign ends_band = !transposes_i || &row_in_band_q || is_last_row_q;
  assign goes_right = ends_band && !is_rightmost_q;

  assign step_o = moves && !goes_right;
  assign mark_o = moves && begins_band;
  assign rewind_o = moves && goes_right && !begins_band;

  assign nibble_address_o = {span_address_q, 1'b0} + 65'(span_skipped_nibbles_q);
  assign elements_o = is_dense_q ? block_elements_i : 64'(span_cols_q);

  always_ff @(posedge clk_i) begin
    has_started_q <= start_i;
    if (start_i) begin
      is_dense_q <= may_be_dense_i && {pitch_bytes_i, 1'b0} == 65'(cols_i) << shift_i;
      piece_cols_q <= 32'(PieceRowNibbles) >> shift_i;
      rows_left_q <= rows_i;
      row_in_band_q <= '0;
    end
    if (has_started_q) begin
      is_walking_q  <= 1'b1;
      is_last_row_q <= is_dense_q || rows_i == 32'd1;
    end

    if (has_started_q || (step_o && ends_band)) begin
      cols_left_q <= cols_i;
      skipped_nibbles_q <= 36'(first_col_i) << shift_i;
      is_rightmost_q <= !transposes_i || cols_i <= piece_cols_q;
    end else if (moves && goes_right) begin
      cols_left_q <= cols_left_q - piece_cols_q;
      skipped_nibbles_q <= skipped_nibbles_q + 36'(PieceRowNibbles);
      is_rightmost_q <= cols_left_q <= piece_cols_q << 1;
    end

    if (mark_o) band_rows_left_q <= rows_left_q;
    if (step_o) begin
      rows_left_q   <= rows_left_q - 1'b1;
      is_last_row_q <= rows_left_q == 32'd2;
      if (is_last_row_q) is_walking_q <= 1'b0;
    end else if (rewind_o) begin
      rows_left_q   <= band_rows_left_q;
      is_last_row_q <= 1'b0;
    end

    if (moves) begin
      row_in_band_q <= ends_band ? '0 : row_in_band_q + 1'b1;
      span_address_q <= row_address_i;
      span_skipped_nibbles_q <= skipped_nibbles_q;
      span_cols_q <= is_rightmost_q ? cols_left_q : piece_cols_q;
      index_address_o <= indices_i + (rest_i << 2);
      ends_piece_o <= is_last_row_q || (transposes_i && ends_band);
      ends_command_o <= is_last_row_q && is_rightmost_q;
    end
    valid_o <= moves || (valid_o && !ready_i);

    if (!rst_ni) {has_started_q, is_walking_q, valid_o} <= '0;
  end

endmodule
