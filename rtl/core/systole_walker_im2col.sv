// Gives the spans of a GATHER, one a cycle. It walks the windows and their lines itself, and leaves
// each line to systole_walker_taps. systole_walker_geometry has the terms.
module systole_walker_im2col (
    input logic clk_i,
    input logic rst_ni,

    input logic          start_i,
    input logic [1023:0] command_i,  // These two hold still from the start on.
    input logic [   1:0] shift_i,    // An element has 2 ** shift_i nibbles.

    // The multiplier of systole_walker.
    output logic         multiplies_o,
    output logic [159:0] factors_o,
    input  logic [ 63:0] product_i,

    // systole_walker_pattern, which starts in the same cycle and counts the output pixels.
    output logic [127:0] pitches_bytes_o,
    output logic [ 63:0] image_pitch_bytes_o,
    output logic         step_o,
    input  logic [ 63:0] window_address_i,
    input  logic [ 63:0] digits_i,
    input  logic [  1:0] carries_i,

    output logic        valid_o,
    input  logic        ready_i,
    output logic [64:0] nibble_address_o,
    output logic [31:0] elements_o,
    output logic        is_padding_o,
    output logic        ends_row_o,
    output logic        ends_command_o
);

  logic is_set_up;
  logic [63:0] first_window_x, first_window_y, first_overhang;
  logic [63:0] leftmost_x, leftmost_overhang, overhang_step;
  logic [63:0] first_line_y, first_line_offset_bytes, line_pitch_bytes, line_elements;
  logic [63:0] first_tap_x, first_tap_offset_bytes, tap_pitch_bytes;
  logic [31:0] skipped_elements, first_channel, cols;

  systole_walker_geometry u_geometry (
      .clk_i,
      .rst_ni,
      .command_i,
      .start_i,
      .done_o(is_set_up),
      .multiplies_o,
      .factors_o,
      .product_i,
      .window_pitch_bytes_o(pitches_bytes_o[0+:64]),
      .window_row_pitch_bytes_o(pitches_bytes_o[64+:64]),
      .image_pitch_bytes_o,
      .output_x_i(digits_i[0+:32]),
      .output_y_i(digits_i[32+:32]),
      .window_x_o(first_window_x),
      .window_y_o(first_window_y),
      .overhang_o(first_overhang),
      .leftmost_x_o(leftmost_x),
      .leftmost_overhang_o(leftmost_overhang),
      .overhang_step_o(overhang_step),
      .line_y_o(first_line_y),
      .line_offset_bytes_o(first_line_offset_bytes),
      .line_pitch_bytes_o(line_pitch_bytes),
      .line_elements_o(line_elements),
      .tap_x_o(first_tap_x),
      .tap_offset_bytes_o(first_tap_offset_bytes),
      .tap_pitch_bytes_o(tap_pitch_bytes),
      .skipped_elements_o(skipped_elements),
      .channel_o(first_channel)
  );

  // The window, which is a row of the block.
  logic is_walking_q;
  logic [31:0] rows_left_q;
  logic [63:0] window_x_q, window_y_q, overhang_q;

  // Its next line.
  logic begins_row_q;
  logic [31:0] cols_left_q, room_q;  // Elements from here to the row's end, and the line's.
  logic [31:0] first_room_q;
  logic [63:0] first_line_elements_q, y_q, offset_bytes_q;
  logic moves, ends_row;

  // The line on offer.
  logic line_valid_q, line_ready, line_begins_row_q, line_ends_row_q, line_ends_command_q;
  logic [63:0] line_x_q, line_y_q, line_overhang_q, line_window_q, line_offset_bytes_q;
  logic [31:0] line_cols_q;

  // No row has more columns than this leaves.
  function automatic logic [31:0] saturated(input logic [63:0] elements);
    saturated = elements[63:32] == '0 ? elements[31:0] : '1;
  endfunction

  assign cols = command_i[systole_spec::GatherCols+:32];
  assign moves = is_walking_q && line_ready;
  assign ends_row = cols_left_q <= room_q;
  assign step_o = moves && ends_row;

  always_ff @(posedge clk_i) begin
    first_line_elements_q <= line_elements - 64'(skipped_elements);
    first_room_q <= saturated(first_line_elements_q);

    if (is_set_up) begin
      is_walking_q <= 1'b1;
      rows_left_q <= command_i[systole_spec::GatherRows+:32];
      window_x_q <= first_window_x;
      window_y_q <= first_window_y;
      overhang_q <= first_overhang;
    end else if (step_o) begin
      is_walking_q <= rows_left_q != 32'd1;
      rows_left_q <= rows_left_q - 1'b1;
      window_x_q <= window_x_q + 64'(command_i[systole_spec::GatherWidthStride+:32]);
      overhang_q <= overhang_q + overhang_step;
      if (carries_i[0]) begin
        window_x_q <= leftmost_x;
        overhang_q <= leftmost_overhang;
        window_y_q <= window_y_q + 64'(command_i[systole_spec::GatherHeightStride+:32]);
      end
      if (carries_i[1]) window_y_q <= '0;
    end

    if (is_set_up || step_o) begin
      begins_row_q <= 1'b1;
      cols_left_q <= cols;
      room_q <= first_room_q;
      y_q <= first_line_y;
      offset_bytes_q <= first_line_offset_bytes;
    end else if (moves) begin
      begins_row_q <= 1'b0;
      cols_left_q <= cols_left_q - room_q;
      room_q <= saturated(line_elements);
      y_q <= y_q + 64'(command_i[systole_spec::GatherHeightDilation+:32]);
      offset_bytes_q <= offset_bytes_q + line_pitch_bytes;
    end

    if (moves) begin
      line_x_q <= window_x_q + (begins_row_q ? first_tap_x : '0);
      line_y_q <= window_y_q + y_q;
      line_overhang_q <= overhang_q + (begins_row_q ? 64'(skipped_elements) : '0);
      line_window_q <= window_address_i;
      line_offset_bytes_q <= offset_bytes_q + (begins_row_q ? first_tap_offset_bytes : '0);
      line_cols_q <= ends_row ? cols_left_q : room_q;
      line_begins_row_q <= begins_row_q;
      line_ends_row_q <= ends_row;
      line_ends_command_q <= ends_row && rows_left_q == 32'd1;
    end
    if (line_ready) line_valid_q <= is_walking_q;

    if (!rst_ni) {is_walking_q, line_valid_q} <= '0;
  end

  systole_walker_taps u_taps (
      .clk_i,
      .rst_ni,
      .command_i,
      .shift_i,
      .tap_pitch_bytes_i(tap_pitch_bytes),
      .first_channel_i(first_channel),
      .line_valid_i(line_valid_q),
      .line_ready_o(line_ready),
      .line_x_i(line_x_q),
      .line_y_i(line_y_q),
      .line_overhang_i(line_overhang_q),
      .line_address_i(line_window_q + line_offset_bytes_q),
      .line_cols_i(line_cols_q),
      .line_begins_row_i(line_begins_row_q),
      .line_ends_row_i(line_ends_row_q),
      .line_ends_command_i(line_ends_command_q),
      .valid_o,
      .ready_i,
      .nibble_address_o,
      .elements_o,
      .is_padding_o,
      .ends_row_o,
      .ends_command_o
  );

endmodule
