// An address generator: cuts a LOAD, GATHER or STORE into pieces, and gives a run a cycle.
module systole_walker #(
    parameter int BurstBytes = 4096,
    parameter bit Stores = 0  // Otherwise it takes LOADs and GATHERs.
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic          command_valid_i,
    output logic          command_ready_o,
    input  logic [1023:0] command_i,

    // The indices of a look-up. They come ReadCycles after the grant.
    output logic        index_request_o,
    input  logic        index_grant_i,
    output logic [31:0] index_address_o,
    input  logic [31:0] index_i,

    // All from registers.
    output logic        run_valid_o,
    input  logic        run_ready_i,
    output logic [63:0] run_address_o,       // Of the byte that has its first element.
    output logic        run_is_odd_o,        // That element is the byte's upper nibble.
    output logic [21:0] run_elements_o,
    output logic [20:0] run_bytes_o,         // Those that it touches.
    output logic        run_is_padding_o,    // It lies nowhere.
    output logic        run_is_stray_o,      // Nor does it, since its index is outside the table.
    output logic        run_is_on_chip_o,
    output logic [ 1:0] run_caching_o,
    output logic        run_ends_piece_o,
    output logic        run_ends_command_o
);
endmodule
