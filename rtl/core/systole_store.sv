// The store DMA: takes sums through the output stage, or bytes as they are, to the memory or the SRAM.
module systole_store #(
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

    // The AXI port's own pins, so all outputs come from registers.
    output logic                  aw_valid_o,
    input  logic                  aw_ready_i,
    output logic [          63:0] aw_address_o,
    output logic [           7:0] aw_length_o,
    output logic [          15:0] aw_user_o,
    output logic                  w_valid_o,
    input  logic                  w_ready_i,
    output logic [BusBytes*8-1:0] w_data_o,
    output logic [  BusBytes-1:0] w_strobes_o,
    output logic                  w_last_o,
    input  logic                  b_valid_i,
    output logic                  b_ready_o,
    input  logic                  b_error_i,

    // Local memory. It uses a port only in a cycle in which the load DMA does not.
    input  logic                   may_read_i,
    output logic                   read_o,
    output logic [           31:0] read_address_o,
    input  logic [PortBytes*8-1:0] read_data_i,
    input  logic                   may_write_i,
    output logic                   write_o,
    output logic [           31:0] write_address_o,
    output logic [  PortBytes-1:0] write_mask_o,
    output logic [PortBytes*8-1:0] write_data_o,

    output logic [systole_spec::CountsBits-1:0] counts_o
);
endmodule
