// Takes the lines of a GATHER apart into spans, one a cycle: a tap, or all taps inside the image if
// they adjoin in memory. systole_walker_geometry has the terms.
module systole_walker_taps (
    input logic clk_i,
    input logic rst_ni,

    // These hold still from some cycles before the first line on.
    // verilator lint_off UNUSEDSIGNAL
    input logic [1023:0] command_i,
    // verilator lint_on UNUSEDSIGNAL
    input logic [   1:0] shift_i,
    input logic [  63:0] tap_pitch_bytes_i,
    input logic [  31:0] first_channel_i,    // Where a row of the block begins in its first tap.

    // The part of a line that is in the block.
    input  logic        line_valid_i,
    output logic        line_ready_o,
    input  logic [63:0] line_x_i,
    input  logic [63:0] line_y_i,
    input  logic [63:0] line_overhang_i,
    input  logic [63:0] line_address_i,
    input  logic [31:0] line_cols_i,
    input  logic        line_begins_row_i,
    input  logic        line_ends_row_i,
    input  logic        line_ends_command_i,

    output logic        valid_o,
    input  logic        ready_i,
    output logic [64:0] nibble_address_o,
    output logic [31:0] elements_o,
    output logic        is_padding_o,
    output logic        ends_row_o,
    output logic        ends_command_o
);

  logic [31:0] channels, width, dilation, skipped_channels;
  logic taps_adjoin_q;
  logic [31:0] first_room_q;
  logic [35:0] first_skipped_nibbles_q;

  // The next tap.
  logic is_inside_q;  // Along y, and not yet known to be past the right edge.
  logic [63:0] x_q, address_q;
  logic [35:0] skipped_nibbles_q;
  logic [31:0] cols_left_q, room_q;  // Elements from here to the line's end, and the tap's.
  logic [63:0] overhang_q;  // Of the line's end.
  logic ends_row_q, ends_command_q;

  logic [31:0] beyond;  // The line's elements right of the image, if any are inside it.
  logic joins, is_last_tap, ends_line;

  assign channels = command_i[systole_spec::GatherChannels+:32];
  assign width = command_i[systole_spec::GatherWidthInput+:32];
  assign dilation = command_i[systole_spec::GatherWidthDilation+:32];
  assign skipped_channels = command_i[systole_spec::GatherFirstChannel+:32];

  assign is_padding_o = !(is_inside_q && x_q < 64'(width));
  assign joins = taps_adjoin_q && !is_padding_o;
  assign beyond = overhang_q[63:32] == '0 ? overhang_q[31:0] : '0;
  assign is_last_tap = cols_left_q <= room_q;
  assign ends_line = joins ? beyond == '0 : is_last_tap;
  assign line_ready_o = !valid_o || (ready_i && ends_line);

  assign nibble_address_o = {address_q, 1'b0} + 65'(skipped_nibbles_q);
  assign elements_o = joins ? cols_left_q - beyond : is_last_tap ? cols_left_q : room_q;
  assign ends_row_o = ends_line && ends_row_q;
  assign ends_command_o = ends_line && ends_command_q;

  always_ff @(posedge clk_i) begin
    taps_adjoin_q <= dilation == 32'd1 && shift_i != '0 &&
        65'(channels) << shift_i == {command_i[systole_spec::GatherPixelBytes+:64], 1'b0};
    first_room_q <= channels - first_channel_i;
    first_skipped_nibbles_q <= (36'(skipped_channels) + 36'(first_channel_i)) << shift_i;

    if (line_ready_o) begin
      valid_o <= line_valid_i;
      if (line_valid_i) begin
        is_inside_q <= line_y_i < 64'(command_i[systole_spec::GatherHeightInput+:32]);
        x_q <= line_x_i;
        address_q <= line_address_i;
        skipped_nibbles_q <=
            line_begins_row_i ? first_skipped_nibbles_q : 36'(skipped_channels) << shift_i;
        cols_left_q <= line_cols_i;
        room_q <= line_begins_row_i ? first_room_q : channels;
        overhang_q <= line_overhang_i + 64'(line_cols_i);
        ends_row_q <= line_ends_row_i;
        ends_command_q <= line_ends_command_i;
      end
    end else if (ready_i) begin
      if (joins) is_inside_q <= 1'b0;
      x_q <= x_q + 64'(dilation);
      address_q <= address_q + tap_pitch_bytes_i;
      skipped_nibbles_q <= 36'(skipped_channels) << shift_i;
      cols_left_q <= joins ? beyond : cols_left_q - room_q;
      room_q <= channels;
    end
    if (!rst_ni) valid_o <= 1'b0;
  end

endmodule
