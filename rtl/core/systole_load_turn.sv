// The corner turn: a RAM for each row of a transposed piece, in two halves.
//
// A row is kept in the words in which it came, wherever it begins in the first. So nothing is
// shifted on the way in, and each RAM has an address of its own for a column.
module systole_load_turn #(
    parameter int BusBytes   = 64,
    parameter int BurstBytes = 4096
) (
    input logic clk_i,
    input logic rst_ni,

    // verilator lint_off UNUSEDSIGNAL
    input logic                  fills_i,
    input logic [          15:0] fill_flags_i,
    input logic [           8:0] fill_first_i,
    input logic                  fill_ends_word_i,
    input logic [BusBytes*8-1:0] fill_word_i,

    // Each step of a column reads it, and has it a cycle later: a row in the low bits of each lane.
    input  logic                                 reads_i,
    input  logic [                         15:0] read_flags_i,
    // verilator lint_on UNUSEDSIGNAL
    input  logic [                          1:0] read_width_i,
    output logic [systole_spec::TurnRows*32-1:0] column_o
);

  localparam int Rows = systole_spec::TurnRows;
  localparam int RowWords = 1 + (BurstBytes / Rows + BusBytes - 1) / BusBytes;
  localparam int IndexBits = $clog2(RowWords);
  localparam int NibbleBits = $clog2(2 * BusBytes);
  localparam int PlaceBits = IndexBits + NibbleBits;  // Of a nibble in a row.

  logic fill_half_q, read_half_q, is_in_row_q;
  logic [$clog2(Rows)-1:0] row_q;
  logic [IndexBits-1:0] word_q;
  logic [PlaceBits-1:0] column_q;  // In nibbles.

  always_ff @(posedge clk_i) begin
    if (fills_i) begin
      is_in_row_q <= !fill_flags_i[systole_load_pkg::EndsRun];
      if (fill_ends_word_i) word_q <= word_q + 1'b1;
      if (fill_flags_i[systole_load_pkg::EndsRun]) {row_q, word_q} <= {row_q + 1'b1, IndexBits'(0)};
      if (fill_flags_i[systole_load_pkg::EndsPiece]) begin
        row_q <= '0;
        fill_half_q <= !fill_half_q;
      end
    end
    if (reads_i) begin
      if (read_flags_i[systole_load_pkg::EndsSpan])
        column_q <= column_q + (PlaceBits'(1) << read_width_i);
      if (read_flags_i[systole_load_pkg::EndsPiece]) begin
        column_q <= '0;
        read_half_q <= !read_half_q;
      end
    end
    if (!rst_ni) {fill_half_q, read_half_q, is_in_row_q, row_q, word_q, column_q} <= '0;
  end

  for (genvar row = 0; row < Rows; row++) begin : g_row
    logic writes;
    logic [NibbleBits:0] even_first_q, odd_first_q;  // By half.
    logic [PlaceBits-1:0] place;
    logic [NibbleBits-1:0] nibble_q;
    logic [BusBytes*8-1:0] word;

    assign writes = fills_i && row_q == $clog2(Rows)'(row);
    assign place = column_q + (read_half_q ? PlaceBits'(odd_first_q) : PlaceBits'(even_first_q));

    systole_ram #(
        .Words(2 * RowWords),
        .Bits (BusBytes * 8)
    ) u_ram (
        .clk_i,
        .read_i(reads_i),
        .read_address_i({place[NibbleBits+:IndexBits], read_half_q}),
        .read_data_o(word),
        .write_i(writes),
        .write_address_i({word_q, fill_half_q}),
        .write_data_i(fill_word_i)
    );

    always_ff @(posedge clk_i) begin
      if (writes && !is_in_row_q) begin
        if (fill_half_q) odd_first_q <= fill_first_i[NibbleBits:0];
        else even_first_q <= fill_first_i[NibbleBits:0];
      end
      if (reads_i) nibble_q <= place[NibbleBits-1:0];
    end

    // No element lies across two aligned groups of 32 bits.
    assign column_o[row*32+:32] =
        word[{nibble_q[NibbleBits-1:3], 5'd0}+:32] >> {nibble_q[2:0], 2'd0};
  end

endmodule
