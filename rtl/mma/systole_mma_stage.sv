// Delays data together with the bits that say which lanes are at work on it.
module systole_mma_stage #(
    parameter int Lanes  = 1,
    parameter int Width  = 1,
    parameter int Cycles = 1
) (
    input  logic             clk_i,
    input  logic [Lanes-1:0] valid_i,
    input  logic [Width-1:0] data_i,
    output logic [Lanes-1:0] valid_o,
    output logic [Width-1:0] data_o
);

  systole_mma_delay #(Lanes, Cycles) i_valid (.clk_i, .data_i(valid_i), .data_o(valid_o));
  systole_mma_delay #(Width, Cycles) i_data (.clk_i, .data_i, .data_o);

endmodule
