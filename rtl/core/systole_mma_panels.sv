// The outer loops of a MATMUL: its steps of K, in each its groups, and in each the panels of columns.
// After the last panel it is at the first of whatever MATMUL comes next. See systole_mma_setup.
module systole_mma_panels #(
    parameter int PanelCols = 64,
    parameter int ColBits   = $clog2(PanelCols)
) (
    input logic clk_i,
    input logic rst_ni,

    input logic [31:0] a_i,
    input logic [31:0] b_i,
    input logic [31:0] sums_i,
    input logic [31:0] b_pitch_i,
    input logic [31:0] run_i,
    input logic [31:0] last_col_i,
    input logic [31:0] last_group_i,
    input logic [31:0] last_nibble_i,
    input logic [ 1:0] size_i,

    input  logic               next_i,
    output logic [       31:0] a_o,              // The group's first element of all.
    output logic [       31:0] b_o,              // The panel's, as for its sums.
    output logic [       31:0] sums_o,
    output logic [ColBits-1:0] last_col_o,
    output logic [        6:0] depth_o,
    output logic               is_first_step_o,
    output logic               is_last_step_o,
    output logic               begins_step_o,
    output logic               ends_step_o
);

  logic [25:0] step_q;
  logic [31:0] group_q;
  logic [31-ColBits:0] panel_q;
  logic [31:0] col_q;  // Counted through the groups.
  logic [31:0] a_offset_q, b_offset_q;  // Of the group, and of the step.
  logic ends_group;

  assign ends_group = panel_q == last_col_i[31:ColBits];
  assign ends_step_o = ends_group && group_q == last_group_i;
  assign is_last_step_o = step_q == last_nibble_i[31:6];

  assign a_o = a_i + a_offset_q;
  assign b_o = b_i + b_offset_q + (col_q << size_i);
  assign sums_o = sums_i + (col_q << 3);
  assign last_col_o = ends_group ? last_col_i[ColBits-1:0] : '1;
  assign depth_o = ({1'b0, is_last_step_o ? last_nibble_i[5:0] : 6'h3F} >> size_i) + 1'b1;

  always_ff @(posedge clk_i) begin
    if (next_i) begin
      panel_q <= ends_group ? '0 : panel_q + 1'b1;
      col_q <= col_q + 32'(last_col_o) + 1'b1;
      begins_step_o <= ends_step_o;
      if (ends_group) begin
        group_q <= group_q + 1'b1;
        a_offset_q <= a_offset_q + run_i;
      end
      if (ends_step_o) begin
        {group_q, col_q, a_offset_q} <= '0;
        step_q <= is_last_step_o ? '0 : step_q + 1'b1;
        b_offset_q <= is_last_step_o ? '0 : b_offset_q + (b_pitch_i << 3 << ~size_i);
        is_first_step_o <= is_last_step_o;
      end
    end
    if (!rst_ni) begin
      {step_q, group_q, panel_q, col_q, a_offset_q, b_offset_q} <= '0;
      {is_first_step_o, begins_step_o} <= '1;
    end
  end

endmodule
