// Cuts a band and its panel into the parts that the lanes take, down each column of parts and then
// across, and holds each on the lanes' pins for the cycle after it issues.
module systole_mma_issue #(
    parameter int Rows = 8,
    parameter int Cols = 8,
    parameter int PanelCols = 64,
    parameter int ColBits = $clog2(PanelCols)
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic                       issues_i,
    input  logic [                3:0] last_row_i,
    input  logic [        ColBits-1:0] last_col_i,
    input  logic                       has_sums_i,   // If not, they start at zero.
    input  logic [         16*256-1:0] a_i,
    input  logic [  PanelCols*256-1:0] b_i,
    input  logic [16*PanelCols*32-1:0] sums_i,
    output logic [                3:0] row_o,        // The corner of the part that is next.
    output logic [        ColBits-1:0] col_o,
    output logic                       ends_band_o,

    output logic                    valid_o,
    output logic [        Rows-1:0] row_valid_o,
    output logic [        Cols-1:0] col_valid_o,
    output logic [    Rows*256-1:0] a_o,
    output logic [    Cols*256-1:0] b_o,
    output logic [Rows*Cols*32-1:0] c_o
);

  logic [3:0] row_q;
  logic [ColBits-1:0] col_q;
  logic ends_column;

  // The masks tell synthesis that parts are aligned. A ragged fragment issues all its parts.
  assign row_o = row_q & ~4'(Rows - 1);
  assign col_o = col_q & ~ColBits'(Cols - 1);
  assign ends_column = row_o == 4'(16 - Rows);
  assign ends_band_o =
      ends_column && (col_o | ColBits'(Cols - 1)) == (last_col_i | ColBits'(7));

  always_ff @(posedge clk_i) begin
    valid_o <= issues_i;
    if (issues_i) begin
      row_q <= row_o + 4'(Rows);
      if (ends_column) col_q <= ends_band_o ? '0 : col_o + ColBits'(Cols);
    end
    if (!rst_ni) {valid_o, row_q, col_q} <= '0;
  end

  always_ff @(posedge clk_i) begin
    if (issues_i) begin
      a_o <= a_i[{row_o, 8'b0}+:Rows*256];
      b_o <= b_i[{col_o, 8'b0}+:Cols*256];
      for (int j = 0; j < Cols; j++) col_valid_o[j] <= (col_o | ColBits'(j)) <= last_col_i;
      for (int i = 0; i < Rows; i++) begin
        row_valid_o[i] <= (row_o | 4'(i)) <= last_row_i;
        c_o[i*Cols*32+:Cols*32] <= has_sums_i ? sums_i[{row_o|4'(i), col_o, 5'b0}+:Cols*32] : '0;
      end
    end
  end

endmodule
