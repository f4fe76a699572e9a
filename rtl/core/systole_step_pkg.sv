// The steps of which the check of a descriptor is made. They work out its footprint, as
// sc_models/spec/footprint.cpp does, and test the fields that take a product or a quotient.
//
// A check is a few routines, and a routine is a step a cycle. Nothing interlocks: a step is
// numbered so that the results which it uses have come, and a routine lasts until the next can use
// its own. sc_models/spec/check_cycles.cpp adds up the same lengths.
package systole_step_pkg;

  // From a step until one can use its result.
  localparam int Product = 6;
  localparam int Quotient = 19;
  localparam int Difference = 2;

  // What a step acts on: a variable of 64 bits, or a range of the footprint.
  localparam logic [2:0] X = 3'd0, Y = 3'd1, Z = 3'd2;
  localparam logic [2:0] Written = 3'd0, Read1 = 3'd1, Read2 = 3'd2, Read3 = 3'd3;

  // Elements, by their nibbles.
  localparam logic [3:0] Byte = 4'd2, Word = 4'd8;

  // A step is {operation, target, nibbles, c, b, a}. Up to Sum, it makes c + b * (the bytes of a
  // elements), which saturates. So does b, at 32 bits: that leaves an address beyond local memory.
  localparam int Bits = 4 + 3 + 4 + 3 * 64;
  localparam logic [3:0] Nothing = 4'd0, Divide = 4'd1, Block = 4'd2, MoveBegin = 4'd3;
  localparam logic [3:0] MoveEnd = 4'd4, BeginLower = 4'd5, EndHigher = 4'd6, AtLeast = 4'd7;
  localparam logic [3:0] AtMost = 4'd8, Refuse = 4'd9, Sum = 4'd10;
  localparam logic [3:0] Minus = 4'd11, Excess = 4'd12, Lesser = 4'd13;

  function automatic logic [Bits-1:0] only_if(input logic holds, input logic [Bits-1:0] step);
    only_if = {holds ? step[Bits-1-:4] : Nothing, step[Bits-5:0]};
  endfunction

  // The results are called X's and Y's, and stay until the next division.
  function automatic logic [Bits-1:0] divide(input logic [63:0] x, input logic [31:0] x_divisor,
                                             input logic [63:0] y, input logic [31:0] y_divisor);
    divide = {Divide, 3'b0, Byte, y, y_divisor, x_divisor, x};
  endfunction

  // Ranges.

  function automatic logic [Bits-1:0] block(
      input logic [2:0] range, input logic [63:0] address, rows, cols, input logic [3:0] nibbles);
    block = {Block, range, nibbles, address, rows, cols};
  endfunction

  // These two take the range's own bound for c.
  function automatic logic [Bits-1:0] move_begin(input logic [2:0] range, input logic [63:0] b, a);
    move_begin = {MoveBegin, range, Byte, 64'b0, b, a};
  endfunction

  function automatic logic [Bits-1:0] move_end(input logic [2:0] range, input logic [63:0] b, a,
                                               input logic [3:0] nibbles);
    move_end = {MoveEnd, range, nibbles, 64'b0, b, a};
  endfunction

  // These two follow a move, and take its place if they widen the range.
  function automatic logic [Bits-1:0] or_begin(input logic [2:0] range, input logic [63:0] c, b, a);
    or_begin = {BeginLower, range, Byte, c, b, a};
  endfunction

  function automatic logic [Bits-1:0] or_end(input logic [2:0] range, input logic [63:0] c, b, a);
    or_end = {EndHigher, range, Byte, c, b, a};
  endfunction

  // Tests. A field is at fault unless the check's bound is kept.

  function automatic logic [Bits-1:0] at_least(input logic [63:0] b, a);
    at_least = {AtLeast, 3'b0, Byte, 64'b0, b, a};
  endfunction

  function automatic logic [Bits-1:0] at_most(input logic [63:0] a, input logic [3:0] nibbles);
    at_most = {AtMost, 3'b0, nibbles, 64'b0, 64'd1, a};
  endfunction

  function automatic logic [Bits-1:0] refuse_if(input logic holds);
    refuse_if = {holds ? Refuse : Nothing, 3'b0, Byte, 192'b0};
  endfunction

  // Variables.

  function automatic logic [Bits-1:0] sum(input logic [2:0] variable, input logic [63:0] c, b, a);
    sum = {Sum, variable, Byte, c, b, a};
  endfunction

  function automatic logic [Bits-1:0] add_bytes(input logic [2:0] variable, input logic [63:0] c, a,
                                                input logic [3:0] nibbles);
    add_bytes = {Sum, variable, nibbles, c, 64'd1, a};
  endfunction

  // c - a, which wraps.
  function automatic logic [Bits-1:0] minus(input logic [2:0] variable, input logic [63:0] c, a);
    minus = {Minus, variable, Byte, c, 64'b0, a};
  endfunction

  // c - a, which stops at 0.
  function automatic logic [Bits-1:0] excess(input logic [2:0] variable, input logic [63:0] c, a);
    excess = {Excess, variable, Byte, c, 64'b0, a};
  endfunction

  function automatic logic [Bits-1:0] lesser(input logic [2:0] variable, input logic [63:0] c, a);
    lesser = {Lesser, variable, Byte, c, 64'b0, a};
  endfunction

endpackage
