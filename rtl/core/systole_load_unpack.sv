// Deals elements that lie side by side to the low bits of lanes. Their other bits mean nothing.
module systole_load_unpack #(
    parameter int Lanes = 4
) (
    input  logic                valid_i,
    input  logic [         1:0] width_i,
    input  logic                is_odd_i,    // The first is the second nibble.
    input  logic                repeats_i,   // Every lane gets the first.
    input  logic [Lanes*32-1:0] elements_i,
    output logic [Lanes*32-1:0] lanes_o
);

  always @* begin
    lanes_o = elements_i;
    if (valid_i) begin
      for (int unsigned lane = 0; lane < Lanes; lane++) begin
        if (width_i == 2'd0)
          lanes_o[lane*32+:4] = is_odd_i ? elements_i[lane*4+4+:4] : elements_i[lane*4+:4];
        if (width_i == 2'd1) lanes_o[lane*32+:8] = elements_i[lane*8+:8];
        if (width_i == 2'd2) lanes_o[lane*32+:16] = elements_i[lane*16+:16];
        if (repeats_i)
          lanes_o[lane*32+:32] = {elements_i[31:4], is_odd_i ? elements_i[7:4] : elements_i[3:0]};
      end
    end
  end

endmodule
