// The command processor: fetches descriptors from the ring, checks and queues them, offers each to
// its unit when what it awaits has finished, and stops in good order at a fault.
module systole_commands #(
    parameter int BusBytes = 64,
    parameter int BurstBytes = 4096,
    parameter int QueueDepth = 32,
    parameter int SramBytes = 1048576,
    parameter int AccBytes = 0,
    parameter bit HasL2 = 0,
    parameter bit HasMma = 0,  // In the array's place.
    parameter int OperandTypes = 7  // A bit for each type's code: those that the engine multiplies.
) (
    input logic clk_i,
    input logic rst_ni,

    // The registers' side. A clear comes only between submissions, and zeroes the head.
    input  logic [63:0] ring_base_i,
    input  logic [63:0] ring_entries_i,
    input  logic [63:0] ring_tail_i,
    output logic [63:0] ring_head_o,
    output logic        ring_space_o,     // For a cycle: another quarter of the ring was fetched.
    input  logic        clear_i,
    input  logic [63:0] launch_cycles_i,
    input  logic        has_sample_room_i,
    output logic [ 3:0] fault_o,          // These three stand until the next submission.
    output logic [39:0] fault_command_o,
    output logic [39:0] fault_other_o,

    // What all cores do together. Only a register or two lie behind each output.
    output logic       has_work_o,              // It is idle, and has descriptors to run.
    input  logic       begin_i,                 // The next cycle is the submission's first.
    output logic       barrier_o,               // One is ready to be passed.
    output logic       barrier_last_o,
    output logic       barrier_within_layer_o,
    input  logic       pass_i,                  // This cycle is the first of what follows it.
    input  logic       awaits_stores_i,         // The barrier waits for an L2.
    input  logic [3:0] refusal_i,               // Unless 0: stops at the barrier with this fault.
    output logic       stopping_o,
    input  logic       stop_i,                  // Start nothing more.
    output logic       quiet_o,                 // It is stopping, and nothing runs.
    input  logic       abandon_i,               // Drop what waits, and be idle.

    output logic                  ar_valid_o,
    input  logic                  ar_ready_i,
    output logic [          63:0] ar_address_o,
    output logic [           7:0] ar_length_o,
    output logic [          15:0] ar_user_o,
    input  logic                  r_valid_i,     // A beat is always taken.
    input  logic [BusBytes*8-1:0] r_data_i,
    input  logic                  r_error_i,

    // A lane for each queue. An offer may be withdrawn when the core stops. A unit finishes its
    // commands in order, and says so for a cycle each.
    output logic [   3:0] offer_valid_o,
    input  logic [   3:0] offer_ready_i,
    output logic [4095:0] offer_o,
    input  logic [   3:0] done_i,
    input  logic [  15:0] done_fault_i,
    input  logic [ 127:0] done_clipped_i,

    // What the engine makes of this cycle, if it has a MATMUL. With none of these, it is a drain.
    input logic engine_computes_i,
    input logic engine_starves_i,  // A wave is in flight, and it has no tile and could begin one.
    input logic engine_feeds_i,    // It waits for operands from local memory.
    input logic vector_pauses_i,   // The vector unit waits for its port.

    // Two cycles late, as are the units': so is the sample that a barrier takes.
    output logic [systole_spec::CountsBits-1:0] counts_o
);
endmodule
