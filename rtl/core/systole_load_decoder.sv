// Keeps what the landing needs of the latest LOAD or GATHER, from the cycle after it is taken.
module systole_load_decoder (
    input logic clk_i,

    input  logic          takes_i,
    // verilator lint_off UNUSEDSIGNAL
    input  logic [1023:0] command_i,
    // verilator lint_on UNUSEDSIGNAL
    // Of the command on offer.
    output logic          looks_up_o,
    output logic          has_scales_o,

    output logic [15:0] flags_o,
    output logic [ 1:0] width_o,    // Of an element in memory.
    output logic [31:0] rows_o,     // Only of a LOAD.
    output logic [31:0] cols_o,
    output logic [31:0] local_o,
    output logic [ 7:0] padding_o,
    output logic [11:0] types_o     // If it converts: {of scales, of results, of elements}.
);

  logic gathers, lands, widens, adds;
  logic [7:0] landing, from, to;
  logic [3:0] sum_type, tag;

  assign gathers = command_i[systole_spec::Opcode+:8] == systole_spec::OpGather;
  assign landing = command_i[systole_spec::LoadLanding+:8];
  assign from = command_i[systole_spec::LoadWidenFrom+:8];
  assign to = command_i[systole_spec::LoadWidenTo+:8];

  assign lands = !gathers && landing != systole_spec::LandingL2;
  assign adds = lands && landing != systole_spec::LandingCopy;
  assign sum_type =
      landing == systole_spec::LandingAddFp32 ? systole_spec::Fp32 : systole_spec::Int32;
  assign has_scales_o = lands && command_i[systole_spec::LoadGroupRows+:32] != '0;
  assign widens = has_scales_o || (lands && from != to);
  assign looks_up_o = !gathers && command_i[systole_spec::LoadTableRows+:32] != '0;
  assign tag = gathers ? command_i[systole_spec::GatherAddress+systole_spec::StripesTagShift+:4] :
                         command_i[systole_spec::LoadAddress+systole_spec::StripesTagShift+:4];

  always_ff @(posedge clk_i) begin
    if (takes_i) begin
      flags_o <= '0;
      flags_o[systole_load_pkg::Turns] <= lands && command_i[systole_spec::LoadTranspose];
      flags_o[systole_load_pkg::Prefetches] <= !gathers && !lands;
      flags_o[systole_load_pkg::Converts] <= widens || adds;
      flags_o[systole_load_pkg::Adds] <= adds;
      flags_o[systole_load_pkg::HasScales] <= has_scales_o;
      flags_o[systole_load_pkg::HasZeros] <= has_scales_o && command_i[systole_spec::LoadHasZeros];
      flags_o[systole_load_pkg::SharesScales] <=
          has_scales_o && command_i[systole_spec::LoadGroupCols+:16] != 16'd1;
      flags_o[systole_load_pkg::Striped] <= tag == systole_spec::StripesTag;
      rows_o <= command_i[systole_spec::LoadRows+:32];
      types_o <=
          {command_i[systole_spec::LoadScaleDtype+:4], adds ? {2{sum_type}} : {to[3:0], from[3:0]}};

      if (gathers) begin
        flags_o[systole_load_pkg::OnChip] <= command_i[systole_spec::GatherOnChip];
        width_o <= systole_core_pkg::shift_of(command_i[systole_spec::GatherElementBits+2+:4]);
        cols_o <= command_i[systole_spec::GatherCols+:32];
        local_o <= command_i[systole_spec::GatherLocal+:32];
        padding_o <= command_i[systole_spec::GatherPadding+:8];
      end else begin
        flags_o[systole_load_pkg::OnChip] <= command_i[systole_spec::LoadOnChip];
        width_o <= systole_core_pkg::shift_of(command_i[systole_spec::LoadElementBits+2+:4]);
        cols_o <= command_i[systole_spec::LoadCols+:32];
        local_o <= command_i[systole_spec::LoadLocal+:32];
        padding_o <= '0;
      end
    end
  end

endmodule
