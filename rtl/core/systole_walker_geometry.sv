// The setup of a GATHER: works out, by a fixed schedule on the multiplier and a divider, all that
// lets its windows be walked with sums alone. Everything wraps at 64 bits, so padding before an
// image lies far beyond its end.
//
// A line is a row of a window's taps. A window's overhang is where it begins, in elements, counted
// from the right edge of the image.
module systole_walker_geometry (
    input logic clk_i,
    input logic rst_ni,

    // verilator lint_off UNUSEDSIGNAL
    input  logic [1023:0] command_i,  // It holds still from the start on.
    // verilator lint_on UNUSEDSIGNAL
    input  logic          start_i,
    output logic          done_o,     // A pulse, 2 * DivideCycles + MultiplyCycles + 9 later.

    // The multiplier of systole_walker.
    output logic         multiplies_o,
    output logic [159:0] factors_o,
    input  logic [ 63:0] product_i,

    // The output pixels are a row pattern, whose digits come as systole_walker_pattern says.
    output logic [63:0] window_pitch_bytes_o,
    output logic [63:0] window_row_pitch_bytes_o,
    output logic [63:0] image_pitch_bytes_o,
    input  logic [31:0] output_x_i,
    input  logic [31:0] output_y_i,

    // The block's first window, and the first of any row of windows. Its y leaves out the padding.
    output logic [63:0] window_x_o,
    output logic [63:0] window_y_o,
    output logic [63:0] overhang_o,
    output logic [63:0] leftmost_x_o,
    output logic [63:0] leftmost_overhang_o,
    output logic [63:0] overhang_step_o,

    // The line in which each row of the block begins, seen from its window.
    output logic [63:0] line_y_o,
    output logic [63:0] line_offset_bytes_o,
    output logic [63:0] line_pitch_bytes_o,
    output logic [63:0] line_elements_o,

    // Where in that line it begins.
    output logic [63:0] tap_x_o,
    output logic [63:0] tap_offset_bytes_o,
    output logic [63:0] tap_pitch_bytes_o,
    output logic [31:0] skipped_elements_o,
    output logic [31:0] channel_o
);

  // The cycle after the start in which each product's factors are picked. The row pattern has the
  // multiplier as each division ends, and in the cycle after the second.
  localparam int Later = systole_spec::MultiplyCycles + 1;  // Then it is there.
  localparam int Divided = systole_spec::DivideCycles;
  localparam int RowPitch = 1, WindowPitch = 2, TapPitch = 3, LineElements = 4, OverhangStep = 5;
  localparam int ImagePitch = RowPitch + Later + 1, WindowRowPitch = ImagePitch + 1;
  localparam int LinePitch = ImagePitch + 2, LeftmostOverhang = ImagePitch + 3;
  localparam int Origin = ImagePitch + 4, OriginLow = Origin + Later;
  localparam int OriginHigh = OriginLow + Later, WindowX = OriginHigh + 1, Overhang = WindowX + 1;
  localparam int Skipped = 2 * Divided + 2, WindowY = Skipped + 1, LineY = Skipped + 2;
  localparam int LineOffset = Skipped + 3, TapX = Skipped + 4, TapOffset = Skipped + 5;
  localparam int Done = TapOffset + Later + 1;

  logic [5:0] cycle_q;  // 0 while it is idle.
  logic [63:0] pixel_bytes, first_pixel;
  logic [31:0] channels, width, height, taps_x, stride_x, stride_y, dilation_x, dilation_y;
  logic [31:0] quotient, remainder;
  logic [63:0] top_y_q, row_pitch_bytes_q;
  logic [63:0] origin_q;  // Where the padded image begins: in pixels, and then in bytes.

  assign pixel_bytes = command_i[systole_spec::GatherPixelBytes+:64];
  assign first_pixel = {
    command_i[systole_spec::GatherFirstPixelHigh+:32], command_i[systole_spec::GatherFirstPixel+:32]
  };
  assign channels = command_i[systole_spec::GatherChannels+:32];
  assign width = command_i[systole_spec::GatherWidthInput+:32];
  assign stride_x = command_i[systole_spec::GatherWidthStride+:32];
  assign dilation_x = command_i[systole_spec::GatherWidthDilation+:32];
  assign taps_x = command_i[systole_spec::GatherWidthFilter+:32];
  assign height = command_i[systole_spec::GatherHeightInput+:32];
  assign stride_y = command_i[systole_spec::GatherHeightStride+:32];
  assign dilation_y = command_i[systole_spec::GatherHeightDilation+:32];
  assign done_o = cycle_q == 6'(Done);

  // The first column gives a tap and a channel, and that tap a line and a place in it.
  systole_divider u_divider (
      .clk_i,
      .start_i(start_i || cycle_q == 6'(Divided)),
      .dividend_i(start_i ? command_i[systole_spec::GatherFirstCol+:32] : quotient),
      .divisor_i(start_i ? channels : taps_x),
      .quotient_o(quotient),
      .remainder_o(remainder)
  );

  always @* begin
    multiplies_o = 1'b1;
    case (32'(cycle_q))
      RowPitch: factors_o = {pixel_bytes, width, 64'd0};
      WindowPitch: factors_o = {pixel_bytes, stride_x, 64'd0};
      TapPitch: factors_o = {pixel_bytes, dilation_x, 64'd0};
      LineElements: factors_o = {64'(channels), taps_x, 64'd0};
      OverhangStep: factors_o = {64'(channels), stride_x, 64'd0};
      ImagePitch: factors_o = {row_pitch_bytes_q, height, 64'd0};
      WindowRowPitch: factors_o = {row_pitch_bytes_q, stride_y, 64'd0};
      LinePitch: factors_o = {row_pitch_bytes_q, dilation_y, 64'd0};
      LeftmostOverhang: factors_o = {leftmost_x_o - 64'(width), channels, 64'd0};
      Origin: factors_o = {top_y_q, width, leftmost_x_o - first_pixel};
      OriginLow: factors_o = {product_i, pixel_bytes[31:0], 64'd0};
      OriginHigh: factors_o = {origin_q << 32, pixel_bytes[63:32], product_i};
      WindowX: factors_o = {64'(stride_x), output_x_i, leftmost_x_o};
      Overhang: factors_o = {overhang_step_o, output_x_i, leftmost_overhang_o};
      Skipped: factors_o = {64'(channels), remainder, 64'(channel_o)};
      WindowY: factors_o = {64'(stride_y), output_y_i, 64'd0};
      LineY: factors_o = {64'(dilation_y), quotient, top_y_q};
      LineOffset: factors_o = {line_pitch_bytes_o, quotient, origin_q};
      TapX: factors_o = {64'(dilation_x), remainder, 64'd0};
      TapOffset: factors_o = {tap_pitch_bytes_o, remainder, 64'd0};
      default: {multiplies_o, factors_o} = '0;
    endcase
  end

  always_ff @(posedge clk_i) begin
    if (start_i || cycle_q != '0) cycle_q <= cycle_q + 1'b1;
    if (done_o || !rst_ni) cycle_q <= '0;

    if (start_i) begin
      leftmost_x_o <= 64'd0 - 64'(command_i[systole_spec::GatherWidthPad+:32]);
      top_y_q <= 64'd0 - 64'(command_i[systole_spec::GatherHeightPad+:32]);
    end
    if (cycle_q == 6'(Divided)) channel_o <= remainder;

    case (32'(cycle_q))
      RowPitch + Later: row_pitch_bytes_q <= product_i;
      WindowPitch + Later: window_pitch_bytes_o <= product_i;
      TapPitch + Later: tap_pitch_bytes_o <= product_i;
      LineElements + Later: line_elements_o <= product_i;
      OverhangStep + Later: overhang_step_o <= product_i;
      ImagePitch + Later: image_pitch_bytes_o <= product_i;
      WindowRowPitch + Later: window_row_pitch_bytes_o <= product_i;
      LinePitch + Later: line_pitch_bytes_o <= product_i;
      LeftmostOverhang + Later: leftmost_overhang_o <= product_i;
      Origin + Later, OriginHigh + Later: origin_q <= product_i;
      WindowX + Later: window_x_o <= product_i;
      Overhang + Later: overhang_o <= product_i;
      Skipped + Later: skipped_elements_o <= product_i[31:0];
      WindowY + Later: window_y_o <= product_i;
      LineY + Later: line_y_o <= product_i;
      LineOffset + Later: line_offset_bytes_o <= product_i;
      TapX + Later: tap_x_o <= product_i;
      TapOffset + Later: tap_offset_bytes_o <= product_i;
      default: ;
    endcase
  end

endmodule
