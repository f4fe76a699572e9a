// Takes MATMULs, works out their pitches on one multiplier, and counts their work. It holds two:
// one that it sets up, and one that the sequencer walks through, MmaSetupCycles later at the soonest.
//
// Addresses and pitches are in nibbles, so that INT4 is like any other type.
module systole_mma_setup (
    input logic clk_i,
    input logic rst_ni,

    input  logic          command_valid_i,
    output logic          command_ready_o,
    // verilator lint_off UNUSEDSIGNAL
    input  logic [1023:0] command_i,        // The command processor has checked it.
    // verilator lint_on UNUSEDSIGNAL

    output logic valid_o,
    input  logic ends_i,

    // These stand until the next is valid.
    output logic [31:0] a_o,
    output logic [31:0] b_o,
    output logic [31:0] sums_o,
    output logic [31:0] a_pitch_o,
    output logic [31:0] b_pitch_o,
    output logic [31:0] sums_pitch_o,
    output logic [31:0] run_o,          // A group's turn along a row of A.
    output logic [31:0] skip_o,         // Those of the other groups.
    output logic [31:0] last_row_o,
    output logic [31:0] last_col_o,
    output logic [31:0] last_group_o,
    output logic [31:0] last_nibble_o,  // Along K.
    output logic [ 5:0] last_turn_o,    // Of those that a step of K may touch.
    output logic [ 3:0] dtype_o,
    output logic [ 1:0] size_o,         // An element has 2 ** size nibbles.
    output logic        float_sums_o,
    output logic        preloads_o,
    output logic        is_slice_o,     // Its sums were counted with an earlier slice of K.
    output logic        goes_on_o,      // From the very same sums as the one before, in their order.
    output logic        overlaps_o,     // It preloads some of that one's sums.

    // Each is 0 but in the cycles that add to its counter.
    output logic [63:0] macs_o,
    output logic [31:0] mapped_o,
    output logic [31:0] bytes_o
);

  localparam int Phases = systole_spec::MmaSetupCycles;

  logic [Phases-1:0] phase_q;  // Bit i: it took a MATMUL i + 1 cycles ago.
  logic holds_q, is_set_up_q, takes, hands_on;

  assign command_ready_o = !holds_q;
  assign takes = command_valid_i && command_ready_o;
  assign hands_on = is_set_up_q && (!valid_o || ends_i);

  always_ff @(posedge clk_i) begin
    phase_q <= {phase_q[Phases-2:0], takes};
    holds_q <= takes || (holds_q && !hands_on);
    is_set_up_q <= phase_q[Phases-3] || (is_set_up_q && !hands_on);
    valid_o <= is_set_up_q || (valid_o && !ends_i);
    if (!rst_ni) {phase_q, holds_q, is_set_up_q, valid_o} <= '0;
  end

  logic [31:0] a_q, b_q, sums_q, m_q, n_q, k_q, groups_q, group_run_q;
  logic [3:0] dtype_q;
  logic float_sums_q, preloads_q, is_slice_q;

  always_ff @(posedge clk_i) begin
    if (takes) begin
      a_q <= command_i[systole_spec::MatmulA+:32] << 1;
      b_q <= command_i[systole_spec::MatmulB+:32] << 1;
      sums_q <= command_i[systole_spec::MatmulSums+:32] << 1;
      m_q <= command_i[systole_spec::MatmulM+:32];
      n_q <= command_i[systole_spec::MatmulN+:32];
      k_q <= command_i[systole_spec::MatmulK+:32];
      groups_q <= command_i[systole_spec::MatmulGroups+:32];
      group_run_q <= command_i[systole_spec::MatmulGroupRun+:32];
      dtype_q <= command_i[systole_spec::MatmulDtype+:4];
      float_sums_q <= command_i[systole_spec::MatmulFloatSums+:8] != '0;
      preloads_q <= command_i[systole_spec::MatmulStart+:8] != systole_spec::StartZero;
      is_slice_q <= command_i[systole_spec::MatmulStart+:8] == systole_spec::StartPartialSums;
    end
  end

  // The place of the highest one.
  function automatic logic [2:0] log2(input logic [6:0] value);
    log2 = '0;
    for (int place = 1; place < 7; place++) if (value[place]) log2 = 3'(place);
  endfunction

  // A row ends on a whole byte.
  function automatic logic [31:0] pitch_of(input logic [31:0] elements, input logic [1:0] size);
    pitch_of = size == '0 ? elements + 32'(elements[0]) : elements << size;
  endfunction

  logic [63:0] factors_q, product;  // That of factors chosen in phase i is there in phase i + 4.
  logic [31:0] low, cols_q, a_pitch_q, b_pitch_q, run_q, skip_q, last_nibble_q;
  logic [32:0] sums_end_q, earlier_sums_end_q;
  logic [5:0] last_turn_q, last_in_step;
  logic [2:0] stride_q;  // The logarithm of the nibbles that a turn is sure to bring.
  logic [1:0] size_q;
  logic is_interleaved_q, goes_on_q, overlaps_q;

  assign low = product[31:0];
  assign last_in_step = last_nibble_q >= 32'd64 ? '1 : last_nibble_q[5:0];

  systole_multiplier u_multiplier (
      .clk_i,
      .a_i(factors_q[63:32]),
      .b_i(factors_q[31:0]),
      .c_i(32'b0),
      .result_o(product)
  );

  always_ff @(posedge clk_i) begin
    if (phase_q[0]) begin
      factors_q <= {groups_q, n_q};
      size_q <= systole_core_pkg::shift_of(systole_spec::nibbles_of(dtype_q));
      is_interleaved_q <= groups_q != 32'd1 && group_run_q != k_q;
    end
    if (phase_q[1]) begin
      factors_q <= {groups_q, k_q};
      run_q <= group_run_q << size_q;
      last_nibble_q <= (k_q << size_q) - 1'b1;
    end
    if (phase_q[2]) begin
      factors_q <= {groups_q - 1'b1, run_q};
      stride_q  <= log2({run_q >= 32'd64, run_q[5:0]});
    end
    if (phase_q[3]) begin
      factors_q <= {m_q, k_q};
      last_turn_q <= !is_interleaved_q ? '0 :
          (last_in_step >> stride_q) + 6'((run_q[5:0] & ~(6'h3F << stride_q)) != '0);
    end
    if (phase_q[4]) begin
      factors_q <= {low, m_q};
      cols_q <= low;
      b_pitch_q <= pitch_of(low, size_q);
    end
    if (phase_q[5]) begin
      factors_q <= {b_pitch_q, k_q};
      a_pitch_q <= pitch_of(low, size_q);
    end
    if (phase_q[6]) begin
      factors_q <= {a_pitch_q, m_q};
      skip_q <= low;
    end
    if (phase_q[7]) factors_q <= {low, cols_q};
    if (phase_q[8]) sums_end_q <= 33'(sums_q) + (33'(low) << 3);
    if (phase_q[9]) begin
      goes_on_q <= preloads_q && {sums_q, dtype_q, last_turn_q} == {sums_o, dtype_o, last_turn_o} &&
          {m_q - 1'b1, n_q - 1'b1, groups_q - 1'b1} == {last_row_o, last_col_o, last_group_o};
      overlaps_q <= preloads_q && 33'(sums_q) < earlier_sums_end_q && 33'(sums_o) < sums_end_q;
    end
  end

  always_ff @(posedge clk_i) begin
    if (hands_on) begin
      {a_o, b_o, sums_o, earlier_sums_end_q} <= {a_q, b_q, sums_q, sums_end_q};
      {a_pitch_o, b_pitch_o, sums_pitch_o} <= {a_pitch_q, b_pitch_q, cols_q << 3};
      {run_o, skip_o, last_turn_o, last_nibble_o} <= {run_q, skip_q, last_turn_q, last_nibble_q};
      {last_row_o, last_col_o, last_group_o} <= {m_q - 1'b1, n_q - 1'b1, groups_q - 1'b1};
      {dtype_o, size_o, float_sums_o} <= {dtype_q, size_q, float_sums_q};
      {preloads_o, is_slice_o} <= {preloads_q, is_slice_q};
      {goes_on_o, overlaps_o} <= {goes_on_q, overlaps_q};
    end
  end

  // The products of phases 8 to 11 are the sums, the nibbles of B and of A, and the MACs.
  always_ff @(posedge clk_i) begin
    {macs_o, mapped_o, bytes_o} <= '0;
    if (phase_q[8] && !is_slice_q) mapped_o <= low;
    if (phase_q[8]) bytes_o <= preloads_q ? low << 3 : low << 2;
    if (phase_q[9] || phase_q[10]) bytes_o <= low >> 1;
    if (phase_q[11]) macs_o <= product;
  end

endmodule
