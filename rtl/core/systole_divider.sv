// Divides 32 bits, two a cycle. The results are there DivideCycles after the start, and stay until
// the next. They mean nothing for a divisor of 0.
module systole_divider (
    input  logic        clk_i,
    input  logic        start_i,
    input  logic [31:0] dividend_i,
    input  logic [31:0] divisor_i,
    output logic [31:0] quotient_o,
    output logic [31:0] remainder_o
);

  logic [4:0] steps_left_q;
  logic [33:0] once_q, thrice_q;  // The divisor.
  logic [33:0] partial;
  logic [34:0] less_one, less_two, less_three;  // The top bit is the borrow.

  // The quotient's bits move in below those of the dividend.
  assign partial = {remainder_o, quotient_o[31:30]};
  assign less_one = {1'b0, partial} - {1'b0, once_q};
  assign less_two = {1'b0, partial} - {once_q, 1'b0};
  assign less_three = {1'b0, partial} - {1'b0, thrice_q};

  always_ff @(posedge clk_i) begin
    if (start_i) begin
      steps_left_q <= 5'd16;
      once_q <= 34'(divisor_i);
      thrice_q <= 34'(divisor_i) + (34'(divisor_i) << 1);
      {remainder_o, quotient_o} <= 64'(dividend_i);
    end else if (steps_left_q != '0) begin
      steps_left_q <= steps_left_q - 1'b1;
      if (!less_three[34]) {remainder_o, quotient_o} <= {32'(less_three), quotient_o[29:0], 2'd3};
      else if (!less_two[34]) {remainder_o, quotient_o} <= {32'(less_two), quotient_o[29:0], 2'd2};
      else if (!less_one[34]) {remainder_o, quotient_o} <= {32'(less_one), quotient_o[29:0], 2'd1};
      else {remainder_o, quotient_o} <= {32'(partial), quotient_o[29:0], 2'd0};
    end
  end

endmodule
