// Takes MATMULs, and works out on one multiplier all the products that cutting and feeding need.
module systole_feed_setup #(
    parameter int Rows = 4,
    parameter int Cols = 4
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic                                    command_valid_i,
    output logic                                    command_ready_o,
    // verilator lint_off UNUSEDSIGNAL
    input  logic [                          1023:0] command_i,        // Not every field is for it.
    // verilator lint_on UNUSEDSIGNAL
    input  logic [systole_feed_pkg::NumberBits-1:0] finished_i,       // MATMULs so far.
    output logic [systole_feed_pkg::NumberBits-1:0] taken_o,

    output logic                              matmul_valid_o,
    output logic [systole_feed_pkg::Bits-1:0] matmul_o
);

  localparam int LaneBits = systole_feed_pkg::LaneBits, NumberBits = systole_feed_pkg::NumberBits;
  localparam int GroupBits = $clog2((Rows > Cols ? Rows : Cols) + 1);

  // The step in which each product begins, and how many later it is there.
  localparam int ForWidth = 1, ForAPitch = 2, ForTurnPitch = 3, ForEnd = 4;
  localparam int ForDepth = 5, ForFullBeats = 6, ForBandPitch = 7;
  localparam int Later = systole_spec::MultiplyCycles;

  logic [systole_spec::SetupCycles-1:1] step_q;  // Bit n: one was taken n cycles ago.
  logic takes;

  // The descriptor.
  logic [31:0] a_q, b_q, sums_q, m_q, n_q, k_q, groups_q, run_q, tile_groups_q;
  logic swaps_q;  // It changes no tile of a square array, and no other is offered it.
  logic is_float_q, is_bf16_q, preloads_q, is_first_slice_q;

  assign command_ready_o = step_q == '0 &&
      taken_o - finished_i != NumberBits'(systole_spec::EngineMatmuls);
  assign takes = command_valid_i && command_ready_o;

  always_ff @(posedge clk_i) begin
    step_q <= step_q << 1 | (systole_spec::SetupCycles - 1)'(takes);
    if (takes) begin
      taken_o <= taken_o + 1'b1;
      a_q <= command_i[systole_spec::MatmulA+:32];
      b_q <= command_i[systole_spec::MatmulB+:32];
      sums_q <= command_i[systole_spec::MatmulSums+:32];
      m_q <= command_i[systole_spec::MatmulM+:32];
      n_q <= command_i[systole_spec::MatmulN+:32];
      k_q <= command_i[systole_spec::MatmulK+:32];
      groups_q <= command_i[systole_spec::MatmulGroups+:32];
      run_q <= command_i[systole_spec::MatmulGroupRun+:32];
      tile_groups_q <= command_i[systole_spec::MatmulTileGroups+:32];
      swaps_q <= command_i[systole_spec::MatmulSwap];
      is_float_q <= command_i[systole_spec::MatmulDtype+:4] != systole_spec::Int8;
      is_bf16_q <= command_i[systole_spec::MatmulDtype+:4] == systole_spec::Bf16;
      preloads_q <= command_i[systole_spec::MatmulStart+:8] != systole_spec::StartZero;
      is_first_slice_q <= command_i[systole_spec::MatmulStart+:8] != systole_spec::StartPartialSums;
    end
    if (!rst_ni) {step_q, taken_o} <= '0;
  end

  // How many groups a tile holds, and how many it is fed.

  logic [GroupBits-1:0] fitting_q;  // Side by side on the array.
  logic [GroupBits-1:0] covering_q;  // Those whose runs have a beat for each row of a tile.
  logic [GroupBits-1:0] held_q, fed_q;
  logic [GroupBits:0] padded_turn_q;  // The beats of a turn, if it has empty groups.
  logic [31:0] wanted_q, band_cols_q;
  logic has_turns_q;

  // The dividend is a constant, so this is a small table.
  function automatic logic [GroupBits-1:0] quotient(input int dividend, input logic [31:0] divisor);
    quotient = '0;
    for (int entry = 1; entry <= dividend; entry++)
      quotient = quotient | (divisor == entry ? GroupBits'(dividend / entry) : '0);
  endfunction

  function automatic logic [GroupBits-1:0] lesser(input logic [GroupBits-1:0] few,
                                                  input logic [31:0] many);
    lesser = many < 32'(few) ? GroupBits'(many) : few;
  endfunction

  always_ff @(posedge clk_i) begin
    if (step_q[1]) begin
      wanted_q <= tile_groups_q < groups_q ? tile_groups_q : groups_q;
      fitting_q <= quotient(Cols, n_q);
      covering_q <= quotient(Rows - 1, run_q) + 1'b1;
    end
    if (step_q[2]) begin
      held_q <= fitting_q == '0 || wanted_q == '0 ? GroupBits'(1) : lesser(fitting_q, wanted_q);
      covering_q <= lesser(covering_q, m_q);
    end
    if (step_q[3]) begin
      has_turns_q <= 32'(held_q) != groups_q && run_q != k_q;
      band_cols_q <= held_q == GroupBits'(1) ? n_q : 32'(GroupBits'(held_q * GroupBits'(n_q)));
    end
    // A turn must last until the corner turn has read each row of the next.
    if (step_q[4]) fed_q <= has_turns_q && covering_q > held_q ? covering_q : held_q;
    if (step_q[5]) padded_turn_q <= {1'b0, fed_q} * run_q[GroupBits:0];
  end

  // The products. All fit local memory.

  logic [31:0] factor, other_factor, product, unused_high;
  logic [31:0] width_q, a_pitch_q, turn_pitch_q, depth_q, full_beats_q;

  function automatic logic [31:0] when(input logic is_due, input logic [31:0] value);
    when = is_due ? value : '0;
  endfunction

  assign factor = when(step_q[ForWidth] || step_q[ForAPitch] || step_q[ForTurnPitch], groups_q) |
      when(step_q[ForEnd], m_q) | when(step_q[ForDepth], 32'(fed_q)) |
      when(step_q[ForFullBeats] || step_q[ForBandPitch], 32'(held_q));
  assign other_factor = when(step_q[ForWidth], n_q) | when(step_q[ForEnd], product << 2) |
      when(step_q[ForAPitch] || step_q[ForDepth] || step_q[ForFullBeats], k_q) |
      when(step_q[ForTurnPitch] || step_q[ForBandPitch], run_q);

  systole_multiplier u_multiplier (
      .clk_i,
      .a_i(factor),
      .b_i(other_factor),
      .c_i(when(step_q[ForEnd], sums_q)),
      .result_o({unused_high, product})
  );

  always_ff @(posedge clk_i) begin
    if (step_q[ForWidth+Later]) width_q <= product;
    if (step_q[ForAPitch+Later]) a_pitch_q <= product << is_float_q;
    if (step_q[ForTurnPitch+Later]) turn_pitch_q <= product << is_float_q;
    if (step_q[ForDepth+Later]) depth_q <= product;
    if (step_q[ForFullBeats+Later]) full_beats_q <= product;
  end

  logic [NumberBits-1:0] writer;
  logic is_tile_by_tile;

  systole_feed_links u_links (
      .clk_i,
      .rst_ni,
      .valid_i(step_q[ForEnd+Later]),
      .number_i(taken_o - 1'b1),
      .preloads_i(preloads_q),
      .first_i(sums_q),
      .end_i(product),
      .cut_i({m_q, n_q, groups_q, tile_groups_q, swaps_q}),
      .writer_o(writer),
      .is_tile_by_tile_o(is_tile_by_tile)
  );

  assign matmul_valid_o = step_q[ForBandPitch+Later];

  always @* begin
    matmul_o = '0;
    matmul_o[systole_feed_pkg::A+:32] = a_q;
    matmul_o[systole_feed_pkg::B+:32] = b_q;
    matmul_o[systole_feed_pkg::Sums+:32] = sums_q;
    matmul_o[systole_feed_pkg::M+:32] = m_q;
    matmul_o[systole_feed_pkg::N+:32] = band_cols_q;
    matmul_o[systole_feed_pkg::Depth+:32] = depth_q;
    matmul_o[systole_feed_pkg::APitch+:32] = a_pitch_q;
    matmul_o[systole_feed_pkg::Width+:32] = width_q;
    matmul_o[systole_feed_pkg::Run+:32] = run_q;
    matmul_o[systole_feed_pkg::Turn+:32] = !has_turns_q ? depth_q :
        fed_q == held_q ? product : 32'(padded_turn_q);
    matmul_o[systole_feed_pkg::TurnPitch+:32] = turn_pitch_q;
    matmul_o[systole_feed_pkg::BandPitch+:32] = product << is_float_q;
    matmul_o[systole_feed_pkg::FullBeats+:32] = full_beats_q;
    matmul_o[systole_feed_pkg::Groups+:LaneBits] = LaneBits'(fed_q);
    matmul_o[systole_feed_pkg::GroupCols+:LaneBits] = LaneBits'(lesser(GroupBits'(Cols), n_q));
    matmul_o[systole_feed_pkg::Writer+:NumberBits] = writer;
    matmul_o[systole_feed_pkg::IsFloat] = is_float_q;
    matmul_o[systole_feed_pkg::IsBf16] = is_bf16_q;
    matmul_o[systole_feed_pkg::Preloads] = preloads_q;
    matmul_o[systole_feed_pkg::IsFirstSlice] = is_first_slice_q;
    matmul_o[systole_feed_pkg::HasTurns] = has_turns_q;
    matmul_o[systole_feed_pkg::TileByTile] = is_tile_by_tile;
  end

endmodule
