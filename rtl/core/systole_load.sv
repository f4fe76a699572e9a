// The load DMA: LOADs and GATHERs, from the memory or the SRAM into local memory.
module systole_load #(
    parameter int BusBytes = 64,
    parameter int PortBytes = 256,
    parameter int BurstBytes = 4096,
    parameter int BurstsInFlight = 16
) (
    input logic clk_i,
    input logic rst_ni,
    input logic [2:0] size_i,  // A beat has 2 ** size_i bytes.

    input  logic          command_valid_i,
    output logic          command_ready_o,
    input  logic [1023:0] command_i,
    output logic          done_o,
    output logic [   3:0] done_fault_o,
    output logic [  31:0] done_clipped_o,

    output logic                  ar_valid_o,
    input  logic                  ar_ready_i,
    output logic [          63:0] ar_address_o,
    output logic [           7:0] ar_length_o,
    output logic [          15:0] ar_user_o,
    input  logic                  r_valid_i,
    output logic                  r_ready_o,
    input  logic [BusBytes*8-1:0] r_data_i,
    input  logic                  r_error_i,

    // Local memory, which it never waits for. The two enables come from registers.
    output logic                   read_o,
    output logic [           31:0] read_address_o,
    input  logic [PortBytes*8-1:0] read_data_i,
    output logic                   write_o,
    output logic [           31:0] write_address_o,
    output logic [  PortBytes-1:0] write_mask_o,
    output logic [PortBytes*8-1:0] write_data_o,

    output logic [systole_spec::CountsBits-1:0] counts_o
);
endmodule
