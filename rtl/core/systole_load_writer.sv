// Writes each step to local memory in the next cycle, and says when a load is done.
//
// Only whole bytes are written. So a step that ends in the middle of one leaves its last nibble to
// the next, unless its row ends there, in a nibble of zeros.
module systole_load_writer #(
    parameter int BusBytes  = 16,
    parameter int PortBytes = 64
) (
    input logic clk_i,
    input logic rst_ni,

    input logic                   valid_i,
    // verilator lint_off UNUSEDSIGNAL
    input logic [           15:0] flags_i,
    // verilator lint_on UNUSEDSIGNAL
    input logic [           32:0] local_i,     // In nibbles.
    input logic [            1:0] width_i,
    input logic [            8:0] elements_i,
    input logic [PortBytes*8-1:0] data_i,      // Side by side.
    input logic [PortBytes*8-1:0] results_i,   // Instead, if it converts: in lanes.
    input logic [PortBytes/4-1:0] clipped_i,

    output logic                   write_o,
    output logic [           31:0] write_address_o,
    output logic [  PortBytes-1:0] write_mask_o,
    output logic [PortBytes*8-1:0] write_data_o,
    output logic [            9:0] written_bytes_o,

    output logic        is_due_o,       // In the cycle before it is done.
    output logic        done_o,
    output logic [31:0] done_clipped_o
);

  localparam int Bits = PortBytes * 8;
  localparam int Lanes = PortBytes / 4;
  // Nibbles come from a word, or from a column of the corner turn.
  localparam int ColumnBytes = systole_spec::TurnRows / 2;
  localparam int MostBytes = BusBytes > ColumnBytes ? BusBytes : ColumnBytes;
  localparam int NibbleBytes = MostBytes < PortBytes ? MostBytes : PortBytes;

  logic converts, writes, is_odd, ends_odd;
  logic [8:0] nibbles;  // With any that the step before left.
  logic [9:0] bytes;
  logic [$clog2(2*BusBytes)-1:0] last;
  logic [BusBytes*8-1:0] word;
  logic [3:0] spare_q;
  logic [Bits-1:0] results;

  assign converts = valid_i && flags_i[systole_load_pkg::Converts];
  assign writes = valid_i && !flags_i[systole_load_pkg::Prefetches];
  assign is_odd = local_i[0];
  assign nibbles = elements_i + 9'(is_odd);
  assign ends_odd = width_i == '0 && nibbles[0];
  assign bytes = width_i != '0 ? 10'(elements_i) << (width_i - 1'b1) :
      (10'(nibbles) + 10'(flags_i[systole_load_pkg::EndsRow])) >> 1;
  assign last = elements_i[$clog2(2*BusBytes)-1:0] - 1'b1;
  assign word = data_i[BusBytes*8-1:0];

  systole_load_pack #(
      .Lanes(Lanes)
  ) u_results (
      .valid_i(converts),
      .width_i,
      .lanes_i(results_i),
      .elements_o(results)
  );

  always_ff @(posedge clk_i) begin
    write_o <= writes && rst_ni;
    written_bytes_o <= writes ? bytes : '0;
    if (writes) begin
      write_address_o <= local_i[32:1];
      write_mask_o <= ~({PortBytes{1'b1}} << bytes);
      if (converts) write_data_o <= results;
      else write_data_o <= data_i;
      if (is_odd) write_data_o <= Bits'({word, spare_q});
      if (ends_odd) begin
        spare_q <= word[{last, 2'd0}+:4];
        for (int unsigned at = 0; at < NibbleBytes; at++)
          if (nibbles[8:1] == 8'(at)) write_data_o[at*8+4+:4] <= '0;
      end
    end
  end

  // A load that widens lands alone, so no other is done while its count grows.

  logic [systole_spec::WriteCycles:0] ends_q;
  logic [7:0] clipped_q;

  assign {done_o, is_due_o} = ends_q[systole_spec::WriteCycles-:2];

  always_ff @(posedge clk_i) begin
    ends_q <=
        {ends_q[systole_spec::WriteCycles-1:0], valid_i && flags_i[systole_load_pkg::EndsCommand]};
    if (converts && !flags_i[systole_load_pkg::Adds]) clipped_q <= 8'($countones(clipped_i));
    else clipped_q <= '0;
    done_clipped_o <= done_o ? '0 : done_clipped_o + 32'(clipped_q);
    if (!rst_ni) {ends_q, clipped_q, done_clipped_o} <= '0;
  end

endmodule
