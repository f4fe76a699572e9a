// Makes of each value and its bias the two terms for an adder. It has no registers.
//
// Integers are added here, so that they wrap. Their terms are the sum's low bits and its sign bit:
// adding those converts it to FP32.
module systole_converter_terms #(
    parameter int Lanes = 1,
    parameter bit Widens = 0  // Without this, the type is INT32 or FP32.
) (
    input logic [   Lanes-1:0] valid_i,
    input logic [Lanes*32-1:0] values_i,
    input logic [         3:0] type_i,
    input logic                stays_whole_i,
    input logic                adds_bias_i,
    input logic                negates_bias_i,
    input logic [Lanes*32-1:0] bias_i,

    output logic [Lanes*systole_converter_pkg::Bits-1:0] values_o,
    output logic                                         adds_o,
    output logic [Lanes*systole_converter_pkg::Bits-1:0] addends_o
);

  localparam int Bits = systole_converter_pkg::Bits;
  localparam int Infinite = systole_converter_pkg::Infinite, Nan = systole_converter_pkg::Nan;
  localparam int Sign = systole_converter_pkg::Sign;

  logic [3:0] from;
  logic is_integer, negates;
  assign from = Widens || type_i == systole_spec::Int32 ? type_i : systole_spec::Fp32;
  assign is_integer = from == systole_spec::Int32 || from == systole_spec::Int16 ||
      from == systole_spec::Int8 || from == systole_spec::Int4;
  assign negates = Widens && negates_bias_i;
  assign adds_o = is_integer || adds_bias_i;

  function automatic logic [31:0] extended(input logic [3:0] kind, input logic [31:0] element);
    case (Widens ? kind : systole_spec::Int32)
      systole_spec::Int4: extended = {{28{element[3]}}, element[3:0]};
      systole_spec::Int8: extended = {{24{element[7]}}, element[7:0]};
      systole_spec::Int16: extended = {{16{element[15]}}, element[15:0]};
      default: extended = element;
    endcase
  endfunction

  function automatic logic [Bits-1:0] integer_term(input logic is_whole, sign, input logic [31:0] size);
    integer_term = Bits'({systole_converter_pkg::Bias + 10'd31, size});
    integer_term[Sign] = sign;
    integer_term[systole_converter_pkg::Whole] = is_whole;
  endfunction

  function automatic logic [Bits-1:0] float_term(input logic [3:0] kind, input logic [31:0] element);
    case (Widens ? kind : systole_spec::Fp32)
      systole_spec::Tf32: float_term = systole_converter_pkg::unpacked({element[31:13], 13'd0}, 8);
      systole_spec::Bf16: float_term = systole_converter_pkg::unpacked({element[15:0], 16'd0}, 8);
      systole_spec::Fp16: float_term = systole_converter_pkg::unpacked({element[15:0], 16'd0}, 5);
      systole_spec::E5m2: float_term = systole_converter_pkg::unpacked({element[7:0], 24'd0}, 5);
      systole_spec::E4m3: begin
        float_term = systole_converter_pkg::unpacked({element[7:0], 24'd0}, 4);
        float_term[Infinite] = 1'b0;
        float_term[Nan] = element[6:0] == '1;
      end
      systole_spec::Mxfp4: begin
        float_term = systole_converter_pkg::unpacked({element[3:0], 28'd0}, 2);
        float_term[Infinite] = 1'b0;
        float_term[Nan] = 1'b0;
      end
      default: float_term = systole_converter_pkg::unpacked(element, 8);
    endcase
  endfunction

  always @* begin : decode
    logic [31:0] value, bias, sum;
    {value, bias, sum} = '0;
    values_o  = '0;
    addends_o = '0;
    for (int unsigned lane = 0; lane < Lanes; lane++) begin
      if (valid_i[lane]) begin
        value = values_i[lane*32+:32];
        bias  = bias_i[lane*32+:32];
        if (is_integer) begin
          bias = adds_bias_i ? extended(from, bias) : '0;
          sum = extended(from, value) + (bias ^ {32{negates}}) + 32'(negates);
          values_o[lane*Bits+:Bits] = integer_term(stays_whole_i, 1'b0, {1'b0, sum[30:0]});
          addends_o[lane*Bits+:Bits] = integer_term(stays_whole_i, 1'b1, {sum[31], 31'd0});
        end else begin
          values_o[lane*Bits+:Bits]  = float_term(from, value);
          addends_o[lane*Bits+:Bits] = float_term(from, bias) ^ Bits'(negates) << Sign;
        end
      end
    end
  end

endmodule
