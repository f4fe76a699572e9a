// Finishes Lanes values a cycle, as the output stage or for a load. It never stalls, and every input
// belongs to the step of its own cycle.
//
// The output stage takes FinishCycles, and does what sc_models/numerics/epilogue.h says.
// A load's converter takes WidenCycles: it decodes its values and zero points, and has no scale but
// the columns', no shift, ReLU, ceiling or zero. It also adds sums, as a bias to INT32 or FP32 values.
module systole_converter #(
    parameter int Lanes = 4,
    parameter bit Widens = 0
) (
    input logic clk_i,
    input logic rst_ni,

    input logic [   Lanes-1:0] valid_i,
    input logic [Lanes*32-1:0] values_i,         // Each in the low bits of its lane.
    input logic [         3:0] from_i,           // Their type. The output stage's is of sums.
    input logic [         3:0] to_i,
    input logic                copies_i,         // The values pass bit for bit.
    input logic                adds_bias_i,      // Of the values' type.
    input logic                negates_bias_i,   // That bias is a load's zero point.
    input logic                shifts_i,         // The bias is FP32, and added after the scales.
    input logic [Lanes*32-1:0] bias_i,
    input logic [        31:0] scale_i,
    input logic                scales_cols_i,
    input logic [         3:0] col_scale_type_i, // The output stage's is FP32.
    input logic [Lanes*32-1:0] col_scales_i,
    input logic                scales_row_i,
    input logic [        31:0] row_scale_i,
    input logic                relu_i,
    input logic                has_ceiling_i,
    input logic [        31:0] ceiling_i,
    input logic [         7:0] zero_i,

    output logic [Lanes*32-1:0] results_o,  // In the low bits. All other bits and lanes are 0.
    output logic [   Lanes-1:0] clipped_o
);

  localparam int Bits = systole_converter_pkg::Bits;
  localparam int EncodeAt = (Widens ? systole_spec::WidenCycles : systole_spec::FinishCycles) -
      systole_converter_pkg::EncodeCycles;
  localparam logic [31:0] One = 32'h3F800000;

  // A copy is a conversion from INT32 to INT32 with nothing else to do.
  logic is_valid, converts, finishes, scales, scales_cols, scales_row, shifts, stays_whole;
  logic [3:0] from, to;
  assign is_valid = valid_i != '0;
  assign converts = !copies_i;
  assign finishes = converts && !Widens;
  assign from = converts ? from_i : systole_spec::Int32;
  assign to = converts ? to_i : systole_spec::Int32;
  assign scales = finishes && scale_i != One;
  assign scales_cols = converts && scales_cols_i;
  assign scales_row = finishes && scales_row_i;
  assign shifts = finishes && shifts_i;
  assign stays_whole = from == systole_spec::Int32 && to == systole_spec::Int32 &&
      !(scales || scales_cols || scales_row || shifts);

  logic adds;
  logic [Lanes*Bits-1:0] terms, addends;

  systole_converter_terms #(
      .Lanes (Lanes),
      .Widens(Widens)
  ) u_terms (
      .valid_i,
      .values_i,
      .type_i(from),
      .stays_whole_i(stays_whole),
      .adds_bias_i(converts && adds_bias_i && !shifts),
      .negates_bias_i,
      .bias_i,
      .values_o(terms),
      .adds_o(adds),
      .addends_o(addends)
  );

  // What all lanes share waits here, until the cycle before they use it.
  logic scale_due, row_scale_due, ceiling_due, unused_due, late_relu;
  logic [Bits-1:0] scale, row_scale, ceiling;
  logic [3:0] late_to;
  logic [7:0] late_zero;

  systole_converter_operands #(
      .Cycles(systole_converter_pkg::FirstScaleAt - 1)
  ) u_scale (
      .clk_i,
      .rst_ni,
      .valid_i(is_valid && scales),
      .type_i(systole_spec::Fp32),
      .elements_i(scale_i),
      .valid_o(scale_due),
      .numbers_o(scale)
  );

  systole_converter_operands #(
      .Cycles(systole_converter_pkg::ThirdScaleAt - 1)
  ) u_row_scale (
      .clk_i,
      .rst_ni,
      .valid_i(is_valid && scales_row),
      .type_i(systole_spec::Fp32),
      .elements_i(row_scale_i),
      .valid_o(row_scale_due),
      .numbers_o(row_scale)
  );

  systole_converter_operands #(
      .Cycles(EncodeAt - 1)
  ) u_ceiling (
      .clk_i,
      .rst_ni,
      .valid_i(is_valid && finishes && has_ceiling_i),
      .type_i(systole_spec::Fp32),
      .elements_i(ceiling_i),
      .valid_o(ceiling_due),
      .numbers_o(ceiling)
  );

  systole_delay #(
      .Cycles(EncodeAt - 1),
      .Bits(13)
  ) u_encoding (
      .clk_i,
      .rst_ni,
      .valid_i(is_valid),
      .value_i({to, finishes && relu_i, finishes && to == systole_spec::Int8 ? zero_i : 8'd0}),
      .valid_o(unused_due),
      .value_o({late_to, late_relu, late_zero})
  );

  // As in systole_grid, one tool wants all lanes in one loop, and the others a module for each.
`ifdef VERILATOR
  localparam int Group = Lanes;
`else
  localparam int Group = 1;
`endif

  for (genvar group = 0; group < Lanes / Group; group++) begin : g_group
    logic [Group-1:0] valid;
    assign valid = valid_i[group*Group+:Group];

    systole_converter_lanes #(
        .Lanes(Group),
        .Widens(Widens)
    ) u_lanes (
        .clk_i,
        .rst_ni,
        .valid_i(valid),
        .terms_i(terms[group*Group*Bits+:Group*Bits]),
        .adds_i(adds ? valid : '0),
        .addends_i(addends[group*Group*Bits+:Group*Bits]),
        .shifts_i(shifts ? valid : '0),
        .offsets_i(bias_i[group*Group*32+:Group*32]),
        .scales_cols_i(scales_cols ? valid : '0),
        .col_scale_type_i,
        .col_scales_i(col_scales_i[group*Group*32+:Group*32]),
        .scales_i(scale_due),
        .scale_i(scale),
        .scales_row_i(row_scale_due),
        .row_scale_i(row_scale),
        .relu_i(late_relu),
        .has_ceiling_i(ceiling_due),
        .ceiling_i(ceiling),
        .to_i(late_to),
        .zero_i(late_zero),
        .results_o(results_o[group*Group*32+:Group*32]),
        .clipped_o(clipped_o[group*Group+:Group])
    );
  end

endmodule
