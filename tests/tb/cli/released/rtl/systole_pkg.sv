// Operand types and the arithmetic of one PE.
package systole_pkg;

  // The codes that descriptors carry.
  localparam logic [1:0] Int8 = 2'd0;
  localparam logic [1:0] Fp16 = 2'd1;
  localparam logic [1:0] Bf16 = 2'd2;

  localparam logic [31:0] Nan = 32'h7FC00000;
  localparam logic [30:0] Infinity = 31'h7F800000;

  // A significand in the adder: a carry, FP32's 24 bits, then guard, round and sticky.
  // Public, since Verilator 5.006 drops the coverage points of a package that keeps no variable.
  localparam int AddBits  /*verilator public*/ = 28;

  // sum + a * b, signed, wrapping.
  function automatic logic [31:0] int_mac(input logic [7:0] a, input logic [7:0] b,
                                          input logic [31:0] sum);
    logic signed [15:0] product;
    product = $signed(a) * $signed(b);
    int_mac = sum + {{16{product[15]}}, product};
  endfunction

  // Takes the magnitude of an FP16 or BF16 apart, into {is infinite, is NaN, exponent, significand}.
  // Both get BF16's 8-bit exponent with its bias of 127, and FP16's 11-bit significand.
  function automatic logic [20:0] unpack(input logic is_bf16, input logic [14:0] magnitude);
    logic [7:0] field, exponent;
    logic [9:0] fraction;
    logic is_normal, is_special;
    field = is_bf16 ? magnitude[14:7] : {3'b000, magnitude[14:10]};
    fraction = is_bf16 ? {magnitude[6:0], 3'b000} : magnitude[9:0];
    is_normal = field != 8'd0;
    is_special = field == (is_bf16 ? 8'd255 : 8'd31);
    exponent = (is_normal ? field : 8'd1) + (is_bf16 ? 8'd0 : 8'd112);
    unpack = {
      is_special && fraction == '0, is_special && fraction != '0, exponent, is_normal, fraction
    };
  endfunction

  // How far to shift left to bring the leading one to the top, but no further than `most`.
  function automatic logic [4:0] leading_zeros(input logic [AddBits-1:0] value,
                                               input logic [9:0] most);
    logic [4:0] count, trial;
    count = '0;
    for (int place = 4; place >= 0; place--) begin
      trial = count | 5'(1 << place);
      if ((value & ~({AddBits{1'b1}} >> trial)) == '0 && 10'(trial) <= most) count = trial;
    end
    leading_zeros = count;
  endfunction

  // Shifts right, and keeps in the lowest bit whether any one was lost.
  function automatic logic [AddBits-1:0] align(input logic [AddBits-1:0] value,
                                               input logic [9:0] distance);
    logic lost;
    lost  = (value & ~({AddBits{1'b1}} << distance)) != '0;
    align = (value >> distance) | AddBits'(lost);
  endfunction

  // The magnitude of an FP32, to nearest even, from a non-zero sum whose hidden bit has `exponent`.
  function automatic logic [30:0] round(input logic [AddBits-1:0] sum, input logic [9:0] exponent);
    logic [4:0] shift;
    logic [AddBits-1:0] normal;
    logic rounds_up;
    logic [32:0] result;
    // The shift stops at the least exponent, which leaves a subnormal.
    shift = leading_zeros(sum, exponent);
    normal = sum << shift;
    rounds_up = normal[3] && (normal[4] || normal[2:0] != '0);
    // The leading one, and any carry from rounding, add themselves to the exponent field.
    result = {exponent - 10'(shift), 23'd0} + 33'(normal[27:4]) + 33'(rounds_up);
    round = result > 33'(Infinity) ? Infinity : result[30:0];
  endfunction

  // sum + a * b in FP32 with one rounding. Subnormals are kept, and there is one NaN.
  function automatic logic [31:0] float_mac(input logic is_bf16, input logic [15:0] a,
                                            input logic [15:0] b, input logic [31:0] sum);
    // One copy of this code then serves all PEs, which keeps the build of a large array short.
    /*verilator no_inline_task*/
    logic a_inf, a_nan, b_inf, b_nan, p_inf, s_inf, s_nan, p_sign, subtracts, sign;
    logic [7:0] a_exponent, b_exponent;
    logic [10:0] a_significand, b_significand;
    logic [21:0] product;
    logic [4:0] p_shift;
    // FP32's bias. A BF16 product's runs from -146 to 382.
    logic signed [9:0] p_exponent, s_exponent, exponent;
    logic [AddBits-1:0] p, s, total;

    // The exact product, normalised so that its leading one lies where the sum's hidden bit does.
    {a_inf, a_nan, a_exponent, a_significand} = unpack(is_bf16, a[14:0]);
    {b_inf, b_nan, b_exponent, b_significand} = unpack(is_bf16, b[14:0]);
    product = a_significand * b_significand;
    p_shift = leading_zeros({product, 6'd0}, '1);
    p = {1'b0, product << p_shift, 5'd0};
    p_exponent = 10'(a_exponent) + 10'(b_exponent) - 10'd126 - 10'(p_shift);
    p_sign = a[15] ^ b[15];
    p_inf = a_inf || b_inf;

    s = {1'b0, sum[30:23] != '0, sum[22:0], 3'd0};
    s_exponent = sum[30:23] != '0 ? 10'(sum[30:23]) : 10'd1;
    s_inf = sum[30:0] == Infinity;
    s_nan = sum[30:0] > Infinity;

    // Only the term with the lesser exponent loses bits, and then at most one leading bit cancels,
    // or the result is subnormal. So three extra bits decide the rounding.
    if (product != '0 && p_exponent > s_exponent) begin
      exponent = p_exponent;
      s = align(s, p_exponent - s_exponent);
    end else begin
      exponent = s_exponent;
      p = align(p, s_exponent - p_exponent);
    end
    subtracts = p_sign != sum[31];
    sign = p > s ? p_sign : sum[31];
    total = subtracts ? (p > s ? p - s : s - p) : p + s;

    if (a_nan || b_nan || s_nan || (p_inf && (product == '0 || (s_inf && subtracts)))) begin
      float_mac = Nan;
    end else if (p_inf) begin
      float_mac = {p_sign, Infinity};
    end else if (s_inf) begin
      float_mac = sum;
    end else if (total == '0) begin
      float_mac = {p_sign && sum[31], 31'd0};
    end else begin
      float_mac = {sign, round(total, exponent)};
    end
  endfunction

endpackage
