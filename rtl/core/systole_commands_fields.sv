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

  // Each of these takes a field's first bit.
  // verilator lint_off UNUSEDSIGNAL
  function automatic logic [31:0] word(input int field);
    // verilator lint_on UNUSEDSIGNAL
    word = descriptor_i[field+:32];
  endfunction

  function automatic logic [7:0] code(input int field);
    code = 8'(word(field));
  endfunction

  function automatic logic is_set(input int field);
    is_set = 1'(word(field));
  endfunction

  function automatic logic has(input int field);
    has = word(field) != '0;
  endfunction

  function automatic logic is_flag(input int field);
    is_flag = code(field) <= 8'd1;
  endfunction

  function automatic logic is_among(input int field, input logic [15:0] types);
    is_among = code(field) < 8'd16 && types[4'(code(field))];
  endfunction

  function automatic logic is_width(input int field);
    is_width = code(field) == 8'd4 || code(field) == 8'd8 || code(field) == 8'd16 ||
        code(field) == 8'd32;
  endfunction

  function automatic logic widens_soundly();
    logic [3:0] from, to;
    from = 4'(code(systole_spec::LoadWidenFrom));
    to = 4'(code(systole_spec::LoadWidenTo));
    widens_soundly = is_among(systole_spec::LoadWidenFrom, KnownTypes) &&
        is_among(systole_spec::LoadWidenTo, KnownTypes) &&
        code(systole_spec::LoadElementBits) == {2'b0, systole_spec::TypeNibbles[from*4+:4], 2'b0};
    if (has(systole_spec::LoadGroupRows)) begin
      widens_soundly &= systole_spec::CanRescale[{from, to}] &&
          descriptor_i[systole_spec::LoadGroupCols+:16] != '0 &&
          is_among(systole_spec::LoadScaleDtype, ScaleTypes);
    end else widens_soundly &= systole_spec::CanWiden[{from, to}];
  endfunction

  function automatic logic is_load();
    logic [7:0] landing;
    logic on_chip, looks_up, widens;
    landing = code(systole_spec::LoadLanding);
    on_chip = is_set(systole_spec::LoadOnChip);
    looks_up = has(systole_spec::LoadTableRows);
    widens = code(systole_spec::LoadWidenFrom) != code(systole_spec::LoadWidenTo) ||
        has(systole_spec::LoadGroupRows);
    is_load = has(systole_spec::LoadRows) && has(systole_spec::LoadCols) &&
        is_width(systole_spec::LoadElementBits) && is_flag(systole_spec::LoadTranspose) &&
        is_flag(systole_spec::LoadOnChip) && is_flag(systole_spec::LoadHasZeros) &&
        !(on_chip && looks_up) && (!widens || widens_soundly());
    case (landing)
      systole_spec::LandingCopy: ;
      systole_spec::LandingAddInt32, systole_spec::LandingAddFp32:
      is_load &= code(systole_spec::LoadElementBits) == 8'd32 && !widens;
      systole_spec::LandingL2: is_load &= !on_chip && !looks_up;
      default: is_load = 1'b0;
    endcase
  endfunction

  function automatic logic is_gather();
    is_gather = has(systole_spec::GatherRows) && has(systole_spec::GatherCols) &&
        has(systole_spec::GatherHeightOutput) && has(systole_spec::GatherWidthOutput) &&
        is_width(systole_spec::GatherElementBits) && is_flag(systole_spec::GatherOnChip) &&
        (code(systole_spec::GatherPadding) == '0 || code(systole_spec::GatherElementBits) == 8'd8);
  endfunction

  function automatic logic is_matmul();
    is_matmul = has(systole_spec::MatmulM) && has(systole_spec::MatmulN) &&
        has(systole_spec::MatmulK) && has(systole_spec::MatmulGroups) &&
        has(systole_spec::MatmulGroupRun) &&
        is_among(systole_spec::MatmulDtype, systole_spec::MultipliedTypes) &&
        code(systole_spec::MatmulStart) <= systole_spec::StartPartialSums &&
        code(systole_spec::MatmulUnit) <= systole_spec::UnitMma &&
        is_flag(systole_spec::MatmulSwap) && is_flag(systole_spec::MatmulFloatSums) &&
        is_flag(systole_spec::MatmulSparse);
  endfunction

  function automatic logic is_store();
    logic has_bias, has_scales, has_nan;
    has_bias = is_set(systole_spec::StoreAddBias);
    has_scales = is_set(systole_spec::StoreScaleCols) || has(systole_spec::StoreRowRun);
    has_nan = descriptor_i[systole_spec::StoreCeiling+:31] > 31'h7f80_0000;
    is_store = has(systole_spec::StoreRows) && has(systole_spec::StoreCols) &&
        is_among(systole_spec::StoreSumDtype, SumTypes) &&
        is_among(systole_spec::StoreOutputDtype, KnownTypes) &&
        code(systole_spec::StoreAhead) <= MostAhead;
    is_store &= is_flag(systole_spec::StoreAddBias) && is_flag(systole_spec::StoreRelu) &&
        is_flag(systole_spec::StoreOnChip) && is_flag(systole_spec::StoreRaw) &&
        is_flag(systole_spec::StoreHasCeiling) && is_flag(systole_spec::StoreScratch) &&
        is_flag(systole_spec::StoreScaleCols) && is_flag(systole_spec::StoreBiasIsShift);
    if (is_set(systole_spec::StoreRaw)) is_store &= !has_bias && !has_scales;
    if (is_set(systole_spec::StoreBiasIsShift)) is_store &= has_bias;
    if (is_set(systole_spec::StoreHasCeiling)) is_store &= !has_nan;
    if (is_set(systole_spec::StoreOnChip)) is_store &= !has(systole_spec::StoreTableRows);
    if (code(systole_spec::StoreZero) != '0)
      is_store &= code(systole_spec::StoreOutputDtype) == 8'(systole_spec::Int8);
  endfunction

  function automatic logic is_barrier();
    is_barrier = is_flag(systole_spec::BarrierLast) && is_flag(systole_spec::BarrierWithinLayer) &&
        !(is_set(systole_spec::BarrierLast) && is_set(systole_spec::BarrierWithinLayer));
  endfunction

  // Only the vector unit can tell the rest, since that holds the program.
  function automatic logic is_vector();
    is_vector = is_flag(systole_spec::VectorTail) &&
        code(systole_spec::VectorAhead) <= MostAhead - 8'(is_set(systole_spec::VectorTail));
  endfunction

  function automatic logic is_convolve();
    is_convolve = has(systole_spec::ConvolvePixels) && has(systole_spec::ConvolveRows) &&
        has(systole_spec::ConvolveGroups) && has(systole_spec::ConvolveChannels) &&
        has(systole_spec::ConvolveFilters) && has(systole_spec::ConvolveHeightOutput) &&
        has(systole_spec::ConvolveWidthOutput) && has(systole_spec::ConvolveHeightFilter) &&
        has(systole_spec::ConvolveWidthFilter) &&
        is_among(systole_spec::ConvolveDtype, LaneTypes) &&
        code(systole_spec::ConvolveAhead) <= MostAhead;
    if (code(systole_spec::ConvolvePadding) != '0)
      is_convolve &= code(systole_spec::ConvolveDtype) == 8'(systole_spec::Int8);
  endfunction

  function automatic logic can_multiply();
    can_multiply = is_among(systole_spec::MatmulDtype, 16'(OperandTypes)) &&
        code(systole_spec::MatmulUnit) == (HasMma ? systole_spec::UnitMma : systole_spec::UnitArray) &&
        (IsSquare || !is_set(systole_spec::MatmulSwap));
    if (!HasMma) begin
      can_multiply &= !is_set(systole_spec::MatmulSparse);
      if (is_set(systole_spec::MatmulFloatSums))
        can_multiply &= is_among(systole_spec::MatmulDtype, systole_spec::FloatTypes);
    end
  endfunction

  function automatic logic [3:0] unless(input logic is_sound);
    unless = is_sound ? systole_spec::FaultNone : systole_spec::FaultField;
  endfunction

  always_ff @(posedge clk_i)
    if (begins_i) begin
      is_lacking_o <= 1'b0;
      case (code(systole_spec::Opcode))
        systole_spec::OpLoad: begin
          fault_o <= unless(is_load());
          is_lacking_o <= !HasL2 && code(systole_spec::LoadLanding) == systole_spec::LandingL2;
        end
        systole_spec::OpMatmul: begin
          fault_o <= unless(is_matmul());
          is_lacking_o <= !can_multiply();
        end
        systole_spec::OpLaunch: {fault_o, is_lacking_o} <= {systole_spec::FaultNone, 1'b1};
        systole_spec::OpGather: fault_o <= unless(is_gather());
        systole_spec::OpStore: fault_o <= unless(is_store());
        systole_spec::OpBarrier: fault_o <= unless(is_barrier());
        systole_spec::OpVector: fault_o <= unless(is_vector());
        systole_spec::OpConvolve: fault_o <= unless(is_convolve());
        systole_spec::OpVectorCode:
        fault_o <= unless(word(systole_spec::VectorCodeFirstWord) <= systole_spec::LastCodeWord);
        default: fault_o <= systole_spec::FaultOpcode;
      endcase
      if (is_lost_i) fault_o <= systole_spec::FaultRing;
    end

endmodule
