// Holds the runs in flight, and cuts them into beats. It needs no data, so it runs ahead of them.
//
// Beats arrive in a word as wide as the bus, each where its address puts it. Elements that straddle
// two are made whole by moving the word up by a skew of 0 to 3 bytes, so that all are aligned in
// it. A port reads from any byte on, so a run on the chip begins a word wherever it lies.
module systole_load_beats #(
    parameter int BusBytes   = 64,
    parameter int BurstBytes = 4096
) (
    input logic clk_i,
    input logic rst_ni,
    input logic [6:0] beat_mask_i,

    input  logic        run_valid_i,
    output logic        run_ready_o,
    input  logic [15:0] run_flags_i,
    input  logic [32:0] run_start_i,
    input  logic [ 1:0] run_width_i,
    // verilator lint_off UNUSEDSIGNAL
    input  logic [21:0] run_elements_i,  // No more than a piece has.
    // verilator lint_on UNUSEDSIGNAL

    // Each beat leaves twice: first as the elements that end in it,
    output logic        span_valid_o,
    input  logic        span_ready_i,
    output logic [15:0] span_flags_o,
    output logic [ 7:0] span_first_o,     // In nibbles of the word.
    output logic [ 1:0] span_width_o,
    output logic [ 8:0] span_elements_o,

    // and two cycles later, when its first step can be ready, as the bytes to take.
    output logic        beat_valid_o,
    input  logic        beat_ready_i,
    output logic [15:0] beat_flags_o,
    output logic [31:0] beat_source_o,  // The local address of its word, if it is on the chip.
    output logic [ 6:0] beat_place_o,   // That of any of its bytes in the word.
    output logic [ 1:0] beat_skew_o,
    output logic [ 8:0] beat_first_o
);

  // The memory may answer only whole pieces, and one can have a run for each of its nibbles.
  localparam int MostNibbles = 2 * BurstBytes;
  localparam int CountBits = $clog2(MostNibbles) + 1 > 9 ? $clog2(MostNibbles) + 1 : 9;

  logic next_valid, takes_run;
  logic [15:0] next_flags;
  logic [32:0] next_start;
  logic [1:0] next_width;
  logic [CountBits-1:0] run_elements, next_elements;

  assign run_elements = CountBits'(run_elements_i);

  systole_fifo #(
      .Depth(MostNibbles),
      .Bits (16 + 33 + 2 + CountBits)
  ) u_runs (
      .clk_i,
      .rst_ni,
      .in_valid_i(run_valid_i),
      .in_ready_o(run_ready_o),
      .in_i({run_flags_i, run_start_i, run_width_i, run_elements}),
      .out_valid_o(next_valid),
      .out_ready_i(takes_run),
      .out_o({next_flags, next_start, next_width, next_elements})
  );

  // What is left of the run.
  logic is_busy_q;
  logic [15:0] flags_q;
  logic [31:0] source_q;
  logic [6:0] place_q;
  logic [1:0] skew_q;
  logic [CountBits-1:0] left_q;
  logic [8:0] first_q;  // That of an empty span can be just past the word.
  logic [8:0] room_q;  // Elements that can end in this beat.

  logic [2:0] next_skew;  // In nibbles.
  logic [8:0] beat_nibbles;
  logic [7:0] next_place;  // In nibbles.
  logic [6:0] following;
  logic prefetches, is_last, has_room, advances;

  assign next_place = next_flags[systole_load_pkg::OnChip] ? 8'(next_start[0]) : next_start[7:0];
  assign next_skew = -next_place[2:0] & ~(3'b111 << next_width);
  assign beat_nibbles = 9'({beat_mask_i, 1'b1}) + 1'b1;
  assign following = (place_q | beat_mask_i) + 1'b1;
  assign prefetches = flags_q[systole_load_pkg::Prefetches];
  assign is_last = left_q <= CountBits'(room_q);

  assign span_valid_o = is_busy_q && has_room;
  assign span_flags_o = systole_load_pkg::of_part(flags_q, is_last) |
      systole_load_pkg::only(systole_load_pkg::EndsSpan);
  assign span_first_o = first_q[7:0];
  assign span_elements_o = is_last ? left_q[8:0] : room_q;
  assign advances = span_valid_o && span_ready_i;
  assign takes_run = !is_busy_q || (advances && is_last);

  always_ff @(posedge clk_i) begin
    if (takes_run) begin
      is_busy_q <= next_valid;
      if (next_valid) begin
        flags_q <= next_flags;
        source_q <= next_start[32:1];
        place_q <= next_place[7:1];
        skew_q <= next_skew[2:1];
        left_q <= next_elements;
        room_q <= next_flags[systole_load_pkg::Prefetches] ? 9'd1 :
            (beat_nibbles - {1'b0, next_place & {beat_mask_i, 1'b1}}) >> next_width;
        first_q <= 9'(next_place[$clog2(BusBytes):0]) + 9'(next_skew);
        span_width_o <= next_width;
      end
    end else if (advances) begin
      if (following[$clog2(BusBytes)-1:0] == '0) source_q <= source_q + BusBytes;
      place_q <= following;
      left_q <= left_q - CountBits'(room_q);
      room_q <= prefetches ? 9'd1 : beat_nibbles >> span_width_o;
      first_q <= 9'({following[$clog2(BusBytes)-1:0], 1'b0});
    end
    if (!rst_ni) is_busy_q <= 1'b0;
  end

  systole_fifo #(
      .Depth(2),
      .Bits (16 + 32 + 7 + 2 + 9)
  ) u_beats (
      .clk_i,
      .rst_ni,
      .in_valid_i(is_busy_q && span_ready_i),
      .in_ready_o(has_room),
      .in_i({span_flags_o, source_q, place_q, skew_q, first_q}),
      .out_valid_o(beat_valid_o),
      .out_ready_i(beat_ready_i),
      .out_o({beat_flags_o, beat_source_o, beat_place_o, beat_skew_o, beat_first_o})
  );

endmodule
