// Finishes Lanes values a cycle, as the output stage or for a load. It never stalls, and every input
// belongs to the step of its own cycle.
//
// The output stage takes FinishCycles. A load's converter takes WidenCycles: it decodes its values
// and zero points, and has no scale but the columns', no shift, ReLU, ceiling or zero.
module systole_converter #(
    parameter int Lanes = 4,
    parameter bit Widens = 0
) (
    input logic clk_i,
    input logic rst_ni,

    input logic [   Lanes-1:0] valid_i,
    input logic [Lanes*32-1:0] values_i,         // Each in the low bits of its lane.
    input logic [         3:0] from_i,           // Their type. The output stage's is of sums.
    input logic [         3:0] to_i,
    input logic                copies_i,         // The values pass bit for bit.
    input logic                adds_bias_i,      // Of the values' type.
    input logic                negates_bias_i,   // It is a load's zero point.
    input logic                shifts_i,         // The bias is FP32, and added after the scales.
    input logic [Lanes*32-1:0] bias_i,
    input logic [        31:0] scale_i,
    input logic                scales_cols_i,
    input logic [         3:0] col_scale_type_i, // The output stage's is FP32.
    input logic [Lanes*32-1:0] col_scales_i,
    input logic                scales_row_i,
    input logic [        31:0] row_scale_i,
    input logic                relu_i,
    input logic                has_ceiling_i,
    input logic [        31:0] ceiling_i,
    input logic [         7:0] zero_i,

    output logic [Lanes*32-1:0] results_o,  // In the low bits. 0 in lanes that were not valid.
    output logic [   Lanes-1:0] clipped_o
);
endmodule
