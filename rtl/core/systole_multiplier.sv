// a * b + c, unsigned and whole, MultiplyCycles later. It takes new factors in every cycle.
module systole_multiplier #(
    parameter int ABits = 32,  // Multiples of 16, up to 64 and 32.
    parameter int BBits = 32
) (
    input  logic                   clk_i,
    input  logic [      ABits-1:0] a_i,
    input  logic [      BBits-1:0] b_i,
    input  logic [      ABits-1:0] c_i,
    output logic [ABits+BBits-1:0] result_o
);

  localparam int Bits = ABits + BBits;
  localparam int Digits = ABits / 16;

  logic [Digits*BBits*2-1:0] products_q;  // Of 16 bits each: those of a digit of a are together.
  logic [ABits-1:0] c_q;
  logic [Bits-1:0] sum, carries, term, sum_q, carries_q;

  always @* begin
    sum = Bits'(c_q);
    carries = '0;
    for (int i = 0; i < Digits; i++) begin
      for (int j = 0; j < BBits / 16; j++) begin
        term = Bits'(products_q[(i*BBits/16+j)*32+:32]) << 16 * (i + j);
        {sum, carries} = {sum ^ carries ^ term, (sum & carries | (sum | carries) & term) << 1};
      end
    end
  end

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < Digits; i++)
      for (int j = 0; j < BBits / 16; j++)
        products_q[(i*BBits/16+j)*32+:32] <= 32'(a_i[i*16+:16]) * 32'(b_i[j*16+:16]);
    c_q <= c_i;
    sum_q <= sum;
    carries_q <= carries;
    result_o <= sum_q + carries_q;
  end

endmodule
