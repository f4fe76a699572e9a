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

  logic [Down-1:0] done;  // In column 0.
  assign result_valid_o = done != '0;

  for (genvar i = 0; i < Down; i++) begin : g_row
    for (genvar j = 0; j < Across; j++) begin : g_col
      logic [Height*32-1:0] from_left, to_right;
      logic [Width*32-1:0] from_above, to_below, own_result, result;
      logic own_done;

      if (j == 0) begin : g_left
        assign from_left = a_i[i*Height*32+:Height*32];
        assign done[i]   = own_done;
      end else begin : g_not_left
        assign from_left = g_row[i].g_col[j-1].to_right;
      end
      if (i == 0) begin : g_top
        assign from_above = b_i[j*Width*32+:Width*32];
        assign result = own_result;
      end else begin : g_not_top
        assign from_above = g_row[i-1].g_col[j].to_below;
        assign result = g_row[i-1].g_col[j].result | own_result;
      end
      if (i == Down - 1) begin : g_bottom
        logic unused_operands;
        assign unused_operands = ^{to_right, to_below};
        assign result_o[j*Width*32+:Width*32] = result;
      end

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
          .a_i(from_left),
          .b_i(from_above),
          .a_o(to_right),
          .b_o(to_below),
          .preload_i(preload_i[j*Width*32+:Width*32]),
          .done_o(own_done),
          .result_o(own_result),
          .sums_o(sums_o[(i*Across+j)*Height*Width*32+:Height*Width*32])
      );
    end
  end

endmodule
