// Takes the runs of a STORE apart into steps, one a cycle. All but a flush read a window of local
// memory. A run's windows begin a whole port apart, so a column always meets its bias and scale in
// the same lane; where a beat has no room for a window's results, several steps share the window.
module systole_store_steps #(
    parameter int PortBytes = 256,
    parameter int WordBits  = 7
) (
    input logic clk_i,
    input logic rst_ni,
    input logic [2:0] size_i,

    // These hold still from the start on.
    input logic          start_i,
    input logic [1023:0] command_i,
    input logic [   1:0] shift_i,    // A lane's result, or four raw bytes, is 2 ** this nibbles.
    output logic         is_busy_o,  // It is still setting up.

    // A run is taken with its last step.
    input  logic        run_valid_i,
    input  logic [31:0] run_address_i,
    input  logic [21:0] run_elements_i,
    input  logic [20:0] run_bytes_i,
    input  logic        run_is_stray_i,
    input  logic        run_is_on_chip_i,
    input  logic        may_step_i,
    output logic        steps_o,
    output logic        ends_run_o,

    // What the step reads, if anything.
    output logic                reads_bias_o,
    output logic                reads_col_scales_o,
    output logic                reads_row_scale_o,
    output logic                reads_sums_o,
    output logic                flushes_o,
    output logic [        31:0] window_address_o,
    output logic [WordBits-1:0] window_o,            // Its number in the run.
    output logic [         9:0] place_o,             // Where in it the bytes that are wanted begin,
    output logic [         9:0] read_bytes_o,        // and how many they are.

    // What it writes, if it reads sums or flushes. A stray run is a burst of one empty beat.
    output logic [31:0] address_o,
    output logic [ 7:0] bytes_o,
    output logic        ends_beat_o,
    output logic        has_tail_o,   // It has the run's last results, and they lie in two beats.
    output logic        ends_burst_o
);

  localparam int Lanes = PortBytes / 4;
  localparam int PageBits = $clog2(systole_spec::AxiPageBytes);

  // Of the command.
  logic is_raw;
  logic [9:0] beat_bytes, window_bytes;  // The latter of its results.
  logic [9:0] step_elements_q;
  logic [7:0] step_bytes_q;
  logic [6:0] beat_mask_q;
  logic [PageBits-1:0] page_mask_q;

  // Of a pass over the run's columns, which is for the bias, the scales or the sums.
  logic has_begun_q;
  logic [21:0] elements_left_q, elements_left;
  logic [20:0] bytes_left_q, bytes_left;
  logic [31:0] next_address_q, sums_q, side_address;
  logic [9:0] most_elements, elements, next_place;
  logic [7:0] room_bytes;  // In the beat.
  logic reads_cols, reads_side, is_last, fills_beat, is_in_last_beat, ends_window;

  systole_store_sides u_sides (
      .clk_i,
      .rst_ni,
      .start_i,
      .command_i,
      .is_busy_o,
      .reads_bias_o,
      .reads_col_scales_o,
      .reads_row_scale_o,
      .address_o(side_address),
      .reads_i(steps_o && reads_side),
      .bytes_i(read_bytes_o),
      .is_last_i(is_last),
      .ends_run_i(steps_o && ends_run_o),
      .run_cols_i(run_elements_i)
  );

  assign is_raw = command_i[systole_spec::StoreRaw];
  assign beat_bytes = 10'd1 << size_i;
  assign window_bytes = 10'(PortBytes) >> 2'd3 - shift_i;

  assign steps_o = run_valid_i && may_step_i && !is_busy_o;
  assign reads_cols = reads_bias_o || reads_col_scales_o;
  assign reads_side = reads_cols || reads_row_scale_o;
  assign reads_sums_o = !reads_side && !flushes_o;

  assign elements_left = has_begun_q ? elements_left_q : run_elements_i;
  assign most_elements = reads_cols ? 10'(Lanes) : step_elements_q;
  assign is_last = reads_row_scale_o || flushes_o || elements_left <= 22'(most_elements);
  assign elements = is_last ? elements_left[9:0] : most_elements;
  assign read_bytes_o = reads_row_scale_o ? 10'd4 : is_raw ? elements : elements << 2;
  assign window_address_o = reads_side ? side_address : sums_q - 32'(place_o);
  assign next_place = place_o + (is_raw ? most_elements : most_elements << 2);
  assign ends_window = next_place == 10'(PortBytes);

  assign address_o = has_begun_q ? next_address_q : run_address_i;
  assign bytes_left = has_begun_q ? bytes_left_q : run_bytes_i;
  assign bytes_o = flushes_o || run_is_stray_i ? '0 : is_last ? bytes_left[7:0] : step_bytes_q;
  assign room_bytes = {1'b0, ~address_o[6:0] & beat_mask_q} + 1'b1;
  assign fills_beat = step_bytes_q >= room_bytes && !run_is_stray_i;
  assign is_in_last_beat = &(address_o[PageBits-1:0] | PageBits'(beat_mask_q) | ~page_mask_q);
  assign has_tail_o = reads_sums_o && is_last && bytes_left[7:0] > room_bytes;
  assign ends_run_o = !reads_side && is_last && (!has_tail_o || run_is_on_chip_i);
  assign ends_beat_o = !reads_side && (is_last || fills_beat);
  assign ends_burst_o = ends_run_o || (reads_sums_o && fills_beat && is_in_last_beat);

  always_ff @(posedge clk_i) begin
    beat_mask_q <= 7'(beat_bytes - 1'b1);
    page_mask_q <= PageBits'((systole_spec::AxiMostBeats << size_i) - 1);
    step_bytes_q <= 8'(beat_bytes < window_bytes ? beat_bytes : window_bytes);
    step_elements_q <= is_raw ? 10'(step_bytes_q) : 10'({step_bytes_q, 1'b0}) >> shift_i;

    if (steps_o) begin
      has_begun_q <= !is_last;
      flushes_o <= has_tail_o && !run_is_on_chip_i;
      elements_left_q <= elements_left - 22'(most_elements);
      bytes_left_q <= bytes_left - 21'(step_bytes_q);
      next_address_q <= address_o + 32'(step_bytes_q);
      if (reads_sums_o) sums_q <= sums_q + 32'(read_bytes_o);
      place_o <= is_last || ends_window ? '0 : next_place;
      if (is_last) window_o <= '0;
      else if (ends_window) window_o <= window_o + 1'b1;
    end
    if (start_i) sums_q <= command_i[systole_spec::StoreSums+:32];
    if (!rst_ni) {has_begun_q, flushes_o, place_o, window_o} <= '0;
  end

endmodule
