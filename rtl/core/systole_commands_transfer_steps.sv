// The check of a LOAD or a STORE: see systole_step_pkg. X and Y are the numbers of its first and
// its last row, less the digits that have been taken off.
module systole_commands_transfer_steps (
    input logic clk_i,

    // verilator lint_off UNUSEDSIGNAL
    input  logic [1023:0] descriptor_i,
    // verilator lint_on UNUSEDSIGNAL
    output logic [   7:0] needs_o,       // A bit for each routine.
    output logic [  63:0] x_o,
    output logic [  63:0] y_o,

    input  logic [                       2:0] routine_i,
    input  logic [                      31:0] step_i,
    input  logic [                      63:0] x_i,
    input  logic [                      63:0] y_i,
    input  logic [                      63:0] z_i,
    input  logic [                      63:0] x_quotient_i,
    input  logic [                      63:0] y_quotient_i,
    input  logic [                      63:0] x_remainder_i,
    input  logic [                      63:0] y_remainder_i,
    output logic [                      31:0] steps_o,  // Of the routine.
    output logic [systole_step_pkg::Bits-1:0] step_o
);

  localparam logic [2:0] Block = 3'd0, Scales = 3'd1, FirstRun = 3'd2;
  localparam logic [2:0] Level0 = 3'd3, Level1 = 3'd4;  // And a third.
  localparam logic [2:0] Pitch = 3'd6, Indices = 3'd7;
  localparam int Quotient = systole_step_pkg::Quotient;
  localparam logic [2:0] X = systole_step_pkg::X;
  localparam logic [2:0] Y = systole_step_pkg::Y;
  localparam logic [2:0] Z = systole_step_pkg::Z;
  localparam logic [2:0] Written = systole_step_pkg::Written;
  localparam logic [2:0] Read1 = systole_step_pkg::Read1;
  localparam logic [2:0] Read2 = systole_step_pkg::Read2;
  localparam logic [2:0] Read3 = systole_step_pkg::Read3;
  localparam logic [3:0] Byte = systole_step_pkg::Byte;
  localparam logic [3:0] Word = systole_step_pkg::Word;

  // Where the fields of a row pattern lie in it.
  localparam int Counts = systole_spec::LoadCounts - systole_spec::LoadFirstRow;
  localparam int Pitches = systole_spec::LoadPitchesBytes - systole_spec::LoadFirstRow;
  localparam int TableRows = systole_spec::LoadTableRows - systole_spec::LoadFirstRow;
  localparam int Table = systole_spec::LoadIndices - systole_spec::LoadFirstRow;
  localparam int PatternBits = Table + 32;

  logic is_store, is_on_chip, looks_up;
  logic [PatternBits-1:0] pattern;
  logic [31:0] group_rows;  // So many share a scale.
  logic [3:0] from, to, output_type;

  // These follow the descriptor by a cycle, as its first step does.
  logic is_store_q, is_on_chip_q;
  logic [63:0] local_q, rows_q, cols_q;  // The block in local memory.
  logic [3:0] nibbles_q;
  logic [1:0] sides_q;  // A STORE has so many words for each column beside that.
  logic [63:0] first_in_group_q;
  logic [63:0] address_q, pitch_q, run_q;  // The other side. A run is a row up to its last element.
  logic [3:0] run_nibbles_q;
  logic [2:0] range_q;  // That side's, if it is on the chip.

  // The digit that a routine works on: that of a level, or after those all that is left.
  logic [31:0] count;
  logic [63:0] level_pitch, level_pitch_q, top_digit_q, pitch, first, last;
  logic is_level, changes_after_first, changes_before_last;

  // verilator lint_off UNUSEDSIGNAL
  function automatic logic [63:0] word(input int field);  // By its first bit.
    // verilator lint_on UNUSEDSIGNAL
    word = 64'(descriptor_i[field+:32]);
  endfunction

  assign is_store = descriptor_i[systole_spec::Opcode+:8] == systole_spec::OpStore;
  assign is_on_chip = is_store ? descriptor_i[systole_spec::StoreOnChip] :
      descriptor_i[systole_spec::LoadOnChip];
  assign pattern = is_store ? descriptor_i[systole_spec::StoreFirstRow+:PatternBits] :
      descriptor_i[systole_spec::LoadFirstRow+:PatternBits];
  assign group_rows = is_store ? descriptor_i[systole_spec::StoreRowRun+:32] :
      descriptor_i[systole_spec::LoadGroupRows+:32];
  assign from = descriptor_i[systole_spec::LoadWidenFrom+:4];
  assign to = descriptor_i[systole_spec::LoadWidenTo+:4];
  assign output_type = descriptor_i[systole_spec::StoreOutputDtype+:4];
  assign looks_up = pattern[TableRows+:32] != '0;

  always @* begin
    x_o = 64'(pattern[0+:32]);
    y_o = x_o + (is_store ? word(systole_spec::StoreRows) : word(systole_spec::LoadRows)) - 1;
    needs_o[Block] = 1'b1;
    needs_o[Scales] = group_rows != '0;
    for (int level = 0; level < 3; level++)
      needs_o[Level0+3'(level)] = |pattern[Counts+32*level+:32] && (is_on_chip || looks_up);
    {needs_o[FirstRun], needs_o[Pitch], needs_o[Indices]} = {is_on_chip, is_on_chip, looks_up};
    if (!is_store && descriptor_i[systole_spec::LoadLanding+:8] == systole_spec::LandingL2)
      needs_o = '0;
  end

  always_ff @(posedge clk_i) begin
    {is_store_q, is_on_chip_q} <= {is_store, is_on_chip};
    if (is_store) begin
      local_q <= word(systole_spec::StoreSums);
      rows_q <= word(systole_spec::StoreRows);
      cols_q <= word(systole_spec::StoreCols);
      nibbles_q <= Word;
      first_in_group_q <= word(systole_spec::StoreFirstInRun);
      address_q <= descriptor_i[systole_spec::StoreAddress+:64];
      pitch_q <= descriptor_i[systole_spec::StorePitchBytes+:64];
      run_q <= word(systole_spec::StoreCols);
      run_nibbles_q <= systole_spec::nibbles_of(output_type);
      if (descriptor_i[systole_spec::StoreRaw]) {nibbles_q, run_nibbles_q} <= {Byte, Byte};
      range_q <= Written;
    end else begin
      local_q <= word(systole_spec::LoadLocal);
      rows_q  <= word(systole_spec::LoadRows);
      cols_q  <= word(systole_spec::LoadCols);
      if (descriptor_i[systole_spec::LoadTranspose]) begin
        rows_q <= word(systole_spec::LoadCols);
        cols_q <= word(systole_spec::LoadRows);
      end
      nibbles_q <= descriptor_i[systole_spec::LoadElementBits+2+:4];
      if (from != to) nibbles_q <= systole_spec::nibbles_of(to);
      first_in_group_q <= word(systole_spec::LoadFirstInGroup);
      address_q <= descriptor_i[systole_spec::LoadAddress+:64];
      pitch_q <= descriptor_i[systole_spec::LoadPitchBytes+:64];
      run_q <= word(systole_spec::LoadFirstCol) + word(systole_spec::LoadCols);
      run_nibbles_q <= descriptor_i[systole_spec::LoadElementBits+2+:4];
      range_q <= Read3;
    end
    sides_q <= 2'(descriptor_i[systole_spec::StoreAddBias]) +
        2'(descriptor_i[systole_spec::StoreScaleCols]);
    level_pitch_q <= level_pitch;
    top_digit_q <= {32'b0, count - 1'b1};
  end

  assign is_level = routine_i != Pitch && routine_i != Indices;
  assign count = routine_i == Level0 ? pattern[Counts+:32] :
      routine_i == Level1 ? pattern[Counts+32+:32] : pattern[Counts+64+:32];
  assign level_pitch = routine_i == Level0 ? pattern[Pitches+:64] :
      routine_i == Level1 ? pattern[Pitches+64+:64] : pattern[Pitches+128+:64];
  assign pitch = is_level ? level_pitch_q : pitch_q;
  assign first = is_level ? x_remainder_i : 64'(x_i[32:0]);
  assign last = is_level ? y_remainder_i : 64'(y_i[32:0]);
  assign changes_after_first = x_i != y_i && !(is_level && first == top_digit_q);
  assign changes_before_last = x_i != y_i && last != '0;

  always @* begin
    step_o = '0;
    case (routine_i)
      Block: begin
        steps_o = is_store_q ? 2 : 1;
        if (step_i == 0) begin
          step_o = systole_step_pkg::block(is_store_q ? Read1 : Written, local_q, rows_q, cols_q,
                                           nibbles_q);
        end else begin
          step_o = systole_step_pkg::block(Read2, word(systole_spec::StoreBias), 64'(sides_q),
                                           cols_q, Word);
          step_o = systole_step_pkg::only_if(sides_q != '0 || group_rows != '0, step_o);
        end
      end

      Scales: begin
        steps_o = Quotient + (is_store_q ? 1 : 2);
        if (step_i == 0) begin
          step_o = systole_step_pkg::divide(first_in_group_q + rows_q - 1, group_rows, cols_q - 1,
                                            32'(descriptor_i[systole_spec::LoadGroupCols+:16]));
        end else if (step_i == Quotient && is_store_q) begin
          step_o = systole_step_pkg::move_end(Read2, 1, x_quotient_i + 1, Word);
        end else if (step_i == Quotient) begin
          step_o = systole_step_pkg::block(
              Read1, word(systole_spec::LoadScales), x_quotient_i + 1, y_quotient_i + 1,
              systole_spec::nibbles_of(descriptor_i[systole_spec::LoadScaleDtype+:4]));
        end else if (step_i == Quotient + 1 && descriptor_i[systole_spec::LoadHasZeros]) begin
          step_o = systole_step_pkg::block(Read2, word(systole_spec::LoadZeros), x_quotient_i + 1,
                                           y_quotient_i + 1, run_nibbles_q);
        end
      end

      // Rows on the chip begin as the range of row 0, which each digit of X and Y then moves on. Z
      // is where the highest row ends that the digits so far can give.
      FirstRun: begin
        steps_o = 4;
        case (step_i)
          0: step_o = systole_step_pkg::block(range_q, address_q, 1, run_q, run_nibbles_q);
          1: step_o = systole_step_pkg::add_bytes(Z, address_q, run_q, run_nibbles_q);
          default: ;
        endcase
      end

      Indices: begin
        steps_o = 2;
        if (step_i == 0)
          step_o = systole_step_pkg::block(Read3, 64'(pattern[Table+:32]), 1, last + 1, Word);
        else step_o = systole_step_pkg::move_begin(Read3, 4, first);
      end

      // Where a digit changes within the block, the row after its first change may be the lowest,
      // and the row before its last the highest.
      default: begin
        steps_o = is_level ? Quotient + systole_step_pkg::Product + 2 : 4;
        if (step_i == (is_level ? Quotient : 0)) begin
          step_o = systole_step_pkg::move_begin(range_q, pitch, first);
        end else if (step_i == (is_level ? Quotient + 1 : 1)) begin
          step_o = systole_step_pkg::or_begin(range_q, address_q, pitch, first + 1);
          step_o = systole_step_pkg::only_if(changes_after_first, step_o);
        end else if (step_i == (is_level ? Quotient + 2 : 2)) begin
          step_o = systole_step_pkg::move_end(range_q, pitch, last, Byte);
        end else if (step_i == (is_level ? Quotient + 3 : 3)) begin
          step_o = systole_step_pkg::or_end(range_q, z_i, pitch, {31'b0, last[32:0] - 1'b1});
          step_o = systole_step_pkg::only_if(changes_before_last, step_o);
        end
        step_o = systole_step_pkg::only_if(is_on_chip_q, step_o);

        if (is_level) begin
          case (step_i)
            0: step_o = systole_step_pkg::divide(x_i, count, y_i, count);
            Quotient + 4: step_o = systole_step_pkg::sum(Z, z_i, pitch, top_digit_q);
            Quotient + 5: step_o = systole_step_pkg::minus(X, x_quotient_i, 0);
            Quotient + 6: step_o = systole_step_pkg::minus(Y, y_quotient_i, 0);
            default: ;
          endcase
        end
      end
    endcase
  end

endmodule
