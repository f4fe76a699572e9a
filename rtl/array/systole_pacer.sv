// The array's handshakes: when a beat and a preload row may enter.
module systole_pacer #(
    parameter int Rows = 4,
    parameter int Cols = 4,
    parameter int FloatStages = 1,
    parameter int Lap = 4  // The cycles that a late preload row costs.
) (
    input logic clk_i,
    input logic rst_ni,
    input logic overlap_i,

    input  logic                      in_valid_i,
    output logic                      in_ready_o,
    input  logic                      first_i,
    input  logic                      last_i,
    input  logic                      is_float_i,
    input  logic                      is_bf16_i,
    input  logic [$clog2(Rows+1)-1:0] depth_i,
    input  logic                      wants_preload_i,

    input  logic preload_valid_i,
    output logic preload_ready_o,
    input  logic has_credit_i,     // For the results of a tile.

    output logic mutes_o,    // A lap begins, or is under way.
    output logic replays_o,  // It is under way.
    output logic busy_o
);

  localparam int GapBits = $clog2(Rows + 1);
  localparam int LapBits = $clog2(Lap + 1);
  localparam int TurnBits = $clog2(FloatStages + 1);
  localparam int WaveBits = $clog2(Rows + Cols + FloatStages);

  // Each counts down to 0, a step a cycle. All but the first stand still in a lap.
  logic [LapBits-1:0] lap_left_q;
  logic [GapBits-1:0] first_gap_q;  // Until Rows cycles have passed since a first beat.
  logic [GapBits-1:0] last_gap_q;  // Until Rows cycles have passed since a last beat.
  logic [WaveBits-1:0] wave_left_q;  // Until the latest beat has left the far corner.
  logic [TurnBits-1:0] turn_left_q;  // Until a tile that missed its turn has the next.
  logic [FloatStages-1:0] open_q;  // The wheel. Bit n: an open tile's turn comes in n cycles.
  logic has_ended_q;  // A tile of this wave has had its last beat.
  logic preloading_q, is_float_q, is_bf16_q;

  logic needs_preload_row, is_empty, interleaves, buses_free, may_follow, may_begin, may_end;
  logic takes_beat, begins_tile, ends_tile, misses_turn;
  logic [FloatStages-1:0] next_turn;

  assign replays_o = lap_left_q != '0;
  assign needs_preload_row = preloading_q && first_gap_q != '0 && !replays_o;
  assign mutes_o = replays_o || (needs_preload_row && !preload_valid_i);

  // A column's buses carry one value a cycle, and a tile needs each for Rows cycles. So first beats
  // are Rows cycles apart, and so are last beats. A tile that runs alone waits for both as it begins.
  assign interleaves = FloatStages > 1 && is_float_i;
  assign buses_free = first_gap_q == '0 && (interleaves || depth_i > last_gap_q);
  assign is_empty = wave_left_q == '0 && open_q == '0;
  assign may_follow = is_empty ||
      ({is_float_i, is_bf16_i} == {is_float_q, is_bf16_q} && (overlap_i || !has_ended_q));
  assign may_begin = !open_q[0] && buses_free && may_follow && (!wants_preload_i || preload_valid_i);
  assign may_end = last_gap_q == '0 && has_credit_i;
  assign in_ready_o = !mutes_o && turn_left_q == '0 && (first_i ? may_begin : open_q[0]) &&
      (!last_i || may_end);

  assign takes_beat = in_valid_i && in_ready_o;
  assign begins_tile = takes_beat && first_i;
  assign ends_tile = takes_beat && last_i;
  assign misses_turn = open_q[0] && !takes_beat;
  assign next_turn = FloatStages'(1) << (is_float_i ? FloatStages - 1 : 0);
  assign preload_ready_o = needs_preload_row || (begins_tile && wants_preload_i);
  assign busy_o = takes_beat || wave_left_q != '0;

  always_ff @(posedge clk_i) begin
    if (mutes_o) begin
      lap_left_q <= replays_o ? lap_left_q - 1'b1 : LapBits'(Lap - 1);
    end else begin
      if (begins_tile) first_gap_q <= GapBits'(Rows - 1);
      else if (first_gap_q != '0) first_gap_q <= first_gap_q - 1'b1;

      if (ends_tile) last_gap_q <= GapBits'(Rows - 1);
      else if (last_gap_q != '0) last_gap_q <= last_gap_q - 1'b1;

      if (takes_beat) wave_left_q <= WaveBits'(Rows + Cols - 2 + (is_float_i ? FloatStages - 1 : 0));
      else if (wave_left_q != '0) wave_left_q <= wave_left_q - 1'b1;

      // The sums go on round the PEs, so a tile that misses its turn holds all up for a whole one.
      if (turn_left_q != '0) turn_left_q <= turn_left_q - 1'b1;
      else if (misses_turn && is_float_q) turn_left_q <= TurnBits'(FloatStages - 1);

      if (!misses_turn) open_q <= open_q >> 1 | (takes_beat && !last_i ? next_turn : '0);

      has_ended_q <= ends_tile || (has_ended_q && !is_empty);
      if (begins_tile)
        {preloading_q, is_float_q, is_bf16_q} <= {wants_preload_i, is_float_i, is_bf16_i};
    end
    if (!rst_ni) {lap_left_q, first_gap_q, last_gap_q, wave_left_q, turn_left_q, open_q} <= '0;
  end

endmodule
