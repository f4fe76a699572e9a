// sum + a * b in FP32 with one rounding, for FP16 and BF16 operands. Subnormals are kept, and there
// is one NaN. It is written as eight steps that hand one record on, so that a register can stand
// between any two. Synthesis keeps only the bits that a later step reads.
package systole_float_pkg;

  // The record, by where each field begins. A package's struct would not suit all tools.
  localparam int P = 0;  // The product's significand, and from `add` on the total's.
  localparam int S = 32;  // The sum's.
  localparam int PSign = 64, SSign = 65;
  localparam int NoProduct = 66;  // It is zero, or the PE does not multiply.
  localparam int Outcome = 67;  // 2 bits.
  localparam int PShift = 69;  // 6 bits: how far the next shift moves P.
  localparam int SShift = 75;  // 5 bits.
  localparam int Exponent = 80;  // 10 bits, with FP32's bias: the product's, and then the total's.
  // Public, since Verilator 5.006 drops the coverage points of a package that keeps no variable.
  localparam int Bits  /*verilator public*/ = 96;

  // Outcomes, which the first step can tell.
  localparam logic [1:0] Rounded = 2'd0;
  localparam logic [1:0] Unchanged = 2'd1;  // The PE does not multiply: even a NaN keeps its bits.
  localparam logic [1:0] Infinite = 2'd2;
  localparam logic [1:0] NotANumber = 2'd3;

  // The stage of each step, a digit each, from the last step to the first. These make the longest
  // stage shortest.
  // Coverage waiver: it runs as the design is elaborated, when nothing is counted.
  // verilator coverage_off
  function automatic logic [31:0] stages_of_steps(input int stages);
    case (stages)
      1: stages_of_steps = 32'h00000000;
      2: stages_of_steps = 32'h11110000;
      3: stages_of_steps = 32'h22211000;
      4: stages_of_steps = 32'h33322110;
      5: stages_of_steps = 32'h44322110;
      6: stages_of_steps = 32'h55432110;
      7: stages_of_steps = 32'h65432110;
      default: stages_of_steps = 32'h76543210;
    endcase
  endfunction
  // verilator coverage_on

  // Of a value that is not zero. One shallow tree finds the leading one, and another its place.
  function automatic logic [4:0] leading_zeros(input logic [31:0] value);
    logic [31:0] below, leading;
    below = value | value >> 1;
    below = below | below >> 2;
    below = below | below >> 4;
    below = below | below >> 8;
    below = below | below >> 16;
    leading = value & ~(below >> 1);
    leading_zeros = {
      |(leading & 32'h0000FFFF),
      |(leading & 32'h00FF00FF),
      |(leading & 32'h0F0F0F0F),
      |(leading & 32'h33333333),
      |(leading & 32'h55555555)
    };
  endfunction

  // Takes the operands apart. Both types get FP16's 11-bit significand, and P holds the two.
  function automatic logic [Bits-1:0] unpack(input logic multiplies, input logic is_bf16,
                                             input logic [15:0] a, input logic [15:0] b,
                                             input logic [31:0] sum);
    logic [7:0] a_field, b_field, top_field;
    logic [10:0] x, y;
    logic [9:0] exponent;
    logic [4:0] zeros;
    logic [1:0] outcome;
    logic p_special, s_special, no_product, p_sign, s_sign, has_nan;
    if (is_bf16) begin
      {a_field, b_field, top_field} = {a[14:7], b[14:7], 8'd255};
      {x, y} = {1'b1, a[6:0], 3'b000, 1'b1, b[6:0], 3'b000};
      exponent = -10'd126;
    end else begin
      {a_field, b_field, top_field} = {3'b000, a[14:10], 3'b000, b[14:10], 8'd31};
      {x, y} = {1'b1, a[9:0], 1'b1, b[9:0]};
      exponent = 10'd98;
    end
    p_special = a_field == top_field || b_field == top_field;
    s_special = sum[30:23] == '1;
    {p_sign, s_sign} = {a[15] ^ b[15], sum[31]};
    {outcome, no_product, zeros} = {Rounded, 1'b0, 5'd0};

    // The operands' leading zeros are counted beside the multiplier, so the product's need not be.
    if (a_field == '0 || b_field == '0) begin
      if (a_field == '0) {a_field[0], x[10]} = 2'b10;
      if (b_field == '0) {b_field[0], y[10]} = 2'b10;
      no_product = a[14:0] == '0 || b[14:0] == '0;
      zeros = leading_zeros({x, 21'd0}) + leading_zeros({y, 21'd0});
    end

    // Where the sum decides the result, or an infinite product does, both terms get that sign.
    if (!multiplies) begin
      {outcome, no_product, p_sign} = {Unchanged, 1'b1, s_sign};
    end else if (p_special || s_special) begin
      has_nan = (a_field == top_field && x[9:0] != '0) || (b_field == top_field && y[9:0] != '0) ||
          (s_special && sum[22:0] != '0);
      if (p_special && (no_product || (s_special && p_sign != s_sign))) has_nan = 1'b1;
      outcome = has_nan ? NotANumber : Infinite;
      if (s_special) p_sign = s_sign;
      else s_sign = p_sign;
    end

    unpack = '0;
    unpack[P+:32] = {16'(x), 16'(y)};
    unpack[S+:32] = sum;
    unpack[PSign] = p_sign;
    unpack[SSign] = s_sign;
    unpack[NoProduct] = no_product;
    unpack[Outcome+:2] = outcome;
    unpack[PShift+:5] = zeros;
    unpack[Exponent+:10] = 10'(a_field) + 10'(b_field) + exponent;
  endfunction

  function automatic logic [Bits-1:0] multiply(input logic [Bits-1:0] in);
    multiply = in;
    multiply[P+:32] = 32'(in[P+16+:11]) * 32'(in[P+:11]);
  endfunction

  // Finds the greater exponent, and the shifts that bring both terms to it. The product's is that of
  // its top bit once its operands' leading zeros are gone, from -138 to 384.
  function automatic logic [Bits-1:0] compare(input logic [Bits-1:0] in);
    logic [9:0] p_exponent, s_exponent, lead, p_shift;
    logic is_normal;
    is_normal = in[S+23+:8] != '0;
    s_exponent = {2'b00, in[S+23+:8] | 8'(!is_normal)};
    p_exponent = in[Exponent+:10] - 10'(in[PShift+:5]);
    lead = p_exponent - s_exponent;
    p_shift = s_exponent - in[Exponent+:10] + 10'd21;
    compare = in;
    compare[S+:32] = 32'({is_normal, in[S+:23]});
    if (lead[9] || in[NoProduct]) begin
      compare[Exponent+:10] = s_exponent;
      compare[PShift+:6] = p_shift[9:6] != '0 ? '1 : p_shift[5:0];
    end else begin
      compare[Exponent+:10] = p_exponent;
      compare[PShift+:6] = 6'd21 - 6'(in[PShift+:5]);
      compare[SShift+:5] = lead[8:5] != '0 ? '1 : lead[4:0];
    end
  endfunction

  // Shifts right, and keeps in the lowest bit whether any one was lost.
  function automatic logic [27:0] shift_right(input logic [48:0] value, input logic [5:0] places);
    logic lost;
    lost = (value & ~({49{1'b1}} << places)) != '0;
    shift_right = 28'(value >> places) | 28'(lost);
  endfunction

  // Both terms get FP32's 24 bits and four more. The product may still have one leading zero, so a
  // difference that has lost bits cancels at most two. That leaves a round bit and a sticky one.
  function automatic logic [Bits-1:0] align(input logic [Bits-1:0] in);
    align = in;
    align[P+:32] = in[NoProduct] ? '0 : 32'(shift_right({in[P+:22], 27'd0}, in[PShift+:6]));
    align[S+:32] = 32'(shift_right({21'd0, in[S+:24], 4'd0}, {1'b0, in[SShift+:5]}));
  endfunction

  // Takes the difference both ways, since the term with the greater exponent may be the smaller.
  function automatic logic [Bits-1:0] add(input logic [Bits-1:0] in);
    logic [28:0] total, forward, backward, difference;
    logic subtracts;
    subtracts = in[PSign] != in[SSign];
    total = in[P+:29] + in[S+:29];
    forward = in[P+:29] - in[S+:29];
    backward = in[S+:29] - in[P+:29];
    difference = forward[28] ? backward : forward;
    add = in;
    add[P+:29] = total & {29{!subtracts}} | difference & {29{subtracts}};
    // Terms that cancel give +0.
    add[PSign] = in[PSign] & in[SSign] | in[PSign] & backward[28] | in[SSign] & forward[28];
  endfunction

  // The shift stops at the least exponent, which leaves a subnormal.
  function automatic logic [Bits-1:0] count(input logic [Bits-1:0] in);
    logic [31:0] total;
    total = {in[P+:29], 3'd0} | 32'h80000000 >> in[Exponent+:9];
    count = in;
    // The usual counts apart, which spares a simulator the trees.
    if (total[31:29] != '0) count[PShift+:5] = {3'd0, !total[31] & !total[30], !total[31] & total[30]};
    else count[PShift+:5] = leading_zeros(total);
  endfunction

  // The exponent becomes the result's field. The carry's place is one above that of the exponent.
  function automatic logic [Bits-1:0] shift(input logic [Bits-1:0] in);
    logic [28:0] normal;
    normal = in[P+:29] << in[PShift+:5];
    shift = in;
    shift[P+:32] = 32'(normal);
    shift[Exponent+:9] = normal[28] ? in[Exponent+:9] + 9'd1 - 9'(in[PShift+:5]) : '0;
  endfunction

  // To nearest even. A carry out of the fraction adds itself to the exponent, up to infinity.
  function automatic logic [31:0] round(input logic [Bits-1:0] in);
    logic rounds_up;
    rounds_up = in[P+4] & (in[P+5] | in[P+:4] != '0);
    if (in[Outcome+:2] == NotANumber) round = 32'h7FC00000;
    else if (in[Outcome+:2] == Infinite || (in[Outcome+:2] == Rounded && in[Exponent+:9] >= 9'd255))
      round = {in[PSign], 31'h7F800000};
    else round = {in[PSign], {in[Exponent+:8], in[P+5+:23]} + 31'(rounds_up)};
  endfunction

endpackage
