// What the parts of the command processor agree on.
package systole_commands_pkg;

  // A command's name in the fault registers: its place in the submission above its opcode.
  localparam int TagBits = 40;
  // A layer's number wraps, later than the deepest queue could hold barriers.
  localparam int LayerBits = 11;

  // A footprint is the local memory that a command uses: one range that it writes, and then those
  // that it reads. Each is its end above its first address, and both are 0 in one that is unused.
  localparam int Ranges = 7;
  localparam int FewRanges = 4;  // Only a VECTOR has more.

  // The lowest queue that has its bit set.
  function automatic logic [1:0] first_of(input logic [3:0] queues);
    first_of = queues[0] ? 2'd0 : queues[1] ? 2'd1 : queues[3:2] == 2'b10 ? 2'd3 : 2'd2;
  endfunction

endpackage
