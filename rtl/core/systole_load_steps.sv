// Cuts spans into landing steps, and gives each its places in local memory.
module systole_load_steps #(
    parameter int BusBytes  = 64,
    parameter int PortBytes = 256,
    parameter int Commands  = 4    // The most that can be in flight.
) (
    input logic clk_i,
    input logic rst_ni,

    // A command with scales, as it is taken.
    input  logic          takes_scales_i,
    input  logic [1023:0] command_i,
    output logic          finds_groups_o,

    // Each command a cycle later, as systole_load_decoder has it.
    input logic        is_new_i,
    // verilator lint_off UNUSEDSIGNAL
    input logic [15:0] new_flags_i,
    // verilator lint_on UNUSEDSIGNAL
    input logic [ 1:0] new_width_i,
    input logic [31:0] new_rows_i,
    input logic        new_has_odd_cols_i,
    input logic [31:0] new_local_i,
    input logic [ 7:0] new_padding_i,
    input logic [11:0] new_types_i,

    input  logic        span_valid_i,
    output logic        span_ready_o,
    input  logic [15:0] span_flags_i,
    input  logic [ 7:0] span_first_i,
    input  logic [ 1:0] span_width_i,
    input  logic [ 8:0] span_elements_i,

    // Places are in nibbles, but for the scale's.
    output logic        valid_o,
    input  logic        ready_i,
    output logic [15:0] flags_o,
    output logic [ 7:0] first_o,        // In the word or column.
    output logic [ 1:0] width_o,
    output logic [ 8:0] elements_o,
    output logic [32:0] local_o,
    output logic [ 1:0] local_width_o,
    output logic [31:0] scale_o,
    output logic [32:0] zero_o,
    output logic [ 7:0] padding_o,
    output logic [11:0] types_o
);

  localparam int Lanes = PortBytes / 4;

  // What is left of the span.
  logic is_busy_q;
  logic [15:0] flags_q;
  logic [7:0] first_q;
  logic [1:0] width_q;
  logic [8:0] left_q;

  logic steps, is_last;

  // Its command.

  logic has_room, has_command, has_odd_rows;
  logic [1:0] new_local_width, local_width;
  logic [31:0] local_address, pitch_bytes;
  logic [7:0] padding;
  logic [11:0] types;

  assign new_local_width = new_flags_i[systole_load_pkg::Converts] ?
      systole_core_pkg::shift_of(systole_spec::nibbles_of(new_types_i[7:4])) :
      new_flags_i[systole_load_pkg::Turns] ? new_width_i : '0;

  systole_fifo #(
      .Depth(Commands),
      .Bits (32 + 2 + 32 + 1 + 8 + 12)
  ) u_commands (
      .clk_i,
      .rst_ni,
      .in_valid_i(is_new_i),
      .in_ready_o(has_room),
      .in_i({
        new_local_i,
        new_local_width,
        systole_load_pkg::row_bytes(new_rows_i, new_local_width),
        new_has_odd_cols_i && new_width_i == '0,
        new_padding_i,
        new_types_i
      }),
      .out_valid_o(has_command),
      .out_ready_i(steps && is_last && flags_q[systole_load_pkg::EndsCommand]),
      .out_o({local_address, local_width, pitch_bytes, has_odd_rows, padding, types})
  );

  // The size of the step. If a beat fills the port, and a row of nibbles ends with it, then the
  // nibbles before and after it leave it no room: its last goes in a step of its own.

  logic [8:0] most, in_port, elements;
  logic [15:0] in_group, flags;
  logic [31:0] scale;
  logic [32:0] zero;
  logic uses_lanes, may_overflow, fits, shares, has_group, ends_group;

  assign uses_lanes = flags_q[systole_load_pkg::Converts] || flags_q[systole_load_pkg::Turns];
  assign may_overflow = BusBytes == PortBytes && has_odd_rows && flags_q[systole_load_pkg::EndsRow];
  assign most = uses_lanes ? 9'(Lanes) : may_overflow ? 9'(2 * BusBytes - 1) : '1;
  assign fits = left_q <= most;
  assign shares = flags_q[systole_load_pkg::SharesScales];
  assign in_port = fits ? left_q : most;
  assign ends_group = shares && in_group <= 16'(left_q) && in_group <= 16'(Lanes);
  assign elements = ends_group ? in_group[8:0] : in_port;
  assign is_last = fits && !(shares && in_group < 16'(left_q));

  assign steps = is_busy_q && (!valid_o || ready_i) &&
      (has_group || !flags_q[systole_load_pkg::HasScales]);
  assign span_ready_o = !is_busy_q || (steps && is_last);
  assign flags = systole_load_pkg::of_part(flags_q, is_last);

  systole_load_groups #(
      .Commands(Commands)
  ) u_groups (
      .clk_i,
      .rst_ni,
      .takes_i(takes_scales_i),
      .command_i,
      .is_busy_o(finds_groups_o),
      .valid_o(has_group),
      .cols_left_o(in_group),
      .scale_o(scale),
      .zero_o(zero),
      .steps_i(steps && flags_q[systole_load_pkg::HasScales]),
      .flags_i(flags),
      .ends_group_i(ends_group),
      .elements_i(in_port)
  );

  always_ff @(posedge clk_i) begin
    if (span_ready_o) begin
      is_busy_q <= span_valid_i;
      if (span_valid_i) begin
        {flags_q, first_q} <= {span_flags_i, span_first_i};
        {width_q, left_q}  <= {span_width_i, span_elements_i};
      end
    end else if (steps) begin
      first_q <= first_q + (elements[7:0] << width_q);
      left_q  <= left_q - elements;
    end
    if (!rst_ni) is_busy_q <= 1'b0;
  end

  // Where it lands follows from the step before, which is still at the output.

  logic is_in_command_q;
  logic [31:0] row_q, band_q, next_row, next_band;  // Where those of a transposed block begin.
  logic [32:0] ends_row, after_step;

  assign next_row = row_q + pitch_bytes;
  assign next_band = band_q + (32'(systole_spec::TurnRows / 2) << local_width);
  assign ends_row = 33'(flags_o[systole_load_pkg::EndsRow]);
  assign after_step = (local_o + (33'(elements_o) << local_width) + ends_row) & ~ends_row;

  always_ff @(posedge clk_i) begin
    if (steps) begin
      if (!is_in_command_q) {band_q, row_q, local_o} <= {{3{local_address}}, 1'b0};
      else if (flags_o[systole_load_pkg::EndsBand])
        {band_q, row_q, local_o} <= {{3{next_band}}, 1'b0};
      else if (flags_o[systole_load_pkg::EndsRow] && flags_o[systole_load_pkg::Turns])
        {row_q, local_o} <= {{2{next_row}}, 1'b0};
      else local_o <= after_step;

      is_in_command_q <= !flags[systole_load_pkg::EndsCommand];
      {flags_o, first_o, width_o, elements_o} <= {flags, first_q, width_q, elements};
      {local_width_o, padding_o, types_o} <= {local_width, padding, types};
      {scale_o, zero_o} <= {scale, zero};
    end
    valid_o <= steps || (valid_o && !ready_i);
    if (!rst_ni) {valid_o, is_in_command_q} <= '0;
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      begin : command_finds_room
        assert (has_room || !is_new_i);
      end
      begin : span_has_a_command
        assert (has_command || !is_busy_q);
      end
    end
  end
`endif

endmodule
