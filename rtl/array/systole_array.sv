// An output-stationary systolic array of Rows x Cols PEs.
//
// A flows right and B flows down. Row i and column j are fed i and j cycles late, so PE(i, j) meets
// a beat i + j cycles after it entered. A tile's results leave a row a cycle while the next tile
// computes. Up to FloatStages tiles of one float type are open at once, and take turns: a beat that
// is not a first belongs to the open tile that has waited longest.
// Lane 0 of a vector port is in its lowest bits. The reset is synchronous.
module systole_array #(
    parameter int Rows = 4,
    parameter int Cols = 4,
    parameter bit HasInt8 = 1,
    parameter bit HasFp16 = 1,
    parameter bit HasBf16 = 1,
    parameter int FloatStages = 1  // The cycles of a float multiply-add, from 1 to 8.
) (
    input logic clk_i,
    input logic rst_ni,
    input logic overlap_i, // Low: once a tile has ended, none begins until the wave has left.

    // A beat is one k of a tile: a column of A and a row of B.
    input  logic                      in_valid_i,
    output logic                      in_ready_o,
    input  logic                      first_i,
    input  logic                      last_i,
    input  logic [               1:0] dtype_i,
    input  logic [$clog2(Rows+1)-1:0] depth_i,          // With first_i: K, or Rows if that is less.
    input  logic                      wants_preload_i,  // With first_i. Low: sums start at zero.
    input  logic [          Rows-1:0] row_valid_i,
    input  logic [       Rows*16-1:0] a_i,              // INT8 lies in a lane's low byte.
    input  logic [          Cols-1:0] col_valid_i,
    input  logic [       Cols*16-1:0] b_i,

    // Rows rows of starting sums for a tile that wants them, the first with its first beat.
    input  logic               preload_valid_i,
    output logic               preload_ready_o,
    input  logic [Cols*32-1:0] preload_i,

    // Rows rows of results for every tile, in the order of their last beats.
    output logic               out_valid_o,
    input  logic               out_ready_i,
    output logic               out_last_o,
    output logic [Cols*32-1:0] out_o,

    output logic                    busy_o,  // A beat is entering, or on its way through the PEs.
    output logic [Rows*Cols*32-1:0] sums_o   // Each PE's newest sum, row-major. For verification.
);

  localparam bit HasFloat = HasFp16 || HasBf16;
  // Long enough for every beat in the skew, and whole turns, so that each finds its sum again.
  localparam int Lap = (Rows + FloatStages - 1) / FloatStages * FloatStages;
  // A tile's rows, and those that are still on their way when the next tile ends.
  localparam int ResultRows = Rows + Cols + FloatStages;

  logic is_float, is_bf16, takes_beat, has_credit, mutes, replays, result_valid;
  logic [Rows*32-1:0] a;
  logic [Cols*32-1:0] b, preload, result;

  // Where a datapath is left out these are constants, and synthesis drops its logic.
  assign is_float = HasFloat && (!HasInt8 || dtype_i != systole_pkg::Int8);
  assign is_bf16 = HasBf16 && (!HasFp16 || dtype_i == systole_pkg::Bf16);
  assign takes_beat = in_valid_i && in_ready_o;

  systole_pacer #(
      .Rows(Rows),
      .Cols(Cols),
      .FloatStages(FloatStages),
      .Lap(Lap)
  ) u_pacer (
      .clk_i,
      .rst_ni,
      .overlap_i,
      .in_valid_i,
      .in_ready_o,
      .first_i,
      .last_i,
      .is_float_i(is_float),
      .is_bf16_i(is_bf16),
      .depth_i,
      .wants_preload_i,
      .preload_valid_i,
      .preload_ready_o,
      .has_credit_i(has_credit),
      .mutes_o(mutes),
      .replays_o(replays),
      .busy_o
  );

  systole_skew #(
      .Rows(Rows),
      .Cols(Cols),
      .Lap (Lap)
  ) u_skew (
      .clk_i,
      .rst_ni,
      .mutes_i(mutes),
      .replays_i(replays),
      .takes_beat_i(takes_beat),
      .flags_i({last_i, wants_preload_i, is_float, is_bf16}),
      .row_valid_i,
      .a_i,
      .col_valid_i,
      .b_i,
      .preload_i,
      .a_o(a),
      .b_o(b),
      .preload_o(preload)
  );

  systole_grid #(
      .Rows(Rows),
      .Cols(Cols),
      .HasInt8(HasInt8),
      .HasFp16(HasFp16),
      .HasBf16(HasBf16),
      .FloatStages(FloatStages)
  ) u_grid (
      .clk_i,
      .rst_ni,
      .a_i(a),
      .b_i(b),
      .preload_i(preload),
      .result_valid_o(result_valid),
      .result_o(result),
      .sums_o
  );

  systole_results #(
      .Rows (Rows),
      .Cols (Cols),
      .Depth(ResultRows)
  ) u_results (
      .clk_i,
      .rst_ni,
      .has_credit_o(has_credit),
      .ends_tile_i(takes_beat && last_i),
      .result_valid_i(result_valid),
      .result_i(result),
      .out_valid_o,
      .out_ready_i,
      .out_last_o,
      .out_o
  );

`ifndef SYNTHESIS
  systole_checker #(
      .Rows(Rows),
      .Cols(Cols),
      .HasInt8(HasInt8),
      .HasFp16(HasFp16),
      .HasBf16(HasBf16),
      .FloatStages(FloatStages)
  ) u_checker (
      .clk_i,
      .rst_ni,
      .takes_beat_i(takes_beat),
      .first_i,
      .last_i,
      .dtype_i,
      .depth_i,
      .out_valid_i(out_valid_o),
      .out_ready_i,
      .out_i(out_o)
  );
`endif

endmodule
