// Counts through the rows of a row pattern like an odometer, and gives the address of each.
//
// It is ready in the cycle after the start if the first row is 0. Any other has to be taken apart
// into its digits, which takes DivideCycles for each count that is not 0, and MultiplyCycles + 2.
// A digit is known from the cycle after its division, and its pitch is not needed before that ends.
module systole_walker_pattern (
    input logic clk_i,
    input logic rst_ni,

    // These hold still from the start on.
    input logic [ 63:0] address_i,
    input logic [ 31:0] first_row_i,
    input logic [ 95:0] counts_i,
    input logic [191:0] pitches_bytes_i,
    input logic [ 63:0] pitch_bytes_i,    // Of the rest: what the digits leave of a row's number.

    // The multiplier of systole_walker.
    output logic         multiplies_o,
    output logic [159:0] factors_o,
    input  logic [ 63:0] product_i,

    input  logic start_i,
    output logic is_ready_o,

    input logic step_i,   // To the next row.
    input logic mark_i,   // Remembers this one,
    input logic rewind_i, // and goes back there.

    output logic [63:0] address_o,  // Late in the cycle: for a register.
    output logic [95:0] digits_o,
    output logic [ 2:0] carries_o,  // These digits return to 0 with the next step.
    output logic [31:0] rest_o
);

  localparam int Levels = 3;
  localparam int TimerBits = $clog2(systole_spec::DivideCycles + 1);

  // Taking the first row apart. Sets of levels have a bit each, and the top one is the rest's.

  logic [Levels:0] counted, waiting_q, waiting, next_level, dividing_q, product_of;
  logic [TimerBits-1:0] timer_q;
  logic is_divided, moves_on, has_rest_q, has_product;
  logic [31:0] dividend, divisor, quotient, remainder;
  logic [63:0] digit_pitch;

  assign counted[Levels] = 1'b1;
  assign is_divided = timer_q == TimerBits'(1);
  assign moves_on = (start_i && first_row_i != '0) || is_divided;
  assign waiting = start_i ? counted : waiting_q;
  assign next_level = waiting & -waiting;
  assign dividend = start_i ? first_row_i : quotient;
  assign divisor =
      next_level[0] ? counts_i[0+:32] : next_level[1] ? counts_i[32+:32] : counts_i[64+:32];
  assign digit_pitch = dividing_q[0] ? pitches_bytes_i[0+:64] :
      dividing_q[1] ? pitches_bytes_i[64+:64] : pitches_bytes_i[128+:64];
  assign multiplies_o = is_divided || has_rest_q;
  assign factors_o =
      has_rest_q ? {pitch_bytes_i, rest_o, address_i} : {digit_pitch, remainder, 64'd0};

  systole_divider u_divider (
      .clk_i,
      .start_i(moves_on && !next_level[Levels]),
      .dividend_i(dividend),
      .divisor_i(divisor),
      .quotient_o(quotient),
      .remainder_o(remainder)
  );

  systole_delay #(
      .Cycles(systole_spec::MultiplyCycles + 1),
      .Bits  (Levels + 1)
  ) u_product_of (
      .clk_i,
      .rst_ni,
      .valid_i(multiplies_o),
      .value_i(dividing_q),
      .valid_o(has_product),
      .value_o(product_of)
  );

  always_ff @(posedge clk_i) begin
    if (timer_q != '0) timer_q <= timer_q - 1'b1;
    if (moves_on) begin
      waiting_q  <= waiting & ~next_level;
      dividing_q <= next_level;
      if (!next_level[Levels]) timer_q <= TimerBits'(systole_spec::DivideCycles);
    end
    has_rest_q <= moves_on && next_level[Levels];

    if (start_i) is_ready_o <= first_row_i == '0;
    else if (has_product && product_of[Levels]) is_ready_o <= 1'b1;
    if (!rst_ni) {timer_q, has_rest_q, is_ready_o} <= '0;
  end

  // The odometer.

  logic [Levels-1:0] is_highest;
  logic [Levels:0] steps;
  logic [Levels*64-1:0] offsets_bytes;
  logic [63:0] rest_address_q;  // With all digits at 0.
  logic [95:0] marked_q;

  assign carries_o = {&is_highest[2:0], &is_highest[1:0], is_highest[0]};
  assign steps = step_i ? {carries_o, 1'b1} : '0;
  assign address_o =
      rest_address_q + offsets_bytes[0+:64] + offsets_bytes[64+:64] + offsets_bytes[128+:64];

  for (genvar level = 0; level < Levels; level++) begin : g_level
    assign counted[level] = counts_i[level*32+:32] != '0;

    systole_walker_digit u_digit (
        .clk_i,
        .count_i(counts_i[level*32+:32]),
        .pitch_bytes_i(pitches_bytes_i[level*64+:64]),
        .clear_i(start_i),
        .set_digit_i(is_divided && dividing_q[level]),
        .digit_i(remainder),
        .set_offset_i(has_product && product_of[level]),
        .offset_bytes_i(product_i),
        .step_i(steps[level]),
        .mark_i,
        .rewind_i,
        .digit_o(digits_o[level*32+:32]),
        .offset_bytes_o(offsets_bytes[level*64+:64]),
        .is_highest_o(is_highest[level])
    );
  end

  always_ff @(posedge clk_i) begin
    if (mark_i) marked_q <= {rest_o, rest_address_q};

    if (steps[Levels]) begin
      rest_o <= rest_o + 1'b1;
      rest_address_q <= rest_address_q + pitch_bytes_i;
    end else if (rewind_i) begin
      {rest_o, rest_address_q} <= marked_q;
    end else begin
      if (start_i || is_divided) rest_o <= dividend;
      if (start_i) rest_address_q <= address_i;
      else if (has_product && product_of[Levels]) rest_address_q <= product_i;
    end
  end

endmodule
