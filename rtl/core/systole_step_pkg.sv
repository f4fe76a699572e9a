// The steps of which the check of a descriptor is made. They work out its footprint, as
// sc_models/spec/footprint.cpp does, and test the fields that take a product or a quotient.
//
// A check is a few routines, and a routine is a step a cycle. Nothing interlocks: a step is numbered
// so that the results which it uses have come, and a routine lasts until the next can use its own.
// sc_models/spec/check_cycles.cpp adds up the same lengths.
package systole_step_pkg;

  // From a step until one can use its result.
  localparam int Product = 6;
  localparam int Quotient = 19;
  localparam int Difference = 2;

  // What a step acts on: a variable of 64 bits, or a range of the footprint.
  localparam logic [2:0] X = 3'd0, Y = 3'd1, Z = 3'd2;
  localparam logic [2:0] Written = 3'd0, Read1 = 3'd1, Read2 = 3'd2, Read3 = 3'd3;

  // What it does. The sum is c + b * (the bytes of a elements), and saturates.
  localparam logic [3:0] Nothing = 4'd0;
  localparam logic [3:0] Block = 4'd1;  // The range runs from c to the sum.
  localparam logic [3:0] MoveBegin = 4'd2;  // That is the sum, with itself for c.
  localparam logic [3:0] MoveEnd = 4'd3;
  localparam logic [3:0] BeginLower = 4'd4;  // It is the sum, if that is below the last step's.
  localparam logic [3:0] EndHigher = 4'd5;
  localparam logic [3:0] AtLeast = 4'd6;  // A field is at fault if the sum is below the bound,
  localparam logic [3:0] AtMost = 4'd7;  // or above it,
  localparam logic [3:0] Refuse = 4'd8;  // or in any case.
  localparam logic [3:0] Divide = 4'd9;  // a by b, and c by d.
  localparam logic [3:0] Sum = 4'd10;  // The variable becomes the sum,
  localparam logic [3:0] Minus = 4'd11;  // or c - a, which wraps,
  localparam logic [3:0] Excess = 4'd12;  // or c - a, which stops at 0,
  localparam logic [3:0] Lesser = 4'd13;  // or the lesser of the two.

  // Elements, by their nibbles.
  localparam logic [3:0] Nibble = 4'd1, Byte = 4'd2, Word = 4'd8;

  // A step is {operation, target, d, c, b, a, nibbles}.
  localparam int Bits = 4 + 3 + 32 + 64 + 32 + 64 + 4;

  // A factor that this cuts down still gives a product beyond local memory, or 0.
  function automatic logic [31:0] capped(input logic [63:0] factor);
    capped = factor[63:32] != '0 ? '1 : factor[31:0];
  endfunction

  function automatic logic [Bits-1:0] step(input logic [3:0] operation, input logic [2:0] target,
                                           input logic [63:0] c, b, a, input logic [3:0] nibbles);
    step = {operation, target, 32'b0, c, capped(b), a, nibbles};
  endfunction

  function automatic logic [Bits-1:0] block(input logic [2:0] range,
                                            input logic [63:0] address, rows, cols,
                                            input logic [3:0] nibbles);
    block = step(Block, range, address, rows, cols, nibbles);
  endfunction

  function automatic logic [Bits-1:0] sum(input logic [2:0] variable, input logic [63:0] c, b, a);
    sum = step(Sum, variable, c, b, a, Byte);
  endfunction

  function automatic logic [Bits-1:0] minus(input logic [2:0] variable, input logic [63:0] c, a);
    minus = step(Minus, variable, c, 0, a, Byte);
  endfunction

  function automatic logic [Bits-1:0] excess(input logic [2:0] variable, input logic [63:0] c, a);
    excess = step(Excess, variable, c, 0, a, Byte);
  endfunction

  function automatic logic [Bits-1:0] lesser(input logic [2:0] variable, input logic [63:0] c, a);
    lesser = step(Lesser, variable, c, 0, a, Byte);
  endfunction

  function automatic logic [Bits-1:0] copy(input logic [2:0] variable, input logic [63:0] value);
    copy = minus(variable, value, 0);
  endfunction

  // The results are called X's and Y's.
  function automatic logic [Bits-1:0] divide(input logic [63:0] a, b, c, d);
    divide = {Divide, 3'b0, capped(d), c, capped(b), a, Byte};
  endfunction

  function automatic logic [Bits-1:0] only_if(input logic holds, input logic [Bits-1:0] wanted);
    only_if = {holds ? wanted[Bits-1-:4] : Nothing, wanted[Bits-5:0]};
  endfunction

endpackage
