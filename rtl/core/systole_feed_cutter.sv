// Cuts MATMULs into bands, and those into tiles: across and then down, up to one a cycle.
module systole_feed_cutter #(
    parameter int Rows = 4,
    parameter int Cols = 4,
    parameter int Buffers = 3  // Tiles get those of the corner turn in rotation.
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic                              matmul_valid_i,
    output logic                              matmul_ready_o,  // With its last band.
    input  logic [systole_feed_pkg::Bits-1:0] matmul_i,

    output logic                              tile_valid_o,
    input  logic                              tile_ready_i,
    output logic [systole_feed_pkg::Bits-1:0] tile_o
);

  localparam int LaneBits = systole_feed_pkg::LaneBits, BufferBits = systole_feed_pkg::BufferBits;
  localparam int A = systole_feed_pkg::A, B = systole_feed_pkg::B, Sums = systole_feed_pkg::Sums;
  localparam int M = systole_feed_pkg::M, N = systole_feed_pkg::N;
  localparam int APitch = systole_feed_pkg::APitch, Width = systole_feed_pkg::Width;
  localparam int IsFloat = systole_feed_pkg::IsFloat, EndsMatmul = systole_feed_pkg::EndsMatmul;
  localparam int GroupCols = systole_feed_pkg::GroupCols, FullBeats = systole_feed_pkg::FullBeats;

  // Where the next band begins in a row of B and in one of A, and the full beats before it.
  logic [31:0] band_col_q, band_byte_q, band_beat_q;
  logic [31:0] width_left, beats_left;
  logic is_last_band, has_room, takes_band;

  // The band, from the row of the tile on offer down.
  logic [systole_feed_pkg::Bits-1:0] band_q;
  logic [31:0] col_q, cols_left_q;
  logic [BufferBits-1:0] buffer_q;
  logic ends_row, is_last_row, gives_tile;

  assign width_left = matmul_i[Width+:32] - band_col_q;
  assign beats_left = (matmul_i[APitch+:32] >> matmul_i[IsFloat]) - band_beat_q;
  assign is_last_band = width_left <= matmul_i[N+:32];

  assign ends_row = cols_left_q <= Cols;
  assign is_last_row = band_q[M+:32] <= Rows;
  assign gives_tile = tile_valid_o && tile_ready_i;
  assign has_room = !tile_valid_o || (tile_ready_i && ends_row && is_last_row);
  assign takes_band = matmul_valid_i && has_room;
  assign matmul_ready_o = has_room && is_last_band;

  always_ff @(posedge clk_i) begin
    if (takes_band) begin
      band_q <= matmul_i;
      band_q[A+:32] <= matmul_i[A+:32] + band_byte_q;
      band_q[B+:32] <= matmul_i[B+:32] + (band_col_q << matmul_i[IsFloat]);
      band_q[Sums+:32] <= matmul_i[Sums+:32] + (band_col_q << 2);
      band_q[EndsMatmul] <= is_last_band;
      if (is_last_band) begin
        band_q[N+:32] <= width_left;
        band_q[FullBeats+:32] <= beats_left;
      end
      if (is_last_band && !matmul_i[systole_feed_pkg::HasTurns]) begin
        band_q[systole_feed_pkg::Depth+:32] <= beats_left;
        band_q[systole_feed_pkg::Turn+:32]  <= beats_left;
      end
      col_q <= '0;
      cols_left_q <= is_last_band ? width_left : matmul_i[N+:32];
      band_col_q <= is_last_band ? '0 : band_col_q + matmul_i[N+:32];
      band_byte_q <= is_last_band ? '0 : band_byte_q + matmul_i[systole_feed_pkg::BandPitch+:32];
      band_beat_q <= is_last_band ? '0 : band_beat_q + matmul_i[FullBeats+:32];
    end else if (gives_tile && ends_row) begin
      band_q[A+:32] <= band_q[A+:32] + band_q[APitch+:32] * Rows;
      band_q[Sums+:32] <= band_q[Sums+:32] + band_q[Width+:32] * (4 * Rows);
      band_q[M+:32] <= band_q[M+:32] - Rows;
      col_q <= '0;
      cols_left_q <= band_q[N+:32];
    end else if (gives_tile) begin
      col_q <= col_q + Cols;
      cols_left_q <= cols_left_q - Cols;
    end
    if (has_room) tile_valid_o <= matmul_valid_i;
    if (gives_tile) buffer_q <= buffer_q == BufferBits'(Buffers - 1) ? '0 : buffer_q + 1'b1;
    if (!rst_ni) {tile_valid_o, band_col_q, band_byte_q, band_beat_q, buffer_q} <= '0;
  end

  always @* begin
    tile_o = band_q;
    tile_o[B+:32] = band_q[B+:32] + (col_q << band_q[IsFloat]);
    tile_o[Sums+:32] = band_q[Sums+:32] + (col_q << 2);
    tile_o[M+:32] = is_last_row ? 32'(band_q[M+:$clog2(Rows+1)]) : Rows;
    tile_o[N+:32] = ends_row ? 32'(cols_left_q[$clog2(Cols+1)-1:0]) : Cols;
    if (cols_left_q < 32'(band_q[GroupCols+:LaneBits]))
      tile_o[GroupCols+:LaneBits] = cols_left_q[LaneBits-1:0];
    tile_o[systole_feed_pkg::Buffer+:BufferBits] = buffer_q;
    tile_o[EndsMatmul] = band_q[EndsMatmul] && ends_row && is_last_row;
  end

endmodule
