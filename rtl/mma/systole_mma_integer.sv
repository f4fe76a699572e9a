// The datapath of INT8 and INT4. It adds into an INT32 that wraps, or adds the exact sum of each 32
// products to an FP32.
//
// verilator lint_off WIDTHCONCAT
module systole_mma_integer #(
    parameter int Rows = 1,
    parameter int Cols = 1,
    parameter int Registers = 0,
    localparam int Lanes = Rows * Cols,
    localparam int VectorBits = systole_mma_pkg::VectorBits
) (
    input  logic                              clk_i,
    input  logic [                 Lanes-1:0] valid_i,
    input  logic                              is_int4_i,
    input  logic                              float_sums_i,
    input  logic [                       6:0] depth_i,
    input  logic [(Rows+Cols)*VectorBits-1:0] vectors_i,
    input  logic [              Lanes*32-1:0] c_i,
    output logic [              Lanes*32-1:0] d_o            // 0 where not valid.
);

  localparam int Steps = systole_mma_pkg::IntegerSteps;
  localparam int Cuts = systole_mma_pkg::cuts_from(0, Steps, Registers);
  localparam int CyclesToMultiply = Cuts % 2;
  localparam int CyclesToTotal = systole_mma_pkg::registers_before(3, Steps, Registers);
  localparam int CyclesToEnd = systole_mma_pkg::registers_before(Steps, Steps, Registers);

  localparam int ProductsBits = 32 * 16;
  localparam int QuarterBits = 19;  // Eight products reach 2^17.
  localparam int SumsBits = 4 * QuarterBits;
  localparam int BlockBits = 2 + 6 + 1 + 6 + 20;  // Of systole_mma_adder. 32 products reach 2^19.
  // A sum may have only its last bit set. FP32's 23, and three to round by, must lie below that.
  localparam int IeeeKeptBits = 18 + 26;

  // One product for each byte, or the sum of its two.
  function automatic logic [ProductsBits-1:0] multiply(
      input logic is_int4, input logic [VectorBits-1:0] a, input logic [VectorBits-1:0] b);
    logic signed [3:0] a_high, a_low, b_high, b_low;
    logic signed [15:0] product;
    for (int t = 0; t < 32; t++) begin
      {a_high, a_low} = a[t*8+:8];
      {b_high, b_low} = b[t*8+:8];
      if (is_int4) product = a_high * b_high + a_low * b_low;
      else product = $signed({a_high, a_low}) * $signed({b_high, b_low});
      multiply[t*16+:16] = product;
    end
  endfunction

  function automatic logic [SumsBits-1:0] add_eights(input logic [ProductsBits-1:0] products);
    logic [QuarterBits-1:0] sum;
    logic signed [15:0] product;
    for (int quarter = 0; quarter < 4; quarter++) begin
      sum = '0;
      for (int t = 8 * quarter; t < 8 * quarter + 8; t++) begin
        product = products[t*16+:16];
        sum = sum + QuarterBits'(product);
      end
      add_eights[quarter*QuarterBits+:QuarterBits] = sum;
    end
  endfunction

  // `start` and the quarters that are chosen.
  function automatic logic [31:0] add_quarters(
      input logic [31:0] start, input logic [3:0] chosen, input logic [SumsBits-1:0] quarters);
    logic signed [QuarterBits-1:0] part;
    add_quarters = start;
    for (int quarter = 0; quarter < 4; quarter++) begin
      part  = chosen[quarter] ? quarters[quarter*QuarterBits+:QuarterBits] : '0;
      add_quarters = add_quarters + 32'(part);
    end
  endfunction

  // With 18 bits of fraction, a whole number has the exponent 18.
  function automatic logic [BlockBits-1:0] as_block(input logic [20:0] sum);
    logic sign;
    logic [19:0] bits;
    logic [5:0] exponent;
    {sign, bits} = sum;
    exponent = sum == '0 ? 6'd0 : 6'd31 + 6'd18;
    as_block = {2'b00, exponent, sign, exponent, sign ? -bits : bits};
  endfunction

  logic [Lanes-1:0] vectors_valid, products_valid, quarters_valid;
  logic [VectorBits-1:0] is_used;
  logic [(Rows+Cols)*VectorBits-1:0] vectors_q;
  logic [Lanes*ProductsBits-1:0] products_d, products_q;
  logic [Lanes*SumsBits-1:0] quarters_d, quarters_q;
  logic [Lanes*32-1:0] c_q, total_d, total_q;
  logic multiplies_int4, totals_int4, totals_floats;

  always @* begin
    for (int nibble = 0; nibble < 64; nibble++)
      is_used[nibble*4+:4] = {4{valid_i != '0 && 7'(is_int4_i ? nibble : nibble / 2) < depth_i}};
  end
  systole_mma_stage #(
      .Lanes(Lanes),
      .Width((Rows + Cols) * VectorBits),
      .Cycles(CyclesToMultiply)
  ) i_vectors (
      .clk_i,
      .valid_i,
      .data_i(vectors_i & {Rows + Cols{is_used}}),
      .valid_o(vectors_valid),
      .data_o(vectors_q)
  );
  systole_mma_delay #(
      .Width(1),
      .Cycles(CyclesToMultiply)
  ) i_multiplies (
      .clk_i,
      .data_i(is_int4_i),
      .data_o(multiplies_int4)
  );
  systole_mma_delay #(
      .Width(2),
      .Cycles(CyclesToTotal)
  ) i_totals (
      .clk_i,
      .data_i({is_int4_i, float_sums_i}),
      .data_o({totals_int4, totals_floats})
  );
  systole_mma_delay #(
      .Width(Lanes * 32),
      .Cycles(CyclesToTotal)
  ) i_c (
      .clk_i,
      .data_i(c_i),
      .data_o(c_q)
  );

  always @* begin
    products_d = '0;
    for (int l = 0; l < Lanes; l++) begin
      if (vectors_valid[l])
        products_d[l*ProductsBits+:ProductsBits] = multiply(
            multiplies_int4,
            vectors_q[l/Cols*VectorBits+:VectorBits],
            vectors_q[(Rows+l%Cols)*VectorBits+:VectorBits]
        );
    end
  end
  systole_mma_stage #(
      .Lanes(Lanes),
      .Width(Lanes * ProductsBits),
      .Cycles(Cuts / 2 % 2)
  ) i_products (
      .clk_i,
      .valid_i(vectors_valid),
      .data_i(products_d),
      .valid_o(products_valid),
      .data_o(products_q)
  );

  always @* begin
    quarters_d = '0;
    for (int l = 0; l < Lanes; l++) begin
      if (products_valid[l])
        quarters_d[l*SumsBits+:SumsBits] = add_eights(products_q[l*ProductsBits+:ProductsBits]);
    end
  end
  systole_mma_stage #(
      .Lanes(Lanes),
      .Width(Lanes * SumsBits),
      .Cycles(Cuts / 4 % 2)
  ) i_quarters (
      .clk_i,
      .valid_i(products_valid),
      .data_i(quarters_d),
      .valid_o(quarters_valid),
      .data_o(quarters_q)
  );

  // An INT32 is done here, and the adders pass it on.
  always @* begin
    total_d = '0;
    for (int l = 0; l < Lanes; l++) begin
      if (quarters_valid[l])
        total_d[l*32+:32] =
            add_quarters(c_q[l*32+:32], {4{!totals_floats}}, quarters_q[l*SumsBits+:SumsBits]);
    end
  end
  systole_mma_delay #(
      .Width(Lanes * 32),
      .Cycles(Cuts / 8 % 2)
  ) i_total (
      .clk_i,
      .data_i(total_d),
      .data_o(total_q)
  );

  // INT8's 32 products make one block, and INT4's 64 make two.
  for (genvar block = 0; block < 2; block++) begin : g_block
    localparam int First = 4 + 4 * block;
    localparam int CyclesToFirst = systole_mma_pkg::registers_before(First, Steps, Registers);
    logic [3:0] chosen;
    logic [Lanes-1:0] valid_d, valid_q;
    logic [Lanes*BlockBits-1:0] block_d, block_q;
    logic [Lanes*32-1:0] c, d;

    if (block == 0) begin : g_first
      assign chosen = totals_int4 ? 4'b0011 : 4'b1111;
      assign valid_d = totals_floats ? quarters_valid : '0;
      assign c = total_q;
    end else begin : g_second
      assign chosen = 4'b1100;
      assign valid_d = totals_floats && totals_int4 ? quarters_valid : '0;
      assign c = g_block[0].d;
    end

    always @* begin
      block_d = '0;
      for (int l = 0; l < Lanes; l++) begin
        if (valid_d[l])
          block_d[l*BlockBits+:BlockBits] =
              as_block(21'(add_quarters('0, chosen, quarters_q[l*SumsBits+:SumsBits])));
      end
    end
    systole_mma_stage #(
        .Lanes(Lanes),
        .Width(Lanes * BlockBits),
        .Cycles(CyclesToFirst - CyclesToTotal)
    ) i_block (
        .clk_i,
        .valid_i(valid_d),
        .data_i(block_d),
        .valid_o(valid_q),
        .data_o(block_q)
    );

    systole_mma_adder #(
        .Lanes(Lanes),
        .ExponentBits(6),
        .FractionBits(18),
        .KeptBits(IeeeKeptBits),
        .RoundsToNearest(1),
        .Ieee(1),
        .Nan(32'h7FC00000),
        .PassesOn(1),
        .Cuts(systole_mma_pkg::cuts_from(First, Steps, Registers))
    ) i_adder (
        .clk_i,
        .valid_i(valid_q),
        .block_i(block_q),
        .c_i(c),
        .d_o(d)
    );
  end

  systole_mma_delay #(
      .Width(Lanes * 32),
      .Cycles(Registers - CyclesToEnd)
  ) i_rest (
      .clk_i,
      .data_i(g_block[1].d),
      .data_o(d_o)
  );

endmodule
