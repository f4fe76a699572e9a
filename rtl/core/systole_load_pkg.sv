// What the parts of the load DMA agree on.
//
// A command is cut into runs, a run into beats, and a span into steps. A span is the elements of a
// beat, or a column of the corner turn. An element of the width w has 2 ** w nibbles, and a load
// that only copies is taken to move single nibbles.
package systole_load_pkg;

  // The flags that go with each of those: what its command does,
  localparam int OnChip = 0;
  localparam int Turns = 1;
  localparam int Prefetches = 2;
  localparam int Converts = 3;  // It widens or adds.
  localparam int Adds = 4;
  localparam int HasScales = 5;
  localparam int HasZeros = 6;
  localparam int SharesScales = 7;  // Between columns.
  localparam int Striped = 8;  // Its addresses are those of the cores' SRAMs.
  // whether it is padding, or has an index outside its table,
  localparam int LiesNowhere = 9;
  // and what ends with it.
  localparam int EndsSpan = 10;
  localparam int EndsRun = 11;
  localparam int EndsRow = 12;  // As it lands.
  localparam int EndsBand = 13;  // The transposed pieces that lie side by side in memory.
  localparam int EndsPiece = 14;
  localparam int EndsCommand = 15;

  // The flags of a part: only the last ends anything.
  function automatic logic [15:0] of_part(input logic [15:0] flags, input logic is_last);
    of_part = is_last ? flags : flags & ((16'd1 << EndsSpan) - 16'd1);
  endfunction

  function automatic logic [15:0] only(input int flag);
    only = 16'd1 << flag;
  endfunction

  function automatic logic lands_alone(input logic [15:0] flags);
    lands_alone = (flags & (16'd1 << OnChip | 16'd1 << Converts)) != '0;
  endfunction

  // A row ends on a whole byte.
  function automatic logic [31:0] row_bytes(input logic [31:0] elements, input logic [1:0] width);
    row_bytes = 32'((33'(elements) << width) >> 1) + 32'(width == '0 && elements[0]);
  endfunction

endpackage
