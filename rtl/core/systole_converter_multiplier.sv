// FP32 multiplications, in MultiplyCycles.
module systole_converter_multiplier #(
    parameter int Lanes = 1,
    parameter int Factors = 1  // One for all lanes, or one for each.
) (
    input logic clk_i,
    input logic rst_ni,

    input logic [                              Lanes-1:0] valid_i,
    input logic [  Lanes*systole_converter_pkg::Bits-1:0] values_i,
    input logic                                           multiplies_i,  // Or the values pass.
    input logic [Factors*systole_converter_pkg::Bits-1:0] factors_i,

    output logic [                            Lanes-1:0] valid_o,
    output logic [Lanes*systole_converter_pkg::Bits-1:0] products_o
);

  localparam int Bits = systole_converter_pkg::Bits;
  localparam int Significand = systole_converter_pkg::Significand;
  localparam int Exponent = systole_converter_pkg::Exponent;
  localparam int Infinite = systole_converter_pkg::Infinite, Nan = systole_converter_pkg::Nan;
  localparam int Sign = systole_converter_pkg::Sign;
  localparam logic [9:0] LeastExponent = systole_converter_pkg::LeastExponent;

  logic [Lanes-1:0] valid_q;
  logic multiplied_q;
  logic [Lanes*Bits-1:0] numbers_q;  // Each product, but for its significand.
  // The significands' product, and above it how many bits a subnormal lacks if that is less than 2.
  logic [Lanes*64-1:0] products_q;

  always_ff @(posedge clk_i) begin
    valid_q <= rst_ni ? valid_i : '0;
    valid_o <= rst_ni ? valid_q : '0;
    multiplied_q <= multiplies_i;
  end

  always_ff @(posedge clk_i) begin : multiply
    logic [Bits-1:0] a, b, number;
    logic [9:0] exponent, lack;
    if (valid_i != '0) begin
      for (int unsigned lane = 0; lane < Lanes; lane++) begin
        if (valid_i[lane]) begin
          a = values_i[lane*Bits+:Bits];
          number = a;
          if (multiplies_i) begin
            b = factors_i[lane%Factors*Bits+:Bits];
            exponent = a[Exponent+:10] + b[Exponent+:10] - systole_converter_pkg::Bias;
            lack = exponent < LeastExponent ? LeastExponent - exponent : '0;
            number[Exponent+:10] = exponent;
            number[Infinite] = a[Infinite] || b[Infinite];
            number[Sign] = a[Sign] != b[Sign];
            number[Nan] = a[Nan] || b[Nan] || (a[Infinite] && systole_converter_pkg::is_zero(b)) ||
                (b[Infinite] && systole_converter_pkg::is_zero(a));
            products_q[lane*64+:64] <= 64'({
              lack[9:5] != '0 ? 5'd31 : lack[4:0],
              48'(a[Significand+8+:24]) * 48'(b[Significand+8+:24])
            });
          end
          numbers_q[lane*Bits+:Bits] <= number;
        end
      end
    end
  end

  always_ff @(posedge clk_i) begin : round
    logic [Bits-1:0] number;
    logic [47:0] product;
    logic [4:0] lack;
    logic [33:0] dropped;
    if (valid_q != '0) begin
      for (int unsigned lane = 0; lane < Lanes; lane++) begin
        if (valid_q[lane]) begin
          number = numbers_q[lane*Bits+:Bits];
          if (multiplied_q) begin
            {lack, product} = 53'(products_q[lane*64+:64]);
            dropped = ~(~34'hFF << lack);
            if (product[47]) begin
              number[Significand+:32] = {product[47:17], product[16:0] != '0};
              number[Exponent+:10] = number[Exponent+:10] + 10'd1;
              dropped = dropped >> 1 | 34'hFF;
            end else begin
              number[Significand+:32] = {product[46:16], product[15:0] != '0};
            end
            number = systole_converter_pkg::rounded(number, dropped[32:0]);
          end
          products_o[lane*Bits+:Bits] <= number;
        end
      end
    end
  end

endmodule
