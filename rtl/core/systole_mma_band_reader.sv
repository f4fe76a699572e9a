// Reads a band's rows of A, turn by turn, and in its last turn those of its sums, and queues both.
// Rows that the band lacks, and sums that were not asked for, are left as they were.
module systole_mma_band_reader #(
    parameter int Ports = 2,
    parameter int PanelCols = 64,
    parameter int DelayCycles = 24,  // From a start until it begins.
    parameter int SumsBits = PanelCols * 32  // Of a row.
) (
    input logic clk_i,
    input logic rst_ni,

    // A turn.
    input logic        start_i,
    input logic [31:0] a_address_i,
    input logic [31:0] a_pitch_i,
    input logic [ 5:0] first_i,         // It replaces the nibbles from this one on.
    input logic [31:0] sums_address_i,
    input logic [31:0] sums_pitch_i,
    input logic [ 3:0] last_row_i,
    input logic        is_last_turn_i,
    input logic        reads_sums_i,

    output logic [         Ports-1:0] a_read_o,
    output logic [      Ports*32-1:0] a_address_o,
    input  logic [     Ports*264-1:0] a_i,
    output logic [         Ports-1:0] sums_read_o,
    output logic [      Ports*32-1:0] sums_address_o,
    input  logic [Ports*SumsBits-1:0] sums_i,

    output logic                   valid_o,
    input  logic                   pop_i,
    output logic [     16*256-1:0] a_o,
    output logic [16*SumsBits-1:0] sums_o
);

  // In the time of 16 rows a whole band comes, and at most a ragged one on either side.
  localparam int Places = 4;

  logic starts, is_last_turn, reads_sums;
  logic [31:0] a_address, a_pitch, sums_address, sums_pitch;
  logic [5:0] first_of_turn;
  logic [3:0] last_row;

  systole_delay #(
      .Cycles(DelayCycles),
      .Bits  (4 * 32 + 12)
  ) u_turns (
      .clk_i,
      .rst_ni,
      .valid_i(start_i),
      .value_i({a_address_i, a_pitch_i, sums_address_i, sums_pitch_i,
                first_i, last_row_i, is_last_turn_i, reads_sums_i}),
      .valid_o(starts),
      .value_o({a_address, a_pitch, sums_address, sums_pitch,
                first_of_turn, last_row, is_last_turn, reads_sums})
  );

  logic ends, ends_q, arrives, is_last, has_sums, is_whole_q, has_room;
  logic [3:0] reads_row, row_q, row;
  logic [5:0] first_q, first;
  logic [Ports-1:0] reads_odd, is_odd;
  logic [16*256-1:0] a_q;
  logic [16*SumsBits-1:0] sums_q;

  // verilator lint_off PINCONNECTEMPTY
  systole_mma_rows #(
      .Ports(Ports)
  ) u_a_rows (
      .clk_i,
      .rst_ni,
      .start_i(starts),
      .address_i(a_address),
      .pitch_i(a_pitch),
      .last_row_i(last_row),
      .works_o(),
      .ends_o(ends),
      .row_o(reads_row),
      .uses_o(a_read_o),
      .address_o(a_address_o),
      .is_odd_o(reads_odd)
  );

  systole_mma_rows #(
      .Ports(Ports)
  ) u_sums_rows (
      .clk_i,
      .rst_ni,
      .start_i(starts && is_last_turn && reads_sums),
      .address_i(sums_address),
      .pitch_i(sums_pitch),
      .last_row_i(last_row),
      .works_o(),
      .ends_o(),
      .row_o(),
      .uses_o(sums_read_o),
      .address_o(sums_address_o),
      .is_odd_o()
  );
  // verilator lint_on PINCONNECTEMPTY

  systole_delay #(
      .Cycles(systole_spec::ReadCycles),
      .Bits  (12 + Ports)
  ) u_reads (
      .clk_i,
      .rst_ni,
      .valid_i(a_read_o[0]),
      .value_i({ends_q, sums_read_o[0], row_q, first_q, reads_odd}),
      .valid_o(arrives),
      .value_o({is_last, has_sums, row, first, is_odd})
  );

  function automatic logic [255:0] merged(input logic [255:0] old, input int port);
    logic [255:0] window, replaced;
    window = is_odd[port] ? a_i[port*264+4+:256] : a_i[port*264+:256];
    replaced = {256{1'b1}} << {first, 2'b0};
    merged = old & ~replaced | window & replaced;
  endfunction

  always_ff @(posedge clk_i) begin
    {ends_q, row_q, first_q} <= {ends && is_last_turn, reads_row, first_of_turn};
    is_whole_q <= rst_ni && arrives && is_last;
    if (arrives) begin
      for (int r = 0; r < 16; r++) begin
        if (row == 4'(r - r % Ports)) begin
          a_q[r*256+:256] <= merged(a_q[r*256+:256], r % Ports);
          if (has_sums) sums_q[r*SumsBits+:SumsBits] <= sums_i[r%Ports*SumsBits+:SumsBits];
        end
      end
    end
  end

  systole_fifo #(
      .Depth(Places),
      .Bits (16 * 256)
  ) u_a (
      .clk_i,
      .rst_ni,
      .in_valid_i(is_whole_q),
      .in_ready_o(has_room),
      .in_i(a_q),
      .out_valid_o(valid_o),
      .out_ready_i(pop_i),
      .out_o(a_o)
  );

  // verilator lint_off PINCONNECTEMPTY
  systole_fifo #(
      .Depth(Places),
      .Bits (16 * SumsBits)
  ) u_sums (
      .clk_i,
      .rst_ni,
      .in_valid_i(is_whole_q),
      .in_ready_o(),
      .in_i(sums_q),
      .out_valid_o(),
      .out_ready_i(pop_i),
      .out_o(sums_o)
  );
  // verilator lint_on PINCONNECTEMPTY

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni && is_whole_q) begin : a_band_has_room
      assert (has_room);
    end
  end
`endif

endmodule
