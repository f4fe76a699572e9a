// The tests of a descriptor's fields that take no arithmetic.
module systole_commands_fields #(
    parameter bit HasL2 = 0,
    parameter bit HasMma = 0,
    parameter bit IsSquare = 1,
    parameter int OperandTypes = 7
) (
    input logic clk_i,

    input logic          begins_i,
    input logic [1023:0] descriptor_i,
    input logic          is_lost_i,

    // From the next cycle on.
    output logic [3:0] fault_o,       // Why it is no command, if it is none.
    output logic       is_lacking_o   // It is one, but needs what this core does not have.
);

  localparam logic [15:0] KnownTypes = 16'((1 << systole_spec::Types) - 1);
  localparam logic [15:0] SumTypes = 16'b1 << systole_spec::Int32 | 16'b1 << systole_spec::Fp32;
  localparam logic [15:0] ScaleTypes = 16'b1 << systole_spec::E8m0 | 16'b1 << systole_spec::Fp16 |
      16'b1 << systole_spec::Bf16 | 16'b1 << systole_spec::Fp32;
  localparam logic [15:0] LaneTypes = systole_spec::ArrayTypes | 16'b1 << systole_spec::Int4;
  localparam logic [7:0] MostAhead = 8'(systole_spec::MostAhead);

  // Each takes a field's first bit. None calls another, which Yosys would take for constant.
  // verilator lint_off UNUSEDSIGNAL
  function automatic logic [7:0] code(input int field);
    code = descriptor_i[field+:8];
  endfunction

  function automatic logic is_set(input int field);
    is_set = descriptor_i[field];
  endfunction

  function automatic logic has(input int field);
    has = descriptor_i[field+:32] != '0;
  endfunction

  function automatic logic is_flag(input int field);
    is_flag = descriptor_i[field+:8] <= 8'd1;
  endfunction
  // verilator lint_on UNUSEDSIGNAL

  function automatic logic is_among(input logic [7:0] dtype, input logic [15:0] types);
    is_among = dtype < 8'd16 && types[dtype[3:0]];
  endfunction

  function automatic logic is_width(input logic [7:0] bits);
    is_width = bits == 8'd4 || bits == 8'd8 || bits == 8'd16 || bits == 8'd32;
  endfunction

  task automatic need(input logic holds);
    if (!holds) fault_o <= systole_spec::FaultField;
  endtask

  task automatic test_load;
    logic [7:0] bits, from, to, landing;
    logic on_chip, looks_up, has_scales;
    bits = code(systole_spec::LoadElementBits);
    from = code(systole_spec::LoadWidenFrom);
    to = code(systole_spec::LoadWidenTo);
    landing = code(systole_spec::LoadLanding);
    on_chip = is_set(systole_spec::LoadOnChip);
    looks_up = has(systole_spec::LoadTableRows);
    has_scales = has(systole_spec::LoadGroupRows);

    need(has(systole_spec::LoadRows) && has(systole_spec::LoadCols) && is_width(bits));
    need(is_flag(systole_spec::LoadTranspose) && is_flag(systole_spec::LoadOnChip));
    need(is_flag(systole_spec::LoadHasZeros) && !(on_chip && looks_up));
    case (landing)
      systole_spec::LandingCopy: ;
      systole_spec::LandingAddInt32, systole_spec::LandingAddFp32:
      need(bits == 8'd32 && from == to && !has_scales);
      systole_spec::LandingL2: need(!on_chip && !looks_up);
      default: need(1'b0);
    endcase
    if (from != to || has_scales) begin
      need(is_among(from, KnownTypes) && is_among(to, KnownTypes));
      need(bits == {2'b0, systole_spec::nibbles_of(from[3:0]), 2'b0});
      need(has_scales || systole_spec::CanWiden[{from[3:0], to[3:0]}]);
    end
    if (has_scales) begin
      need(systole_spec::CanRescale[{from[3:0], to[3:0]}]);
      need(descriptor_i[systole_spec::LoadGroupCols+:16] != '0);
      need(is_among(code(systole_spec::LoadScaleDtype), ScaleTypes));
    end
    is_lacking_o <= landing == systole_spec::LandingL2 && !HasL2;
  endtask

  task automatic test_gather;
    need(has(systole_spec::GatherRows) && has(systole_spec::GatherCols));
    need(has(systole_spec::GatherHeightOutput) && has(systole_spec::GatherWidthOutput));
    need(is_width(code(systole_spec::GatherElementBits)) && is_flag(systole_spec::GatherOnChip));
    need(code(systole_spec::GatherPadding) == '0 || code(systole_spec::GatherElementBits) == 8'd8);
  endtask

  task automatic test_matmul;
    logic [7:0] dtype, unit;
    logic is_integer;
    dtype = code(systole_spec::MatmulDtype);
    unit  = code(systole_spec::MatmulUnit);

    need(has(systole_spec::MatmulM) && has(systole_spec::MatmulN) && has(systole_spec::MatmulK));
    need(has(systole_spec::MatmulGroups) && has(systole_spec::MatmulGroupRun));
    need(is_among(dtype, systole_spec::MultipliedTypes) && unit <= systole_spec::UnitMma);
    need(code(systole_spec::MatmulStart) <= systole_spec::StartPartialSums);
    need(is_flag(systole_spec::MatmulSwap) && is_flag(systole_spec::MatmulFloatSums));
    need(is_flag(systole_spec::MatmulSparse));

    is_integer = !is_among(dtype, systole_spec::FloatTypes);
    is_lacking_o <= (unit == systole_spec::UnitMma) != HasMma ||
        !is_among(dtype, 16'(OperandTypes)) || is_set(systole_spec::MatmulSparse) ||
        (is_set(systole_spec::MatmulFloatSums) && is_integer && !HasMma) ||
        (is_set(systole_spec::MatmulSwap) && !IsSquare);
  endtask

  task automatic test_store;
    logic [7:0] dtype;
    logic has_bias, has_scales, has_nan;
    dtype = code(systole_spec::StoreOutputDtype);
    has_bias = is_set(systole_spec::StoreAddBias);
    has_scales = is_set(systole_spec::StoreScaleCols) || has(systole_spec::StoreRowRun);
    has_nan = descriptor_i[systole_spec::StoreCeiling+:31] > 31'h7f80_0000;

    need(has(systole_spec::StoreRows) && has(systole_spec::StoreCols));
    need(is_among(code(systole_spec::StoreSumDtype), SumTypes) && is_among(dtype, KnownTypes));
    need(code(systole_spec::StoreAhead) <= MostAhead);
    need(is_flag(systole_spec::StoreAddBias) && is_flag(systole_spec::StoreRelu));
    need(is_flag(systole_spec::StoreOnChip) && is_flag(systole_spec::StoreRaw));
    need(is_flag(systole_spec::StoreHasCeiling) && is_flag(systole_spec::StoreScratch));
    need(is_flag(systole_spec::StoreScaleCols) && is_flag(systole_spec::StoreBiasIsShift));
    if (is_set(systole_spec::StoreRaw)) need(!has_bias && !has_scales);
    if (is_set(systole_spec::StoreBiasIsShift)) need(has_bias);
    if (is_set(systole_spec::StoreHasCeiling)) need(!has_nan);
    if (is_set(systole_spec::StoreOnChip)) need(!has(systole_spec::StoreTableRows));
    if (code(systole_spec::StoreZero) != '0) need(dtype == 8'(systole_spec::Int8));
  endtask

  task automatic test_barrier;
    need(is_flag(systole_spec::BarrierLast) && is_flag(systole_spec::BarrierWithinLayer));
    need(!(is_set(systole_spec::BarrierLast) && is_set(systole_spec::BarrierWithinLayer)));
  endtask

  // Only the vector unit can tell the rest, since that holds the program.
  task automatic test_vector;
    need(is_flag(systole_spec::VectorTail));
    need(code(systole_spec::VectorAhead) <= MostAhead - 8'(is_set(systole_spec::VectorTail)));
  endtask

  task automatic test_convolve;
    logic [7:0] dtype;
    dtype = code(systole_spec::ConvolveDtype);
    need(has(systole_spec::ConvolvePixels) && has(systole_spec::ConvolveRows));
    need(has(systole_spec::ConvolveGroups) && has(systole_spec::ConvolveChannels));
    need(has(systole_spec::ConvolveFilters) && is_among(dtype, LaneTypes));
    need(has(systole_spec::ConvolveHeightOutput) && has(systole_spec::ConvolveWidthOutput));
    need(has(systole_spec::ConvolveHeightFilter) && has(systole_spec::ConvolveWidthFilter));
    need(code(systole_spec::ConvolveAhead) <= MostAhead);
    if (code(systole_spec::ConvolvePadding) != '0) need(dtype == 8'(systole_spec::Int8));
  endtask

  always_ff @(posedge clk_i)
    if (begins_i) begin
      {fault_o, is_lacking_o} <= {systole_spec::FaultNone, 1'b0};
      case (code(systole_spec::Opcode))
        systole_spec::OpLoad: test_load;
        systole_spec::OpGather: test_gather;
        systole_spec::OpMatmul: test_matmul;
        systole_spec::OpStore: test_store;
        systole_spec::OpBarrier: test_barrier;
        systole_spec::OpVector: test_vector;
        systole_spec::OpLaunch: is_lacking_o <= 1'b1;
        systole_spec::OpVectorCode:
        need(descriptor_i[systole_spec::VectorCodeFirstWord+:32] <= systole_spec::LastCodeWord);
        systole_spec::OpConvolve: test_convolve;
        default: fault_o <= systole_spec::FaultOpcode;
      endcase
      if (is_lost_i) fault_o <= systole_spec::FaultRing;
    end

endmodule
