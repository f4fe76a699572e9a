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
  localparam int ChunkBits = Rows * 32, PairBits = $clog2(2 * Rows);

  // As in systole_grid, the tool that writes code for every instance gets all rows in one loop.
`ifdef VERILATOR
  localparam int Height = Rows;
`else
  localparam int Height = 1;
`endif
  localparam int Words = Height * 2 * Buffers, WordBits = $clog2(Words);

  logic [2*WordBits-1:0] written_words;
  logic [Height*WordBits-1:0] picked_words;
  logic picks_q, is_odd_byte_q;
  logic [PairBits-1:0] pair_q;  // Of bytes, in the chunk.

  function automatic logic [WordBits-1:0] word_of(input logic [31:0] row,
                                                  input logic [BufferBits:0] buffer_and_half);
    word_of = WordBits'(row % Height * 2 * Buffers + 32'(buffer_and_half));
  endfunction

  for (genvar port = 0; port < 2; port++) begin : g_port
    logic arrives;
    logic [LaneBits-1:0] row;
    logic [BufferBits:0] buffer_and_half;

    systole_delay #(
        .Cycles(systole_spec::ReadCycles),
        .Bits  (LaneBits + BufferBits + 1)
    ) u_place (
        .clk_i,
        .rst_ni,
        .valid_i(reads_i[port]),
        .value_i({
          rows_i[port*LaneBits+:LaneBits], buffers_i[port*BufferBits+:BufferBits], halves_i[port]
        }),
        .valid_o(arrives),
        .value_o({row, buffer_and_half})
    );

    assign written_words[port*WordBits+:WordBits] = word_of(32'(row), buffer_and_half);
  end

  always @* begin
    for (int unsigned row = 0; row < Height; row++)
      picked_words[row*WordBits+:WordBits] = word_of(row, {buffer_i, half_i});
  end

  always_ff @(posedge clk_i) begin
    picks_q <= picks_i;
    pair_q <= PairBits'(is_float_i ? element_i : element_i >> 1);
    is_odd_byte_q <= !is_float_i && element_i[0];
  end

  for (genvar place = 0; place < Rows / Height; place++) begin : g_rows
    logic [1:0] writes;
    logic [Height*ChunkBits-1:0] chunks;

    assign writes[0] = g_port[0].arrives && 32'(g_port[0].row) / Height == place;
    assign writes[1] = g_port[1].arrives && 32'(g_port[1].row) / Height == place;

    systole_ram #(
        .Words (Words),
        .Bits  (ChunkBits),
        .Reads (Height),
        .Writes(2)
    ) u_chunks (
        .clk_i,
        .read_i({Height{picks_i}}),
        .read_address_i(picked_words),
        .read_data_o(chunks),
        .write_i(writes),
        .write_address_i(written_words),
        .write_data_i(chunks_i)
    );

    always_ff @(posedge clk_i) begin
      if (picks_q) begin
        for (int unsigned row = 0; row < Height; row++) begin
          column_o[(place*Height+row)*16+:16] <=
              chunks[row*ChunkBits+pair_q*16+:16] >> (is_odd_byte_q ? 8 : 0);
        end
      end
    end
  end

endmodule
