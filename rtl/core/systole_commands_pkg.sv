// What the parts of the command processor agree on.
package systole_commands_pkg;

  // A command's name in the fault registers: its place in the submission above its opcode.
  localparam int TagBits = 40;
  // A layer's number wraps, later than the deepest queue could hold barriers.
  localparam int LayerBits = 11;

  // A footprint is the local memory that a command uses: one range that it writes, and then those
  // that it reads. Each is its end above its first address, and both are 0 in one that is unused.
  localparam int Ranges = 1 + systole_spec::MostVectorOperands;
  localparam int FewRanges = 4;  // Only a VECTOR has more.

  function automatic logic [1:0] queue_of(input logic [7:0] opcode);
    case (opcode)
      systole_spec::OpLoad, systole_spec::OpGather: queue_of = 2'(systole_spec::LoadQueue);
      systole_spec::OpStore: queue_of = 2'(systole_spec::StoreQueue);
      systole_spec::OpVector, systole_spec::OpVectorCode, systole_spec::OpConvolve:
      queue_of = 2'(systole_spec::VectorQueue);
      default: queue_of = 2'(systole_spec::ComputeQueue);
    endcase
  endfunction

  // The lowest queue that has its bit set.
  function automatic logic [1:0] first_of(input logic [3:0] queues);
    first_of = queues[0] ? 2'd0 : queues[1] ? 2'd1 : queues[3:2] == 2'b10 ? 2'd3 : 2'd2;
  endfunction

endpackage
