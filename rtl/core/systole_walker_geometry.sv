// The setup of a GATHER: works out, by a fixed schedule on one multiplier and one divider, all that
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
    output logic          done_o,     // A pulse, 2 * DivideCycles + MultiplyCycles + 7 later.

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

  // The cycle after the start in which each product's factors are picked.
  localparam int Later = systole_spec::MultiplyCycles + 1;  // Then it is there.
  localparam int Divided = systole_spec::DivideCycles;
  localparam int RowPitch = 1, WindowPitch = 2, TapPitch = 3, LineElements = 4, OverhangStep = 5;
  localparam int ImagePitch = RowPitch + Later + 1, WindowRowPitch = ImagePitch + 1;
  localparam int LinePitch = ImagePitch + 2, LeftmostOverhang = ImagePitch + 3;
  localparam int Origin = ImagePitch + 4, OriginLow = Origin + Later, OriginHigh = OriginLow + Later;
  localparam int WindowX = OriginHigh + 1, Overhang = WindowX + 1;
  localparam int Skipped = 2 * Divided, WindowY = Skipped + 1, LineY = Skipped + 2;
  localparam int LineOffset = Skipped + 3, TapX = Skipped + 4, TapOffset = Skipped + 5;
  localparam int Done = TapOffset + Later + 1;

  logic [5:0] cycle_q;  // 0 while it is idle.
  logic [63:0] pixel_bytes, first_pixel;
  logic [31:0] channels, width, height, taps_x, stride_x, stride_y, dilation_x, dilation_y;
  logic [31:0] quotient, remainder;
  logic [63:0] top_y_q, row_pitch_bytes_q;
  logic [63:0] origin_q;  // Where the padded image begins: in pixels, and then in bytes.
  logic [159:0] factors_q;  // a * b + c.
  logic [63:0] product;
  // verilator lint_off UNUSEDSIGNAL
  logic [31:0] overflow;
  // verilator lint_on UNUSEDSIGNAL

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

  systole_multiplier #(
      .ABits(64)
  ) u_multiplier (
      .clk_i,
      .a_i(factors_q[96+:64]),
      .b_i(factors_q[64+:32]),
      .c_i(factors_q[0+:64]),
      .result_o({overflow, product})
  );

  always_ff @(posedge clk_i) begin
    if (start_i || cycle_q != '0) cycle_q <= cycle_q + 1'b1;
    if (done_o || !rst_ni) cycle_q <= '0;

    if (start_i) begin
      leftmost_x_o <= 64'd0 - 64'(command_i[systole_spec::GatherWidthPad+:32]);
      top_y_q <= 64'd0 - 64'(command_i[systole_spec::GatherHeightPad+:32]);
    end
    if (cycle_q == 6'(Divided)) channel_o <= remainder;

    if (cycle_q != '0) begin
      case (32'(cycle_q))
        RowPitch: factors_q <= {pixel_bytes, width, 64'd0};
        WindowPitch: factors_q <= {pixel_bytes, stride_x, 64'd0};
        TapPitch: factors_q <= {pixel_bytes, dilation_x, 64'd0};
        LineElements: factors_q <= {64'(channels), taps_x, 64'd0};
        OverhangStep: factors_q <= {64'(channels), stride_x, 64'd0};
        ImagePitch: factors_q <= {row_pitch_bytes_q, height, 64'd0};
        WindowRowPitch: factors_q <= {row_pitch_bytes_q, stride_y, 64'd0};
        LinePitch: factors_q <= {row_pitch_bytes_q, dilation_y, 64'd0};
        LeftmostOverhang: factors_q <= {leftmost_x_o - 64'(width), channels, 64'd0};
        Origin: factors_q <= {top_y_q, width, leftmost_x_o - first_pixel};
        OriginLow: factors_q <= {product, pixel_bytes[31:0], 64'd0};
        OriginHigh: factors_q <= {origin_q << 32, pixel_bytes[63:32], product};
        WindowX: factors_q <= {64'(stride_x), output_x_i, leftmost_x_o};
        Overhang: factors_q <= {overhang_step_o, output_x_i, leftmost_overhang_o};
        Skipped: factors_q <= {64'(channels), remainder, 64'(channel_o)};
        WindowY: factors_q <= {64'(stride_y), output_y_i, 64'd0};
        LineY: factors_q <= {64'(dilation_y), quotient, top_y_q};
        LineOffset: factors_q <= {line_pitch_bytes_o, quotient, origin_q};
        TapX: factors_q <= {64'(dilation_x), remainder, 64'd0};
        TapOffset: factors_q <= {tap_pitch_bytes_o, remainder, 64'd0};
        default: ;
      endcase

      case (32'(cycle_q))
        RowPitch + Later: row_pitch_bytes_q <= product;
        WindowPitch + Later: window_pitch_bytes_o <= product;
        TapPitch + Later: tap_pitch_bytes_o <= product;
        LineElements + Later: line_elements_o <= product;
        OverhangStep + Later: overhang_step_o <= product;
        ImagePitch + Later: image_pitch_bytes_o <= product;
        WindowRowPitch + Later: window_row_pitch_bytes_o <= product;
        LinePitch + Later: line_pitch_bytes_o <= product;
        LeftmostOverhang + Later: leftmost_overhang_o <= product;
        Origin + Later, OriginHigh + Later: origin_q <= product;
        WindowX + Later: window_x_o <= product;
        Overhang + Later: overhang_o <= product;
        Skipped + Later: skipped_elements_o <= product[31:0];
        WindowY + Later: window_y_o <= product;
        LineY + Later: line_y_o <= product;
        LineOffset + Later: line_offset_bytes_o <= product;
        TapX + Later: tap_x_o <= product;
        TapOffset + Later: tap_offset_bytes_o <= product;
        default: ;
      endcase
    end
  end

endmodule
