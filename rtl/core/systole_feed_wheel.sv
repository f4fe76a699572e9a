// Decides when tiles begin, and so which beat each cycle has. An open tile has a slot of the wheel
// to itself, and the next tile begins in a free one.
//
// The wheel runs FeedCycles ahead of the array, with a pacer like the array's own. So operands are
// read for the very cycle in which they are taken, and need no queue.
module systole_feed_wheel #(
    parameter int Rows = 4,
    parameter int Cols = 4,
    parameter int FloatStages = 1,
    parameter bit Overlap = 1,
    parameter int BytesPerCycle = 0  // Of the engine's ports together, or 0 for no limit.
) (
    input logic clk_i,
    input logic rst_ni,

    // A tile is cut before it is offered here.
    // verilator lint_off UNUSEDSIGNAL
    input  logic                              is_cut_i,      // Only for a limit on the ports.
    input  logic [systole_feed_pkg::Bits-1:0] cut_i,
    // verilator lint_on UNUSEDSIGNAL
    input  logic                              tile_valid_i,
    output logic                              tile_ready_o,
    input  logic [systole_feed_pkg::Bits-1:0] tile_i,

    // The sums that can be read: those of so many MATMULs, and of so many tiles of the next.
    input logic [systole_feed_pkg::NumberBits-1:0] finished_i,
    input logic [                            31:0] written_tiles_i,

    output logic [systole_feed_pkg::Bits-1:0] next_o,          // The tile that is to begin.
    output logic [        $clog2(Rows+1)-1:0] next_depth_o,    // Or Rows, if that is less.
    output logic                              turns_o,         // A tile is open, or is to begin.
    output logic                              has_one_slot_o,  // As for integers.
    output logic                              is_free_o,       // This cycle's slot.
    input  logic                              is_last_i,       // Its beat, or else the next tile's.
    output logic                              has_beat_o,

    // What a cycle is lost to.
    output logic        has_next_o,
    output logic        awaits_sums_o,
    output logic        is_unfed_o,     // No tile is open, and a deep one could join the wave.
    output logic        is_bubble_o,    // One is open, and another could have begun beside it.
    output logic        pauses_o,       // For the ports,
    output logic [31:0] port_cycles_o   // which the next tile needs for so long.
);

  localparam int NumberBits = systole_feed_pkg::NumberBits;
  localparam int GapBits = $clog2(Rows + 1);
  localparam int SpanBits = 32 + $clog2(FloatStages);

  logic [FloatStages-1:0] open_q;  // Bit n: an open tile's turn comes in n cycles.
  logic is_float_q, is_bf16_q;  // Of the open tiles.
  logic [31:0] begun_tiles_q;  // Of the next tile's MATMUL.
  logic [SpanBits-1:0] span_q;  // From the next tile's first beat to its last.
  // The cycles until Rows have passed since the latest tile's first beat, and since its last.
  logic [GapBits-1:0] first_gap_q;
  logic [SpanBits-1:0] last_gap_q;

  logic [31:0] depth;
  logic [FloatStages-1:0] next_turn;
  logic [NumberBits-1:0] matmuls_to_go;
  logic is_float, is_bf16, has_sums, ends_in_order, is_due, holds_back, offers, is_ready, begins;
  logic [3:0] unused_pins;

  assign depth = tile_i[systole_feed_pkg::Depth+:32];
  assign is_free_o = !open_q[0];
  assign is_float = is_free_o ? next_o[systole_feed_pkg::IsFloat] : is_float_q;
  assign is_bf16 = is_free_o ? next_o[systole_feed_pkg::IsBf16] : is_bf16_q;
  assign next_turn = FloatStages'(1) << (is_float ? FloatStages - 1 : 0);
  assign turns_o = has_next_o || open_q != '0;
  assign has_one_slot_o = open_q == '0 ? !is_float : !is_float_q;

  // The unfinished ones before the writer. It is below zero once that has finished too.
  assign matmuls_to_go = next_o[systole_feed_pkg::Writer+:NumberBits] - finished_i;
  assign has_sums = matmuls_to_go[NumberBits-1] || (matmuls_to_go == '0 &&
      next_o[systole_feed_pkg::TileByTile] && written_tiles_i > begun_tiles_q);
  // A last beat that had to wait would stop the wheel. With one slot, the pacer sees to that.
  assign ends_in_order = FloatStages == 1 || span_q >= last_gap_q;
  assign is_due = has_next_o && has_sums && ends_in_order;
  assign offers = !is_free_o || (is_due && !holds_back);

  systole_pacer #(
      .Rows(Rows),
      .Cols(Cols),
      .FloatStages(FloatStages)
  ) u_pacer (
      .clk_i,
      .rst_ni,
      .overlap_i(1'(Overlap)),
      .in_valid_i(offers),
      .in_ready_o(is_ready),
      .first_i(is_free_o),
      .last_i(is_last_i),
      .is_float_i(is_float),
      .is_bf16_i(is_bf16),
      .depth_i(next_depth_o),
      .wants_preload_i(1'b0),
      .preload_valid_i(1'b1),
      .preload_ready_o(unused_pins[0]),
      .has_credit_i(1'b1),
      .mutes_o(unused_pins[1]),
      .replays_o(unused_pins[2]),
      .busy_o(unused_pins[3])
  );

  if (BytesPerCycle == 0) begin : g_any_bytes
    assign {holds_back, pauses_o, port_cycles_o} = '0;
  end else begin : g_few_bytes
    systole_feed_ports #(
        .Rows(Rows),
        .Cols(Cols),
        .FloatStages(FloatStages),
        .BytesPerCycle(BytesPerCycle)
    ) u_ports (
        .clk_i,
        .rst_ni,
        .is_cut_i,
        .cut_i,
        .is_next_i(tile_valid_i && tile_ready_o),
        .next_i(tile_i),
        .span_i(span_q),
        .could_begin_i(is_free_o && is_due && is_ready),
        .begins_i(begins),
        .holds_back_o(holds_back),
        .pauses_o,
        .cycles_o(port_cycles_o)
    );
  end

  assign has_beat_o = offers && is_ready;
  assign begins = has_beat_o && is_free_o;
  assign tile_ready_o = !has_next_o || begins;

  assign awaits_sums_o = has_next_o && !has_sums;
  assign is_unfed_o = Overlap && open_q == '0 && first_gap_q == '0;
  assign is_bubble_o = open_q != '0 && first_gap_q == '0 && !has_beat_o &&
      !(holds_back && has_sums);

  always_ff @(posedge clk_i) begin
    if (tile_ready_o) has_next_o <= tile_valid_i;
    if (tile_ready_o && tile_valid_i) begin
      next_o <= tile_i;
      next_depth_o <= GapBits'(depth < Rows ? depth : Rows);
      if (!tile_i[systole_feed_pkg::IsFloat]) span_q <= SpanBits'(depth) - 1'b1;
      else span_q <= SpanBits'(depth) * SpanBits'(FloatStages) - SpanBits'(FloatStages);
    end

    open_q <= open_q >> 1 | (has_beat_o && !is_last_i ? next_turn : '0);
    if (begins) begin
      {is_float_q, is_bf16_q} <= {is_float, is_bf16};
      begun_tiles_q <= next_o[systole_feed_pkg::EndsMatmul] ? '0 : begun_tiles_q + 1'b1;
      first_gap_q <= GapBits'(Rows - 1);
      last_gap_q <= span_q + SpanBits'(Rows) - 1'b1;
    end else begin
      if (first_gap_q != '0) first_gap_q <= first_gap_q - 1'b1;
      if (last_gap_q != '0) last_gap_q <= last_gap_q - 1'b1;
    end
    if (!rst_ni) {has_next_o, open_q, begun_tiles_q, first_gap_q, last_gap_q} <= '0;
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin : no_tile_misses_its_turn
    assert (!rst_ni || is_free_o || is_ready);
  end
`endif

endmodule
