// Brings the elements of each step to the bottom of the port, three cycles after its beat arrives.
//
//   beat ─ word ─┬───────────────┬─ source ─ shift
//                └─ corner turn ─┘
module systole_load_shifter #(
    parameter int BusBytes   = 64,
    parameter int PortBytes  = 256,
    parameter int BurstBytes = 4096,
    parameter int TagBits    = 1
) (
    input logic clk_i,
    input logic rst_ni,
    input logic [6:0] beat_mask_i,

    input logic                  takes_beat_i,
    input logic                  ends_beat_i,
    input logic [          15:0] beat_flags_i,
    input logic [           6:0] beat_place_i,
    input logic [           1:0] beat_skew_i,
    input logic [           8:0] beat_first_i,
    input logic [           7:0] padding_i,
    input logic [BusBytes*8-1:0] r_data_i,
    input logic [BusBytes*8-1:0] read_data_i,

    input logic               step_goes_i,
    input logic [       15:0] step_flags_i,
    input logic [        7:0] step_first_i,
    input logic [        1:0] step_width_i,
    input logic [TagBits-1:0] step_tag_i,    // It is only handed on.

    output logic                   valid_o,
    output logic [           15:0] flags_o,
    output logic [            1:0] width_o,
    output logic [    TagBits-1:0] tag_o,
    output logic [PortBytes*8-1:0] elements_o
);

  localparam int PortBits = PortBytes * 8;
  localparam int ColumnBits = systole_spec::TurnRows * 32;  // No word is wider.

  logic has_word, ends_word;
  logic [15:0] word_flags;
  logic [8:0] word_first;
  logic [BusBytes*8-1:0] word;

  systole_load_word #(
      .BusBytes(BusBytes)
  ) u_word (
      .clk_i,
      .rst_ni,
      .beat_mask_i,
      .valid_i(takes_beat_i),
      .flags_i(beat_flags_i),
      .address_i(beat_place_i),
      .skew_i(beat_skew_i),
      .first_i(beat_first_i),
      .padding_i,
      .ends_span_i(ends_beat_i),
      .r_data_i,
      .read_data_i,
      .valid_o(has_word),
      .flags_o(word_flags),
      .first_o(word_first),
      .ends_word_o(ends_word),
      .word_o(word)
  );

  // The step: as its beat arrives, as it has its word or column, and as that is its source.
  logic valid, picks_q, shifts_q;
  logic [15:0] flags, pick_flags_q, shift_flags_q;
  logic [7:0] first, pick_first_q, shift_first_q;
  logic [1:0] width, pick_width_q, shift_width_q;
  logic [TagBits-1:0] tag, pick_tag_q, shift_tag_q;

  systole_load_lag #(
      .Bits(8 + 2 + TagBits)
  ) u_lag (
      .clk_i,
      .rst_ni,
      .valid_i(step_goes_i),
      .flags_i(step_flags_i),
      .value_i({step_first_i, step_width_i, step_tag_i}),
      .valid_o(valid),
      .flags_o(flags),
      .value_o({first, width, tag})
  );

  logic [ColumnBits-1:0] rows, column, source_q;

  systole_load_turn #(
      .BusBytes  (BusBytes),
      .BurstBytes(BurstBytes)
  ) u_turn (
      .clk_i,
      .rst_ni,
      .fills_i(has_word && word_flags[systole_load_pkg::Turns]),
      .fill_flags_i(word_flags),
      .fill_first_i(word_first),
      .fill_ends_word_i(ends_word),
      .fill_word_i(word),
      .reads_i(valid && flags[systole_load_pkg::Turns]),
      .read_flags_i(flags),
      .read_width_i(width),
      .column_o(rows)
  );

  systole_load_pack #(
      .Lanes(systole_spec::TurnRows)
  ) u_column (
      .valid_i(picks_q && pick_flags_q[systole_load_pkg::Turns]),
      .width_i(pick_width_q),
      .lanes_i(rows),
      .elements_o(column)
  );

  always_ff @(posedge clk_i) begin
    {picks_q, shifts_q, valid_o} <= rst_ni ? {valid, picks_q, shifts_q} : '0;
    if (valid) {pick_flags_q, pick_first_q, pick_width_q, pick_tag_q} <= {flags, first, width, tag};
    if (picks_q) begin
      {shift_flags_q, shift_first_q, shift_width_q, shift_tag_q} <=
          {pick_flags_q, pick_first_q, pick_width_q, pick_tag_q};
      if (pick_flags_q[systole_load_pkg::Turns]) source_q <= column;
      else source_q[BusBytes*8-1:0] <= word;
    end
    if (shifts_q) begin
      {flags_o, width_o, tag_o} <= {shift_flags_q, shift_width_q, shift_tag_q};
      elements_o <= PortBits'({source_q >> {shift_first_q, 2'd0}});
    end
  end

endmodule
