// The check of a GATHER: see systole_step_pkg. On the chip, X and Y begin as its first and last
// window. They become the rows of the images that those reach, then pixels, and at last the address
// and the size of all that lies between.
module systole_commands_gather_steps (
    // verilator lint_off UNUSEDSIGNAL
    input  logic [1023:0] descriptor_i,
    // verilator lint_on UNUSEDSIGNAL
    output logic [   7:0] needs_o,       // A bit for each routine.
    output logic [  63:0] x_o,
    output logic [  63:0] y_o,
    output logic [  63:0] bound_o,

    input  logic [                       2:0] routine_i,
    input  logic [                      31:0] step_i,
    input  logic [                      63:0] x_i,
    input  logic [                      63:0] y_i,
    input  logic [                      63:0] z_i,
    input  logic [                      63:0] x_quotient_i,
    input  logic [                      63:0] y_quotient_i,
    input  logic [                      63:0] x_remainder_i,
    input  logic [                      63:0] y_remainder_i,
    output logic [                      31:0] steps_o,  // Of the routine.
    output logic [systole_step_pkg::Bits-1:0] step_o
);

  localparam logic [2:0] Block = 3'd0, Pixels = 3'd1;
  localparam int Product = systole_step_pkg::Product;
  localparam int Quotient = systole_step_pkg::Quotient;
  localparam int Difference = systole_step_pkg::Difference;
  localparam logic [2:0] X = systole_step_pkg::X;
  localparam logic [2:0] Y = systole_step_pkg::Y;
  localparam logic [2:0] Z = systole_step_pkg::Z;
  localparam logic [2:0] Written = systole_step_pkg::Written;
  localparam logic [2:0] Read1 = systole_step_pkg::Read1;
  localparam logic [3:0] Byte = systole_step_pkg::Byte;

  // The stages of Pixels, by their first steps.
  localparam int Taps = 2 * Quotient;
  localparam int Unpads = Taps + Product;
  localparam int Clamps = Unpads + Difference;
  localparam int Rows = Clamps + Difference;
  localparam int Widens = Rows + Product;
  localparam int Counts = Widens + Product + 1;
  localparam int Bytes = Counts + Difference;
  localparam int Ends = Bytes + Product + 1;

  logic [63:0] address, block, rows, cols, channels, run, pixel_bytes, first_pixel, height, width;
  logic [63:0] last_row, filter_rows, filter_cols, last_tap, stride, dilation, pad;
  logic [31:0] output_rows, output_cols;
  logic [3:0] nibbles;

  // verilator lint_off UNUSEDSIGNAL
  function automatic logic [63:0] word(input int field);  // By its first bit.
    // verilator lint_on UNUSEDSIGNAL
    word = 64'(descriptor_i[field+:32]);
  endfunction

  always @* begin
    address = descriptor_i[systole_spec::GatherAddress+:64];
    block = word(systole_spec::GatherLocal);
    rows = word(systole_spec::GatherRows);
    cols = word(systole_spec::GatherCols);
    channels = word(systole_spec::GatherChannels);
    run = word(systole_spec::GatherFirstChannel) + channels;
    nibbles = descriptor_i[systole_spec::GatherElementBits+2+:4];
    pixel_bytes = descriptor_i[systole_spec::GatherPixelBytes+:64];
    first_pixel = word(systole_spec::GatherFirstPixel);
    first_pixel[63:32] = descriptor_i[systole_spec::GatherFirstPixelHigh+:32];
    height = word(systole_spec::GatherHeightInput);
    width = height == '0 ? '0 : word(systole_spec::GatherWidthInput);
    last_row = {32'b0, height[31:0] - 1'b1};
    output_rows = descriptor_i[systole_spec::GatherHeightOutput+:32];
    output_cols = descriptor_i[systole_spec::GatherWidthOutput+:32];
    filter_rows = word(systole_spec::GatherHeightFilter);
    filter_cols = word(systole_spec::GatherWidthFilter);
    last_tap = {32'b0, filter_rows[31:0] - 1'b1};
    stride = word(systole_spec::GatherHeightStride);
    dilation = word(systole_spec::GatherHeightDilation);
    pad = word(systole_spec::GatherHeightPad);

    needs_o = '0;
    needs_o[Block] = 1'b1;
    needs_o[Pixels] = descriptor_i[systole_spec::GatherOnChip];
    x_o = word(systole_spec::GatherFirstRow);
    y_o = x_o + rows - 1;
    bound_o = word(systole_spec::GatherFirstCol) + cols;  // Its taps must have so many channels.
  end

  always @* begin
    step_o = '0;
    if (routine_i == Block) begin
      steps_o = Product + 1;
      case (step_i)
        0: step_o = systole_step_pkg::sum(Z, 0, filter_rows, filter_cols);
        1: step_o = systole_step_pkg::block(Written, block, rows, cols, nibbles);
        Product: step_o = systole_step_pkg::at_least(channels, z_i);
        default: ;
      endcase
    end else begin
      steps_o = Ends + 1;
      case (step_i)
        0: step_o = systole_step_pkg::divide(x_i, output_cols, y_i, output_cols);
        1: step_o = systole_step_pkg::sum(Z, 0, dilation, last_tap);
        Quotient:
        step_o = systole_step_pkg::divide(x_quotient_i, output_rows, y_quotient_i, output_rows);
        Taps: step_o = systole_step_pkg::sum(X, 0, stride, x_remainder_i);
        Taps + 1: step_o = systole_step_pkg::sum(Y, z_i, stride, y_remainder_i);
        Taps + 2: step_o = systole_step_pkg::add_bytes(Z, 0, run, nibbles);
        Unpads: step_o = systole_step_pkg::excess(X, x_i, pad);
        Unpads + 1: step_o = systole_step_pkg::excess(Y, y_i, pad);
        Clamps: step_o = systole_step_pkg::lesser(X, x_i, last_row);
        Clamps + 1: step_o = systole_step_pkg::lesser(Y, y_i, last_row);
        Rows: step_o = systole_step_pkg::sum(X, x_i, height, x_quotient_i);
        Rows + 1: step_o = systole_step_pkg::sum(Y, y_i, height, y_quotient_i);
        Widens: step_o = systole_step_pkg::sum(X, 0, width, x_i);
        Widens + 1: step_o = systole_step_pkg::sum(Y, width, width, y_i);
        Counts: step_o = systole_step_pkg::minus(Y, y_i, x_i);
        // A pixel before the first wraps, to lie beyond any SRAM.
        Counts + 1: step_o = systole_step_pkg::minus(X, x_i, first_pixel);
        Bytes: step_o = systole_step_pkg::sum(Y, z_i, pixel_bytes, y_i - 1);
        Bytes + 1: step_o = systole_step_pkg::sum(X, address, pixel_bytes, x_i);
        Ends: step_o = systole_step_pkg::block(Read1, x_i, 1, y_i, Byte);
        default: ;
      endcase
      // Images may have no pixels.
      step_o = systole_step_pkg::only_if(y_i != '0 || (step_i != Bytes && step_i != Ends), step_o);
    end
  end

endmodule
