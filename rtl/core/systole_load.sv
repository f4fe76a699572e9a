// The load DMA: LOADs and GATHERs, from the memory or the SRAM into local memory.
//
//   requests ─ beats ─ columns ─ steps ─ issue ─ datapath ─ local memory
//      │                                   │
//      AR                                  R
//
// All loads have one AXI ID, so their beats come in order, and land as they come with no buffer.
// Up to the issue, only addresses move. systole_load_pkg has the terms.
module systole_load #(
    parameter int BusBytes = 64,
    parameter int PortBytes = 256,  // No fewer.
    parameter int BurstBytes = 4096,
    parameter int BurstsInFlight = 16
) (
    input logic clk_i,
    input logic rst_ni,
    input logic [2:0] size_i,  // A beat has 2 ** size_i bytes.

    input  logic          command_valid_i,
    output logic          command_ready_o,
    input  logic [1023:0] command_i,
    output logic          done_o,
    output logic [   3:0] done_fault_o,
    output logic [  31:0] done_clipped_o,

    output logic                  ar_valid_o,
    input  logic                  ar_ready_i,
    output logic [          63:0] ar_address_o,
    output logic [           7:0] ar_length_o,
    output logic [          15:0] ar_user_o,
    input  logic                  r_valid_i,
    output logic                  r_ready_o,
    input  logic [BusBytes*8-1:0] r_data_i,
    input  logic                  r_error_i,

    // Local memory, which it never waits for. The two enables come almost straight from registers.
    output logic                   read_o,
    output logic [           31:0] read_address_o,
    input  logic [PortBytes*8-1:0] read_data_i,
    output logic                   write_o,
    output logic [           31:0] write_address_o,
    output logic [  PortBytes-1:0] write_mask_o,
    output logic [PortBytes*8-1:0] write_data_o,

    output logic [systole_spec::CountsBits-1:0] counts_o
);

  // One for each piece in flight and for each half of the corner turn, and the walker's.
  localparam int Commands = BurstsInFlight + 3;
  localparam int CommandBits = $clog2(Commands + systole_spec::LandCycles + 1);

  logic [6:0] beat_mask_q;  // One less than the bytes of a beat.

  always_ff @(posedge clk_i) beat_mask_q <= ~(7'h7F << size_i);

  // The command. A look-up waits for all earlier loads, since one may bring its indices.

  logic [CommandBits-1:0] unfinished_q;
  logic is_new_q, may_take, walker_ready, takes, looks_up, has_scales, is_due;
  logic [15:0] flags;
  logic [1:0] width;
  logic [31:0] rows, cols, local_address;
  logic [7:0] padding;
  logic [11:0] types;

  assign may_take = unfinished_q == '0 || !looks_up;
  assign command_ready_o = walker_ready && may_take;
  assign takes = command_valid_i && command_ready_o;

  always_ff @(posedge clk_i) begin
    is_new_q <= takes;
    if (is_new_q != is_due) unfinished_q <= is_due ? unfinished_q - 1'b1 : unfinished_q + 1'b1;
    if (!rst_ni) {is_new_q, unfinished_q} <= '0;
  end

  systole_load_decoder u_decoder (
      .clk_i,
      .takes_i(takes),
      .command_i,
      .looks_up_o(looks_up),
      .has_scales_o(has_scales),
      .flags_o(flags),
      .width_o(width),
      .rows_o(rows),
      .cols_o(cols),
      .local_o(local_address),
      .padding_o(padding),
      .types_o(types)
  );

  // Its runs. An index that finds the port taken has it in the next cycle.

  logic finds_groups, index_request, landing_reads;
  logic [31:0] index_address, landing_address;
  logic run_valid, run_ready;
  logic [15:0] run_flags;
  logic [32:0] run_start;
  logic [1:0] run_width;
  logic [21:0] run_elements, piece_bytes, scale_operations;
  logic piece_valid, piece_ends, piece_has_burst, piece_has_stray;

  assign read_o = landing_reads || index_request;
  assign read_address_o = landing_reads ? landing_address : index_address;

  systole_load_requests #(
      .BurstBytes(BurstBytes),
      .BurstsInFlight(BurstsInFlight)
  ) u_requests (
      .clk_i,
      .rst_ni,
      .size_i,
      .command_valid_i(command_valid_i && may_take),
      .command_ready_o(walker_ready),
      .command_i,
      .is_new_i(is_new_q),
      .waits_i(finds_groups),
      .flags_i(flags),
      .width_i(width),
      .cols_i(cols),
      .index_request_o(index_request),
      .index_grant_i(!landing_reads),
      .index_address_o(index_address),
      .index_i(read_data_i[31:0]),
      .ar_valid_o,
      .ar_ready_i,
      .ar_address_o,
      .ar_length_o,
      .ar_user_o,
      .run_valid_o(run_valid),
      .run_ready_i(run_ready),
      .run_flags_o(run_flags),
      .run_start_o(run_start),
      .run_width_o(run_width),
      .run_elements_o(run_elements),
      .piece_valid_o(piece_valid),
      .piece_ends_i(piece_ends),
      .piece_has_burst_o(piece_has_burst),
      .piece_has_stray_o(piece_has_stray),
      .piece_bytes_o(piece_bytes),
      .scale_operations_o(scale_operations)
  );

  // Their beats, and the spans of those or of the corner turn.

  logic beat_valid, beat_ready, cut_valid, cut_ready, span_valid, span_ready;
  logic [15:0] beat_flags, cut_flags, span_flags;
  logic [31:0] beat_source;
  logic [6:0] beat_place;
  logic [1:0] beat_skew, cut_width, span_width;
  logic [8:0] beat_first, cut_elements, span_elements;
  logic [7:0] cut_first, span_first;

  systole_load_beats #(
      .BusBytes  (BusBytes),
      .BurstBytes(BurstBytes)
  ) u_beats (
      .clk_i,
      .rst_ni,
      .beat_mask_i(beat_mask_q),
      .run_valid_i(run_valid),
      .run_ready_o(run_ready),
      .run_flags_i(run_flags),
      .run_start_i(run_start),
      .run_width_i(run_width),
      .run_elements_i(run_elements),
      .span_valid_o(cut_valid),
      .span_ready_i(cut_ready),
      .span_flags_o(cut_flags),
      .span_first_o(cut_first),
      .span_width_o(cut_width),
      .span_elements_o(cut_elements),
      .beat_valid_o(beat_valid),
      .beat_ready_i(beat_ready),
      .beat_flags_o(beat_flags),
      .beat_source_o(beat_source),
      .beat_place_o(beat_place),
      .beat_skew_o(beat_skew),
      .beat_first_o(beat_first)
  );

  systole_load_columns #(
      .BurstBytes(BurstBytes)
  ) u_columns (
      .clk_i,
      .rst_ni,
      .in_valid_i(cut_valid),
      .in_ready_o(cut_ready),
      .in_flags_i(cut_flags),
      .in_first_i(cut_first),
      .in_width_i(cut_width),
      .in_elements_i(cut_elements),
      .out_valid_o(span_valid),
      .out_ready_i(span_ready),
      .out_flags_o(span_flags),
      .out_first_o(span_first),
      .out_width_o(span_width),
      .out_elements_o(span_elements)
  );

  // Their steps.

  logic step_valid, step_goes, takes_beat, reads_scales, reads_bias;
  logic [15:0] step_flags;
  logic [7:0] step_first, step_padding;
  logic [1:0] step_width, step_local_width;
  logic [8:0] step_elements;
  logic [32:0] step_local, step_zero;
  logic [31:0] step_scale;
  logic [11:0] step_types;

  systole_load_steps #(
      .BusBytes(BusBytes),
      .PortBytes(PortBytes),
      .Commands (Commands)
  ) u_steps (
      .clk_i,
      .rst_ni,
      .takes_scales_i(takes && has_scales),
      .command_i,
      .finds_groups_o(finds_groups),
      .is_new_i(is_new_q),
      .new_flags_i(flags),
      .new_width_i(width),
      .new_rows_i(rows),
      .new_has_odd_cols_i(cols[0]),
      .new_local_i(local_address),
      .new_padding_i(padding),
      .new_types_i(types),
      .span_valid_i(span_valid),
      .span_ready_o(span_ready),
      .span_flags_i(span_flags),
      .span_first_i(span_first),
      .span_width_i(span_width),
      .span_elements_i(span_elements),
      .valid_o(step_valid),
      .ready_i(step_goes),
      .flags_o(step_flags),
      .first_o(step_first),
      .width_o(step_width),
      .elements_o(step_elements),
      .local_o(step_local),
      .local_width_o(step_local_width),
      .scale_o(step_scale),
      .zero_o(step_zero),
      .padding_o(step_padding),
      .types_o(step_types)
  );

  systole_load_issue u_issue (
      .clk_i,
      .rst_ni,
      .r_valid_i,
      .r_ready_o,
      .r_error_i,
      .piece_valid_i(piece_valid),
      .piece_ends_o(piece_ends),
      .piece_has_burst_i(piece_has_burst),
      .piece_has_stray_i(piece_has_stray),
      .beat_valid_i(beat_valid),
      .beat_ready_o(beat_ready),
      .takes_beat_o(takes_beat),
      .beat_flags_i(beat_flags),
      .beat_source_i(beat_source),
      .step_valid_i(step_valid),
      .step_goes_o(step_goes),
      .step_flags_i(step_flags),
      .step_local_i(step_local[32:1]),
      .step_scale_i(step_scale),
      .step_zero_i(step_zero[32:1]),
      .yields_i(index_request && landing_reads),
      .reads_scales_o(reads_scales),
      .reads_bias_o(reads_bias),
      .read_o(landing_reads),
      .read_address_o(landing_address),
      .done_i(done_o),
      .done_fault_o
  );

  // Their data.

  logic [9:0] read_bytes, written_bytes;

  systole_load_datapath #(
      .BusBytes  (BusBytes),
      .PortBytes (PortBytes),
      .BurstBytes(BurstBytes)
  ) u_datapath (
      .clk_i,
      .rst_ni,
      .beat_mask_i(beat_mask_q),
      .takes_beat_i(takes_beat),
      .ends_beat_i(beat_ready),
      .beat_flags_i(beat_flags),
      .beat_place_i(beat_place),
      .beat_skew_i(beat_skew),
      .beat_first_i(beat_first),
      .r_data_i,
      .step_goes_i(step_goes),
      .reads_scales_i(reads_scales),
      .reads_bias_i(reads_bias),
      .step_flags_i(step_flags),
      .step_first_i(step_first),
      .step_width_i(step_width),
      .step_elements_i(step_elements),
      .step_local_i(step_local),
      .step_local_width_i(step_local_width),
      .step_zero_is_odd_i(step_zero[0]),
      .step_padding_i(step_padding),
      .step_types_i(step_types),
      .read_data_i,
      .read_bytes_o(read_bytes),
      .write_o,
      .write_address_o,
      .write_mask_o,
      .write_data_o,
      .written_bytes_o(written_bytes),
      .is_due_o(is_due),
      .done_o,
      .done_clipped_o
  );

  systole_load_counts u_counts (
      .clk_i,
      .ends_beat_i(beat_ready),
      .beat_flags_i(beat_flags),
      .piece_bytes_i(piece_bytes),
      .scale_operations_i(scale_operations),
      .reads_i(read_o),
      .reads_index_i(index_request && !landing_reads),
      .read_bytes_i(read_bytes),
      .writes_i(write_o),
      .written_bytes_i(written_bytes),
      .counts_o
  );

endmodule
