// A chain of registers. One of no cycles is a wire.
module systole_mma_delay #(
    parameter int Width  = 1,
    parameter int Cycles = 1
) (
    input  logic             clk_i,
    input  logic [Width-1:0] data_i,
    output logic [Width-1:0] data_o
);

  if (Cycles == 0) begin : g_wire
    logic unused_clock;
    assign unused_clock = clk_i;
    assign data_o = data_i;
  end else if (Cycles == 1) begin : g_register
    always_ff @(posedge clk_i) data_o <= data_i;
  end else begin : g_chain
    logic [(Cycles-1)*Width-1:0] chain_q;
    always_ff @(posedge clk_i) {data_o, chain_q} <= {chain_q, data_i};
  end

endmodule
