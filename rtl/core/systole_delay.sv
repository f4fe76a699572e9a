// A value with its valid bit, so many cycles later. Only the valid bits are reset.
module systole_delay #(
    parameter int Cycles = 1,
    parameter int Bits = 1
) (
    input  logic            clk_i,
    input  logic            rst_ni,
    input  logic            valid_i,
    input  logic [Bits-1:0] value_i,
    output logic            valid_o,
    output logic [Bits-1:0] value_o
);

  for (genvar stage = 0; stage < Cycles; stage++) begin : g_stage
    logic valid_q;
    logic [Bits-1:0] value_q;
    if (stage == 0) begin : g_first
      always_ff @(posedge clk_i) begin
        valid_q <= valid_i && rst_ni;
        if (valid_i) value_q <= value_i;
      end
    end else begin : g_later
      always_ff @(posedge clk_i) begin
        valid_q <= g_stage[stage-1].valid_q && rst_ni;
        if (g_stage[stage-1].valid_q) value_q <= g_stage[stage-1].value_q;
      end
    end
  end

  assign valid_o = g_stage[Cycles-1].valid_q;
  assign value_o = g_stage[Cycles-1].value_q;

endmodule
