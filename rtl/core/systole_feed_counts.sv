// Counts the array's work as the wheel chooses it, and says what the array's cycles go to.
module systole_feed_counts #(
    parameter int Rows = 4,
    parameter int Cols = 4
) (
    input logic clk_i,
    input logic rst_ni,

    // As systole_feed_wheel and systole_feed_walk give them, FeedCycles ahead of the array.
    input logic                              has_beat_i,
    // verilator lint_off UNUSEDSIGNAL
    input logic [systole_feed_pkg::Bits-1:0] tile_i,         // Only its sizes count.
    // verilator lint_on UNUSEDSIGNAL
    input logic                              is_first_i,
    input logic                              is_empty_i,
    input logic                              has_next_i,
    input logic                              awaits_sums_i,
    input logic                              is_unfed_i,
    input logic                              is_bubble_i,
    input logic                              pauses_i,
    input logic [                      31:0] port_cycles_i,

    input logic                                    takes_i,  // A MATMUL, in this cycle.
    input logic [systole_feed_pkg::NumberBits-1:0] taken_i,  // Those before it.
    input logic                                    busy_i,   // A wave is in flight.

    output logic                                computes_o,
    output logic                                starves_o,
    output logic                                feeds_o,
    output logic [systole_spec::CountsBits-1:0] counts_o
);

  localparam int RowBits = $clog2(Rows + 1), ColBits = $clog2(Cols + 1);

  // The work.

  logic [RowBits-1:0] rows_q;
  logic [ColBits-1:0] cols_q, group_cols_q;
  logic multiplies_q, begins_q, is_float_q, preloads_q, is_first_slice_q, is_bubble_q;
  logic [31:0] macs_q, outputs_q, operand_bytes_q, mapped_q, bytes_q, port_cycles_q;
  logic maps_q, has_preloads_q;

  always_ff @(posedge clk_i) begin
    multiplies_q <= has_beat_i && !is_empty_i && rst_ni;
    begins_q <= has_beat_i && is_first_i && rst_ni;
    is_bubble_q <= is_bubble_i;
    port_cycles_q <= has_beat_i && is_first_i ? port_cycles_i : '0;
    rows_q <= tile_i[systole_feed_pkg::M+:RowBits];
    cols_q <= tile_i[systole_feed_pkg::N+:ColBits];
    group_cols_q <= tile_i[systole_feed_pkg::GroupCols+:ColBits];
    is_float_q <= tile_i[systole_feed_pkg::IsFloat];
    preloads_q <= tile_i[systole_feed_pkg::Preloads];
    is_first_slice_q <= tile_i[systole_feed_pkg::IsFirstSlice];

    macs_q <= multiplies_q ? 32'(rows_q) * 32'(group_cols_q) : '0;
    operand_bytes_q <= multiplies_q ? 32'(rows_q) + 32'(group_cols_q) << is_float_q : '0;
    outputs_q <= begins_q ? 32'(rows_q) * 32'(cols_q) : '0;
    has_preloads_q <= begins_q && preloads_q;
    maps_q <= begins_q && is_first_slice_q;  // Once for an output, however K is split.

    bytes_q <= operand_bytes_q + (has_preloads_q ? outputs_q << 3 : outputs_q << 2);
    mapped_q <= maps_q ? outputs_q : '0;
  end

  always @* begin
    counts_o = '0;
    counts_o[systole_spec::CountMacs+:32] = macs_q;
    counts_o[systole_spec::CountMappedPes+:32] = mapped_q;
    counts_o[systole_spec::CountOfferedPes+:32] = maps_q ? Rows * Cols : '0;
    counts_o[systole_spec::CountEngineBytes+:32] = bytes_q;
    counts_o[systole_spec::CountEnginePortCycles+:32] = port_cycles_q;
    counts_o[systole_spec::CountBubbleCycles] = is_bubble_q;
  end

  // The cycles, in the array's time.

  logic [systole_feed_pkg::NumberBits-1:0] begun_q;  // The MATMULs whose last tiles have begun.
  logic is_known;  // Low just after a reset.
  logic begins_last_tile, is_held_up, has_next, awaits_sums, is_unfed;
  logic has_tiles, awaits_operands;

  systole_delay #(
      .Cycles(systole_spec::FeedCycles),
      .Bits  (5)
  ) u_wheel (
      .clk_i,
      .rst_ni,
      .valid_i(1'b1),
      .value_i({
        has_beat_i && is_first_i && tile_i[systole_feed_pkg::EndsMatmul],
        (has_beat_i && is_empty_i) || pauses_i,
        has_next_i,
        awaits_sums_i,
        is_unfed_i
      }),
      .valid_o(is_known),
      .value_o({begins_last_tile, is_held_up, has_next, awaits_sums, is_unfed})
  );

  always_ff @(posedge clk_i) begin
    if (is_known && begins_last_tile) begun_q <= begun_q + 1'b1;
    if (!rst_ni) begun_q <= '0;
  end

  assign has_tiles = takes_i || taken_i != begun_q;
  assign awaits_operands = has_tiles && !(is_known && has_next);
  assign computes_o = busy_i && !is_held_up && !(is_unfed && (awaits_operands || awaits_sums));
  assign starves_o = busy_i && is_unfed && !has_tiles;
  assign feeds_o = (is_known && is_held_up) || (awaits_operands && (!busy_i || is_unfed));

endmodule
