// Reads the operands of each beat that the wheel chooses, and gives it to the array FeedCycles on.
// Those cycles are one for the address, ReadCycles for a row of A, and two for the corner turn.
module systole_feed_beats #(
    parameter int Rows = 4,
    parameter int Cols = 4,
    parameter int Buffers = 3
) (
    input logic clk_i,
    input logic rst_ni,

    // As systole_feed_wheel and systole_feed_walk give them.
    input logic                                  has_beat_i,
    // verilator lint_off UNUSEDSIGNAL
    input logic [    systole_feed_pkg::Bits-1:0] tile_i,       // The walk has used its addresses.
    // verilator lint_on UNUSEDSIGNAL
    input logic                                  is_first_i,
    input logic                                  is_last_i,
    input logic                                  is_empty_i,
    input logic [            $clog2(Rows+1)-1:0] depth_i,
    input logic [systole_feed_pkg::LaneBits-1:0] col_i,
    input logic [                          31:0] b_address_i,
    input logic                                  half_i,
    input logic [systole_feed_pkg::LaneBits-1:0] element_i,
    input logic                                  reads_a_i,

    // Local memory.
    input  logic                                    ahead_read_i,
    input  logic [  systole_feed_pkg::LaneBits-1:0] ahead_row_i,
    input  logic [systole_feed_pkg::BufferBits-1:0] ahead_buffer_i,
    input  logic [                     Rows*32-1:0] ahead_i,
    output logic                                    a_read_o,
    input  logic [                     Rows*32-1:0] a_i,
    output logic                                    b_read_o,
    output logic [                            31:0] b_address_o,
    input  logic [                     Cols*16-1:0] b_i,

    // The array's pins.
    output logic                      valid_o,
    output logic                      first_o,
    output logic                      last_o,
    output logic [               1:0] dtype_o,
    output logic [$clog2(Rows+1)-1:0] depth_o,
    output logic                      wants_preload_o,
    output logic [          Rows-1:0] row_valid_o,
    output logic [       Rows*16-1:0] a_o,
    output logic [          Cols-1:0] col_valid_o,
    output logic [       Cols*16-1:0] b_o
);

  localparam int LaneBits = systole_feed_pkg::LaneBits, BufferBits = systole_feed_pkg::BufferBits;

  typedef struct packed {
    logic is_first;
    logic is_last;
    logic is_empty;
    logic is_float;
    logic is_bf16;
    logic preloads;
    logic [$clog2(Rows+1)-1:0] depth;
    logic [LaneBits-1:0] rows;
    logic [LaneBits-1:0] col;
    logic [LaneBits-1:0] cols;
    logic [BufferBits-1:0] buffer;
    logic half;
    logic [LaneBits-1:0] element;
  } beat_t;
  localparam int BeatBits = 7 + $clog2(Rows + 1) + 4 * LaneBits + BufferBits;

  // A beat as it is chosen, as it reads a row of A, as it picks its column, and as that is picked.
  // verilator lint_off UNUSEDSIGNAL
  beat_t chosen, reading_q, picking, picked_q;  // Each stage uses some of the fields.
  // verilator lint_on UNUSEDSIGNAL
  logic is_reading_q, is_picking, is_picked_q;

  assign chosen = {
    is_first_i,
    is_last_i,
    is_empty_i,
    tile_i[systole_feed_pkg::IsFloat],
    tile_i[systole_feed_pkg::IsBf16],
    tile_i[systole_feed_pkg::Preloads],
    depth_i,
    tile_i[systole_feed_pkg::M+:LaneBits],
    col_i,
    tile_i[systole_feed_pkg::GroupCols+:LaneBits],
    tile_i[systole_feed_pkg::Buffer+:BufferBits],
    half_i,
    element_i
  };

  systole_delay #(
      .Cycles(systole_spec::ReadCycles),
      .Bits  (BeatBits)
  ) u_beat (
      .clk_i,
      .rst_ni,
      .valid_i(is_reading_q),
      .value_i(reading_q),
      .valid_o(is_picking),
      .value_o(picking)
  );

  systole_delay #(
      .Cycles(systole_spec::FeedCycles - systole_spec::ReadCycles),
      .Bits  (32)
  ) u_b_address (
      .clk_i,
      .rst_ni,
      .valid_i(has_beat_i && !is_empty_i),
      .value_i(b_address_i),
      .valid_o(b_read_o),
      .value_o(b_address_o)
  );

  systole_feed_turn #(
      .Rows(Rows),
      .Buffers(Buffers)
  ) u_turn (
      .clk_i,
      .rst_ni,
      .reads_i({a_read_o, ahead_read_i}),
      .rows_i({reading_q.element, ahead_row_i}),
      .buffers_i({reading_q.buffer, ahead_buffer_i}),
      .halves_i({!reading_q.half, 1'b0}),
      .chunks_i({a_i, ahead_i}),
      .picks_i(is_picking),
      .buffer_i(picking.buffer),
      .half_i(picking.half),
      .element_i(picking.element),
      .is_float_i(picking.is_float),
      .column_o(a_o)
  );

  always_ff @(posedge clk_i) begin
    reading_q <= chosen;
    picked_q  <= picking;
    if (is_picked_q) begin
      first_o <= picked_q.is_first;
      last_o <= picked_q.is_last;
      dtype_o <= picked_q.is_bf16 ? systole_pkg::Bf16 :
                 picked_q.is_float ? systole_pkg::Fp16 : systole_pkg::Int8;
      depth_o <= picked_q.depth;
      wants_preload_o <= picked_q.preloads;
      row_valid_o <= ~({Rows{1'b1}} << picked_q.rows);
      col_valid_o <= picked_q.is_empty ? '0 : ~({Cols{1'b1}} << picked_q.cols) << picked_q.col;
    end
    a_read_o <= has_beat_i && reads_a_i;
    {is_reading_q, is_picked_q, valid_o} <= {has_beat_i, is_picking, is_picked_q};
    if (!rst_ni) {a_read_o, is_reading_q, is_picked_q, valid_o} <= '0;
  end

  always @* begin
    b_o = b_i;
    if (dtype_o == systole_pkg::Int8)
      for (int unsigned col = 0; col < Cols; col++) b_o[col*16+:8] = b_i[col*8+:8];
  end

endmodule
