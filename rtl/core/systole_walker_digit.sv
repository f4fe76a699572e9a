// One digit of a row's number, and its share of the row's address. See systole_walker_pattern.
module systole_walker_digit (
    input logic        clk_i,
    input logic [31:0] count_i,       // With 0 it stays at 0 and always carries, as with 1.
    input logic [63:0] pitch_bytes_i,

    input logic        clear_i,
    input logic        set_digit_i,
    input logic [31:0] digit_i,
    input logic        set_offset_i,
    input logic [63:0] offset_bytes_i,

    input logic step_i,
    input logic mark_i,
    input logic rewind_i,

    output logic [31:0] digit_o,
    output logic [63:0] offset_bytes_o,
    output logic        is_highest_o
);

  logic [31:0] highest_q;
  logic [95:0] marked_q;

  assign is_highest_o = digit_o == highest_q;

  always_ff @(posedge clk_i) begin
    if (clear_i) highest_q <= count_i == '0 ? '0 : count_i - 1'b1;
    if (mark_i) marked_q <= {digit_o, offset_bytes_o};

    if (clear_i || (step_i && is_highest_o)) begin
      digit_o <= '0;
      offset_bytes_o <= '0;
    end else if (step_i) begin
      digit_o <= digit_o + 1'b1;
      offset_bytes_o <= offset_bytes_o + pitch_bytes_i;
    end else if (rewind_i) begin
      {digit_o, offset_bytes_o} <= marked_q;
    end else begin
      if (set_digit_i) digit_o <= digit_i;
      if (set_offset_i) offset_bytes_o <= offset_bytes_i;
    end
  end

endmodule
