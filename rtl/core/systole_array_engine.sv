// The array with its sequencer: cuts MATMULs into tiles, feeds them, and writes their sums back.
//
// A MATMUL passes the setup, a queue and the cutter. Each tile has its first chunk of A read
// ahead, and waits for a slot of the wheel. From there on nothing waits: the wheel chooses a beat,
// the walk finds its operands, and FeedCycles later they enter the array.
module systole_array_engine #(
    parameter int Rows = 4,
    parameter int Cols = 4,
    parameter bit HasInt8 = 1,
    parameter bit HasFp16 = 1,
    parameter bit HasBf16 = 1,
    parameter int FloatStages = 1,
    parameter bit Overlap = 1,
    parameter int BytesPerCycle = 0  // Of its ports together: a power of two, or 0 for no limit.
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic          command_valid_i,
    output logic          command_ready_o,
    input  logic [1023:0] command_i,
    output logic          done_o,

    output logic computes_o,  // What this cycle counts as: see systole_commands.
    output logic starves_o,
    output logic feeds_o,

    // Its own ports to local memory.
    output logic               ahead_read_o,  // The first chunks of A.
    output logic [       31:0] ahead_address_o,
    input  logic [Rows*32-1:0] ahead_i,
    output logic               a_read_o,
    output logic [       31:0] a_address_o,
    input  logic [Rows*32-1:0] a_i,
    output logic               b_read_o,
    output logic [       31:0] b_address_o,
    input  logic [Cols*16-1:0] b_i,
    output logic               sums_read_o,
    output logic [       31:0] sums_read_address_o,
    input  logic [Cols*32-1:0] sums_i,
    output logic               sums_write_o,
    output logic [       31:0] sums_write_address_o,
    output logic [ Cols*4-1:0] sums_mask_o,
    output logic [Cols*32-1:0] sums_o,

    output logic [systole_spec::CountsBits-1:0] counts_o
);

  localparam int Bits = systole_feed_pkg::Bits, LaneBits = systole_feed_pkg::LaneBits;
  localparam int NumberBits = systole_feed_pkg::NumberBits;
  localparam int BufferBits = systole_feed_pkg::BufferBits;
  localparam int Buffers = FloatStages + 2;  // For the open tiles, and the next two.

  // From MATMULs to tiles.

  logic [NumberBits-1:0] taken, finished;
  logic [31:0] written_tiles;
  logic [Bits-1:0] matmul, queued, cut, ahead, next;
  logic matmul_valid, unused_room, queued_valid, queued_ready, cut_valid, cut_ready;
  logic ahead_valid, ahead_ready;
  logic [LaneBits-1:0] ahead_row;

  systole_feed_setup #(
      .Rows(Rows),
      .Cols(Cols)
  ) u_setup (
      .clk_i,
      .rst_ni,
      .command_valid_i,
      .command_ready_o,
      .command_i,
      .finished_i(finished),
      .taken_o(taken),
      .matmul_valid_o(matmul_valid),
      .matmul_o(matmul)
  );

  systole_fifo #(
      .Depth(systole_spec::EngineMatmuls),
      .Bits (Bits)
  ) u_queue (
      .clk_i,
      .rst_ni,
      .in_valid_i(matmul_valid),
      .in_ready_o(unused_room),  // The setup takes no more than it holds.
      .in_i(matmul),
      .out_valid_o(queued_valid),
      .out_ready_i(queued_ready),
      .out_o(queued)
  );

  systole_feed_cutter #(
      .Rows(Rows),
      .Cols(Cols),
      .Buffers(Buffers)
  ) u_cutter (
      .clk_i,
      .rst_ni,
      .matmul_valid_i(queued_valid),
      .matmul_ready_o(queued_ready),
      .matmul_i(queued),
      .tile_valid_o(cut_valid),
      .tile_ready_i(cut_ready),
      .tile_o(cut)
  );

  systole_feed_ahead u_ahead (
      .clk_i,
      .rst_ni,
      .in_valid_i(cut_valid),
      .in_ready_o(cut_ready),
      .in_i(cut),
      .out_valid_o(ahead_valid),
      .out_ready_i(ahead_ready),
      .out_o(ahead),
      .read_o(ahead_read_o),
      .address_o(ahead_address_o),
      .row_o(ahead_row)
  );

  // From tiles to beats.

  logic [Bits-1:0] tile;
  logic [$clog2(Rows+1)-1:0] depth;
  logic turns, has_one_slot, is_first, is_last, has_beat, is_empty, half, reads_a;
  logic has_next, awaits_sums, is_unfed, is_bubble, pauses;
  logic [LaneBits-1:0] col, element;
  logic [31:0] b_address, port_cycles;

  systole_feed_wheel #(
      .Rows(Rows),
      .Cols(Cols),
      .FloatStages(FloatStages),
      .Overlap(Overlap),
      .BytesPerCycle(BytesPerCycle)
  ) u_wheel (
      .clk_i,
      .rst_ni,
      .is_cut_i(cut_valid && cut_ready),
      .cut_i(cut),
      .tile_valid_i(ahead_valid),
      .tile_ready_o(ahead_ready),
      .tile_i(ahead),
      .finished_i(finished),
      .written_tiles_i(written_tiles),
      .next_o(next),
      .next_depth_o(depth),
      .turns_o(turns),
      .has_one_slot_o(has_one_slot),
      .is_free_o(is_first),
      .is_last_i(is_last),
      .has_beat_o(has_beat),
      .has_next_o(has_next),
      .awaits_sums_o(awaits_sums),
      .is_unfed_o(is_unfed),
      .is_bubble_o(is_bubble),
      .pauses_o(pauses),
      .port_cycles_o(port_cycles)
  );

  systole_feed_walk #(
      .Rows(Rows),
      .FloatStages(FloatStages)
  ) u_walk (
      .clk_i,
      .next_i(next),
      .turns_i(turns),
      .has_one_slot_i(has_one_slot),
      .is_free_i(is_first),
      .tile_o(tile),
      .is_last_o(is_last),
      .is_empty_o(is_empty),
      .col_o(col),
      .b_address_o(b_address),
      .half_o(half),
      .element_o(element),
      .reads_a_o(reads_a),
      .a_address_o
  );

  // From beats to the array, and back.

  logic in_valid, in_ready, first, last, wants_preload, out_valid, out_last, busy;
  logic [1:0] dtype;
  logic [$clog2(Rows+1)-1:0] first_depth;
  logic [Rows-1:0] row_valid;
  logic [Rows*16-1:0] a;
  logic [Cols-1:0] col_valid;
  logic [Cols*16-1:0] b;
  logic [Cols*32-1:0] out;

  systole_feed_beats #(
      .Rows(Rows),
      .Cols(Cols),
      .Buffers(Buffers)
  ) u_beats (
      .clk_i,
      .rst_ni,
      .has_beat_i(has_beat),
      .tile_i(tile),
      .is_first_i(is_first),
      .is_last_i(is_last),
      .is_empty_i(is_empty),
      .depth_i(depth),
      .col_i(col),
      .b_address_i(b_address),
      .half_i(half),
      .element_i(element),
      .reads_a_i(reads_a),
      .ahead_read_i(ahead_read_o),
      .ahead_row_i(ahead_row),
      .ahead_buffer_i(ahead[systole_feed_pkg::Buffer+:BufferBits]),
      .ahead_i,
      .a_read_o,
      .a_i,
      .b_read_o,
      .b_address_o,
      .b_i,
      .valid_o(in_valid),
      .first_o(first),
      .last_o(last),
      .dtype_o(dtype),
      .depth_o(first_depth),
      .wants_preload_o(wants_preload),
      .row_valid_o(row_valid),
      .a_o(a),
      .col_valid_o(col_valid),
      .b_o(b)
  );

  // verilator lint_off PINCONNECTEMPTY
  systole_array #(
      .Rows(Rows),
      .Cols(Cols),
      .HasInt8(HasInt8),
      .HasFp16(HasFp16),
      .HasBf16(HasBf16),
      .FloatStages(FloatStages)
  ) u_array (
      .clk_i,
      .rst_ni,
      .overlap_i(1'(Overlap)),
      .in_valid_i(in_valid),
      .in_ready_o(in_ready),
      .first_i(first),
      .last_i(last),
      .dtype_i(dtype),
      .depth_i(first_depth),
      .wants_preload_i(wants_preload),
      .row_valid_i(row_valid),
      .a_i(a),
      .col_valid_i(col_valid),
      .b_i(b),
      .preload_valid_i(1'b1),  // Each row comes when it is due.
      .preload_ready_o(),
      .preload_i(sums_i),
      .out_valid_o(out_valid),
      .out_ready_i(1'b1),
      .out_last_o(out_last),
      .out_o(out),
      .busy_o(busy),
      .sums_o()
  );
  // verilator lint_on PINCONNECTEMPTY

  systole_feed_sums #(
      .Rows(Rows),
      .Cols(Cols),
      .FloatStages(FloatStages)
  ) u_sums (
      .clk_i,
      .rst_ni,
      .begins_i(has_beat && is_first),
      .tile_i(next),
      .out_valid_i(out_valid),
      .out_last_i(out_last),
      .out_i(out),
      .read_o(sums_read_o),
      .read_address_o(sums_read_address_o),
      .write_o(sums_write_o),
      .write_address_o(sums_write_address_o),
      .mask_o(sums_mask_o),
      .sums_o,
      .finished_o(finished),
      .written_tiles_o(written_tiles),
      .done_o
  );

  systole_feed_counts #(
      .Rows(Rows),
      .Cols(Cols)
  ) u_counts (
      .clk_i,
      .rst_ni,
      .has_beat_i(has_beat),
      .tile_i(tile),
      .is_first_i(is_first),
      .is_empty_i(is_empty),
      .has_next_i(has_next),
      .awaits_sums_i(awaits_sums),
      .is_unfed_i(is_unfed),
      .is_bubble_i(is_bubble),
      .pauses_i(pauses),
      .port_cycles_i(port_cycles),
      .takes_i(command_valid_i && command_ready_o),
      .taken_i(taken),
      .busy_i(busy),
      .computes_o,
      .starves_o,
      .feeds_o,
      .counts_o
  );

`ifndef SYNTHESIS
  always @(posedge clk_i) begin : array_keeps_pace
    assert (!rst_ni || !in_valid || in_ready);
  end
`endif

endmodule
