// Walks the open tiles along K, each in its slot of the wheel, and finds each beat's operands.
//
// Beats come in the order in which they lie in A: a run of each group makes a turn. The corner turn
// holds a turn in chunks, and beat i of a chunk reads row i of the next. That is never late,
// since no chunk that another follows has fewer beats than the tile has rows.
module systole_feed_walk #(
    parameter int Rows = 4,
    parameter int FloatStages = 1
) (
    input logic clk_i,

    // As systole_feed_wheel gives them.
    input logic [systole_feed_pkg::Bits-1:0] next_i,
    input logic                              turns_i,
    input logic                              has_one_slot_i,
    input logic                              is_free_i,

    // The beat of this cycle's slot, or the first of the next tile.
    output logic [    systole_feed_pkg::Bits-1:0] tile_o,
    output logic                                  is_last_o,
    output logic                                  is_empty_o,
    output logic [systole_feed_pkg::LaneBits-1:0] col_o,        // The first of its group.
    output logic [                          31:0] b_address_o,
    output logic                                  half_o,       // Of the tile's buffer: its chunk,
    output logic [systole_feed_pkg::LaneBits-1:0] element_o,    // and its place in that.
    output logic                                  reads_a_o,
    output logic [                          31:0] a_address_o   // A cycle later.
);

  localparam int LaneBits = systole_feed_pkg::LaneBits;

  typedef struct packed {
    logic [31:0] beats_left;
    logic [31:0] run_left;
    logic [31:0] b_row;
    logic [31:0] turns_b_row;  // Each group begins its run there.
    logic [31:0] turn_left;  // From the chunk's first beat on.
    logic [31:0] a_turn;  // In the tile's first row.
    logic [31:0] a_chunk;
    logic [31:0] a_row_offset;
    logic [LaneBits-1:0] groups_left;  // Of the turn.
    logic [LaneBits-1:0] col;
    logic [LaneBits-1:0] element;
    logic half;
    logic is_last;
  } place_t;
  localparam int SlotBits = 8 * 32 + 3 * LaneBits + 2 + systole_feed_pkg::Bits;

  logic [FloatStages*SlotBits-1:0] slots_q;  // This cycle's is in the lowest bits.
  place_t now, after;
  logic [31:0] next_b_row, next_chunk, chunk_q, row_offset_q;
  logic [LaneBits-1:0] chunk_beats;
  logic is_float, ends_run, ends_turn, is_turns_last_chunk, is_short_chunk;

  always @* begin
    {now, tile_o} = slots_q[0+:SlotBits];
    if (is_free_i) begin
      tile_o = next_i;
      now = '0;
      now.beats_left = next_i[systole_feed_pkg::Depth+:32];
      now.is_last = next_i[systole_feed_pkg::Depth+:32] == 1;
      now.run_left = next_i[systole_feed_pkg::Run+:32];
      now.groups_left = next_i[systole_feed_pkg::Groups+:LaneBits];
      now.b_row = next_i[systole_feed_pkg::B+:32];
      now.turns_b_row = next_i[systole_feed_pkg::B+:32];
      now.turn_left = next_i[systole_feed_pkg::Turn+:32];
      now.a_turn = next_i[systole_feed_pkg::A+:32];
      now.a_chunk = next_i[systole_feed_pkg::A+:32];
    end
  end

  assign is_last_o = now.is_last;
  assign is_empty_o = now.col == tile_o[systole_feed_pkg::N+:LaneBits];
  assign col_o = now.col;
  assign b_address_o = now.b_row;
  assign half_o = now.half;
  assign element_o = now.element;
  assign reads_a_o = now.element < tile_o[systole_feed_pkg::M+:LaneBits] &&
      (tile_o[systole_feed_pkg::HasTurns] || !is_turns_last_chunk);
  assign a_address_o = chunk_q + row_offset_q;

  assign is_float = tile_o[systole_feed_pkg::IsFloat];
  assign ends_run = now.run_left == 1;
  assign ends_turn = ends_run && now.groups_left == 1;
  assign is_turns_last_chunk = now.turn_left <= 2 * Rows;
  assign is_short_chunk = now.turn_left < 3 * Rows;  // A full one would leave too little.

  always @* begin
    after = now;
    after.beats_left = now.beats_left - 1;
    after.is_last = now.beats_left == 2;

    next_b_row = now.b_row + (tile_o[systole_feed_pkg::Width+:32] << is_float);
    after.run_left = ends_run ? tile_o[systole_feed_pkg::Run+:32] : now.run_left - 1;
    after.b_row = next_b_row;
    if (ends_turn) begin
      after.turns_b_row = next_b_row;
      after.groups_left = tile_o[systole_feed_pkg::Groups+:LaneBits];
      after.col = '0;
    end else if (ends_run) begin
      after.b_row = now.turns_b_row;
      after.groups_left = now.groups_left - 1'b1;
      if (!is_empty_o) after.col = now.col + tile_o[systole_feed_pkg::GroupCols+:LaneBits];
    end

    if (is_turns_last_chunk) begin
      chunk_beats = LaneBits'(now.turn_left);
      next_chunk  = now.a_turn + tile_o[systole_feed_pkg::TurnPitch+:32];
    end else if (is_short_chunk) begin
      chunk_beats = LaneBits'(Rows);
      next_chunk  = now.a_chunk + (Rows << is_float);
    end else begin
      chunk_beats = LaneBits'(2 * Rows);
      next_chunk  = now.a_chunk + (2 * Rows << is_float);
    end
    after.element = now.element + 1'b1;
    after.a_row_offset = now.a_row_offset + tile_o[systole_feed_pkg::APitch+:32];
    if (after.element == chunk_beats) begin
      after.element = '0;
      after.a_row_offset = '0;
      after.half = !now.half;
      after.a_chunk = next_chunk;
      if (is_turns_last_chunk) begin
        after.a_turn = next_chunk;
        after.turn_left = tile_o[systole_feed_pkg::Turn+:32];
      end else begin
        after.turn_left = is_short_chunk ? now.turn_left - Rows : now.turn_left - 2 * Rows;
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (turns_i) begin
      if (has_one_slot_i) slots_q[0+:SlotBits] <= {after, tile_o};
      else slots_q <= (FloatStages * SlotBits)'({after, tile_o, slots_q} >> SlotBits);
      chunk_q <= next_chunk;
      row_offset_q <= now.a_row_offset;
    end
  end

endmodule
