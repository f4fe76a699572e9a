// The inner loops of a MATMUL: a panel's bands of 16 rows, in each the turns that read A, and in the
// last of those the parts that issue. This sets the pace. All that it starts follows after a fixed
// number of cycles, and each thing takes so long here that nothing ever has to wait further on.
module systole_mma_bands #(
    parameter int Ports = 2,
    parameter int FragmentParts = 2,
    parameter int ColBits = 6
) (
    input logic clk_i,
    input logic rst_ni,

    input logic [31:0] a_pitch_i,
    input logic [31:0] sums_pitch_i,
    input logic [31:0] last_row_i,
    input logic [ 5:0] last_turn_i,
    input logic [ 1:0] size_i,

    input  logic               moves_i,         // Once a panel has begun, this stays high until its end.
    // verilator lint_off UNUSEDSIGNAL
    input  logic [ColBits-1:0] last_col_i,      // Only whole fragments count.
    // verilator lint_on UNUSEDSIGNAL
    output logic               begins_panel_o,  // If it moves.
    output logic               ends_panel_o,

    output logic        begins_turn_o,
    output logic        ends_turn_o,
    output logic        issues_o,
    output logic        is_last_turn_o,
    output logic        is_first_band_o,
    output logic        is_last_band_o,
    output logic [ 3:0] last_row_o,
    output logic [31:0] a_offset_o,       // Of the band's first row.
    output logic [31:0] sums_offset_o
);

  // Enough for the parts of a band, and for its rows.
  localparam int PartBits = ColBits - 3 + $clog2(FragmentParts);
  localparam int CycleBits = PartBits > 4 ? PartBits : 4;

  logic [27:0] band_q;
  logic [5:0] turn_q;
  logic [CycleBits-1:0] cycle_q, last_read, last_part;
  logic [5:0] b_row_q;  // The first that this cycle reads. It stops at the last cycle's.
  logic has_b, has_bands_q, in_band, ends_bands;

  assign is_last_turn_o = turn_q == last_turn_i;
  assign is_last_band_o = band_q == last_row_i[31:4];
  assign last_row_o = is_last_band_o ? last_row_i[3:0] : '1;
  assign last_read = CycleBits'(last_row_o) >> $clog2(Ports);
  assign last_part =
      CycleBits'(last_col_i[ColBits-1:3]) << $clog2(FragmentParts) | CycleBits'(FragmentParts - 1);

  assign in_band = moves_i && !has_bands_q;
  assign begins_turn_o = in_band && cycle_q == '0;
  assign issues_o = in_band && is_last_turn_o && cycle_q <= last_part;
  assign ends_turn_o = in_band && cycle_q >= last_read && (!is_last_turn_o || cycle_q >= last_part);
  assign ends_bands = ends_turn_o && is_last_turn_o && is_last_band_o;

  // A panel of TF32 takes as long as one of 16 rows, which keeps the queue of panels short.
  assign has_b = (b_row_q | 6'(Ports - 1)) == (6'h3F >> size_i | 6'hF);
  assign ends_panel_o = moves_i && has_b && (has_bands_q || ends_bands);

  always_ff @(posedge clk_i) begin
    if (in_band) cycle_q <= ends_turn_o ? '0 : cycle_q + 1'b1;
    if (ends_turn_o) turn_q <= is_last_turn_o ? '0 : turn_q + 1'b1;
    if (ends_turn_o && is_last_turn_o) begin
      band_q <= is_last_band_o ? '0 : band_q + 1'b1;
      a_offset_o <= is_last_band_o ? '0 : a_offset_o + (a_pitch_i << 4);
      sums_offset_o <= is_last_band_o ? '0 : sums_offset_o + (sums_pitch_i << 4);
      is_first_band_o <= is_last_band_o;
    end
    if (moves_i) begin
      begins_panel_o <= ends_panel_o;
      has_bands_q <= (has_bands_q || ends_bands) && !has_b;
      if (ends_panel_o || !has_b) b_row_q <= has_b ? '0 : b_row_q + 6'(Ports);
    end
    if (!rst_ni) begin
      {cycle_q, turn_q, band_q, a_offset_o, sums_offset_o, has_bands_q, b_row_q} <= '0;
      {is_first_band_o, begins_panel_o} <= '1;
    end
  end

endmodule
