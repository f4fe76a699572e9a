// Turns runs into the bursts of an AXI address channel, at a step a cycle. A run that is not in
// memory takes a step too. A piece's last burst is on offer two cycles after its last step.
module systole_bursts (
    input logic clk_i,
    input logic rst_ni,
    input logic [2:0] size_i,  // AxSIZE. It changes only between submissions.

    // A run is taken with its last step.
    input  logic        run_valid_i,
    output logic        run_ready_o,
    input  logic        run_is_in_memory_i,
    input  logic [63:0] run_address_i,
    input  logic [20:0] run_bytes_i,
    input  logic [ 1:0] run_caching_i,
    input  logic        run_ends_piece_i,

    output logic        valid_o,
    input  logic        ready_i,
    output logic [63:0] address_o,
    output logic [ 7:0] length_o,
    output logic [15:0] user_o
);
endmodule
