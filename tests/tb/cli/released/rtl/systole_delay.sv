// A chain of registers that moves when the array does. One of no cycles is a wire.
module systole_delay #(
    parameter int Width  = 1,
    parameter int Cycles = 1
) (
    input  logic             clk_i,
    input  logic             rst_ni,
    input  logic             advance_i,
    input  logic [Width-1:0] data_i,
    output logic [Width-1:0] data_o
);

  if (Cycles == 0) begin : g_wire
    logic unused_controls;
    assign unused_controls = clk_i ^ rst_ni ^ advance_i;
    assign data_o = data_i;
  end else begin : g_chain
    logic [Cycles*Width-1:0] stages_d, stages_q;
    assign {data_o, stages_d} = {stages_q, data_i};

    always_ff @(posedge clk_i) begin
      if (!rst_ni) stages_q <= '0;
      else if (advance_i) stages_q <= stages_d;
    end
  end

endmodule
