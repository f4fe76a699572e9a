// sum + a * b in FP32 with one rounding, for FP16 and BF16 operands. Subnormals are kept, and there
// is one NaN. It is written as eight steps that hand one record on, so that a register can stand
// between any two. Synthesis keeps only the bits that a later step reads.
package systole_float_pkg;

  // The record, by where each field begins. A package's struct would not suit all tools.
  localparam int X = 0;  // The product's significand, and from `sort` on the greater term's.
  localparam int Y = 32;  // The sum's, and then the lesser term's.
  localparam int XSign = 64, YSign = 65;
  localparam int NoProduct = 66;  // It is zero, or the PE does not multiply.
  localparam int ProductLeads = 67;  // It has the greater exponent.
  localparam int Outcome = 68;  // 2 bits.
  localparam int Left = 70;  // 5 bits: how far X must be shifted to be normal.
  localparam int Right = 75;  // 5 bits: how far Y must be shifted to meet X.
  localparam int Exponent = 80;  // 10 bits: of X, with FP32's bias.
  // Public, since Verilator 5.006 drops the coverage points of a package that keeps no variable.
  localparam int Bits  /*verilator public*/ = 96;

  // Outcomes, which the first step can tell.
  localparam logic [1:0] Rounded = 2'd0;
  localparam logic [1:0] Unchanged = 2'd1;  // The PE does not multiply: even a NaN keeps its bits.
  localparam logic [1:0] Infinite = 2'd2;
  localparam logic [1:0] NotANumber = 2'd3;

  // The stage of each step, a digit each, from the last step to the first. These make the longest
  // stage shortest.
  function automatic logic [31:0] stages_of_steps(input int stages);
    case (stages)
      1: stages_of_steps = 32'h00000000;
      2: stages_of_steps = 32'h11110000;
      3: stages_of_steps = 32'h22211100;
      4: stages_of_steps = 32'h33221100;
      5: stages_of_steps = 32'h44332210;
      6: stages_of_steps = 32'h55432210;
      7: stages_of_steps = 32'h65432210;
      default: stages_of_steps = 32'h76543210;
    endcase
  endfunction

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

  // Takes the operands apart. Both types get FP16's 11-bit significand, and X holds the two.
  function automatic logic [Bits-1:0] unpack(input logic multiplies, input logic is_bf16,
                                             input logic [15:0] a, input logic [15:0] b,
                                             input logic [31:0] sum);
    logic [7:0] a_field, b_field, top_field;
    logic [10:0] x, y;
    logic [9:0] exponent;
    logic [4:0] left;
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
    {outcome, no_product, left} = {Rounded, 1'b0, 5'd0};

    // The operands' leading zeros are counted beside the multiplier, so the product's need not be.
    if (a_field == '0 || b_field == '0) begin
      if (a_field == '0) {a_field[0], x[10]} = 2'b10;
      if (b_field == '0) {b_field[0], y[10]} = 2'b10;
      no_product = a[14:0] == '0 || b[14:0] == '0;
      left = leading_zeros({x, 21'd0}) + leading_zeros({y, 21'd0});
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
    unpack[X+:32] = {5'd0, x, 5'd0, y};
    unpack[Y+:32] = sum;
    unpack[XSign] = p_sign;
    unpack[YSign] = s_sign;
    unpack[NoProduct] = no_product;
    unpack[Outcome+:2] = outcome;
    unpack[Left+:5] = left;
    unpack[Exponent+:10] = 10'(a_field) + 10'(b_field) + exponent;
  endfunction

  // Also compares the exponents. The product's is that of its top bit, from -138 to 384.
  function automatic logic [Bits-1:0] multiply(input logic [Bits-1:0] in);
    logic [9:0] p_exponent, s_exponent, gap;
    logic is_normal;
    is_normal = in[Y+23+:8] != '0;
    s_exponent = {2'b00, in[Y+23+:8] | 8'(!is_normal)};
    p_exponent = in[Exponent+:10] - 10'(in[Left+:5]);
    gap = s_exponent - p_exponent;
    multiply = in;
    multiply[X+:32] = 32'(in[X+16+:11]) * 32'(in[X+:11]);
    multiply[Y+:32] = 32'({is_normal, in[Y+:23]});
    multiply[Exponent+:10] = s_exponent;
    if (gap[9] && !in[NoProduct]) begin
      gap = p_exponent - s_exponent;
      multiply[Exponent+:10] = p_exponent;
      multiply[ProductLeads] = 1'b1;
    end
    multiply[Right+:5] = gap[9:5] != '0 ? '1 : gap[4:0];
  endfunction

  // Normalises the product, to within one place, and puts the term with the greater exponent in X.
  function automatic logic [Bits-1:0] sort(input logic [Bits-1:0] in);
    logic [23:0] product;
    sort = in;
    product = {in[X+:22] << in[Left+:5], 2'b00};
    if (in[NoProduct]) {product, sort[Right+:5]} = '0;
    if (in[ProductLeads]) begin
      sort[X+:32] = 32'(product);
    end else begin
      sort[X+:32] = in[Y+:32];
      sort[Y+:32] = 32'(product);
      sort[XSign] = in[YSign];
      sort[YSign] = in[XSign];
    end
  endfunction

  // Both terms get four more bits, and the lowest keeps whether any one was lost. A difference that
  // has lost bits cancels at most two, which leaves a round bit and a sticky one.
  function automatic logic [Bits-1:0] align(input logic [Bits-1:0] in);
    logic [27:0] lesser;
    logic lost;
    lesser = {in[Y+:24], 4'd0};
    lost = (lesser & ~({28{1'b1}} << in[Right+:5])) != '0;
    align = in;
    align[X+:32] = 32'({in[X+:24], 4'd0});
    align[Y+:32] = {4'd0, lesser >> in[Right+:5] | 28'(lost)};
  endfunction

  // Takes the difference both ways, since the term with the greater exponent may be the smaller.
  function automatic logic [Bits-1:0] add(input logic [Bits-1:0] in);
    logic [28:0] total, forward, backward, difference;
    logic subtracts;
    subtracts = in[XSign] != in[YSign];
    total = in[X+:29] + in[Y+:29];
    forward = in[X+:29] - in[Y+:29];
    backward = in[Y+:29] - in[X+:29];
    difference = forward[28] ? backward : forward;
    add = in;
    add[X+:32] = {3'd0, total & {29{!subtracts}} | difference & {29{subtracts}}};
    // Terms that cancel give +0.
    add[XSign] = in[XSign] & in[YSign] | in[XSign] & backward[28] | in[YSign] & forward[28];
  endfunction

  // The shift stops at the least exponent, which leaves a subnormal.
  function automatic logic [Bits-1:0] count(input logic [Bits-1:0] in);
    count = in;
    count[Left+:5] = leading_zeros({in[X+:29], 3'd0} | 32'h80000000 >> in[Exponent+:9]);
  endfunction

  // The exponent becomes the result's field. The carry's place is one above that of the exponent.
  function automatic logic [Bits-1:0] shift(input logic [Bits-1:0] in);
    logic [28:0] normal;
    normal = in[X+:29] << in[Left+:5];
    shift = in;
    shift[X+:32] = 32'(normal);
    shift[Exponent+:9] = normal[28] ? in[Exponent+:9] + 9'd1 - 9'(in[Left+:5]) : '0;
  endfunction

  // To nearest even. A carry out of the fraction adds itself to the exponent, up to infinity.
  function automatic logic [31:0] round(input logic [Bits-1:0] in);
    logic rounds_up;
    rounds_up = in[X+4] & (in[X+5] | in[X+:4] != '0);
    if (in[Outcome+:2] == NotANumber) round = 32'h7FC00000;
    else if (in[Outcome+:2] == Infinite || (in[Outcome+:2] == Rounded && in[Exponent+:9] >= 9'd255))
      round = {in[XSign], 31'h7F800000};
    else round = {in[XSign], {in[Exponent+:8], in[X+5+:23]} + 31'(rounds_up)};
  endfunction

endpackage
