// Follows the steps of each LOAD that has scales through its groups, and says where in local memory
// the next step's scales and zero points are.
module systole_load_groups #(
    parameter int Commands = 4  // The most that can be in flight.
) (
    input logic clk_i,
    input logic rst_ni,

    // Only those with scales. The next may come when it is no longer busy, GroupsCycles later.
    input  logic          takes_i,
    // verilator lint_off UNUSEDSIGNAL
    input  logic [1023:0] command_i,
    // verilator lint_on UNUSEDSIGNAL
    output logic          is_busy_o,

    output logic        valid_o,
    output logic [15:0] cols_left_o,  // In the group.
    output logic [31:0] scale_o,
    output logic [32:0] zero_o,       // In nibbles.

    input logic        steps_i,
    // verilator lint_off UNUSEDSIGNAL
    input logic [15:0] flags_i,
    // verilator lint_on UNUSEDSIGNAL
    input logic        ends_group_i,
    input logic [ 8:0] elements_i     // Unless it ends a group.
);

  // The setup: two divisions at once, a cycle each for the groups and the bytes of a row of the
  // scales, and two products at once.

  localparam int TimeBits = $clog2(systole_spec::GroupsCycles + 1);

  logic [TimeBits-1:0] cycles_left_q;
  logic [31:0] new_rows_q, new_scales_q, new_zeros_q, new_scale_pitch_q, new_zero_pitch_q;
  logic [31:0] grid_cols_q;  // Groups along a row.
  logic [15:0] new_cols_q;
  logic [1:0] new_scale_width_q, new_zero_width_q;
  logic [31:0] first_group, in_first_group, whole_groups, spare_cols;
  // verilator lint_off UNUSEDSIGNAL
  logic [63:0] first_scale, first_zero;  // They lie in local memory.
  // verilator lint_on UNUSEDSIGNAL

  assign is_busy_o = cycles_left_q > TimeBits'(1);

  systole_divider u_first_group (
      .clk_i,
      .start_i(takes_i),
      .dividend_i(command_i[systole_spec::LoadFirstInGroup+:32]),
      .divisor_i(command_i[systole_spec::LoadGroupRows+:32]),
      .quotient_o(first_group),
      .remainder_o(in_first_group)
  );

  systole_divider u_whole_groups (
      .clk_i,
      .start_i(takes_i),
      .dividend_i(command_i[systole_spec::LoadTranspose] ? command_i[systole_spec::LoadRows+:32] :
                                                           command_i[systole_spec::LoadCols+:32]),
      .divisor_i(32'(command_i[systole_spec::LoadGroupCols+:16])),
      .quotient_o(whole_groups),
      .remainder_o(spare_cols)
  );

  always_ff @(posedge clk_i) begin
    if (takes_i) begin
      cycles_left_q <= TimeBits'(systole_spec::GroupsCycles);
      new_rows_q <= command_i[systole_spec::LoadGroupRows+:32];
      new_cols_q <= command_i[systole_spec::LoadGroupCols+:16];
      new_scales_q <= command_i[systole_spec::LoadScales+:32];
      new_zeros_q <= command_i[systole_spec::LoadZeros+:32];
      new_scale_width_q <= systole_core_pkg::shift_of(
          systole_spec::nibbles_of(command_i[systole_spec::LoadScaleDtype+:4]));
      new_zero_width_q <= systole_core_pkg::shift_of(command_i[systole_spec::LoadElementBits+2+:4]);
    end else if (cycles_left_q != '0) begin
      cycles_left_q <= cycles_left_q - 1'b1;
      grid_cols_q <= spare_cols == '0 ? whole_groups : whole_groups + 1'b1;
      new_scale_pitch_q <= systole_load_pkg::row_bytes(grid_cols_q, new_scale_width_q);
      new_zero_pitch_q <= systole_load_pkg::row_bytes(grid_cols_q, new_zero_width_q);
    end
    if (!rst_ni) cycles_left_q <= '0;
  end

  systole_multiplier u_first_scale (
      .clk_i,
      .a_i(first_group),
      .b_i(new_scale_pitch_q),
      .c_i(new_scales_q),
      .result_o(first_scale)
  );

  systole_multiplier u_first_zero (
      .clk_i,
      .a_i(first_group),
      .b_i(new_zero_pitch_q),
      .c_i(new_zeros_q),
      .result_o(first_zero)
  );

  // The command whose steps are being cut.

  logic has_room, has_command, ends_command;
  logic [31:0] rows, top_rows, top_scales, scale_pitch, top_zeros, zero_pitch;
  logic [15:0] cols;
  logic [1:0] scale_width, zero_width;

  assign ends_command = steps_i && flags_i[systole_load_pkg::EndsCommand];

  systole_fifo #(
      .Depth(Commands),
      .Bits (6 * 32 + 16 + 2 * 2)
  ) u_commands (
      .clk_i,
      .rst_ni,
      .in_valid_i(cycles_left_q == TimeBits'(1)),
      .in_ready_o(has_room),
      .in_i({
        {new_rows_q, new_cols_q, new_rows_q - in_first_group},
        {first_scale[31:0], new_scale_pitch_q, new_scale_width_q},
        {first_zero[31:0], new_zero_pitch_q, new_zero_width_q}
      }),
      .out_valid_o(has_command),
      .out_ready_i(ends_command),
      .out_o({
        rows, cols, top_rows,
        top_scales, scale_pitch, scale_width,
        top_zeros, zero_pitch, zero_width
      })
  );

  logic [31:0] rows_left_q, scale_row_q, zero_row_q;
  logic [31:0] group_q, band_group_q, next_group;  // Along a row. Each begins where its band does.
  logic [15:0] band_cols_left_q, next_cols_left;
  logic ends_row, ends_band;

  assign ends_row = steps_i && flags_i[systole_load_pkg::EndsRow];
  assign ends_band = steps_i && flags_i[systole_load_pkg::EndsBand];
  assign next_group = !flags_i[systole_load_pkg::SharesScales] ? group_q + 32'(elements_i) :
      ends_group_i ? group_q + 1'b1 : group_q;
  assign next_cols_left = ends_group_i ? cols : cols_left_o - 16'(elements_i);
  assign scale_o = scale_row_q + 32'((33'(group_q) << scale_width) >> 1);
  assign zero_o = {zero_row_q, 1'b0} + (33'(group_q) << zero_width);

  always_ff @(posedge clk_i) begin
    if (!valid_o || ends_band) begin
      {rows_left_q, scale_row_q, zero_row_q} <= {top_rows, top_scales, top_zeros};
    end else if (ends_row && rows_left_q == 32'd1) begin
      rows_left_q <= rows;
      scale_row_q <= scale_row_q + scale_pitch;
      zero_row_q  <= zero_row_q + zero_pitch;
    end else if (ends_row) begin
      rows_left_q <= rows_left_q - 1'b1;
    end

    if (!valid_o) {group_q, cols_left_o, band_group_q, band_cols_left_q} <= {2{32'd0, cols}};
    else if (ends_band)
      {group_q, cols_left_o, band_group_q, band_cols_left_q} <= {2{next_group, next_cols_left}};
    else if (ends_row) {group_q, cols_left_o} <= {band_group_q, band_cols_left_q};
    else if (steps_i) {group_q, cols_left_o} <= {next_group, next_cols_left};

    valid_o <= rst_ni && has_command && !ends_command;
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin : command_finds_room
    if (rst_ni && takes_i) assert (has_room);
  end
`endif

endmodule
