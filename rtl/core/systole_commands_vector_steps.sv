// The check of a VECTOR or a CONVOLVE: see systole_step_pkg. In a CONVOLVE, X is the columns of the
// sums, Y the products in each, and Z the channels of a pixel up to the last that is read.
module systole_commands_vector_steps (
    // verilator lint_off UNUSEDSIGNAL
    input  logic [1023:0] descriptor_i,
    // verilator lint_on UNUSEDSIGNAL
    output logic [   7:0] needs_o,       // A bit for each routine.
    output logic [  63:0] bound_o,

    input  logic [                       2:0] routine_i,
    input  logic [                      31:0] step_i,
    input  logic [                      63:0] x_i,
    input  logic [                      63:0] y_i,
    input  logic [                      63:0] z_i,
    output logic [                      31:0] steps_o,  // Of the routine.
    output logic [systole_step_pkg::Bits-1:0] step_o
);

  localparam logic [2:0] Tensors = 3'd0, Convolution = 3'd1;
  localparam int Product = systole_step_pkg::Product;
  localparam logic [2:0] X = systole_step_pkg::X;
  localparam logic [2:0] Y = systole_step_pkg::Y;
  localparam logic [2:0] Z = systole_step_pkg::Z;
  localparam logic [2:0] Written = systole_step_pkg::Written;
  localparam logic [2:0] Read1 = systole_step_pkg::Read1;
  localparam logic [2:0] Read2 = systole_step_pkg::Read2;
  localparam logic [3:0] Byte = systole_step_pkg::Byte;
  localparam logic [3:0] Word = systole_step_pkg::Word;

  logic [63:0] images, weights, sums, last_pixel, rows, groups, first_channel, channels, filters;
  logic [63:0] filter_rows, filter_cols, tensor;
  logic [3:0] nibbles;

  // verilator lint_off UNUSEDSIGNAL
  function automatic logic [63:0] word(input int field);  // By its first bit.
    // verilator lint_on UNUSEDSIGNAL
    word = 64'(descriptor_i[field+:32]);
  endfunction

  always @* begin
    images = word(systole_spec::ConvolveImages);
    weights = word(systole_spec::ConvolveWeights);
    sums = word(systole_spec::ConvolveSums);
    last_pixel = {32'b0, descriptor_i[systole_spec::ConvolvePixels+:32] - 1'b1};
    rows = word(systole_spec::ConvolveRows);
    groups = word(systole_spec::ConvolveGroups);
    first_channel = word(systole_spec::ConvolveFirstChannel);
    channels = word(systole_spec::ConvolveChannels);
    filters = word(systole_spec::ConvolveFilters);
    filter_rows = word(systole_spec::ConvolveHeightFilter);
    filter_cols = word(systole_spec::ConvolveWidthFilter);
    nibbles = systole_spec::nibbles_of(descriptor_i[systole_spec::ConvolveDtype+:4]);

    bound_o = word(systole_spec::ConvolvePixelBytes);  // Z must lie within it.
    needs_o = '0;
    needs_o[Tensors] = descriptor_i[systole_spec::Opcode+:8] == systole_spec::OpVector;
    needs_o[Convolution] = !needs_o[Tensors];
  end

  always @* begin
    step_o = '0;
    tensor = descriptor_i[systole_spec::VectorResult+:64];  // Its size above its address.
    if (routine_i == Tensors) begin
      steps_o = 1 + systole_spec::MostVectorOperands;
      for (int operand = 0; operand < systole_spec::MostVectorOperands; operand++) begin
        if (step_i == 1 + operand)
          tensor = descriptor_i[systole_spec::VectorOperands+64*operand+:64];
      end
      step_o = systole_step_pkg::block(step_i[2:0], 64'(tensor[31:0]), 1, tensor >> 32, Byte);
      step_o = systole_step_pkg::only_if(tensor[63:32] != '0, step_o);
    end else begin
      steps_o = 2 * Product + 2;
      case (step_i)
        0: step_o = systole_step_pkg::sum(X, 0, groups, filters);
        1: step_o = systole_step_pkg::sum(Y, 0, filter_rows, filter_cols);
        2: step_o = systole_step_pkg::sum(Z, first_channel, groups, channels);
        3: step_o = systole_step_pkg::block(Read1, images, bound_o, last_pixel, Byte);
        Product: step_o = systole_step_pkg::block(Written, sums, rows, x_i, Word);
        Product + 1: step_o = systole_step_pkg::sum(Y, 0, channels, y_i);
        Product + 2: step_o = systole_step_pkg::at_most(z_i, nibbles);
        Product + 3: step_o = systole_step_pkg::move_end(Read1, 1, z_i, nibbles);
        2 * Product + 1: step_o = systole_step_pkg::block(Read2, weights, y_i, x_i, nibbles);
        default: ;
      endcase
    end
  end

endmodule
