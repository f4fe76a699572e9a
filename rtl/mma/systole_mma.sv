// The MMA unit: Ways x Rows x Cols lanes, each of which adds a dot product of 256 bits a side to a
// sum in every cycle. The defaults are the h100 profile at 1024 MACs a cycle.
//
// A beat gives each way a part of a fragment. Its results are on out_o PipelineCycles later, in
// time to be the c_i of a beat in that cycle. Ways share nothing but the handshakes.
// In every port the lowest bits are those of way 0, row 0, column 0 and k = 0.
//
// Each step of the arithmetic is one loop over the lanes that are at work, in `always @*`, since
// Icarus 11 hangs on these in `always_comb`.
//
// verilator lint_off WIDTHCONCAT
module systole_mma #(
    parameter int Rows = 8,
    parameter int Cols = 8,
    parameter int Ways = 1,
    parameter int PipelineCycles = 16,

    // A block length divides the depth of its types: 16, 8 for TF32, and 32 for FP8. One of 0
    // leaves them out. TF32 uses the blocks of FP16, so it can have no more and no longer ones.
    parameter int BlockLength = 16,
    parameter int Tf32BlockLength = 8,
    parameter int HasBf16 = 1,
    parameter int KeptBits = 25,
    parameter int ResultBits = 23,
    parameter int NegatedEmin = 133,
    parameter int Fp8BlockLength = 32,
    parameter int Fp8KeptBits = 13,
    parameter int Fp8ResultBits = 13,
    parameter int Fp8AddsLate = 0,  // As b200: two blocks of 16 from +0, and only then c.
    parameter int RoundsToNearest = 0,
    parameter int Ieee = 0  // Blocks of one, with 23 bits to nearest, are fused multiply-adds.
) (
    input logic clk_i,
    input logic rst_ni,  // Synchronous.

    input  logic                         in_valid_i,
    output logic                         in_ready_o,
    input  logic [           Ways*4-1:0] dtype_i,
    input  logic [             Ways-1:0] float_sums_i,  // Integers add into FP32.
    input  logic [           Ways*7-1:0] depth_i,       // The products that count: at least one.
    input  logic [        Ways*Rows-1:0] row_valid_i,   // A ragged part leaves some out.
    input  logic [    Ways*Rows*256-1:0] a_i,
    input  logic [        Ways*Cols-1:0] col_valid_i,
    input  logic [    Ways*Cols*256-1:0] b_i,
    input  logic [Ways*Rows*Cols*32-1:0] c_i,

    output logic                         out_valid_o,
    input  logic                         out_ready_i,
    output logic [Ways*Rows*Cols*32-1:0] out_o,        // 0 in the lanes that were left out.

    output logic busy_o  // A beat's results have not left.
);

  localparam int Lanes = Rows * Cols;
  localparam int SumsBits = Lanes * 32;

  // Every datapath has as many registers as the longest can use.
  localparam int WideBlocks = BlockLength == 0 ? 0 : 16 / BlockLength;
  localparam int Fp8Blocks = Fp8BlockLength == 0 ? 0 : 32 / Fp8BlockLength;
  localparam int WideSteps = systole_mma_pkg::float_steps(WideBlocks, BlockLength, 0);
  localparam int Fp8Steps = systole_mma_pkg::float_steps(Fp8Blocks, Fp8BlockLength, Fp8AddsLate);
  localparam int FloatSteps = WideSteps > Fp8Steps ? WideSteps : Fp8Steps;
  localparam int IntegerSteps = systole_mma_pkg::IntegerSteps;
  localparam int Steps = FloatSteps > IntegerSteps ? FloatSteps : IntegerSteps;
  localparam int Registers = Steps < PipelineCycles ? Steps : PipelineCycles - 1;

  logic [Ways*SumsBits-1:0] results;
  logic [Ways-1:0] type_is_built;

  for (genvar way = 0; way < Ways; way++) begin : g_way
    logic [3:0] dtype;
    logic [6:0] depth;
    logic is_integer, is_wide, is_fp8;
    logic [Lanes-1:0] lanes;
    logic [(Rows+Cols)*256-1:0] vectors;
    logic [SumsBits-1:0] c, integer_sums, wide_sums, fp8_sums;

    assign dtype = dtype_i[way*4+:4];
    assign depth = depth_i[way*7+:7];
    assign vectors = {b_i[way*Cols*256+:Cols*256], a_i[way*Rows*256+:Rows*256]};
    assign c = c_i[way*SumsBits+:SumsBits];
    for (genvar row = 0; row < Rows; row++) begin : g_row
      assign lanes[row*Cols+:Cols] =
          in_valid_i && row_valid_i[way*Rows+row] ? col_valid_i[way*Cols+:Cols] : '0;
    end

    assign is_integer = dtype == systole_mma_pkg::Int8 || dtype == systole_mma_pkg::Int4;
    assign is_wide = BlockLength != 0 && (dtype == systole_mma_pkg::Fp16 ||
                                          (dtype == systole_mma_pkg::Bf16 && HasBf16 != 0) ||
                                          (dtype == systole_mma_pkg::Tf32 && Tf32BlockLength != 0));
    assign is_fp8 = Fp8BlockLength != 0 && (dtype == systole_mma_pkg::E4m3 ||
                                            dtype == systole_mma_pkg::E5m2);
    assign type_is_built[way] = is_integer || is_wide || is_fp8;

    systole_mma_integer #(
        .Rows(Rows),
        .Cols(Cols),
        .Registers(Registers)
    ) i_integer (
        .clk_i,
        .valid_i(is_integer ? lanes : '0),
        .is_int4_i(dtype == systole_mma_pkg::Int4),
        .float_sums_i(float_sums_i[way]),
        .depth_i(depth),
        .vectors_i(vectors),
        .c_i(c),
        .d_o(integer_sums)
    );

    if (BlockLength != 0) begin : g_wide
      systole_mma_float #(
          .Rows(Rows),
          .Cols(Cols),
          .Registers(Registers),
          .BlockLength(BlockLength),
          .Tf32BlockLength(Tf32BlockLength),
          .KeptBits(KeptBits),
          .ResultBits(ResultBits),
          .NegatedEmin(NegatedEmin),
          .RoundsToNearest(RoundsToNearest),
          .Ieee(Ieee)
      ) i_wide (
          .clk_i,
          .valid_i(is_wide ? lanes : '0),
          .dtype_i(dtype),
          .depth_i(depth),
          .vectors_i(vectors),
          .c_i(c),
          .d_o(wide_sums)
      );
    end else begin : g_no_wide
      assign wide_sums = '0;
    end

    // No FP8 product comes near Emin.
    if (Fp8BlockLength != 0) begin : g_fp8
      systole_mma_float #(
          .Rows(Rows),
          .Cols(Cols),
          .Registers(Registers),
          .IsFp8(1),
          .BlockLength(Fp8BlockLength),
          .KeptBits(Fp8KeptBits),
          .ResultBits(Fp8ResultBits),
          .RoundsToNearest(RoundsToNearest),
          .AddsLate(Fp8AddsLate),
          .Ieee(Ieee)
      ) i_fp8 (
          .clk_i,
          .valid_i(is_fp8 ? lanes : '0),
          .dtype_i(dtype),
          .depth_i(depth),
          .vectors_i(vectors),
          .c_i(c),
          .d_o(fp8_sums)
      );
    end else begin : g_no_fp8
      assign fp8_sums = '0;
    end

    assign results[way*SumsBits+:SumsBits] = integer_sums | wide_sums | fp8_sums;
  end

  systole_mma_results #(
      .Width(Ways * SumsBits),
      .PipelineCycles(PipelineCycles),
      .Registers(Registers)
  ) i_results (
      .clk_i,
      .rst_ni,
      .in_valid_i,
      .in_ready_o,
      .result_i(results),
      .out_valid_o,
      .out_ready_i,
      .out_o,
      .busy_o
  );

`ifndef SYNTHESIS
  systole_mma_checker #(
      .Rows(Rows),
      .Cols(Cols),
      .Ways(Ways),
      .PipelineCycles(PipelineCycles),
      .Steps(Steps),
      .Registers(Registers)
  ) i_checker (
      .clk_i,
      .rst_ni,
      .in_valid_i,
      .in_ready_i(in_ready_o),
      .dtype_i,
      .type_is_built_i(type_is_built),
      .depth_i,
      .row_valid_i,
      .out_valid_i(out_valid_o),
      .out_ready_i,
      .out_i(out_o),
      .busy_i(busy_o)
  );
`endif

endmodule
