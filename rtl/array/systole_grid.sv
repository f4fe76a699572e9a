// All the PEs, and each column's buses for preloads and results.
module systole_grid #(
    parameter int Rows = 4,
    parameter int Cols = 4,
    parameter bit HasInt8 = 1,
    parameter bit HasFp16 = 1,
    parameter bit HasBf16 = 1,
    parameter int FloatStages = 1
) (
    input logic clk_i,
    input logic rst_ni,

    // Skewed. The lanes are as systole_pkg lays them out.
    input logic [Rows*32-1:0] a_i,
    input logic [Cols*32-1:0] b_i,
    input logic [Cols*32-1:0] preload_i,

    output logic               result_valid_o,  // In column 0. Column j follows j cycles later.
    output logic [Cols*32-1:0] result_o,

    output logic [Rows*Cols*32-1:0] sums_o
);

  // The logic is the same however the PEs are grouped. Most tools work once on a module, and want
  // one PE in each. The one that writes code for every instance wants them all in one loop.
`ifdef VERILATOR
  localparam int Height = Rows, Width = Cols;
`else
  localparam int Height = 1, Width = 1;
`endif
  localparam int Down = Rows / Height, Across = Cols / Width;

  // What enters each group from the left and from above; the last of each leaves the grid.
  wire [Height*32-1:0] a[Down][Across+1];
  wire [Width*32-1:0] b[Down+1][Across];
  wire [Width*32-1:0] result[Down+1][Across]  /*verilator split_var*/;
  wire [Down-1:0] done[Across];

  assign result_valid_o = done[0] != '0;

  for (genvar j = 0; j < Across; j++) begin : g_col
    assign b[0][j] = b_i[j*Width*32+:Width*32];
    assign result[0][j] = '0;
    assign result_o[j*Width*32+:Width*32] = result[Down][j];
  end

  for (genvar i = 0; i < Down; i++) begin : g_row
    assign a[i][0] = a_i[i*Height*32+:Height*32];

    for (genvar j = 0; j < Across; j++) begin : g_col
      logic [Width*32-1:0] own_result;
      assign result[i+1][j] = result[i][j] | own_result;

      systole_pes #(
          .Rows(Height),
          .Cols(Width),
          .HasInt8(HasInt8),
          .HasFp16(HasFp16),
          .HasBf16(HasBf16),
          .FloatStages(FloatStages)
      ) u_pes (
          .clk_i,
          .rst_ni,
          .a_i(a[i][j]),
          .b_i(b[i][j]),
          .a_o(a[i][j+1]),
          .b_o(b[i+1][j]),
          .preload_i(preload_i[j*Width*32+:Width*32]),
          .done_o(done[j][i]),
          .result_o(own_result),
          .sums_o(sums_o[(i*Across+j)*Height*Width*32+:Height*Width*32])
      );
    end
  end

endmodule
