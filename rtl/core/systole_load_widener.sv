// Widens the elements of a step with its scales and zero points, or adds them to its sums, in
// WidenCycles. Such a load lands alone, so one set of types serves all steps on their way.
module systole_load_widener #(
    parameter int Lanes   = 16,
    parameter int TagBits = 1
) (
    input logic clk_i,
    input logic rst_ni,

    // The step that is being issued.
    input  logic                step_goes_i,
    input  logic                reads_scales_i,
    input  logic                reads_bias_i,
    // verilator lint_off UNUSEDSIGNAL
    input  logic [        15:0] step_flags_i,
    // verilator lint_on UNUSEDSIGNAL
    input  logic [        11:0] step_types_i,
    input  logic [         1:0] step_width_i,
    input  logic [         8:0] step_elements_i,
    input  logic                step_zero_is_odd_i,
    input  logic [Lanes*32-1:0] read_data_i,
    output logic [         9:0] read_bytes_o,        // Those wanted, a cycle later.

    // The step that the shifter has ready.
    input logic                valid_i,
    input logic [        15:0] flags_i,
    input logic [         1:0] width_i,
    input logic [         8:0] elements_i,
    input logic [ TagBits-1:0] tag_i,
    input logic [Lanes*32-1:0] data_i,

    output logic                valid_o,
    output logic [        15:0] flags_o,
    output logic [ TagBits-1:0] tag_o,
    output logic [Lanes*32-1:0] results_o,  // In the low bits of each lane.
    output logic [   Lanes-1:0] clipped_o
);

  // What a step reads has arrived by the time of its beat, and so waits as long as that is shifted.
  localparam int ShiftCycles = 3;

  logic [3:0] scale_type_q, to_q, from_q;
  logic reads, shares, arrives, is_bias, is_odd, repeats;
  logic [1:0] read_width, width;
  logic [9:0] wanted, nibbles;
  logic [Lanes*32-1:0] lanes, scales, bias, values;

  assign reads = reads_scales_i || reads_bias_i;
  assign shares = step_flags_i[systole_load_pkg::SharesScales];
  assign read_width = reads_bias_i ? step_width_i :
      systole_core_pkg::shift_of(systole_spec::nibbles_of(step_types_i[11:8]));
  assign wanted = shares ? 10'd1 : 10'(step_elements_i);
  // A byte of zero points that two steps share counts for the second.
  assign nibbles = wanted + 10'(step_zero_is_odd_i) + 10'(step_flags_i[systole_load_pkg::EndsRow]);

  always_ff @(posedge clk_i) begin
    if (step_goes_i && step_flags_i[systole_load_pkg::Converts])
      {scale_type_q, to_q, from_q} <= step_types_i;
    if (!reads) read_bytes_o <= '0;
    else if (read_width != '0) read_bytes_o <= wanted << (read_width - 1'b1);
    else read_bytes_o <= shares ? 10'd1 : nibbles >> 1;
  end

  systole_delay #(
      .Cycles(1 + systole_spec::ReadCycles),
      .Bits  (5)
  ) u_reads (
      .clk_i,
      .rst_ni,
      .valid_i(reads),
      .value_i({reads_bias_i, read_width, read_width == '0 && step_zero_is_odd_i, shares}),
      .valid_o(arrives),
      .value_o({is_bias, width, is_odd, repeats})
  );

  systole_load_unpack #(
      .Lanes(Lanes)
  ) u_read (
      .valid_i(arrives),
      .width_i(width),
      .is_odd_i(is_odd),
      .repeats_i(repeats),
      .elements_i(read_data_i),
      .lanes_o(lanes)
  );

  // Each stays at the output of its delay until the next step's comes.
  logic unused_scales_due, unused_bias_due;

  systole_delay #(
      .Cycles(ShiftCycles),
      .Bits  (Lanes * 32)
  ) u_scales (
      .clk_i,
      .rst_ni,
      .valid_i(arrives && !is_bias),
      .value_i(lanes),
      .valid_o(unused_scales_due),
      .value_o(scales)
  );

  systole_delay #(
      .Cycles(ShiftCycles),
      .Bits  (Lanes * 32)
  ) u_bias (
      .clk_i,
      .rst_ni,
      .valid_i(arrives && is_bias),
      .value_i(lanes),
      .valid_o(unused_bias_due),
      .value_o(bias)
  );

  systole_load_unpack #(
      .Lanes(Lanes)
  ) u_values (
      .valid_i,
      .width_i,
      .is_odd_i(1'b0),
      .repeats_i(1'b0),
      .elements_i(data_i),
      .lanes_o(values)
  );

  systole_converter #(
      .Lanes (Lanes),
      .Widens(1)
  ) u_converter (
      .clk_i,
      .rst_ni,
      .valid_i(valid_i ? ~({Lanes{1'b1}} << elements_i) : '0),
      .values_i(values),
      .from_i(from_q),
      .to_i(to_q),
      .copies_i(1'b0),
      .adds_bias_i(flags_i[systole_load_pkg::HasZeros] || flags_i[systole_load_pkg::Adds]),
      .negates_bias_i(flags_i[systole_load_pkg::HasZeros]),
      .shifts_i(1'b0),
      .bias_i(bias),
      .scale_i(32'd0),
      .scales_cols_i(flags_i[systole_load_pkg::HasScales]),
      .col_scale_type_i(scale_type_q),
      .col_scales_i(scales),
      .scales_row_i(1'b0),
      .row_scale_i(32'd0),
      .relu_i(1'b0),
      .has_ceiling_i(1'b0),
      .ceiling_i(32'd0),
      .zero_i(8'd0),
      .results_o,
      .clipped_o
  );

  systole_delay #(
      .Cycles(systole_spec::WidenCycles),
      .Bits  (16 + TagBits)
  ) u_steps (
      .clk_i,
      .rst_ni,
      .valid_i,
      .value_i({flags_i, tag_i}),
      .valid_o,
      .value_o({flags_o, tag_o})
  );

endmodule
