// Divides, two bits a cycle. The results are there Bits / 2 + 1 cycles after the start, which for
// 32 bits is DivideCycles, and stay until the next. They mean nothing for a divisor of 0.
module systole_divider #(
    parameter int Bits = 32  // Even, and below 64.
) (
    input  logic            clk_i,
    input  logic            start_i,
    input  logic [Bits-1:0] dividend_i,
    input  logic [    31:0] divisor_i,
    output logic [Bits-1:0] quotient_o,
    output logic [    31:0] remainder_o
);

  logic [4:0] steps_left_q;
  logic [33:0] once_q, thrice_q;  // The divisor.
  logic [33:0] partial;
  // verilator lint_off UNUSEDSIGNAL
  logic [34:0] less_one, less_two, less_three;  // The top bit is the borrow, and 32 bits remain.
  // verilator lint_on UNUSEDSIGNAL

  // The quotient's bits move in below those of the dividend.
  assign partial = {remainder_o, quotient_o[Bits-1-:2]};
  assign less_one = {1'b0, partial} - {1'b0, once_q};
  assign less_two = {1'b0, partial} - {once_q, 1'b0};
  assign less_three = {1'b0, partial} - {1'b0, thrice_q};

  always_ff @(posedge clk_i) begin
    if (start_i) begin
      steps_left_q <= 5'(Bits / 2);
      once_q <= 34'(divisor_i);
      thrice_q <= 34'(divisor_i) + (34'(divisor_i) << 1);
      remainder_o <= '0;
      quotient_o <= dividend_i;
    end else if (steps_left_q != '0) begin
      steps_left_q <= steps_left_q - 1'b1;
      quotient_o <= quotient_o << 2;
      if (!less_three[34]) {remainder_o, quotient_o[1:0]} <= {32'(less_three), 2'd3};
      else if (!less_two[34]) {remainder_o, quotient_o[1:0]} <= {32'(less_two), 2'd2};
      else if (!less_one[34]) {remainder_o, quotient_o[1:0]} <= {32'(less_one), 2'd1};
      else remainder_o <= 32'(partial);
    end
  end

endmodule
