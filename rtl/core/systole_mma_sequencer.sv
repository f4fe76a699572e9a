// Walks through MATMULs, far enough ahead of the lanes for any panel of B to be read in time. In each
// cycle it says what the lanes will do so much later, and starts the reads that this needs.
// It alone ever waits: for sums that are on their way.
module systole_mma_sequencer #(
    parameter int Ports = 2,
    parameter int FragmentParts = 2,
    parameter int PanelCols = 64,
    parameter int PipelineCycles = 16,
    parameter int ColBits = $clog2(PanelCols)
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic          command_valid_i,
    output logic          command_ready_o,
    input  logic [1023:0] command_i,
    input  logic          finishes_i,       // The oldest, in the next cycle.

    output logic works_o,       // It has a MATMUL.
    output logic waits_o,       // For sums. If it neither waits nor issues, rows are being read.
    output logic issues_o,
    output logic maps_o,        // It issues a part whose sums have not been counted.
    output logic ends_matmul_o,

    // A panel, in nibbles as all that follows.
    output logic               begins_panel_o,
    output logic [       31:0] b_address_o,
    output logic [       31:0] b_pitch_o,
    output logic [        1:0] size_o,
    output logic [ColBits-1:0] last_col_o,
    output logic [        6:0] depth_o,
    output logic [        3:0] dtype_o,
    output logic               float_sums_o,

    // A turn of one of its bands.
    output logic        begins_turn_o,
    output logic        is_last_turn_o,
    output logic [31:0] a_address_o,
    output logic [31:0] a_pitch_o,
    output logic [ 5:0] first_nibble_o,
    output logic [31:0] sums_address_o,
    output logic [31:0] sums_pitch_o,
    output logic [ 3:0] last_row_o,
    output logic        has_sums_o,      // They do not start at zero.
    output logic        begins_step_o,
    output logic        goes_on_o,       // From the step before, whose sums may not yet be written.
    output logic        is_last_band_o,

    output logic [63:0] macs_o,
    output logic [31:0] mapped_o,
    output logic [31:0] bytes_o
);

  localparam int WaitBits = $clog2(PipelineCycles + 1);
  // A MATMUL takes more than 8 cycles to set up, and less than 128 more than the pipeline to finish.
  localparam int CountBits = $clog2(PipelineCycles / 8 + 17);

  logic [31:0] a, b, sums, run, skip, last_row, last_col, last_group, last_nibble;
  logic [31:0] a_of_group, a_of_band, a_of_turn, sums_of_panel, sums_of_band;
  logic [5:0] last_turn;
  logic preloads, is_slice, has_same_sums, overlaps;
  logic is_first_step, is_last_step, is_first_panel, is_last_panel, is_first_band;
  logic moves, is_between_panels, ends_panel, ends_turn, ends_bands_of_step;

  systole_mma_setup u_setup (
      .clk_i,
      .rst_ni,
      .command_valid_i,
      .command_ready_o,
      .command_i,
      .valid_o(works_o),
      .ends_i(ends_matmul_o),
      .a_o(a),
      .b_o(b),
      .sums_o(sums),
      .a_pitch_o,
      .b_pitch_o,
      .sums_pitch_o,
      .run_o(run),
      .skip_o(skip),
      .last_row_o(last_row),
      .last_col_o(last_col),
      .last_group_o(last_group),
      .last_nibble_o(last_nibble),
      .last_turn_o(last_turn),
      .dtype_o,
      .size_o,
      .float_sums_o,
      .preloads_o(preloads),
      .is_slice_o(is_slice),
      .goes_on_o(has_same_sums),
      .overlaps_o(overlaps),
      .macs_o,
      .mapped_o,
      .bytes_o
  );

  systole_mma_panels #(
      .PanelCols(PanelCols)
  ) u_panels (
      .clk_i,
      .rst_ni,
      .a_i(a),
      .b_i(b),
      .sums_i(sums),
      .b_pitch_i(b_pitch_o),
      .run_i(run),
      .last_col_i(last_col),
      .last_group_i(last_group),
      .last_nibble_i(last_nibble),
      .size_i(size_o),
      .next_i(ends_panel),
      .a_o(a_of_group),
      .b_o(b_address_o),
      .sums_o(sums_of_panel),
      .last_col_o,
      .depth_o,
      .is_first_step_o(is_first_step),
      .is_last_step_o(is_last_step),
      .begins_step_o(is_first_panel),
      .ends_step_o(is_last_panel)
  );

  systole_mma_bands #(
      .Ports(Ports),
      .FragmentParts(FragmentParts),
      .ColBits(ColBits)
  ) u_bands (
      .clk_i,
      .rst_ni,
      .a_pitch_i(a_pitch_o),
      .sums_pitch_i(sums_pitch_o),
      .last_row_i(last_row),
      .last_turn_i(last_turn),
      .size_i(size_o),
      .moves_i(moves),
      .last_col_i(last_col_o),
      .begins_panel_o(is_between_panels),
      .ends_panel_o(ends_panel),
      .begins_turn_o,
      .ends_turn_o(ends_turn),
      .issues_o,
      .is_last_turn_o,
      .is_first_band_o(is_first_band),
      .is_last_band_o,
      .last_row_o,
      .a_offset_o(a_of_band),
      .sums_offset_o(sums_of_band)
  );

  systole_mma_runs u_runs (
      .clk_i,
      .rst_ni,
      .run_i(run),
      .skip_i(skip),
      .next_i(ends_turn),
      .ends_band_i(is_last_turn_o),
      .ends_step_i(ends_bands_of_step),
      .ends_matmul_i(is_last_step),
      .offset_o(a_of_turn),
      .first_o(first_nibble_o)
  );

  logic [WaitBits-1:0] cycles_to_sums_q;  // Until the first of the last step that began are back.
  logic [CountBits-1:0] unfinished_q;  // Of the MATMULs before this one.
  logic lacks_sums;

  assign has_sums_o = !is_first_step || preloads;
  assign goes_on_o = !is_first_step || (has_same_sums && unfinished_q != '0);
  assign lacks_sums = goes_on_o ? cycles_to_sums_q != '0 :
      preloads && (unfinished_q > 1 || (unfinished_q != '0 && overlaps));
  assign waits_o = works_o && is_between_panels && is_first_panel && lacks_sums;
  assign moves = works_o && !waits_o;

  assign begins_panel_o = moves && is_between_panels;
  assign begins_step_o = is_first_panel && is_first_band;
  assign ends_bands_of_step = is_last_panel && is_last_band_o;
  assign ends_matmul_o = ends_panel && is_last_panel && is_last_step;
  assign maps_o = issues_o && is_first_step && !is_slice;
  assign a_address_o = a_of_group + a_of_band + a_of_turn;
  assign sums_address_o = sums_of_panel + sums_of_band;

  always_ff @(posedge clk_i) begin
    if (begins_panel_o && is_first_panel) cycles_to_sums_q <= WaitBits'(PipelineCycles - 1);
    else if (cycles_to_sums_q != '0) cycles_to_sums_q <= cycles_to_sums_q - 1'b1;
    if (ends_matmul_o != finishes_i)
      unfinished_q <= finishes_i ? unfinished_q - 1'b1 : unfinished_q + 1'b1;
    if (!rst_ni) {cycles_to_sums_q, unfinished_q} <= '0;
  end

endmodule
