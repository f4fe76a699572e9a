// The array with its sequencer: cuts MATMULs into tiles, feeds them, and writes their sums back.
module systole_array_engine #(
    parameter int Rows = 4,
    parameter int Cols = 4,
    parameter bit HasInt8 = 1,
    parameter bit HasFp16 = 1,
    parameter bit HasBf16 = 1,
    parameter int FloatStages = 1,
    parameter bit Overlap = 1
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic          command_valid_i,
    output logic          command_ready_o,
    input  logic [1023:0] command_i,
    output logic          done_o,

    output logic computes_o,  // What this cycle counts as: see systole_commands.
    output logic starves_o,
    output logic feeds_o,

    // Its own ports to local memory.
    output logic               ahead_read_o,  // The first chunks of A.
    output logic [       31:0] ahead_address_o,
    input  logic [Rows*32-1:0] ahead_i,
    output logic               a_read_o,
    output logic [       31:0] a_address_o,
    input  logic [Rows*32-1:0] a_i,
    output logic               b_read_o,
    output logic [       31:0] b_address_o,
    input  logic [Cols*16-1:0] b_i,
    output logic               sums_read_o,
    output logic [       31:0] sums_read_address_o,
    input  logic [Cols*32-1:0] sums_i,
    output logic               sums_write_o,
    output logic [       31:0] sums_write_address_o,
    output logic [ Cols*4-1:0] sums_mask_o,
    output logic [Cols*32-1:0] sums_o,

    output logic [systole_spec::CountsBits-1:0] counts_o
);
endmodule
