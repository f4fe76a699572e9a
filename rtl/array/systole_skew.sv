// The way into the grid: row i and column j get their lanes i and j cycles late.
//
// It also remembers the latest Lap beats. In a lap they enter once more while the rows are muted, so
// that afterwards each is where it was before: a stall that no PE needs to know of.
module systole_skew #(
    parameter int Rows = 4,
    parameter int Cols = 4,
    parameter int Lap  = 4   // At least Rows.
) (
    input logic clk_i,
    input logic rst_ni,
    input logic mutes_i,   // In every cycle of a lap.
    input logic replays_i, // In all but its first, whose beat has passed the last row by then.

    input logic takes_beat_i,
    input logic [systole_pkg::Last:systole_pkg::IsBf16] flags_i,
    input logic [   Rows-1:0] row_valid_i,
    input logic [Rows*16-1:0] a_i,
    input logic [   Cols-1:0] col_valid_i,
    input logic [Cols*16-1:0] b_i,
    input logic [Cols*32-1:0] preload_i,

    // As systole_pkg lays them out.
    output logic [Rows*32-1:0] a_o,
    output logic [Cols*32-1:0] b_o,
    output logic [Cols*32-1:0] preload_o
);

  localparam int Cycles = Lap > Cols ? Lap : Cols;
  // Where the parts of a beat lie, from b_i up. It takes whole words.
  localparam int AAt = Cols * 16, ColValidAt = AAt + Rows * 16, RowValidAt = ColValidAt + Cols;
  localparam int FlagsAt = RowValidAt + Rows, FlagBits = systole_pkg::Live - systole_pkg::IsBf16;
  localparam int BeatBits = (FlagsAt + FlagBits + 31) / 32 * 32;

  // Shift registers, with the newest in their lowest bits. Synthesis drops what no tap reaches.
  logic [Lap-1:0] live_q;
  logic [Cycles*BeatBits-1:0] beats_q;
  logic [Cols*Cols*32-1:0] preloads_q;
  logic [BeatBits-1:0] beat;

  assign beat = replays_i ? beats_q[(Lap-1)*BeatBits+:BeatBits] :
                            BeatBits'({flags_i, row_valid_i, col_valid_i, a_i, b_i});

  always_ff @(posedge clk_i) begin
    live_q <= rst_ni ? Lap'({live_q, replays_i ? live_q[Lap-1] : takes_beat_i}) : '0;
    // The oldest first, since Verilator 5.006 updates these in place.
    for (int age = Cycles - 1; age > 0; age--) begin
      beats_q[age*BeatBits+:BeatBits] <= beats_q[(age-1)*BeatBits+:BeatBits];
    end
    for (int age = Cols - 1; age > 0; age--) begin
      preloads_q[age*Cols*32+:Cols*32] <= preloads_q[(age-1)*Cols*32+:Cols*32];
    end
    beats_q[0+:BeatBits] <= beat;
    preloads_q[0+:Cols*32] <= preload_i;
  end

  always @* begin : tap
    logic [31:0] at;
    a_o[0+:32] = 32'({takes_beat_i, flags_i, row_valid_i[0], a_i[15:0]});
    for (int unsigned i = 1; i < Rows; i++) begin
      at = (i - 1) * BeatBits;
      a_o[i*32+:32] = 32'({
        live_q[i-1] && !mutes_i,
        beats_q[at+FlagsAt+:FlagBits],
        beats_q[at+RowValidAt+i],
        beats_q[at+AAt+i*16+:16]
      });
    end
    b_o[0+:32] = 32'({beat[ColValidAt], beat[15:0]});
    preload_o[31:0] = preload_i[31:0];
    for (int unsigned j = 1; j < Cols; j++) begin
      at = (j - 1) * BeatBits;
      b_o[j*32+:32] = 32'({beats_q[at+ColValidAt+j], beats_q[at+j*16+:16]});
      preload_o[j*32+:32] = preloads_q[((j-1)*Cols+j)*32+:32];
    end
  end

endmodule
