// Applies the ReLU and the ceiling, and rounds to the results' type, in EncodeCycles.
//
// An integer is rounded as the subnormal of a float with 31 bits of fraction would be.
module systole_converter_encoder #(
    parameter int Lanes = 1
) (
    input logic clk_i,
    input logic rst_ni,

    input logic [                            Lanes-1:0] valid_i,
    input logic [Lanes*systole_converter_pkg::Bits-1:0] values_i,
    input logic                                         relu_i,
    input logic                                         has_ceiling_i,
    input logic [      systole_converter_pkg::Bits-1:0] ceiling_i,
    input logic [                                  3:0] type_i,
    input logic [                                  7:0] zero_i,         // 0 but for INT8.

    output logic [Lanes*32-1:0] results_o,
    output logic [   Lanes-1:0] clipped_o
);

  localparam int Bits = systole_converter_pkg::Bits;
  localparam int Significand = systole_converter_pkg::Significand;
  localparam int Leading = systole_converter_pkg::Leading;
  localparam int Exponent = systole_converter_pkg::Exponent;
  localparam int Infinite = systole_converter_pkg::Infinite, Nan = systole_converter_pkg::Nan;
  localparam int Sign = systole_converter_pkg::Sign, Whole = systole_converter_pkg::Whole;
  localparam logic [9:0] Bias = systole_converter_pkg::Bias;

  typedef struct packed {
    logic is_integer;
    logic has_infinity;
    logic [4:0] fraction_bits;
    logic [9:0] least_exponent;  // Of a normal number.
    logic [31:0] largest;  // The code of the largest finite one.
    logic [31:0] sign;
    logic [31:0] nan;
  } format_t;

  function automatic logic [112:0] format_of(input logic [3:0] code);
    case (code)
      systole_spec::Int4: format_of = {2'b10, 5'd31, Bias + 10'd31, 32'h7, 32'h8, 32'h0};
      systole_spec::Int8: format_of = {2'b10, 5'd31, Bias + 10'd31, 32'h7F, 32'h80, 32'h0};
      systole_spec::Int16: format_of = {2'b10, 5'd31, Bias + 10'd31, 32'h7FFF, 32'h8000, 32'h0};
      systole_spec::Int32: format_of = {2'b10, 5'd31, Bias + 10'd31, 32'h7FFFFFFF, 32'h80000000, 32'h0};
      systole_spec::Mxfp4: format_of = {2'b00, 5'd1, Bias, 32'h7, 32'h8, 32'h0};
      systole_spec::E4m3: format_of = {2'b00, 5'd3, Bias - 10'd6, 32'h7E, 32'h80, 32'h7F};
      systole_spec::E5m2: format_of = {2'b01, 5'd2, Bias - 10'd14, 32'h7B, 32'h80, 32'h7E};
      systole_spec::Fp16: format_of = {2'b01, 5'd10, Bias - 10'd14, 32'h7BFF, 32'h8000, 32'h7E00};
      systole_spec::Bf16: format_of = {2'b01, 5'd7, Bias - 10'd126, 32'h7F7F, 32'h8000, 32'h7FC0};
      systole_spec::Tf32: format_of = {2'b01, 5'd10, Bias - 10'd126, 32'h3FBFF, 32'h40000, 32'h3FE00};
      systole_spec::E8m0: format_of = {2'b01, 5'd0, Bias - 10'd126, 32'hFE, 32'h0, 32'hFF};
      default: format_of = {2'b01, 5'd23, Bias - 10'd126, 32'h7F7FFFFF, 32'h80000000, 32'h7FC00000};
    endcase
  endfunction

  // What a step leaves for the next, in a number's spare bits.
  localparam int Places = Bits - 6;  // How far the significand moves right.
  localparam int Binade = Places - 8;  // Counted from the least normal one.
  localparam int RoundsUp = Binade - 1, TooLarge = Binade - 2;

  logic [Lanes-1:0] limited_valid_q, shifted_valid_q;
  logic [Lanes*Bits-1:0] limited_q, shifted_q;
  logic [3:0] limited_type_q, shifted_type_q;
  logic [7:0] limited_zero_q, shifted_zero_q;

  // verilator lint_off UNUSEDSIGNAL
  format_t first, second, third;  // Each step's, which reads only a part of it.
  // verilator lint_on UNUSEDSIGNAL
  assign first  = format_of(type_i);
  assign second = format_of(limited_type_q);
  assign third  = format_of(shifted_type_q);

  always_ff @(posedge clk_i) begin
    limited_valid_q <= rst_ni ? valid_i : '0;
    shifted_valid_q <= rst_ni ? limited_valid_q : '0;
    limited_type_q <= type_i;
    shifted_type_q <= limited_type_q;
    limited_zero_q <= zero_i;
    shifted_zero_q <= limited_zero_q;
  end

  function automatic logic exceeds_ceiling(input logic [Bits-1:0] number);
    logic [42:0] size, ceiling;
    size = systole_converter_pkg::size_of(number);
    ceiling = systole_converter_pkg::size_of(ceiling_i);
    if (systole_converter_pkg::is_zero(number) || (relu_i && number[Sign]))
      exceeds_ceiling = ceiling_i[Sign] && !systole_converter_pkg::is_zero(ceiling_i);
    else if (number[Sign]) exceeds_ceiling = ceiling_i[Sign] && size < ceiling;
    else exceeds_ceiling = ceiling_i[Sign] || size > ceiling;
  endfunction

  // Adds where the number lies in a format.
  function automatic logic [Bits-1:0] placed(input logic [Bits-1:0] number,
                                             input logic [4:0] fraction_bits,
                                             input logic [9:0] least_exponent);
    logic [9:0] places;
    places = least_exponent + {5'd0, ~fraction_bits} - number[Exponent+:10];
    placed = number;
    if (number[Exponent+:10] > least_exponent) begin
      placed[Places+:6] = {1'b0, ~fraction_bits};
      placed[Binade+:8] = number[Leading] ? 8'(number[Exponent+:10] - least_exponent) : '0;
    end else begin
      placed[Places+:6] = places[9:6] != '0 ? '1 : places[5:0];
      placed[Binade+:8] = '0;
    end
  endfunction

  always_ff @(posedge clk_i) begin : limit
    logic [Bits-1:0] value, number, ceiling;
    if (valid_i != '0) begin
      ceiling = placed(ceiling_i, first.fraction_bits, first.least_exponent);
      for (int unsigned lane = 0; lane < Lanes; lane++) begin
        if (valid_i[lane]) begin
          value  = values_i[lane*Bits+:Bits];
          number = placed(value, first.fraction_bits, first.least_exponent);
          if (relu_i && value[Sign]) number = '0;
          if (has_ceiling_i) if (exceeds_ceiling(value)) number = ceiling;
          number[Nan] = value[Nan];
          number[Whole] = value[Whole];
          limited_q[lane*Bits+:Bits] <= number;
        end
      end
    end
  end

  // The leading one adds itself to the exponent's field, as a carry from rounding will.
  always_ff @(posedge clk_i) begin : shift
    logic [Bits-1:0] number;
    logic [32:0] kept;  // With the first bit that is dropped.
    logic is_inexact;
    if (limited_valid_q != '0) begin
      for (int unsigned lane = 0; lane < Lanes; lane++) begin
        if (limited_valid_q[lane]) begin
          number = limited_q[lane*Bits+:Bits];
          kept = {number[Significand+:32], 1'b0} >> number[Places+:6];
          is_inexact = ({number[Significand+:32], 1'b0} & ~({33{1'b1}} << number[Places+:6])) != '0;
          number[RoundsUp] = kept[0] && (kept[1] || is_inexact) && limited_type_q != systole_spec::E8m0;
          number[TooLarge] = number[Infinite] || (second.is_integer && number[Binade+:8] != '0);
          number[Significand+:32] = kept[32:1] + (32'(number[Binade+:8]) << second.fraction_bits);
          shifted_q[lane*Bits+:Bits] <= number;
        end
      end
    end
  end

  always_ff @(posedge clk_i) begin : pack
    logic [Bits-1:0] number;
    logic [31:0] size, zero, most, result;
    logic negates, overflows, is_mask;
    results_o <= '0;
    clipped_o <= '0;
    if (shifted_valid_q != '0) begin
      zero = {{24{shifted_zero_q[7]}}, shifted_zero_q};
      for (int unsigned lane = 0; lane < Lanes; lane++) begin
        if (shifted_valid_q[lane]) begin
          number = shifted_q[lane*Bits+:Bits];
          size = number[Significand+:32];
          negates = third.is_integer && number[Sign];
          most = negates ? third.sign : third.largest;
          most[7:0] = negates ? most[7:0] + zero[7:0] : most[7:0] - zero[7:0];
          overflows = number[TooLarge] || size > most || (size == most && number[RoundsUp]);

          if (!overflows) result = (size ^ {32{negates}}) + zero + 32'(number[RoundsUp] != negates);
          else if (negates) result = third.sign;
          else result = third.largest + 32'(third.has_infinity);
          if (third.is_integer) result = result & (third.sign | third.largest);
          else if (number[Sign]) result = result | third.sign;
          if (number[Nan]) result = third.nan;
          results_o[lane*32+:32] <= shifted_type_q == systole_spec::Tf32 ? result << 13 : result;

          // What overflows to minus infinity from -2^26 or below is a mask's way to say that.
          is_mask = third.has_infinity && number[Sign] && number[Exponent+:10] >= Bias + 10'd26;
          clipped_o[lane] <= rst_ni && overflows && !number[Infinite] && !number[Nan] &&
              !number[Whole] && !is_mask;
        end
      end
    end
  end

endmodule
