// Says when each landing step goes, and reads local memory for it. Nothing stalls after this.
//
// The oldest beat is that of the step, or fills the corner turn beside any step of a column.
module systole_load_issue (
    input logic clk_i,
    input logic rst_ni,

    input  logic r_valid_i,
    output logic r_ready_o,
    input  logic r_error_i,

    input  logic piece_valid_i,
    output logic piece_ends_o,
    input  logic piece_has_burst_i,
    input  logic piece_has_stray_i,

    input  logic        beat_valid_i,
    output logic        beat_ready_o,
    output logic        takes_beat_o,    // With each of its steps.
    input  logic [15:0] beat_flags_i,
    input  logic [31:0] beat_source_i,

    input  logic        step_valid_i,
    output logic        step_goes_o,
    // verilator lint_off UNUSEDSIGNAL
    input  logic [15:0] step_flags_i,
    // verilator lint_on UNUSEDSIGNAL
    input  logic [31:0] step_local_i,
    input  logic [31:0] step_scale_i,
    input  logic [31:0] step_zero_i,

    // The bias is a step's zero points, or the sums that it adds to. Reads follow a cycle later.
    input  logic        yields_i,        // To an index, which gets the port in the next cycle.
    output logic        reads_scales_o,
    output logic        reads_bias_o,
    output logic        read_o,
    output logic [31:0] read_address_o,

    input  logic       done_i,
    output logic [3:0] done_fault_o
);

  // Of those that have begun to land and are not done: two in the corner turn, and the pipeline's.
  localparam int MostCommands = systole_spec::LandCycles + 3;

  logic is_in_piece_q, is_in_command_q, is_alone_q;
  logic [$clog2(MostCommands+1)-1:0] commands_q;
  logic [1:0] full_halves_q;
  logic is_settling_q;  // The latest of those has yet to be written.
  logic has_scales_q, has_bias_q;  // They have been read for the step.

  // The beat. A piece is answered when the bus offers a beat, be that its own or a later one's.

  logic turns, lies_nowhere, is_on_chip, is_in_memory, is_alone, may_begin, is_answered, has_beat;

  assign turns = beat_flags_i[systole_load_pkg::Turns];
  assign lies_nowhere = beat_flags_i[systole_load_pkg::LiesNowhere];
  assign is_on_chip = beat_flags_i[systole_load_pkg::OnChip] && !lies_nowhere;
  assign is_in_memory = !beat_flags_i[systole_load_pkg::OnChip] && !lies_nowhere;
  assign is_alone = systole_load_pkg::lands_alone(beat_flags_i);
  assign may_begin = is_in_command_q || commands_q == '0 || !(is_alone || is_alone_q);
  assign is_answered = is_in_piece_q || (piece_valid_i && !piece_has_burst_i);
  assign has_beat = beat_valid_i && may_begin && (r_valid_i || (!is_in_memory && is_answered)) &&
      (piece_valid_i || !beat_flags_i[systole_load_pkg::EndsPiece]);

  // The step, which goes with the last of its reads.

  logic is_column, adds, has_step, wants_scales, wants_bias, wants_beat;
  logic reads_sides, reads_beat, fills;

  assign is_column = step_flags_i[systole_load_pkg::Turns];
  assign adds = step_flags_i[systole_load_pkg::Adds];
  assign has_step =
      step_valid_i && !yields_i && (is_column ? full_halves_q > 2'(is_settling_q) : has_beat);
  assign wants_scales = step_flags_i[systole_load_pkg::HasScales] && !has_scales_q;
  assign wants_bias = (step_flags_i[systole_load_pkg::HasZeros] || adds) && !has_bias_q;
  assign wants_beat = !is_column && is_on_chip;
  assign step_goes_o = has_step && 2'(wants_scales) + 2'(wants_bias) + 2'(wants_beat) <= 2'd1;
  assign reads_scales_o = has_step && wants_scales;
  assign reads_bias_o = has_step && wants_bias && !wants_scales;
  assign reads_sides = reads_scales_o || reads_bias_o;

  assign fills = has_beat && turns && full_halves_q != 2'd2 && !(is_on_chip && reads_sides);
  assign takes_beat_o = fills || (step_goes_o && !is_column);
  assign reads_beat = takes_beat_o && is_on_chip;
  assign beat_ready_o = fills || (takes_beat_o && step_flags_i[systole_load_pkg::EndsSpan]);
  assign r_ready_o = beat_ready_o && is_in_memory;
  assign piece_ends_o = beat_ready_o && beat_flags_i[systole_load_pkg::EndsPiece];

  logic begins_command, ends_command, fills_half, frees_half;

  assign begins_command = takes_beat_o && !is_in_command_q;
  assign ends_command = beat_ready_o && beat_flags_i[systole_load_pkg::EndsCommand];
  assign fills_half = piece_ends_o && turns;
  assign frees_half = step_goes_o && is_column && step_flags_i[systole_load_pkg::EndsPiece];

  always_ff @(posedge clk_i) begin
    if (takes_beat_o)
      {is_in_piece_q, is_in_command_q, is_alone_q} <= {!piece_ends_o, !ends_command, is_alone};
    if (begins_command != done_i) commands_q <= done_i ? commands_q - 1'b1 : commands_q + 1'b1;
    if (fills_half != frees_half)
      full_halves_q <= frees_half ? full_halves_q - 1'b1 : full_halves_q + 1'b1;
    is_settling_q <= fills_half;
    has_scales_q <= !step_goes_o && (has_scales_q || reads_scales_o);
    has_bias_q <= !step_goes_o && (has_bias_q || reads_bias_o);

    read_o <= reads_sides || reads_beat;
    if (reads_scales_o) read_address_o <= step_scale_i;
    else if (reads_bias_o) read_address_o <= adds ? step_local_i : step_zero_i;
    else read_address_o <= beat_source_i;

    if (!rst_ni) begin
      {is_in_piece_q, is_in_command_q, commands_q, full_halves_q, is_settling_q} <= '0;
      {has_scales_q, has_bias_q, read_o} <= '0;
    end
  end

  // A command's first fault, which waits until it is done.

  logic [3:0] fault_q, fault;
  logic has_room, has_fault;

  assign fault = fault_q != systole_spec::FaultNone ? fault_q :
      is_in_memory && r_error_i ? systole_spec::FaultMemory :
      beat_flags_i[systole_load_pkg::EndsPiece] && piece_has_stray_i ? systole_spec::FaultIndex :
      systole_spec::FaultNone;

  always_ff @(posedge clk_i) begin
    if (beat_ready_o) fault_q <= fault;
    if (ends_command || !rst_ni) fault_q <= systole_spec::FaultNone;
  end

  systole_fifo #(
      .Depth(MostCommands),
      .Bits (4)
  ) u_faults (
      .clk_i,
      .rst_ni,
      .in_valid_i(ends_command),
      .in_ready_o(has_room),
      .in_i(fault),
      .out_valid_o(has_fault),
      .out_ready_i(done_i),
      .out_o(done_fault_o)
  );

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      begin : fault_finds_room
        assert (has_room || !ends_command);
      end
      begin : done_command_took_its_beats
        assert (has_fault || !done_i);
      end
      begin : step_has_its_own_beat
        assert (!step_valid_i || is_column || (beat_valid_i && !turns));
      end
    end
  end
`endif

endmodule
