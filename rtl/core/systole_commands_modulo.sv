// Keeps a count modulo a number without dividing, by following the count's steps. Only a modulus
// that changes while the count is not 0 takes a division, of a bit a cycle.
module systole_commands_modulo (
    input logic clk_i,
    input logic clear_i,  // The count becomes 0.

    input logic [63:0] count_i,
    input logic [63:0] modulus_i,
    input logic        steps_i,
    input logic [ 4:0] step_i,     // It passes no multiple of the modulus, but may end on one.

    output logic        is_known_o,
    output logic [63:0] rest_o,
    output logic        wraps_o      // This step ends on one.
);

  logic [63:0] modulus_q, stepped;
  logic [6:0] bits_left_q;
  logic [64:0] doubled, reduced;

  assign is_known_o = modulus_i == modulus_q && bits_left_q == '0;
  assign stepped = rest_o + 64'(step_i);
  assign wraps_o = steps_i && stepped == modulus_q;
  assign doubled = {rest_o, count_i[6'(bits_left_q-1'b1)]};
  assign reduced = doubled - 65'(modulus_q);

  always_ff @(posedge clk_i) begin
    modulus_q <= modulus_i;
    if (clear_i || modulus_i != modulus_q) begin
      rest_o <= '0;
      bits_left_q <= clear_i || (count_i == '0 && !steps_i) ? 7'd0 : 7'd64;
    end else if (bits_left_q != '0) begin
      rest_o <= reduced[64] ? doubled[63:0] : reduced[63:0];
      bits_left_q <= bits_left_q - 1'b1;
    end else if (steps_i) begin
      rest_o <= wraps_o ? '0 : stepped;
    end
  end

endmodule
