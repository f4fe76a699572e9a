// The array's handshakes: when a beat may enter, and when everything must hold still.
module systole_pacer #(
    parameter int Rows = 4,
    parameter int Cols = 4
) (
    input logic clk_i,
    input logic rst_ni,
    input logic overlap_i,

    input  logic                      in_valid_i,
    output logic                      in_ready_o,
    input  logic                      first_i,
    input  logic                      last_i,
    input  logic [               1:0] dtype_i,
    input  logic [$clog2(Rows+1)-1:0] depth_i,
    input  logic                      wants_preload_i,

    input  logic preload_valid_i,
    output logic preload_ready_o,
    input  logic result_waits_i,

    output logic       advance_o,
    output logic [1:0] dtype_o,    // Of the beats in flight.
    output logic       busy_o
);

  localparam int GapBits = $clog2(Rows + 1);
  localparam int WaveBits = $clog2(Rows + Cols);

  // Each counts down to 0, a step a cycle.
  logic [ GapBits-1:0] first_gap_q;  // Until Rows cycles have passed since a first beat.
  logic [ GapBits-1:0] last_gap_q;  // Until Rows cycles have passed since a last beat.
  logic [WaveBits-1:0] wave_left_q;  // Until the latest beat has passed the far corner.
  logic                preloading_q;
  logic [         1:0] dtype_q;
  logic needs_preload_row, buses_free, may_follow, has_preload, takes_beat, begins_tile;

  assign needs_preload_row = preloading_q && first_gap_q != '0;
  assign advance_o = !result_waits_i && (!needs_preload_row || preload_valid_i);

  // A column's buses carry one value a cycle, and a tile needs each for Rows cycles. So first beats
  // are Rows cycles apart, and a tile waits until its last beat will be Rows after the one before.
  assign buses_free = first_gap_q == '0 && depth_i > last_gap_q;
  assign may_follow = wave_left_q == '0 || (overlap_i && dtype_i == dtype_q);
  assign has_preload = !wants_preload_i || preload_valid_i;
  assign in_ready_o = advance_o && (!first_i || (buses_free && may_follow && has_preload));

  assign takes_beat = in_valid_i && in_ready_o;
  assign begins_tile = takes_beat && first_i;
  assign preload_ready_o =
      !result_waits_i && (needs_preload_row || (begins_tile && wants_preload_i));
  assign busy_o = takes_beat || wave_left_q != '0;
  assign dtype_o = dtype_q;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      first_gap_q <= '0;
      last_gap_q <= '0;
      wave_left_q <= '0;
      {preloading_q, dtype_q} <= '0;
    end else if (advance_o) begin
      if (begins_tile) first_gap_q <= GapBits'(Rows - 1);
      else if (first_gap_q != '0) first_gap_q <= first_gap_q - 1'b1;

      if (takes_beat && last_i) last_gap_q <= GapBits'(Rows - 1);
      else if (last_gap_q != '0) last_gap_q <= last_gap_q - 1'b1;

      if (takes_beat) wave_left_q <= WaveBits'(Rows + Cols - 2);
      else if (wave_left_q != '0) wave_left_q <= wave_left_q - 1'b1;

      if (begins_tile) {preloading_q, dtype_q} <= {wants_preload_i, dtype_i};
    end
  end

endmodule
