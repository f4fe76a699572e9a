// Reads a window of bytes from any address, in ReadCycles: address, RAM, choice of banks, rotation.
module systole_read_port #(
    parameter int Banks = 4,
    parameter int WordBytes = 4,
    parameter int Bytes = 4,
    // Bank b feeds lane b % Lanes, so the window's words all have lanes of their own.
    parameter int Lanes = 2
) (
    input  logic               clk_i,
    input  logic               read_i,
    input  logic [       31:0] address_i,
    output logic [Bytes*8-1:0] data_o,

    // As in systole_window.
    output logic [            Banks-1:0] banks_o,
    output logic [            Banks-1:0] wraps_o,
    output logic [                 31:0] row_o,
    output logic [                 31:0] next_row_o,
    input  logic [Banks*WordBytes*8-1:0] words_i
);

  localparam int WordBits = WordBytes * 8;
  localparam int Words = (Bytes + 2 * WordBytes - 2) / WordBytes;
  localparam int OffsetBits = $clog2(Lanes * WordBytes);

  logic [Banks-1:0] arriving_q;
  logic [Lanes*WordBits-1:0] lanes_q;
  logic rotates;
  logic [OffsetBits-1:0] offset;

  systole_window #(
      .Banks(Banks),
      .WordBytes(WordBytes),
      .Words(Words)
  ) u_window (
      .valid_i(read_i),
      .*
  );

  systole_delay #(
      .Cycles(systole_spec::ReadCycles - 1),
      .Bits  (OffsetBits)
  ) u_offset (
      .clk_i,
      .rst_ni (1'b1),
      .valid_i(read_i),
      .value_i(address_i[OffsetBits-1:0]),
      .valid_o(rotates),
      .value_o(offset)
  );

  always_ff @(posedge clk_i) begin
    if (rotates) data_o <= (Bytes * 8)'({lanes_q, lanes_q} >> {offset, 3'b0});
    if (arriving_q != '0) begin
      for (int unsigned bank = 0; bank < Banks; bank++)
        if (arriving_q[bank])
          lanes_q[bank%Lanes*WordBits+:WordBits] <= words_i[bank*WordBits+:WordBits];
    end
    arriving_q <= banks_o;
  end

endmodule
