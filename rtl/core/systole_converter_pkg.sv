// The numbers that the converter's steps hand on, and how they are unpacked and rounded.
//
// A number is significand * 2^(exponent - Bias - 31). Between steps it is normalised, even where FP32
// would have a subnormal, and has been rounded to what FP32 holds. A zero has any exponent, an
// infinity any significand too, and a NaN anything at all.
package systole_converter_pkg;

  // By where each field begins. A package's struct would not suit all tools.
  localparam int Significand = 0;  // 32 bits.
  localparam int Leading = 31;
  localparam int Exponent = 32;  // 10 bits.
  localparam int Infinite = 42, Sign = 43, Nan = 44;
  localparam int Whole = 45;  // An INT32 that stays one, and so keeps all its bits.
  localparam int Bits = 64;  // A simulator reads whole words fastest. Synthesis drops the rest.

  // FP32's and 256, so that no product's exponent is negative.
  localparam logic [9:0] Bias = 10'd383;
  localparam logic [9:0] LeastExponent = Bias - 10'd126, GreatestExponent = Bias + 10'd127;

  localparam int AddCycles = 3, MultiplyCycles = 2, EncodeCycles = 3;
  // The cycle of a step in which each unit takes its value. A load's converter has only the first.
  localparam int FirstScaleAt = 1 + AddCycles;
  localparam int SecondScaleAt = FirstScaleAt + MultiplyCycles;
  localparam int ThirdScaleAt = SecondScaleAt + MultiplyCycles;
  localparam int ShiftAt = ThirdScaleAt + MultiplyCycles;

  // verilator lint_off UNUSEDSIGNAL
  // Each of these two reads only the fields that it needs.
  function automatic logic is_zero(input logic [Bits-1:0] number);
    is_zero = !number[Leading] && !number[Infinite];
  endfunction

  // Orders numbers by their size, but for zeros among themselves.
  function automatic logic [42:0] size_of(input logic [Bits-1:0] number);
    size_of = {number[Infinite], number[Leading], number[Exponent+:10], number[Significand+:31]};
  endfunction
  // verilator lint_on UNUSEDSIGNAL

  // Of an IEEE-style float in the high bits of a word. A subnormal is not yet normalised.
  function automatic logic [Bits-1:0] unpacked(input logic [31:0] word, input int exponent_bits);
    logic [7:0] field, top_field;
    logic [30:0] fraction;
    field = word[30:23] >> 8 - exponent_bits;
    top_field = 8'hFF >> 8 - exponent_bits;
    fraction = word[30:0] << exponent_bits;
    unpacked = '0;
    unpacked[Significand+:32] = {field != '0, fraction};
    unpacked[Exponent+:10] = {2'b00, field | 8'(field == '0)} + (Bias - {3'b000, top_field[7:1]});
    unpacked[Infinite] = field == top_field;
    unpacked[Sign] = word[31];
    unpacked[Nan] = field == top_field && fraction != '0;
  endfunction

  function automatic logic [Bits-1:0] normalised(input logic [Bits-1:0] number,
                                                 input logic [4:0] zeros);
    normalised = number;
    normalised[Significand+:32] = number[Significand+:32] << zeros;
    normalised[Exponent+:10] = number[Exponent+:10] - 10'(zeros);
  endfunction

  // To nearest even, without the low bits that are set in `dropped`. Those may be more than all.
  function automatic logic [Bits-1:0] rounded(input logic [Bits-1:0] number,
                                              input logic [32:0] dropped);
    logic [31:0] significand, half, above;
    logic [9:0] exponent;
    logic rounds_up, carries;
    {exponent, significand} = number[Significand+:42];
    half = dropped[31:0] ^ dropped[32:1];
    rounds_up = (significand & half) != '0 && (significand & (dropped[32:1] | half << 1)) != '0;
    above = (significand | dropped[31:0]) + 32'd1;
    carries = rounds_up && (significand | dropped[31:0]) == '1;
    rounded = number;
    rounded[Significand+:32] = (rounds_up ? above | {carries, 31'd0} : significand) &
        (~dropped[31:0] | {carries, 31'd0});
    if (carries) rounded[Exponent+:10] = exponent + 10'd1;
    if (number[Leading] && (exponent > GreatestExponent || (exponent == GreatestExponent && carries)))
      rounded[Infinite] = 1'b1;
  endfunction

endpackage
