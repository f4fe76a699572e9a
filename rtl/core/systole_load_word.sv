// Takes a beat from the bus, from local memory or as padding. A cycle after it arrives, it is in
// the word at the output: where its address puts it, and then up by its skew.
//
// Narrow beats leave the rest of the word as it is, and the end of the word before is kept. So
// below every beat lie the bytes that came before it.
module systole_load_word #(
    parameter int BusBytes = 64
) (
    input logic clk_i,
    input logic rst_ni,
    input logic [6:0] beat_mask_i,

    input logic                  valid_i,
    input logic [          15:0] flags_i,
    input logic [           6:0] address_i,
    input logic [           1:0] skew_i,
    input logic [           8:0] first_i,
    input logic [           7:0] padding_i,
    input logic                  ends_span_i,  // No further step takes this beat.
    input logic [BusBytes*8-1:0] r_data_i,
    input logic [BusBytes*8-1:0] read_data_i,

    output logic                  valid_o,
    output logic [          15:0] flags_o,
    output logic [           8:0] first_o,
    output logic                  ends_word_o,
    output logic [BusBytes*8-1:0] word_o
);

  localparam int WordBits = BusBytes * 8;

  logic arrives, ends_span, ends_span_q;
  logic [15:0] flags;
  logic [6:0] address, elsewhere;
  logic [1:0] skew, skew_q;
  logic [8:0] first;
  logic [7:0] padding;
  logic [WordBits-1:0] bus_data, word_q;
  logic [23:0] end_before_q;

  systole_load_lag #(
      .Bits(7 + 2 + 9 + 8 + 1 + WordBits)
  ) u_lag (
      .clk_i,
      .rst_ni,
      .valid_i,
      .flags_i,
      .value_i({address_i, skew_i, first_i, padding_i, ends_span_i, r_data_i}),
      .valid_o(arrives),
      .flags_o(flags),
      .value_o({address, skew, first, padding, ends_span, bus_data})
  );

  assign elsewhere = 7'(BusBytes - 1) & ~beat_mask_i;  // The bits that tell a word's beats apart.

  always_ff @(posedge clk_i) begin
    valid_o <= arrives && rst_ni;
    if (arrives) begin
      {flags_o, first_o, skew_q, ends_span_q} <= {flags, first, skew, ends_span};
      ends_word_o <= (~address & elsewhere) == '0;
      for (int unsigned at = 0; at < BusBytes; at += 4) begin
        if (((7'(at) ^ address) & elsewhere) == '0) begin
          word_q[at*8+:32] <= flags[systole_load_pkg::LiesNowhere] ? {4{padding}} :
              flags[systole_load_pkg::OnChip] ? read_data_i[at*8+:32] : bus_data[at*8+:32];
        end
      end
    end
  end

  always_ff @(posedge clk_i) if (valid_o && ends_span_q) end_before_q <= word_q[WordBits-24+:24];

  assign word_o = WordBits'({word_q, end_before_q} >> {~skew_q, 3'd0});

endmodule
