// An address generator: cuts a LOAD, GATHER or STORE into pieces, and gives a run a cycle.
//
//   pattern ─┬─ rows ───┬─ spans ─ runs
//            └─ im2col ─┘
//
// A span is elements that adjoin in memory and in a row of the block, however many they are. The
// time to the first run is that of walk_setup_cycles() in the model.
module systole_walker #(
    parameter int BurstBytes = 4096,
    parameter bit Stores = 0  // Otherwise it takes LOADs and GATHERs.
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic          command_valid_i,
    output logic          command_ready_o,
    input  logic [1023:0] command_i,

    // The indices of a look-up. They come ReadCycles after the grant.
    output logic        index_request_o,
    input  logic        index_grant_i,
    output logic [31:0] index_address_o,
    input  logic [31:0] index_i,

    // All from registers.
    output logic        run_valid_o,
    input  logic        run_ready_i,
    output logic [63:0] run_address_o,       // Of the byte that has its first element.
    output logic        run_is_odd_o,        // That element is the byte's upper nibble.
    output logic [21:0] run_elements_o,
    output logic [20:0] run_bytes_o,         // Those that it touches.
    output logic        run_is_padding_o,    // It lies nowhere.
    output logic        run_is_stray_o,      // Nor does it, since its index is outside the table.
    output logic        run_is_on_chip_o,
    output logic [ 1:0] run_caching_o,
    output logic        run_ends_piece_o,
    output logic        run_ends_command_o
);

  // The fields that a LOAD and a STORE both have.
  localparam int Address = Stores ? systole_spec::StoreAddress : systole_spec::LoadAddress;
  localparam int PitchBytes = Stores ? systole_spec::StorePitchBytes : systole_spec::LoadPitchBytes;
  localparam int Rows = Stores ? systole_spec::StoreRows : systole_spec::LoadRows;
  localparam int Cols = Stores ? systole_spec::StoreCols : systole_spec::LoadCols;
  localparam int OnChip = Stores ? systole_spec::StoreOnChip : systole_spec::LoadOnChip;
  localparam int FirstRow = Stores ? systole_spec::StoreFirstRow : systole_spec::LoadFirstRow;
  localparam int Counts = Stores ? systole_spec::StoreCounts : systole_spec::LoadCounts;
  localparam int PitchesBytes =
      Stores ? systole_spec::StorePitchesBytes : systole_spec::LoadPitchesBytes;
  localparam int TableRows = Stores ? systole_spec::StoreTableRows : systole_spec::LoadTableRows;
  localparam int Indices = Stores ? systole_spec::StoreIndices : systole_spec::LoadIndices;

  // The command.

  // verilator lint_off UNUSEDSIGNAL
  logic [1023:0] command_q;
  // verilator lint_on UNUSEDSIGNAL
  logic is_busy_q, starts_q, is_gather_q, looks_up_q;
  logic [1:0] shift_q;  // An element has 2 ** shift_q nibbles.
  logic takes, takes_gather;
  logic [3:0] element_nibbles;

  assign command_ready_o = !is_busy_q;
  assign takes = command_valid_i && command_ready_o;
  assign takes_gather = !Stores && command_i[systole_spec::Opcode+:8] == systole_spec::OpGather;
  assign element_nibbles =
      takes_gather ? command_i[systole_spec::GatherElementBits+2+:4] :
      !Stores ? command_i[systole_spec::LoadElementBits+2+:4] :
      command_i[systole_spec::StoreRaw] ? 4'd2 :
      systole_spec::nibbles_of(command_i[systole_spec::StoreOutputDtype+:4]);

  always_ff @(posedge clk_i) begin
    starts_q <= takes;
    if (takes) begin
      command_q <= command_i;
      is_gather_q <= takes_gather;
      looks_up_q <= !takes_gather && command_i[TableRows+:32] != '0;
      shift_q <= systole_core_pkg::shift_of(element_nibbles);
      run_is_on_chip_o <= takes_gather ? command_i[systole_spec::GatherOnChip] : command_i[OnChip];
      run_caching_o <= systole_core_pkg::CachingUsual;
      if (Stores && command_i[systole_spec::StoreScratch])
        run_caching_o <= systole_core_pkg::CachingScratch;
      if (!Stores && !takes_gather &&
          command_i[systole_spec::LoadLanding+:8] == systole_spec::LandingL2)
        run_caching_o <= systole_core_pkg::CachingPrefetch;
      is_busy_q <= 1'b1;
    end
    if (run_valid_o && run_ready_i && run_ends_command_o) is_busy_q <= 1'b0;
    if (!rst_ni) {is_busy_q, starts_q} <= '0;
  end

  // One multiplier serves all parts, which never want it at once. Their factors are the a, b and c
  // of a * b + c. The product comes MultiplyCycles + 1 later, and stays until the next does.

  logic pattern_multiplies, gather_multiplies, look_up_multiplies;
  logic [159:0] pattern_factors, gather_factors, look_up_factors, factors_q;
  logic [63:0] product;
  logic [31:0] unused_overflow;  // Addresses wrap.

  always_ff @(posedge clk_i) begin
    if (takes) factors_q <= {64'(command_i[Rows+:32]), command_i[Cols+:32], 64'd0};
    else if (pattern_multiplies) factors_q <= pattern_factors;
    else if (look_up_multiplies) factors_q <= look_up_factors;
    else if (gather_multiplies) factors_q <= gather_factors;
  end

  systole_multiplier #(
      .ABits(64)
  ) u_multiplier (
      .clk_i,
      .a_i(factors_q[96+:64]),
      .b_i(factors_q[64+:32]),
      .c_i(factors_q[0+:64]),
      .result_o({unused_overflow, product})
  );

  // The address of each row, or of each window of a GATHER.

  logic pattern_is_ready, row_step, window_step, mark, rewind;
  logic [63:0] pitch_bytes, image_pitch_bytes, row_address;
  logic [127:0] window_pitches_bytes;
  logic [95:0] window_counts;
  logic [31:0] rest;
  // verilator lint_off UNUSEDSIGNAL
  logic [95:0] digits;  // A GATHER has two, and no one else needs any.
  logic [2:0] carries;
  // verilator lint_on UNUSEDSIGNAL

  assign pitch_bytes = command_q[PitchBytes+:64];
  assign window_counts = {
    32'd0,
    command_q[systole_spec::GatherHeightOutput+:32],
    command_q[systole_spec::GatherWidthOutput+:32]
  };

  systole_walker_pattern u_pattern (
      .clk_i,
      .rst_ni,
      .address_i(is_gather_q ? command_q[systole_spec::GatherAddress+:64] : command_q[Address+:64]),
      .first_row_i(is_gather_q ? command_q[systole_spec::GatherFirstRow+:32] :
                   command_q[FirstRow+:32]),
      .counts_i(is_gather_q ? window_counts : command_q[Counts+:96]),
      .pitches_bytes_i({
        command_q[PitchesBytes+128+:64],
        is_gather_q ? window_pitches_bytes : command_q[PitchesBytes+:128]
      }),
      .pitch_bytes_i(is_gather_q ? image_pitch_bytes : looks_up_q ? '0 : pitch_bytes),
      .multiplies_o(pattern_multiplies),
      .factors_o(pattern_factors),
      .product_i(product),
      .start_i(starts_q),
      .is_ready_o(pattern_is_ready),
      .step_i(row_step || window_step),
      .mark_i(mark),
      .rewind_i(rewind),
      .address_o(row_address),
      .digits_o(digits),
      .carries_o(carries),
      .rest_o(rest)
  );

  // Spans.

  logic transposes, copies_rows, has_pattern, spans_ready;
  logic [31:0] first_col;
  logic row_valid, row_ends_piece, row_ends_command;
  logic [64:0] row_nibble_address, tap_nibble_address;
  logic [63:0] row_elements;
  logic [31:0] row_index_address, tap_elements;
  logic tap_valid, tap_is_padding, tap_ends_row, tap_ends_command;

  assign transposes = !Stores && command_q[systole_spec::LoadTranspose];
  assign first_col = Stores ? '0 : command_q[systole_spec::LoadFirstCol+:32];
  assign copies_rows = Stores ? command_q[systole_spec::StoreRaw] :
      !transposes && first_col == '0 && command_q[systole_spec::LoadGroupRows+:32] == '0;
  assign has_pattern = command_q[FirstRow+:32] != '0 || command_q[Counts+:96] != '0 || looks_up_q;

  systole_walker_rows #(
      .BurstBytes(BurstBytes)
  ) u_rows (
      .clk_i,
      .rst_ni,
      .start_i(starts_q && !is_gather_q),
      .shift_i(shift_q),
      .rows_i(command_q[Rows+:32]),
      .cols_i(command_q[Cols+:32]),
      .first_col_i(first_col),
      .pitch_bytes_i(pitch_bytes),
      .transposes_i(transposes),
      .may_be_dense_i(copies_rows && !has_pattern),
      .indices_i(command_q[Indices+:32]),
      .block_elements_i(product),
      .pattern_is_ready_i(pattern_is_ready),
      .step_o(row_step),
      .mark_o(mark),
      .rewind_o(rewind),
      .row_address_i(row_address),
      .rest_i(rest),
      .valid_o(row_valid),
      .ready_i(spans_ready),
      .nibble_address_o(row_nibble_address),
      .elements_o(row_elements),
      .index_address_o(row_index_address),
      .ends_piece_o(row_ends_piece),
      .ends_command_o(row_ends_command)
  );

  if (Stores) begin : g_no_gathers
    assign {gather_multiplies, gather_factors} = '0;
    assign {window_pitches_bytes, image_pitch_bytes, window_step} = '0;
    assign {tap_valid, tap_nibble_address, tap_elements} = '0;
    assign {tap_is_padding, tap_ends_row, tap_ends_command} = '0;
  end else begin : g_gathers
    systole_walker_im2col u_im2col (
        .clk_i,
        .rst_ni,
        .start_i(starts_q && is_gather_q),
        .command_i(command_q),
        .shift_i(shift_q),
        .multiplies_o(gather_multiplies),
        .factors_o(gather_factors),
        .product_i(product),
        .pitches_bytes_o(window_pitches_bytes),
        .image_pitch_bytes_o(image_pitch_bytes),
        .step_o(window_step),
        .window_address_i(row_address),
        .digits_i(digits[63:0]),
        .carries_i(carries[1:0]),
        .valid_o(tap_valid),
        .ready_i(spans_ready),
        .nibble_address_o(tap_nibble_address),
        .elements_o(tap_elements),
        .is_padding_o(tap_is_padding),
        .ends_row_o(tap_ends_row),
        .ends_command_o(tap_ends_command)
    );
  end

  systole_walker_runs #(
      .BurstBytes(BurstBytes)
  ) u_runs (
      .clk_i,
      .rst_ni,
      .start_i(starts_q),
      .shift_i(shift_q),
      .cols_i(is_gather_q ? command_q[systole_spec::GatherCols+:32] :
              transposes ? '0 : command_q[Cols+:32]),
      .looks_up_i(looks_up_q),
      .table_rows_i(command_q[TableRows+:32]),
      .pitch_bytes_i(pitch_bytes),
      .span_valid_i(row_valid || tap_valid),
      .span_ready_o(spans_ready),
      .span_nibble_address_i(is_gather_q ? tap_nibble_address : row_nibble_address),
      .span_elements_i(is_gather_q ? 64'(tap_elements) : row_elements),
      .span_index_address_i(row_index_address),
      .span_is_padding_i(is_gather_q && tap_is_padding),
      .span_ends_row_i(!is_gather_q || tap_ends_row),
      .span_ends_piece_i(is_gather_q ? tap_ends_command : row_ends_piece),
      .span_ends_command_i(is_gather_q ? tap_ends_command : row_ends_command),
      .multiplies_o(look_up_multiplies),
      .factors_o(look_up_factors),
      .product_i(product),
      .index_request_o,
      .index_grant_i,
      .index_address_o,
      .index_i,
      .run_valid_o,
      .run_ready_i,
      .run_address_o,
      .run_is_odd_o,
      .run_elements_o,
      .run_bytes_o,
      .run_is_padding_o,
      .run_is_stray_o,
      .run_ends_piece_o,
      .run_ends_command_o
  );

`ifndef SYNTHESIS
  always @(posedge clk_i) begin : a_one_product_at_a_time
    if (rst_ni)
      assert (2'(pattern_multiplies) + 2'(gather_multiplies) + 2'(look_up_multiplies) <= 2'd1);
  end
`endif

endmodule
