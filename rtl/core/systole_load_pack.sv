// Puts the elements in the low bits of lanes side by side.
module systole_load_pack #(
    parameter int Lanes = 4
) (
    input  logic                valid_i,
    input  logic [         1:0] width_i,
    input  logic [Lanes*32-1:0] lanes_i,
    output logic [Lanes*32-1:0] elements_o  // Those beyond the last lane mean nothing.
);

  always @* begin
    elements_o = lanes_i;
    if (valid_i) begin
      for (int unsigned lane = 0; lane < Lanes; lane++) begin
        if (width_i == 2'd0) elements_o[lane*4+:4] = lanes_i[lane*32+:4];
        if (width_i == 2'd1) elements_o[lane*8+:8] = lanes_i[lane*32+:8];
        if (width_i == 2'd2) elements_o[lane*16+:16] = lanes_i[lane*32+:16];
      end
    end
  end

endmodule
