// FP32 additions, in AddCycles. The terms may be subnormals of one type that are not yet normalised.
module systole_converter_adder #(
    parameter int Lanes = 1
) (
    input logic clk_i,
    input logic rst_ni,

    input logic [                            Lanes-1:0] valid_i,
    input logic [Lanes*systole_converter_pkg::Bits-1:0] values_i,
    input logic                                         adds_i,    // Or the values are only normalised.
    input logic [Lanes*systole_converter_pkg::Bits-1:0] addends_i,

    output logic [                            Lanes-1:0] valid_o,
    output logic [Lanes*systole_converter_pkg::Bits-1:0] sums_o
);

  localparam int Bits = systole_converter_pkg::Bits;
  localparam int Significand = systole_converter_pkg::Significand;
  localparam int Exponent = systole_converter_pkg::Exponent;
  localparam int Infinite = systole_converter_pkg::Infinite, Nan = systole_converter_pkg::Nan;
  localparam int Sign = systole_converter_pkg::Sign;
  // What a step leaves for the next, in a number's spare bits.
  localparam int Subtracts = Bits - 1, Zeros = Bits - 5;

  logic [Lanes-1:0] aligned_valid_q, added_valid_q;
  logic [Lanes*Bits-1:0] greater_q, total_q;
  logic [Lanes*32-1:0] lesser_q;

  // Shifts right, and keeps in the lowest bit whether any one was lost.
  function automatic logic [31:0] aligned(input logic [31:0] significand, input logic [9:0] places);
    if (places[9:5] != '0) aligned = 32'(significand != '0);
    else aligned = significand >> places[4:0] | 32'((significand & ~({32{1'b1}} << places[4:0])) != '0);
  endfunction

  always_ff @(posedge clk_i) begin
    aligned_valid_q <= rst_ni ? valid_i : '0;
    added_valid_q <= rst_ni ? aligned_valid_q : '0;
    valid_o <= rst_ni ? added_valid_q : '0;
  end

  always_ff @(posedge clk_i) begin : align
    logic [Bits-1:0] a, b, greater;
    logic [9:0] a_lead, b_lead;
    logic [31:0] lesser;
    logic swaps;
    if (valid_i != '0) begin
      for (int unsigned lane = 0; lane < Lanes; lane++) begin
        if (valid_i[lane]) begin
          a = values_i[lane*Bits+:Bits];
          {greater, lesser} = {a, 32'd0};
          greater[Subtracts] = 1'b0;
          if (adds_i) begin
            b = addends_i[lane*Bits+:Bits];
            a_lead = a[Exponent+:10] - b[Exponent+:10];
            b_lead = b[Exponent+:10] - a[Exponent+:10];
            swaps = systole_converter_pkg::size_of(b) > systole_converter_pkg::size_of(a);
            if (swaps) greater = b;
            lesser = aligned(swaps ? a[Significand+:32] : b[Significand+:32], swaps ? b_lead : a_lead);
            greater[Subtracts] = a[Sign] != b[Sign];
            greater[Nan] = a[Nan] || b[Nan] || (a[Infinite] && b[Infinite] && a[Sign] != b[Sign]);
          end
          greater_q[lane*Bits+:Bits] <= greater;
          lesser_q[lane*32+:32] <= lesser;
        end
      end
    end
  end

  always_ff @(posedge clk_i) begin : add
    logic [Bits-1:0] total;
    logic [31:0] greater, lesser;
    logic [32:0] sum;
    if (aligned_valid_q != '0) begin
      for (int unsigned lane = 0; lane < Lanes; lane++) begin
        if (aligned_valid_q[lane]) begin
          total = greater_q[lane*Bits+:Bits];
          greater = total[Significand+:32];
          lesser = lesser_q[lane*32+:32];
          if (total[Subtracts]) begin
            total[Significand+:32] = greater - lesser;
            if (greater == lesser && !total[Infinite]) total[Sign] = 1'b0;
            total[Zeros+:5] = systole_float_pkg::leading_zeros(total[Significand+:32]);
          end else begin
            // A sum has leading zeros only if both terms have.
            sum = 33'(greater) + 33'(lesser);
            total[Significand+:32] = sum[32] ? sum[32:1] | 32'(sum[0]) : sum[31:0];
            if (sum[32]) total[Exponent+:10] = total[Exponent+:10] + 10'd1;
            total[Zeros+:5] = greater[31] ? '0 : systole_float_pkg::leading_zeros(sum[31:0]);
          end
          total_q[lane*Bits+:Bits] <= total;
        end
      end
    end
  end

  // A sum that is subnormal is exact, so no more than a normal one's bits are ever dropped.
  always_ff @(posedge clk_i) begin : round
    logic [Bits-1:0] total;
    if (added_valid_q != '0) begin
      for (int unsigned lane = 0; lane < Lanes; lane++) begin
        if (added_valid_q[lane]) begin
          total = total_q[lane*Bits+:Bits];
          total = systole_converter_pkg::normalised(total, total[Zeros+:5]);
          total[Zeros+:5] = '0;
          if (!total[systole_converter_pkg::Whole])
            total = systole_converter_pkg::rounded(total, 33'hFF);
          sums_o[lane*Bits+:Bits] <= total;
        end
      end
    end
  end

endmodule
