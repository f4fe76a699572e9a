// A register on a valid/ready channel: a cycle later, at the full rate, with no path through it.
module systole_skid #(
    parameter int Bits = 8
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic            in_valid_i,
    output logic            in_ready_o,
    input  logic [Bits-1:0] in_i,

    output logic            out_valid_o,
    input  logic            out_ready_i,
    output logic [Bits-1:0] out_o
);

  logic has_spare_q;  // What came in the cycle in which the output was refused.
  logic [Bits-1:0] spare_q;

  assign in_ready_o = !has_spare_q;

  always_ff @(posedge clk_i) begin
    if (!out_valid_o || out_ready_i) begin
      if (has_spare_q) out_o <= spare_q;
      else if (in_valid_i) out_o <= in_i;
      out_valid_o <= has_spare_q || in_valid_i;
      has_spare_q <= 1'b0;
    end else if (in_valid_i && !has_spare_q) begin
      spare_q <= in_i;
      has_spare_q <= 1'b1;
    end
    if (!rst_ni) {out_valid_o, has_spare_q} <= '0;
  end

endmodule
