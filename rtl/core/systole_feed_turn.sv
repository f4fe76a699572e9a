// The corner turn: A comes in by rows and leaves by columns. Each row of the array has a RAM, whose
// words are chunks. A tile's buffer is two of those, and its first chunk goes to the lower.
module systole_feed_turn #(
    parameter int Rows = 4,
    parameter int Buffers = 3
) (
    input logic clk_i,
    input logic rst_ni,

    // The two ports that read A: where a row belongs, and ReadCycles later its chunk.
    input logic [                               1:0] reads_i,
    input logic [  2*systole_feed_pkg::LaneBits-1:0] rows_i,
    input logic [2*systole_feed_pkg::BufferBits-1:0] buffers_i,
    input logic [                               1:0] halves_i,
    input logic [                     2*Rows*32-1:0] chunks_i,

    // A column is there two cycles later. It has what came in before it was asked for.
    input  logic                                    picks_i,
    input  logic [systole_feed_pkg::BufferBits-1:0] buffer_i,
    input  logic                                    half_i,
    input  logic [  systole_feed_pkg::LaneBits-1:0] element_i,
    input  logic                                    is_float_i,
    output logic [                     Rows*16-1:0] column_o
);

  localparam int LaneBits = systole_feed_pkg::LaneBits, BufferBits = systole_feed_pkg::BufferBits;
  localparam int WordBits = $clog2(2 * Buffers), PairBits = $clog2(2 * Rows);

  logic [1:0] arrives;
  logic [2*WordBits-1:0] words;
  logic [WordBits-1:0] picked_word;
  logic picks_q, is_odd_byte_q;
  logic [PairBits-1:0] pair_q;  // Of bytes, in the chunk.

  for (genvar port = 0; port < 2; port++) begin : g_port
    logic [LaneBits-1:0] row;
    logic [WordBits-1:0] word;

    assign word = WordBits'({buffers_i[port*BufferBits+:BufferBits], halves_i[port]});

    systole_delay #(
        .Cycles(systole_spec::ReadCycles),
        .Bits  (LaneBits + WordBits)
    ) u_place (
        .clk_i,
        .rst_ni,
        .valid_i(reads_i[port]),
        .value_i({rows_i[port*LaneBits+:LaneBits], word}),
        .valid_o(arrives[port]),
        .value_o({row, words[port*WordBits+:WordBits]})
    );
  end

  assign picked_word = WordBits'({buffer_i, half_i});

  always_ff @(posedge clk_i) begin
    picks_q <= picks_i;
    pair_q <= PairBits'(is_float_i ? element_i : element_i >> 1);
    is_odd_byte_q <= !is_float_i && element_i[0];
  end

  for (genvar row = 0; row < Rows; row++) begin : g_row
    localparam logic [LaneBits-1:0] Row = LaneBits'(row);
    logic [Rows*32-1:0] chunk;

    systole_ram #(
        .Words (2 * Buffers),
        .Bits  (Rows * 32),
        .Writes(2)
    ) u_chunks (
        .clk_i,
        .read_i(picks_i),
        .read_address_i(picked_word),
        .read_data_o(chunk),
        .write_i(arrives & {g_port[1].row == Row, g_port[0].row == Row}),
        .write_address_i(words),
        .write_data_i(chunks_i)
    );

    always_ff @(posedge clk_i)
      if (picks_q) column_o[row*16+:16] <= chunk[pair_q*16+:16] >> (is_odd_byte_q ? 8 : 0);
  end

endmodule
