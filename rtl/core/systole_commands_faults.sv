// Notices faults, keeps the first, and names the commands that it involves.
module systole_commands_faults #(
    parameter int Slots = 32
) (
    input logic clk_i,
    input logic rst_ni,

    input logic begins_i,
    input logic listens_i,  // A submission is under way, and is not stopping.

    input logic [ 3:0] check_fault_i,
    input logic [39:0] check_tag_i,
    input logic        check_is_held_i,
    input logic [ 3:0] refusal_i,

    // Of each queue.
    input logic [                3:0] done_i,
    input logic [            4*4-1:0] done_fault_i,
    input logic [                3:0] has_next_i,
    input logic [           4*40-1:0] next_tags_i,
    input logic [            4*4-1:0] awaited_i,
    input logic [                3:0] is_stuck_i,
    input logic [                3:0] races_i,
    input logic [      4*4*Slots-1:0] racing_i,
    input logic [4*$clog2(Slots)-1:0] oldest_slots_i,

    output logic                       looks_up_o,
    output logic [4*$clog2(Slots)-1:0] slots_o,
    input  logic [           4*40-1:0] tags_i,

    output logic        halts_o,      // A fault is there, from registers alone.
    output logic [ 3:0] fault_o,
    output logic [39:0] command_o,
    output logic [39:0] other_o       // It is there once the look-up has ended.
);

  localparam int SlotBits = $clog2(Slots);

  logic [3:0] failed_q;
  logic [15:0] failures_q;
  logic [1:0] failed, racer, oldest_q, blocker;
  logic is_deadlocked_q;

  // The search for a hazard's other command goes through each queue from its oldest slot on.
  logic [4*Slots-1:0] suspects_q;
  logic [1:0] queue_q, found_queue_q;
  logic [SlotBits-1:0] age_q;
  logic has_found_q;

  // The queue whose next command has the lowest place.
  function automatic logic [1:0] oldest(input logic [3:0] queues);
    logic [3:0] lowest;
    lowest = queues;
    for (int one = 0; one < 4; one++) begin
      for (int other = one + 1; other < 4; other++) begin
        if (next_tags_i[one*40+8+:32] < next_tags_i[other*40+8+:32]) lowest[other] &= !queues[one];
        else lowest[one] &= !queues[other];
      end
    end
    oldest = systole_commands_pkg::first_of(lowest);
  endfunction

  assign halts_o = failed_q != '0 || check_fault_i != '0 || races_i != '0 || is_deadlocked_q;
  assign failed  = systole_commands_pkg::first_of(failed_q);
  assign racer   = systole_commands_pkg::first_of(races_i);
  assign blocker = systole_commands_pkg::first_of(awaited_i[oldest_q*4+:4]);

  for (genvar queue = 0; queue < 4; queue++) begin : g_queue
    assign slots_o[queue*SlotBits+:SlotBits] = oldest_slots_i[queue*SlotBits+:SlotBits] + age_q;
    always_ff @(posedge clk_i)
      failed_q[queue] <= done_i[queue] && done_fault_i[queue*4+:4] != systole_spec::FaultNone;
  end

  always_ff @(posedge clk_i) begin
    failures_q <= done_fault_i;
    is_deadlocked_q <= listens_i && check_is_held_i && &is_stuck_i;
    if (&is_stuck_i) oldest_q <= oldest(has_next_i);

    has_found_q <= 1'b0;
    if (looks_up_o) begin
      {queue_q, age_q} <= {queue_q, age_q} + 1'b1;
      has_found_q <= suspects_q[{queue_q, slots_o[queue_q*SlotBits+:SlotBits]}];
      found_queue_q <= queue_q;
      if (has_found_q) {looks_up_o, other_o} <= {1'b0, tags_i[found_queue_q*40+:40]};
    end

    if (listens_i) begin
      if (failed_q != '0) begin
        {fault_o, command_o} <= {failures_q[failed*4+:4], tags_i[failed*40+:40]};
      end else if (check_fault_i != systole_spec::FaultNone) begin
        {fault_o, command_o} <= {check_fault_i, check_tag_i};
      end else if (races_i != '0) begin
        {fault_o, command_o} <= {systole_spec::FaultHazard, next_tags_i[racer*40+:40]};
        suspects_q <= racing_i[racer*4*Slots+:4*Slots];
        {looks_up_o, queue_q, age_q} <= {1'b1, 2'b0, SlotBits'(0)};
      end else if (is_deadlocked_q) begin
        {fault_o, command_o} <= {systole_spec::FaultDeadlock, next_tags_i[oldest_q*40+:40]};
        if (blocker != oldest_q) other_o <= next_tags_i[blocker*40+:40];
      end else if (refusal_i != systole_spec::FaultNone) begin
        {fault_o, command_o} <= {refusal_i, next_tags_i[systole_spec::ComputeQueue*40+:40]};
      end
    end
    if (begins_i || !rst_ni) {fault_o, command_o, other_o, looks_up_o} <= '0;
  end

endmodule
