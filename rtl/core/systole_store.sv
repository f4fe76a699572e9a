// The store DMA: takes sums through the output stage, or raw bytes, to the memory or the SRAM.
//
//   walker ─ steps ─┬─ local memory ─ finisher ─ packer ─ beats ─┬─ W
//                   └─ addresses ─ AW          responses ─ B     └─ local memory
module systole_store #(
    parameter int BusBytes = 64,
    parameter int PortBytes = 256,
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

    // The AXI port's own pins, so no output depends on an input.
    output logic                  aw_valid_o,
    input  logic                  aw_ready_i,
    output logic [          63:0] aw_address_o,
    output logic [           7:0] aw_length_o,
    output logic [          15:0] aw_user_o,
    output logic                  w_valid_o,
    input  logic                  w_ready_i,
    output logic [BusBytes*8-1:0] w_data_o,
    output logic [  BusBytes-1:0] w_strobes_o,
    output logic                  w_last_o,
    input  logic                  b_valid_i,
    output logic                  b_ready_o,
    input  logic                  b_error_i,

    // Local memory. It uses a port only in a cycle in which the load DMA does not.
    input  logic                   may_read_i,
    output logic                   read_o,
    output logic [           31:0] read_address_o,
    input  logic [PortBytes*8-1:0] read_data_i,
    input  logic                   may_write_i,
    output logic                   write_o,
    output logic [           31:0] write_address_o,
    output logic [  PortBytes-1:0] write_mask_o,
    output logic [PortBytes*8-1:0] write_data_o,

    output logic [systole_spec::CountsBits-1:0] counts_o
);

  localparam int Lanes = PortBytes / 4;
  localparam int Words = 2 * BurstBytes / Lanes;
  localparam int WordBits = $clog2(Words);
  localparam int ResultCycles = systole_spec::ReadCycles + 1 + systole_spec::FinishCycles;
  localparam int InFlight = systole_spec::SendCycles;  // The steps that keep the pipeline full.

  // The command whose runs are being taken.

  logic [1023:0] command_q;
  logic starts_q;
  logic [1:0] shift_q;  // A lane's result has 2 ** shift_q nibbles.
  logic index_request, index_grant, is_setting_up;
  logic [31:0] index_address;
  logic run_valid, run_is_stray, run_is_on_chip, run_ends_piece, run_ends_command;
  logic unused_is_odd, unused_is_padding;  // Each row begins on a byte, and none is padding.
  logic [63:0] run_address;
  logic [21:0] run_elements;
  logic [20:0] run_bytes;
  logic [1:0] run_caching;
  logic [3:0] result_nibbles;
  logic steps, ends_run;

  assign result_nibbles =
      systole_spec::nibbles_of(command_i[systole_spec::StoreOutputDtype+:4]);

  always_ff @(posedge clk_i) begin
    starts_q <= command_valid_i && command_ready_o && rst_ni;
    if (command_valid_i && command_ready_o) begin
      command_q <= command_i;
      shift_q <= command_i[systole_spec::StoreRaw] ? 2'd3 :
          systole_core_pkg::shift_of(result_nibbles);
    end
  end

  // It asks for an index only while it has no run.
  assign index_grant = may_read_i && !is_setting_up;

  systole_walker #(
      .BurstBytes(BurstBytes),
      .Stores(1'b1)
  ) u_walker (
      .clk_i,
      .rst_ni,
      .command_valid_i,
      .command_ready_o,
      .command_i,
      .index_request_o(index_request),
      .index_grant_i(index_grant),
      .index_address_o(index_address),
      .index_i(read_data_i[31:0]),
      .run_valid_o(run_valid),
      .run_ready_i(steps && ends_run),
      .run_address_o(run_address),
      .run_is_odd_o(unused_is_odd),
      .run_elements_o(run_elements),
      .run_bytes_o(run_bytes),
      .run_is_padding_o(unused_is_padding),
      .run_is_stray_o(run_is_stray),
      .run_is_on_chip_o(run_is_on_chip),
      .run_caching_o(run_caching),
      .run_ends_piece_o(run_ends_piece),
      .run_ends_command_o(run_ends_command)
  );

  // Steps.

  logic reads_bias, reads_col_scales, reads_row_scale, reads_sums, flushes, reads_index;
  logic ends_beat, has_tail, ends_burst;
  logic has_credit, has_room_for_piece, has_room_for_burst, may_step;
  logic [31:0] window_address, address;
  logic [WordBits-1:0] window;
  logic [9:0] place, read_bytes;
  logic [7:0] bytes;
  logic begins_piece_q;

  assign may_step =
      may_read_i && has_credit && has_room_for_burst && (has_room_for_piece || !begins_piece_q);

  systole_store_steps #(
      .PortBytes(PortBytes),
      .WordBits (WordBits)
  ) u_steps (
      .clk_i,
      .rst_ni,
      .size_i,
      .start_i(starts_q),
      .command_i(command_q),
      .shift_i(shift_q),
      .is_busy_o(is_setting_up),
      .run_valid_i(run_valid),
      .run_address_i(run_address[31:0]),
      .run_elements_i(run_elements),
      .run_bytes_i(run_bytes),
      .run_is_stray_i(run_is_stray),
      .run_is_on_chip_i(run_is_on_chip),
      .may_step_i(may_step),
      .steps_o(steps),
      .ends_run_o(ends_run),
      .reads_bias_o(reads_bias),
      .reads_col_scales_o(reads_col_scales),
      .reads_row_scale_o(reads_row_scale),
      .reads_sums_o(reads_sums),
      .flushes_o(flushes),
      .window_address_o(window_address),
      .window_o(window),
      .place_o(place),
      .read_bytes_o(read_bytes),
      .address_o(address),
      .bytes_o(bytes),
      .ends_beat_o(ends_beat),
      .has_tail_o(has_tail),
      .ends_burst_o(ends_burst)
  );

  assign reads_index = index_request && index_grant;
  assign read_o = reads_index || (steps && !flushes);
  assign read_address_o = index_request ? index_address : window_address;

  always_ff @(posedge clk_i) begin
    if (steps) begins_piece_q <= ends_run && run_ends_piece;
    if (!rst_ni) begins_piece_q <= 1'b1;
  end

  systole_store_addresses #(
      .Depth(InFlight)
  ) u_addresses (
      .clk_i,
      .rst_ni,
      .size_i,
      .may_step_o(has_room_for_burst),
      .steps_i(steps && !run_is_on_chip),
      .ends_burst_i(ends_burst),
      .run_address_i(run_address),
      .run_bytes_i(run_is_stray ? '0 : run_bytes),
      .run_caching_i(run_caching),
      .run_ends_piece_i(run_ends_piece),
      .aw_valid_o,
      .aw_ready_i,
      .aw_address_o,
      .aw_length_o,
      .aw_user_o
  );

  // Data.

  typedef struct packed {
    logic is_stray, is_on_chip, ends_beat, ends_burst, ends_piece, ends_command;
    logic [1:0] shift;
    logic [9:0] place;
    logic [7:0] bytes;
    logic [31:0] address;
  } step_t;

  step_t step, finished;
  logic has_finished, is_packed, write_ends_piece;
  logic [PortBytes*8-1:0] results;
  logic [Lanes-1:0] clipped;
  logic [BusBytes*8-1:0] packed_data;
  logic [BusBytes-1:0] packed_strobes;
  logic [31:0] packed_address;
  logic [2:0] packing_q, packed_q;  // What a beat needs of the steps in the packer.

  assign step.is_stray = run_is_stray;
  assign step.is_on_chip = run_is_on_chip;
  assign step.ends_beat = ends_beat;
  assign step.ends_burst = ends_burst;
  assign step.ends_piece = ends_run && run_ends_piece;
  assign step.ends_command = ends_run && run_ends_command;
  assign step.shift = shift_q;
  assign step.place = place;
  assign step.bytes = bytes;
  assign step.address = address;

  systole_store_finisher #(
      .PortBytes(PortBytes),
      .Words(Words),
      .WordBits(WordBits)
  ) u_finisher (
      .clk_i,
      .rst_ni,
      .command_i(command_q),
      .reads_i(steps && !flushes),
      .reads_bias_i(reads_bias),
      .reads_col_scales_i(reads_col_scales),
      .reads_row_scale_i(reads_row_scale),
      .window_i(window),
      .place_i(place),
      .bytes_i(read_bytes),
      .read_data_i,
      .results_o(results),
      .clipped_o(clipped)
  );

  systole_delay #(
      .Cycles(ResultCycles),
      .Bits  (58)
  ) u_finishing (
      .clk_i,
      .rst_ni,
      .valid_i(steps && (reads_sums || flushes)),
      .value_i(step),
      .valid_o(has_finished),
      .value_o(finished)
  );

  systole_store_packer #(
      .BusBytes (BusBytes),
      .PortBytes(PortBytes)
  ) u_packer (
      .clk_i,
      .rst_ni,
      .size_i,
      .valid_i(has_finished),
      .results_i(results),
      .shift_i(finished.shift),
      .place_i(finished.place),
      .address_i(finished.address),
      .bytes_i(finished.bytes),
      .is_on_chip_i(finished.is_on_chip),
      .ends_beat_i(finished.ends_beat),
      .valid_o(is_packed),
      .data_o(packed_data),
      .strobes_o(packed_strobes),
      .local_address_o(packed_address)
  );

  always_ff @(posedge clk_i) begin
    packing_q <= {finished.is_on_chip, finished.ends_burst, finished.ends_piece};
    packed_q  <= packing_q;
  end

  systole_store_beats #(
      .BusBytes (BusBytes),
      .PortBytes(PortBytes),
      .Credits  (InFlight)
  ) u_beats (
      .clk_i,
      .rst_ni,
      .has_credit_o(has_credit),
      .takes_credit_i(steps && (run_is_on_chip ? reads_sums : ends_beat)),
      .valid_i(is_packed),
      .data_i(packed_data),
      .strobes_i(packed_strobes),
      .local_address_i(packed_address),
      .is_on_chip_i(packed_q[2]),
      .ends_burst_i(packed_q[1]),
      .ends_piece_i(packed_q[0]),
      .w_valid_o,
      .w_ready_i,
      .w_data_o,
      .w_strobes_o,
      .w_last_o,
      .may_write_i,
      .write_o,
      .write_address_o,
      .write_mask_o,
      .write_data_o,
      .write_ends_piece_o(write_ends_piece)
  );

  systole_store_responses #(
      .Lanes(Lanes),
      .BurstsInFlight(BurstsInFlight)
  ) u_responses (
      .clk_i,
      .rst_ni,
      .has_room_o(has_room_for_piece),
      .begins_piece_i(steps && begins_piece_q),
      .valid_i(has_finished),
      .clipped_i(clipped),
      .is_stray_i(finished.is_stray),
      .is_on_chip_i(finished.is_on_chip),
      .ends_burst_i(finished.ends_burst),
      .ends_piece_i(finished.ends_piece),
      .ends_command_i(finished.ends_command),
      .b_valid_i,
      .b_ready_o,
      .b_error_i,
      .has_written_piece_i(write_o && write_ends_piece),
      .done_o,
      .done_fault_o,
      .done_clipped_o
  );

  systole_store_counts u_counts (
      .clk_i,
      .rst_ni,
      .command_i(command_q),
      .steps_i(steps),
      .reads_sums_i(reads_sums),
      .flushes_i(flushes),
      .read_bytes_i(read_bytes),
      .bytes_i(bytes),
      .ends_beat_i(ends_beat),
      .has_tail_i(has_tail),
      .reads_index_i(reads_index),
      .writes_i(write_o),
      .counts_o
  );

`ifndef SYNTHESIS
  always @(posedge clk_i) begin : a_model_has_the_depth
    // Two cycles in the packer, two in the queue, and one on the bus.
    assert (systole_spec::SendCycles == ResultCycles + 5);
  end
`endif

endmodule
