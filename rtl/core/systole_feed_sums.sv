// Reads the sums that a tile starts from, and writes its results back, each a row a cycle.
module systole_feed_sums #(
    parameter int Rows = 4,
    parameter int Cols = 4,
    parameter int FloatStages = 1
) (
    input logic clk_i,
    input logic rst_ni,

    // The wheel begins a tile. Its first row of sums arrives with its first beat.
    input logic                              begins_i,
    // verilator lint_off UNUSEDSIGNAL
    input logic [systole_feed_pkg::Bits-1:0] tile_i,    // Its operands are of no concern here.
    // verilator lint_on UNUSEDSIGNAL

    // The array's results. Those of a tile come without a gap.
    input logic               out_valid_i,
    input logic               out_last_i,
    input logic [Cols*32-1:0] out_i,

    output logic               read_o,
    output logic [       31:0] read_address_o,
    output logic               write_o,
    output logic [       31:0] write_address_o,
    output logic [ Cols*4-1:0] mask_o,
    output logic [Cols*32-1:0] sums_o,

    // What can be read: the sums of so many MATMULs, and of so many tiles of the next.
    output logic [systole_feed_pkg::NumberBits-1:0] finished_o,
    output logic [                            31:0] written_tiles_o,
    output logic                                    done_o
);

  localparam int LaneBits = systole_feed_pkg::LaneBits, FeedCycles = systole_spec::FeedCycles;
  // The open tiles, and those that can end while one's results are on their way.
  localparam int MostWaiting = FloatStages + (FeedCycles + Rows + Cols + FloatStages) / Rows;

  typedef struct packed {
    logic [31:0] address;
    logic [31:0] pitch;
    logic [LaneBits-1:0] rows;
    logic [LaneBits-1:0] cols;
    logic ends_matmul;
  } block_t;
  localparam int BlockBits = 2 * 32 + 2 * LaneBits + 1;

  block_t begun, preload, oldest;
  logic preloads, has_room, has_oldest, is_first_row_q, is_written, finishes;
  logic [1:0] unused_last_rows;
  logic unused_preload;

  assign begun = {
    tile_i[systole_feed_pkg::Sums+:32],
    tile_i[systole_feed_pkg::Width+:32] << 2,
    tile_i[systole_feed_pkg::M+:LaneBits],
    tile_i[systole_feed_pkg::N+:LaneBits],
    tile_i[systole_feed_pkg::EndsMatmul]
  };

  systole_delay #(
      .Cycles(FeedCycles - systole_spec::ReadCycles - 1),
      .Bits  (BlockBits)
  ) u_preload (
      .clk_i,
      .rst_ni,
      .valid_i(begins_i && tile_i[systole_feed_pkg::Preloads]),
      .value_i(begun),
      .valid_o(preloads),
      .value_o(preload)
  );

  assign unused_preload = ^{preload.cols, preload.ends_matmul};

  systole_feed_rows u_reads (
      .clk_i,
      .rst_ni,
      .start_i(preloads),
      .address_i(preload.address),
      .pitch_i(preload.pitch),
      .rows_i(preload.rows),
      .valid_o(read_o),
      .address_o(read_address_o),
      .is_last_o(unused_last_rows[0])
  );

  systole_fifo #(
      .Depth(MostWaiting),
      .Bits (BlockBits)
  ) u_waiting (
      .clk_i,
      .rst_ni,
      .in_valid_i(begins_i),
      .in_ready_o(has_room),
      .in_i(begun),
      .out_valid_o(has_oldest),
      .out_ready_i(out_valid_i && out_last_i),
      .out_o(oldest)
  );

  systole_feed_rows u_writes (
      .clk_i,
      .rst_ni,
      .start_i(out_valid_i && is_first_row_q),
      .address_i(oldest.address),
      .pitch_i(oldest.pitch),
      .rows_i(oldest.rows),
      .valid_o(write_o),
      .address_o(write_address_o),
      .is_last_o(unused_last_rows[1])
  );

  systole_delay #(
      .Cycles(systole_spec::WriteBackCycles)
  ) u_written (
      .clk_i,
      .rst_ni,
      .valid_i(out_valid_i && out_last_i),
      .value_i(oldest.ends_matmul),
      .valid_o(is_written),
      .value_o(finishes)
  );

  always_ff @(posedge clk_i) begin
    if (out_valid_i) begin
      is_first_row_q <= out_last_i;
      sums_o <= out_i;
      mask_o <= ~({Cols * 4{1'b1}} << {oldest.cols, 2'b00});
    end
    if (is_written) begin
      if (finishes) finished_o <= finished_o + 1'b1;
      written_tiles_o <= finishes ? '0 : written_tiles_o + 1'b1;
    end
    done_o <= is_written && finishes;
    if (!rst_ni) begin
      is_first_row_q <= 1'b1;
      {finished_o, written_tiles_o, done_o} <= '0;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin : results_have_a_place
    assert (!rst_ni || ((has_room || !begins_i) && (has_oldest || !out_valid_i)));
  end
`endif

endmodule
