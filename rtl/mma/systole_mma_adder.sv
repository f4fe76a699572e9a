// Adds a block of terms to the FP32 c in each lane: aligns all to the largest exponent, cuts them,
// adds them exactly and rounds once.
//
// A term is {sign, exponent, significand}. Its exponent has the usual bias for its width, and is 0
// only in a zero. Its significand has two bits before the point, and need not be normalised.
// A block is {infinities, the largest exponent, terms}. The two bits of `infinities` say that a
// term is plus and that one is minus infinity, so NaN sets both.
//
// verilator lint_off WIDTHCONCAT
module systole_mma_adder #(
    parameter int Lanes = 1,
    parameter int Terms = 1,
    parameter int ExponentBits = 9,
    parameter int FractionBits = 20,
    parameter int KeptBits = 25,
    parameter int ResultBits = 23,
    parameter int NegatedEmin = 126,  // No less.
    parameter int RoundsToNearest = 0,
    // For one term: what is cut leaves a sticky bit, and zeros have signs.
    parameter int Ieee = 0,
    parameter logic [31:0] Nan = 32'h7FFFFFFF,
    parameter int PassesOn = 0,  // A lane that is not valid gives its c, and not 0.
    parameter int Cuts = 0,  // Bit i: step i ends in a register.
    localparam int TermBits = 1 + ExponentBits + FractionBits + 2,
    localparam int BlockBits = 2 + ExponentBits + Terms * TermBits
) (
    input  logic                       clk_i,
    input  logic [          Lanes-1:0] valid_i,
    input  logic [Lanes*BlockBits-1:0] block_i,
    input  logic [       Lanes*32-1:0] c_i,
    output logic [       Lanes*32-1:0] d_o
);

  // Exponents here have nine bits and a bias of 255.
  localparam logic [8:0] TermRebias = 9'(256 - 2 ** (ExponentBits - 1));
  localparam logic [8:0] Emin = 9'(255 - NegatedEmin);
  localparam int SubnormalExponent = 255 - 126;
  localparam logic [30:0] Infinity = 31'h7F800000;

  localparam int CutBits = 2 + KeptBits;
  // How far above the point a sum's top bit lies: far enough for the carries, and for a sum at Emin
  // to reach the subnormals' exponent, so that no sum is ever shifted right.
  localparam int CarryBits = 1 + $clog2(Terms + 1);
  localparam int TopBit = CarryBits > NegatedEmin - 126 ? CarryBits : NegatedEmin - 126;
  localparam int SumBits = 1 + TopBit + 1 + KeptBits;
  localparam int GroupTerms = 9;  // As many as one step can add.
  localparam int Groups = (Terms + GroupTerms) / GroupTerms;

  // What each step hands on, behind a head of {infinities, all are negative, exponent}.
  localparam int HeadBits = 2 + 1 + 9;
  localparam int AlignedBits = HeadBits + (Terms + 1) * (1 + CutBits);
  localparam int GatheredBits = HeadBits + Groups * SumBits;
  localparam int TotalBits = HeadBits + SumBits;
  localparam int CountedBits = 2 + 1 + 9 + 6 + SumBits - 1;

  localparam int AlignCycles = Cuts % 2;
  localparam int GatherCycles = Cuts / 2 % 2;
  localparam int TotalCycles = Groups > 1 ? Cuts / 4 % 2 : 0;
  localparam int CountCycles = Cuts / (Groups > 1 ? 8 : 4) % 2;
  localparam int RoundCycles = Cuts / (Groups > 1 ? 16 : 8) % 2;

  // Shifts a term into place, and gives it in ones' complement.
  function automatic logic [CutBits:0] cut(input logic sign, input logic [24:0] significand,
                                           input int fraction_bits, input logic [8:0] distance);
    logic [CutBits-1:0] placed, magnitude;
    logic sticky;
    // By way of a point at bit 62, so that neither distance is ever negative.
    placed = CutBits'(64'(significand) << 62 - fraction_bits >> 62 - KeptBits);
    sticky = Ieee != 0 && (placed & ~({CutBits{1'b1}} << distance)) != '0;
    magnitude = placed >> distance | CutBits'(sticky);
    cut = {sign, magnitude ^ {CutBits{sign}}};
  endfunction

  function automatic logic [AlignedBits-1:0] align(input logic [BlockBits-1:0] block,
                                                   input logic [31:0] c);
    logic [1:0] infinities;
    logic [ExponentBits-1:0] largest, own;
    logic [Terms*TermBits-1:0] terms;
    logic [FractionBits+1:0] significand;
    logic [(Terms+1)*(1+CutBits)-1:0] aligned;
    logic [8:0] c_exponent, term_exponent, exponent;
    logic [7:0] c_field;
    logic [22:0] c_fraction;
    logic sign, c_sign, c_is_normal;
    {infinities, largest, terms} = block;
    {c_sign, c_field, c_fraction} = c;
    if (c_field == '1) infinities = infinities | (c_fraction != '0 ? 2'b11 : {!c_sign, c_sign});

    c_is_normal = c_field != '0;
    if (c_is_normal) c_exponent = 9'(c_field) + 9'd128;
    else c_exponent = c_fraction != '0 ? 9'(SubnormalExponent) : Emin;
    term_exponent = 9'(largest) + TermRebias;
    exponent = largest != '0 && term_exponent > c_exponent ? term_exponent : c_exponent;

    for (int t = 0; t < Terms; t++) begin
      {sign, own, significand} = terms[t*TermBits+:TermBits];
      aligned[t*(1+CutBits)+:1+CutBits] =
          cut(sign, 25'(significand), FractionBits, exponent - (9'(own) + TermRebias));
    end
    aligned[Terms*(1+CutBits)+:1+CutBits] =
        cut(c_sign, {1'b0, c_is_normal, c_fraction}, 23, exponent - c_exponent);
    align = {infinities, Ieee != 0 && sign && c_sign, exponent, aligned};
  endfunction

  // A term's sign is also the one that makes its ones' complement a two's.
  function automatic logic [GatheredBits-1:0] gather(input logic [AlignedBits-1:0] aligned);
    logic [HeadBits-1:0] head;
    logic [AlignedBits-HeadBits-1:0] terms;
    logic [Groups*SumBits-1:0] sums;
    logic [SumBits-1:0] sum;
    logic [CutBits-1:0] bits;
    logic sign;
    {head, terms} = aligned;
    for (int group = 0; group < Groups; group++) begin
      sum = '0;
      for (int t = group * GroupTerms; t < (group + 1) * GroupTerms && t <= Terms; t++) begin
        {sign, bits} = terms[t*(1+CutBits)+:1+CutBits];
        sum = sum + SumBits'($signed({sign, bits})) + SumBits'(sign);
      end
      sums[group*SumBits+:SumBits] = sum;
    end
    gather = {head, sums};
  endfunction

  function automatic logic [TotalBits-1:0] total(input logic [GatheredBits-1:0] gathered);
    logic [HeadBits-1:0] head;
    logic [Groups*SumBits-1:0] sums;
    logic [SumBits-1:0] sum;
    {head, sums} = gathered;
    sum = '0;
    for (int group = 0; group < Groups; group++) sum = sum + sums[group*SumBits+:SumBits];
    total = {head, sum};
  endfunction

  // Isolates the leading one and encodes its place, both in logarithmic depth.
  function automatic logic [5:0] leading_zeros(input logic [63:0] value);
    logic [63:0] smeared, one;
    smeared = value;
    for (int level = 0; level < 6; level++) smeared = smeared | smeared >> (1 << level);
    one = smeared & ~(smeared >> 1);
    leading_zeros = {
      |(one & {1{64'h00000000FFFFFFFF}}),
      |(one & {2{32'h0000FFFF}}),
      |(one & {4{16'h00FF}}),
      |(one & {8{8'h0F}}),
      |(one & {16{4'h3}}),
      |(one & {32{2'h1}})
    };
  endfunction

  // Gives {infinities, sign, room, shift, magnitude}. A shift by `room` reaches the subnormals'
  // exponent, so ones are planted from there on to stop the count.
  function automatic logic [CountedBits-1:0] count(input logic [TotalBits-1:0] summed);
    logic [1:0] infinities;
    logic all_are_negative, is_negative;
    logic [8:0] exponent, room;
    logic [SumBits-2:0] bits, magnitude, stopped;
    {infinities, all_are_negative, exponent, is_negative, bits} = summed;
    magnitude = is_negative ? -bits : bits;
    room = exponent - 9'(SubnormalExponent - TopBit);
    stopped = magnitude | {SumBits - 1{1'b1}} >> room;
    count = {
      infinities,
      is_negative || all_are_negative,
      room,
      leading_zeros(64'(stopped) << 65 - SumBits),
      magnitude
    };
  endfunction

  function automatic logic [31:0] round(input logic [CountedBits-1:0] counted);
    logic [1:0] infinities;
    logic sign, is_normal, half, rounds_up;
    logic [8:0] room, field;
    logic [5:0] shift;
    logic [SumBits-2:0] magnitude;
    logic [ResultBits-1:0] fraction;
    logic [61-ResultBits:0] rest;
    logic [30:0] rounded;
    {infinities, sign, room, shift, magnitude} = counted;
    {is_normal, fraction, half, rest} = {magnitude << shift, {65 - SumBits{1'b0}}};
    field = is_normal ? room - 9'(shift) + 9'd1 : '0;
    rounds_up = RoundsToNearest != 0 && half && (1'(fraction) || rest != '0);
    // A carry out of the fraction adds itself to the exponent.
    rounded = (31'({8'(field), fraction}) + 31'(rounds_up)) << 23 - ResultBits;
    if (infinities == 2'b11) round = Nan;
    else if (infinities != 2'b00) round = {infinities == 2'b01, Infinity};
    else if (field >= 9'd255) round = {sign, Infinity};
    else round = {sign && (Ieee != 0 || rounded != '0), rounded};
  endfunction

  logic [Lanes-1:0] aligned_valid, gathered_valid, total_valid, counted_valid;
  logic [Lanes*AlignedBits-1:0] aligned_d, aligned_q;
  logic [Lanes*GatheredBits-1:0] gathered_d, gathered_q;
  logic [Lanes*TotalBits-1:0] total_d, total_q;
  logic [Lanes*CountedBits-1:0] counted_d, counted_q;
  logic [Lanes*32-1:0] passed_q, rounded_d;

  always @* begin
    aligned_d = '0;
    for (int l = 0; l < Lanes; l++) begin
      if (valid_i[l])
        aligned_d[l*AlignedBits+:AlignedBits] =
            align(block_i[l*BlockBits+:BlockBits], c_i[l*32+:32]);
    end
  end
  systole_mma_stage #(
      .Lanes(Lanes),
      .Width(Lanes * AlignedBits),
      .Cycles(AlignCycles)
  ) i_aligned (
      .clk_i,
      .valid_i,
      .data_i(aligned_d),
      .valid_o(aligned_valid),
      .data_o(aligned_q)
  );

  always @* begin
    gathered_d = '0;
    for (int l = 0; l < Lanes; l++) begin
      if (aligned_valid[l])
        gathered_d[l*GatheredBits+:GatheredBits] = gather(aligned_q[l*AlignedBits+:AlignedBits]);
    end
  end
  systole_mma_stage #(
      .Lanes(Lanes),
      .Width(Lanes * GatheredBits),
      .Cycles(GatherCycles)
  ) i_gathered (
      .clk_i,
      .valid_i(aligned_valid),
      .data_i(gathered_d),
      .valid_o(gathered_valid),
      .data_o(gathered_q)
  );

  always @* begin
    total_d = '0;
    for (int l = 0; l < Lanes; l++) begin
      if (gathered_valid[l])
        total_d[l*TotalBits+:TotalBits] = total(gathered_q[l*GatheredBits+:GatheredBits]);
    end
  end
  systole_mma_stage #(
      .Lanes(Lanes),
      .Width(Lanes * TotalBits),
      .Cycles(TotalCycles)
  ) i_total (
      .clk_i,
      .valid_i(gathered_valid),
      .data_i(total_d),
      .valid_o(total_valid),
      .data_o(total_q)
  );

  always @* begin
    counted_d = '0;
    for (int l = 0; l < Lanes; l++) begin
      if (total_valid[l])
        counted_d[l*CountedBits+:CountedBits] = count(total_q[l*TotalBits+:TotalBits]);
    end
  end
  systole_mma_stage #(
      .Lanes(Lanes),
      .Width(Lanes * CountedBits),
      .Cycles(CountCycles)
  ) i_counted (
      .clk_i,
      .valid_i(total_valid),
      .data_i(counted_d),
      .valid_o(counted_valid),
      .data_o(counted_q)
  );

  if (PassesOn != 0) begin : g_pass_on
    localparam int Cycles = AlignCycles + GatherCycles + TotalCycles + CountCycles;
    systole_mma_delay #(
        .Width(Lanes * 32),
        .Cycles(Cycles)
    ) i_passed (
        .clk_i,
        .data_i(c_i),
        .data_o(passed_q)
    );
  end else begin : g_give_zero
    assign passed_q = '0;
  end

  always @* begin
    rounded_d = passed_q;
    for (int l = 0; l < Lanes; l++) begin
      if (counted_valid[l]) rounded_d[l*32+:32] = round(counted_q[l*CountedBits+:CountedBits]);
    end
  end
  systole_mma_delay #(
      .Width(Lanes * 32),
      .Cycles(RoundCycles)
  ) i_rounded (
      .clk_i,
      .data_i(rounded_d),
      .data_o(d_o)
  );

endmodule
