// Holds scales, shifts or a ceiling for the unit that needs them, Cycles later, and unpacks them.
module systole_converter_operands #(
    parameter int Count = 1,
    parameter int Cycles = 2,
    parameter bit Widens = 0  // Without this, they are FP32.
) (
    input logic clk_i,
    input logic rst_ni,

    input logic                valid_i,
    input logic [         3:0] type_i,     // FP32, FP16, BF16 or E8M0.
    input logic [Count*32-1:0] elements_i,

    output logic                                         valid_o,
    output logic [Count*systole_converter_pkg::Bits-1:0] numbers_o
);

  localparam int Bits = systole_converter_pkg::Bits;

  logic valid;
  logic [3:0] held_type;
  logic [Count*32-1:0] elements;

  systole_delay #(
      .Cycles(Cycles - 1),
      .Bits  (Count * 32)
  ) u_elements (
      .clk_i,
      .rst_ni,
      .valid_i,
      .value_i(elements_i),
      .valid_o(valid),
      .value_o(elements)
  );

  if (Widens) begin : g_any_type
    logic unused_valid;
    systole_delay #(
        .Cycles(Cycles - 1),
        .Bits  (4)
    ) u_type (
        .clk_i,
        .rst_ni,
        .valid_i,
        .value_i(type_i),
        .valid_o(unused_valid),
        .value_o(held_type)
    );
  end else begin : g_fp32
    logic unused_type;
    assign unused_type = ^type_i;
    assign held_type   = systole_spec::Fp32;
  end

  function automatic logic [Bits-1:0] decoded(input logic [31:0] element);
    logic [31:0] word;
    case (held_type)
      systole_spec::Fp16, systole_spec::Bf16: word = {element[15:0], 16'd0};
      // As an FP32. One more bit makes the least power a subnormal, and the greatest code a NaN.
      systole_spec::E8m0: word = {1'b0, element[7:0], element[7:0] == '0 || element[7:0] == '1, 22'd0};
      default: word = element;
    endcase
    if (held_type == systole_spec::Fp16) decoded = systole_converter_pkg::unpacked(word, 5);
    else decoded = systole_converter_pkg::unpacked(word, 8);
  endfunction

  always_ff @(posedge clk_i) begin : unpack
    logic [Bits-1:0] number;
    valid_o <= valid && rst_ni;
    if (valid) begin
      for (int unsigned i = 0; i < Count; i++) begin
        number = decoded(elements[i*32+:32]);
        if (!number[systole_converter_pkg::Leading])
          number = systole_converter_pkg::normalised(
              number, systole_float_pkg::leading_zeros({1'b0, number[30:0]})
          );
        numbers_o[i*Bits+:Bits] <= number;
      end
    end
  end

endmodule
