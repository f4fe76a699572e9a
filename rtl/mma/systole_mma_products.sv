// Multiplies each row's operands by each column's, exactly, and finds each lane's largest exponent.
// Takes the operands of systole_mma_unpack, and gives the blocks of systole_mma_adder.
//
// verilator lint_off WIDTHCONCAT
module systole_mma_products #(
    parameter int Rows = 1,
    parameter int Cols = 1,
    parameter int Terms = 1,
    parameter int ExponentBits = 8,  // Of an operand, as are the fraction's.
    parameter int FractionBits = 10,
    parameter int Cuts = 0,  // Bit i: step i ends in a register.
    localparam int Lanes = Rows * Cols,
    localparam int OperandBits = 3 + ExponentBits + 1 + FractionBits,
    localparam int TermBits = 1 + ExponentBits + 1 + 2 * (1 + FractionBits),
    localparam int BlockBits = 2 + ExponentBits + 1 + Terms * TermBits
) (
    input  logic                                     clk_i,
    input  logic [                        Lanes-1:0] valid_i,
    input  logic [(Rows+Cols)*Terms*OperandBits-1:0] operands_i,
    output logic [                        Lanes-1:0] valid_o,
    output logic [              Lanes*BlockBits-1:0] block_o
);

  localparam int VectorBits = Terms * OperandBits;
  localparam int ProductsBits = 2 + Terms * TermBits;
  localparam int SumBits = ExponentBits + 1;

  function automatic logic [ProductsBits-1:0] multiply(input logic [VectorBits-1:0] a,
                                                       input logic [VectorBits-1:0] b);
    logic a_is_nan, a_is_infinite, a_sign, b_is_nan, b_is_infinite, b_sign;
    logic sign, is_zero, is_infinite, is_nan;
    logic [ExponentBits-1:0] a_exponent, b_exponent;
    logic [FractionBits:0] a_significand, b_significand;
    logic [SumBits-1:0] exponent;
    logic [2*FractionBits+1:0] significand;
    logic [Terms-1:0] plus_infinite, minus_infinite;
    logic [Terms*TermBits-1:0] terms;
    for (int t = 0; t < Terms; t++) begin
      {a_is_nan, a_is_infinite, a_sign, a_exponent, a_significand} = a[t*OperandBits+:OperandBits];
      {b_is_nan, b_is_infinite, b_sign, b_exponent, b_significand} = b[t*OperandBits+:OperandBits];
      sign = a_sign ^ b_sign;
      is_zero = a_significand == '0 || b_significand == '0;
      // The one makes two biases into that of an exponent with one more bit.
      exponent = is_zero ? '0 : SumBits'(a_exponent) + SumBits'(b_exponent) + SumBits'(1);
      significand = a_significand * b_significand;
      terms[t*TermBits+:TermBits] = {sign, exponent, significand};
      is_infinite = a_is_infinite || b_is_infinite;
      is_nan = a_is_nan || b_is_nan || (is_infinite && is_zero);
      plus_infinite[t] = is_nan || (is_infinite && !sign);
      minus_infinite[t] = is_nan || (is_infinite && sign);
    end
    multiply = {|plus_infinite, |minus_infinite, terms};
  endfunction

  // A tournament, in which match i is between the winners of 2i + 1 and 2i + 2.
  function automatic logic [BlockBits-1:0] compare(input logic [ProductsBits-1:0] products);
    logic [1:0] infinities;
    logic [Terms*TermBits-1:0] terms;
    logic [(2*Terms-1)*SumBits-1:0] winners;
    logic [SumBits-1:0] left, right;
    {infinities, terms} = products;
    for (int t = 0; t < Terms; t++)
      winners[(Terms-1+t)*SumBits+:SumBits] = terms[t*TermBits+2*(1+FractionBits)+:SumBits];
    for (int i = Terms - 2; i >= 0; i--) begin
      left = winners[(2*i+1)*SumBits+:SumBits];
      right = winners[(2*i+2)*SumBits+:SumBits];
      winners[i*SumBits+:SumBits] = left > right ? left : right;
    end
    compare = {infinities, SumBits'(winners), terms};
  endfunction

  logic [Lanes-1:0] products_valid;
  logic [Lanes*ProductsBits-1:0] products_d, products_q;
  logic [Lanes*BlockBits-1:0] block_d;

  always @* begin
    products_d = '0;
    for (int l = 0; l < Lanes; l++) begin
      if (valid_i[l])
        products_d[l*ProductsBits+:ProductsBits] = multiply(
            operands_i[l/Cols*VectorBits+:VectorBits],
            operands_i[(Rows+l%Cols)*VectorBits+:VectorBits]
        );
    end
  end
  systole_mma_stage #(
      .Lanes(Lanes),
      .Width(Lanes * ProductsBits),
      .Cycles(Cuts % 2)
  ) i_products (
      .clk_i,
      .valid_i,
      .data_i(products_d),
      .valid_o(products_valid),
      .data_o(products_q)
  );

  always @* begin
    block_d = '0;
    for (int l = 0; l < Lanes; l++) begin
      if (products_valid[l])
        block_d[l*BlockBits+:BlockBits] = compare(products_q[l*ProductsBits+:ProductsBits]);
    end
  end
  systole_mma_stage #(
      .Lanes(Lanes),
      .Width(Lanes * BlockBits),
      .Cycles(Cuts / 2 % 2)
  ) i_block (
      .clk_i,
      .valid_i(products_valid),
      .data_i(block_d),
      .valid_o,
      .data_o(block_o)
  );

endmodule
