// The datapath of FP16, BF16 and TF32, or that of FP8: a chain of blocks, each of which adds its
// products to the result of the one before. A block multiplies while that one still rounds.
//
// verilator lint_off WIDTHCONCAT
module systole_mma_float #(
    parameter int Rows = 1,
    parameter int Cols = 1,
    parameter int Registers = 0,
    parameter int IsFp8 = 0,
    parameter int BlockLength = 16,
    parameter int Tf32BlockLength = 8,
    parameter int KeptBits = 25,
    parameter int ResultBits = 23,
    parameter int NegatedEmin = 126,
    parameter int RoundsToNearest = 0,
    parameter int AddsLate = 0,
    parameter int Ieee = 0,
    localparam int Lanes = Rows * Cols
) (
    input  logic                                               clk_i,
    input  logic [                                  Lanes-1:0] valid_i,
    input  logic [                                        3:0] dtype_i,
    input  logic [                                        6:0] depth_i,
    input  logic [(Rows+Cols)*systole_mma_pkg::VectorBits-1:0] vectors_i,
    input  logic [                               Lanes*32-1:0] c_i,
    output logic [                               Lanes*32-1:0] d_o         // 0 where not valid.
);

  localparam int Depth = IsFp8 != 0 ? 32 : 16;
  localparam int ExponentBits = IsFp8 != 0 ? 5 : 8;
  localparam int FractionBits = IsFp8 != 0 ? 3 : 10;
  localparam int Blocks = Depth / BlockLength;
  localparam int OperandsBits = (Rows + Cols) * BlockLength * (3 + ExponentBits + 1 + FractionBits);
  localparam int TermBits = 1 + ExponentBits + 1 + 2 * (1 + FractionBits);
  localparam int BlockBits = 2 + ExponentBits + 1 + BlockLength * TermBits;
  // A product of subnormals may have only its last bit set. FP32's 23, and three to round by, must
  // then lie below that.
  localparam int IeeeKeptBits = 2 * FractionBits + 26;

  localparam int Steps = systole_mma_pkg::float_steps(Blocks, BlockLength, AddsLate);
  localparam int AdderSteps = systole_mma_pkg::adder_steps(BlockLength);
  localparam int ChainEnd = 3 + Blocks * AdderSteps;
  localparam int CyclesToChain = systole_mma_pkg::registers_before(3, Steps, Registers);
  localparam int CyclesToChainEnd = systole_mma_pkg::registers_before(ChainEnd, Steps, Registers);
  localparam int CyclesToEnd = systole_mma_pkg::registers_before(Steps, Steps, Registers);

  logic [Blocks-1:0] block_is_used;
  logic [Blocks*OperandsBits-1:0] operands;
  logic [Lanes*32-1:0] first_c, result;

  systole_mma_unpack #(
      .Vectors(Rows + Cols),
      .IsFp8(IsFp8),
      .BlockLength(BlockLength),
      .Tf32BlockLength(Tf32BlockLength),
      .DealsPairs(AddsLate)
  ) i_unpack (
      .valid_i(|valid_i),
      .dtype_i,
      .depth_i,
      .vectors_i,
      .block_is_used_o(block_is_used),
      .operands_o(operands)
  );

  for (genvar block = 0; block < Blocks; block++) begin : g_block
    localparam int First = 1 + block * AdderSteps;
    localparam int Wait = systole_mma_pkg::registers_before(First, Steps, Registers);
    logic [Lanes-1:0] operands_valid, block_valid;
    logic [OperandsBits-1:0] operands_q;
    logic [Lanes*BlockBits-1:0] products;
    logic [Lanes*32-1:0] c, d;

    if (block == 0) begin : g_first
      assign c = first_c;
    end else begin : g_later
      assign c = g_block[block-1].d;
    end

    systole_mma_stage #(
        .Lanes(Lanes),
        .Width(OperandsBits),
        .Cycles(Wait)
    ) i_operands (
        .clk_i,
        .valid_i(block_is_used[block] ? valid_i : '0),
        .data_i (operands[block*OperandsBits+:OperandsBits]),
        .valid_o(operands_valid),
        .data_o (operands_q)
    );
    systole_mma_products #(
        .Rows(Rows),
        .Cols(Cols),
        .Terms(BlockLength),
        .ExponentBits(ExponentBits),
        .FractionBits(FractionBits),
        .Cuts(systole_mma_pkg::cuts_from(First, Steps, Registers))
    ) i_products (
        .clk_i,
        .valid_i(operands_valid),
        .operands_i(operands_q),
        .valid_o(block_valid),
        .block_o(products)
    );
    systole_mma_adder #(
        .Lanes(Lanes),
        .Terms(BlockLength),
        .ExponentBits(ExponentBits + 1),
        .FractionBits(2 * FractionBits),
        .KeptBits(Ieee != 0 ? IeeeKeptBits : KeptBits),
        .ResultBits(ResultBits),
        .NegatedEmin(NegatedEmin),
        .RoundsToNearest(RoundsToNearest),
        .Ieee(Ieee),
        .Nan(Ieee != 0 ? 32'h7FC00000 : 32'h7FFFFFFF),
        .PassesOn(block),
        .Cuts(systole_mma_pkg::cuts_from(First + 2, Steps, Registers))
    ) i_adder (
        .clk_i,
        .valid_i(block_valid),
        .block_i(products),
        .c_i(c),
        .d_o(d)
    );
  end

  if (AddsLate != 0) begin : g_add_late
    localparam int LateKeptBits = 23 + 3;  // Guard, round and sticky.
    localparam int LateBits = 2 + 8 + 1 + 8 + 25;
    logic [Lanes-1:0] valid_q;
    logic [Lanes*32-1:0] c_q, chained;
    logic [Lanes*LateBits-1:0] late;

    // Sums of FP8 products are never subnormal.
    function automatic logic [LateBits-1:0] as_block(input logic [31:0] sum);
      logic sign;
      logic [7:0] field;
      logic [22:0] fraction;
      logic [1:0] infinities;
      {sign, field, fraction} = sum;
      infinities = field != '1 ? 2'b00 : fraction != '0 ? 2'b11 : {!sign, sign};
      as_block = {infinities, field, sign, field, 1'b0, field != '0, fraction};
    endfunction

    assign first_c = '0;
    assign chained = g_block[Blocks-1].d;
    always @* begin
      for (int l = 0; l < Lanes; l++) late[l*LateBits+:LateBits] = as_block(chained[l*32+:32]);
    end
    systole_mma_delay #(
        .Width(Lanes),
        .Cycles(CyclesToChainEnd)
    ) i_valid (
        .clk_i,
        .data_i(valid_i),
        .data_o(valid_q)
    );
    systole_mma_delay #(
        .Width(Lanes * 32),
        .Cycles(CyclesToChainEnd)
    ) i_c (
        .clk_i,
        .data_i(c_i),
        .data_o(c_q)
    );
    systole_mma_adder #(
        .Lanes(Lanes),
        .ExponentBits(8),
        .FractionBits(23),
        .KeptBits(LateKeptBits),
        .RoundsToNearest(1),
        .Ieee(1),
        .Cuts(systole_mma_pkg::cuts_from(ChainEnd, Steps, Registers))
    ) i_adder (
        .clk_i,
        .valid_i(valid_q),
        .block_i(late),
        .c_i(c_q),
        .d_o(result)
    );
  end else begin : g_add_first
    systole_mma_delay #(
        .Width(Lanes * 32),
        .Cycles(CyclesToChain)
    ) i_c (
        .clk_i,
        .data_i(c_i),
        .data_o(first_c)
    );
    assign result = g_block[Blocks-1].d;
  end

  systole_mma_delay #(
      .Width(Lanes * 32),
      .Cycles(Registers - CyclesToEnd)
  ) i_rest (
      .clk_i,
      .data_i(result),
      .data_o(d_o)
  );

endmodule
