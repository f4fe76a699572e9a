// Some lanes of a converter: the chain of its units. Synthesis works once on it, however many there are,
// and so cannot see a path through its ports: every input goes straight to a register.
(* keep_hierarchy *)
module systole_converter_lanes #(
    parameter int Lanes = 1,
    parameter bit Widens = 0
) (
    input logic clk_i,
    input logic rst_ni,

    // These belong to the step of their own cycle. A flag is set in every valid lane or in none.
    input logic [                            Lanes-1:0] valid_i,
    input logic [Lanes*systole_converter_pkg::Bits-1:0] terms_i,
    input logic [                            Lanes-1:0] adds_i,
    input logic [Lanes*systole_converter_pkg::Bits-1:0] addends_i,
    input logic [                            Lanes-1:0] shifts_i,
    input logic [                         Lanes*32-1:0] offsets_i,
    input logic [                            Lanes-1:0] scales_cols_i,
    input logic [                                  3:0] col_scale_type_i,
    input logic [                         Lanes*32-1:0] col_scales_i,

    // All lanes share these. Each comes in the cycle before its unit takes the step.
    input logic                                   scales_i,
    input logic [systole_converter_pkg::Bits-1:0] scale_i,
    input logic                                   scales_row_i,
    input logic [systole_converter_pkg::Bits-1:0] row_scale_i,
    input logic                                   relu_i,
    input logic                                   has_ceiling_i,
    input logic [systole_converter_pkg::Bits-1:0] ceiling_i,
    input logic [                            3:0] to_i,
    input logic [                            7:0] zero_i,

    output logic [Lanes*32-1:0] results_o,
    output logic [   Lanes-1:0] clipped_o
);

  localparam int Bits = systole_converter_pkg::Bits;

  logic [Lanes-1:0] terms_valid_q, biased_valid, unscaled_valid, scaled_valid, finished_valid;
  logic [Lanes*Bits-1:0] terms_q, addends_q, biased, unscaled, col_scales, scaled, finished;
  logic adds_q, scales_cols;

  logic relu_q, has_ceiling_q;
  logic [Bits-1:0] ceiling_q;
  logic [3:0] to_q;
  logic [7:0] zero_q;
  always_ff @(posedge clk_i) begin
    terms_valid_q <= rst_ni ? valid_i : '0;
    adds_q <= adds_i != '0;
    if (valid_i != '0) begin
      terms_q   <= terms_i;
      addends_q <= addends_i;
    end
    to_q <= to_i;
    {relu_q, has_ceiling_q, zero_q} <= Widens ? '0 : {relu_i, has_ceiling_i, zero_i};
    ceiling_q <= ceiling_i;
  end

  systole_converter_adder #(
      .Lanes(Lanes)
  ) u_bias (
      .clk_i,
      .rst_ni,
      .valid_i(terms_valid_q),
      .values_i(terms_q),
      .adds_i(adds_q),
      .addends_i(addends_q),
      .valid_o(biased_valid),
      .sums_o(biased)
  );

  systole_converter_operands #(
      .Count(Lanes),
      .Cycles(Widens ? systole_converter_pkg::FirstScaleAt : systole_converter_pkg::SecondScaleAt),
      .Widens(Widens)
  ) u_col_scales (
      .clk_i,
      .rst_ni,
      .valid_i(scales_cols_i != '0),
      .type_i(col_scale_type_i),
      .elements_i(col_scales_i),
      .valid_o(scales_cols),
      .numbers_o(col_scales)
  );

  systole_converter_multiplier #(
      .Lanes(Lanes),
      .Factors(Lanes)
  ) u_col_scale (
      .clk_i,
      .rst_ni,
      .valid_i(unscaled_valid),
      .values_i(unscaled),
      .multiplies_i(scales_cols),
      .factors_i(col_scales),
      .valid_o(scaled_valid),
      .products_o(scaled)
  );

  if (Widens) begin : g_load
    logic unused_by_loads;
    assign unused_by_loads = ^{shifts_i, offsets_i, scales_i, scale_i, scales_row_i, row_scale_i};
    assign unscaled_valid = biased_valid;
    assign unscaled = biased;
    assign finished_valid = scaled_valid;
    assign finished = scaled;
  end else begin : g_output_stage
    logic [Lanes-1:0] unshifted_valid;
    logic [Lanes*Bits-1:0] unshifted, offsets;
    logic shifts, scales_q, scales_row_q;
    logic [Bits-1:0] scale_q, row_scale_q;
    always_ff @(posedge clk_i) begin
      scales_q <= scales_i;
      scale_q <= scale_i;
      scales_row_q <= scales_row_i;
      row_scale_q <= row_scale_i;
    end

    systole_converter_multiplier #(
        .Lanes(Lanes)
    ) u_scale (
        .clk_i,
        .rst_ni,
        .valid_i(biased_valid),
        .values_i(biased),
        .multiplies_i(scales_q),
        .factors_i(scale_q),
        .valid_o(unscaled_valid),
        .products_o(unscaled)
    );

    systole_converter_multiplier #(
        .Lanes(Lanes)
    ) u_row_scale (
        .clk_i,
        .rst_ni,
        .valid_i(scaled_valid),
        .values_i(scaled),
        .multiplies_i(scales_row_q),
        .factors_i(row_scale_q),
        .valid_o(unshifted_valid),
        .products_o(unshifted)
    );

    systole_converter_operands #(
        .Count(Lanes),
        .Cycles(systole_converter_pkg::ShiftAt)
    ) u_offsets (
        .clk_i,
        .rst_ni,
        .valid_i(shifts_i != '0),
        .type_i(systole_spec::Fp32),
        .elements_i(offsets_i),
        .valid_o(shifts),
        .numbers_o(offsets)
    );

    systole_converter_adder #(
        .Lanes(Lanes)
    ) u_shift (
        .clk_i,
        .rst_ni,
        .valid_i(unshifted_valid),
        .values_i(unshifted),
        .adds_i(shifts),
        .addends_i(offsets),
        .valid_o(finished_valid),
        .sums_o(finished)
    );
  end

  systole_converter_encoder #(
      .Lanes(Lanes)
  ) u_encoder (
      .clk_i,
      .rst_ni,
      .valid_i(finished_valid),
      .values_i(finished),
      .relu_i(relu_q),
      .has_ceiling_i(has_ceiling_q),
      .ceiling_i(ceiling_q),
      .type_i(to_q),
      .zero_i(zero_q),
      .results_o,
      .clipped_o
  );

endmodule
