// Catches what the steps of a STORE read, keeps the bias and the scales, and takes sums through the
// output stage with them. Results come ReadCycles + 1 + FinishCycles after their step.
module systole_store_finisher #(
    parameter int PortBytes = 256,
    parameter int Words = 128,  // The most windows in a run.
    parameter int WordBits = 7
) (
    input logic clk_i,
    input logic rst_ni,

    // A step of systole_store_steps, with its command. Another's comes over ReadCycles + 1 later.
    // verilator lint_off UNUSEDSIGNAL
    input logic [      1023:0] command_i,
    // verilator lint_on UNUSEDSIGNAL
    input logic                reads_i,
    input logic                reads_bias_i,
    input logic                reads_col_scales_i,
    input logic                reads_row_scale_i,
    input logic [WordBits-1:0] window_i,
    input logic [         9:0] place_i,
    input logic [         9:0] bytes_i,

    input  logic [PortBytes*8-1:0] read_data_i,
    output logic [PortBytes*8-1:0] results_o,
    output logic [PortBytes/4-1:0] clipped_o
);

  localparam int Lanes = PortBytes / 4;
  localparam logic [31:0] One = 32'h3F800000, Infinity = 32'h7F800000;

  // The command's settings, which outlast it in the address generator.
  logic [3:0] from, to, from_q, to_q;
  logic [31:0] scale, ceiling, scale_q, ceiling_q;
  logic [7:0] zero_q;
  logic has_bias, shifts, scales_cols, scales_row, relu, has_ceiling;
  logic copies_q, has_bias_q, shifts_q, scales_cols_q, scales_row_q, relu_q, has_ceiling_q;

  assign from = command_i[systole_spec::StoreSumDtype+:4];
  assign to = command_i[systole_spec::StoreOutputDtype+:4];
  assign scale = command_i[systole_spec::StoreScale+:32];
  assign ceiling = command_i[systole_spec::StoreCeiling+:32];
  assign has_bias = command_i[systole_spec::StoreAddBias];
  assign shifts = command_i[systole_spec::StoreBiasIsShift];
  assign scales_cols = command_i[systole_spec::StoreScaleCols];
  assign scales_row = command_i[systole_spec::StoreRowRun+:32] != '0;
  assign relu = command_i[systole_spec::StoreRelu];
  assign has_ceiling = command_i[systole_spec::StoreHasCeiling] && ceiling != Infinity;

  always_ff @(posedge clk_i) begin
    if (reads_i) begin
      from_q <= from;
      to_q <= to;
      scale_q <= scale;
      ceiling_q <= ceiling;
      zero_q <= command_i[systole_spec::StoreZero+:8];
      has_bias_q <= has_bias;
      shifts_q <= shifts;
      scales_cols_q <= scales_cols;
      scales_row_q <= scales_row;
      relu_q <= relu;
      has_ceiling_q <= has_ceiling;
      copies_q <= command_i[systole_spec::StoreRaw] || (from == to && scale == One &&
          !(has_bias || scales_cols || scales_row || relu || has_ceiling));
    end
  end

  // The step whose data has come.
  logic has_data, is_bias, is_col_scales, is_row_scale, is_sums;
  logic [WordBits-1:0] window;
  logic [9:0] place, bytes;
  logic [Lanes-1:0] valid_q;
  logic [PortBytes*8-1:0] sums_q, bias, col_scales;
  logic [31:0] row_scale_q;

  function automatic logic [Lanes-1:0] lanes_from(input logic [9:0] first_byte);
    lanes_from = {Lanes{1'b1}} << (first_byte + 10'd3 >> 2);
  endfunction

  systole_delay #(
      .Cycles(systole_spec::ReadCycles),
      .Bits  (3 + WordBits + 20)
  ) u_reading (
      .clk_i,
      .rst_ni,
      .valid_i(reads_i),
      .value_i({reads_bias_i, reads_col_scales_i, reads_row_scale_i, window_i, place_i, bytes_i}),
      .valid_o(has_data),
      .value_o({is_bias, is_col_scales, is_row_scale, window, place, bytes})
  );

  assign is_sums = has_data && !(is_bias || is_col_scales || is_row_scale);

  systole_ram #(
      .Words(Words),
      .Bits (PortBytes * 8)
  ) u_bias (
      .clk_i,
      .read_i(is_sums && has_bias_q),
      .read_address_i(window),
      .read_data_o(bias),
      .write_i(has_data && is_bias),
      .write_address_i(window),
      .write_data_i(read_data_i)
  );

  systole_ram #(
      .Words(Words),
      .Bits (PortBytes * 8)
  ) u_col_scales (
      .clk_i,
      .read_i(is_sums && scales_cols_q),
      .read_address_i(window),
      .read_data_o(col_scales),
      .write_i(has_data && is_col_scales),
      .write_address_i(window),
      .write_data_i(read_data_i)
  );

  always_ff @(posedge clk_i) begin
    if (has_data && is_row_scale) row_scale_q <= read_data_i[31:0];
    if (is_sums) sums_q <= read_data_i;
    valid_q <= is_sums && rst_ni ? lanes_from(place) & ~lanes_from(place + bytes) : '0;
  end

  systole_converter #(
      .Lanes(Lanes)
  ) u_output_stage (
      .clk_i,
      .rst_ni,
      .valid_i(valid_q),
      .values_i(sums_q),
      .from_i(from_q),
      .to_i(to_q),
      .copies_i(copies_q),
      .adds_bias_i(has_bias_q && !shifts_q),
      .negates_bias_i(1'b0),
      .shifts_i(shifts_q),
      .bias_i(bias),
      .scale_i(scale_q),
      .scales_cols_i(scales_cols_q),
      .col_scale_type_i(systole_spec::Fp32),
      .col_scales_i(col_scales),
      .scales_row_i(scales_row_q),
      .row_scale_i(row_scale_q),
      .relu_i(relu_q),
      .has_ceiling_i(has_ceiling_q),
      .ceiling_i(ceiling_q),
      .zero_i(zero_q),
      .results_o,
      .clipped_o
  );

endmodule
