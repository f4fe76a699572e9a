// The command processor: fetches descriptors from the ring, checks and queues them, offers each to
// its unit when what it awaits has finished, and stops in good order at a fault.
//
//   ring - check -+- order ---+- four queues - the units
//                 +- hazards -+       +- faults, cycles, layers
module systole_commands #(
    parameter int BusBytes = 64,
    parameter int BurstBytes = 4096,
    parameter int QueueDepth = 32,
    parameter int SramBytes = 1048576,
    parameter int AccBytes = 0,
    parameter bit HasL2 = 0,
    parameter bit HasMma = 0,  // In the array's place.
    parameter bit IsSquare = 1,  // Only a square array takes a MATMUL with `swap`.
    parameter int OperandTypes = 7  // A bit for each type's code: those that the engine multiplies.
) (
    input logic clk_i,
    input logic rst_ni,

    // The registers' side. A clear comes only between submissions, and zeroes the head.
    input  logic [63:0] ring_base_i,
    input  logic [63:0] ring_entries_i,
    input  logic [63:0] ring_tail_i,
    output logic [63:0] ring_head_o,
    output logic        ring_space_o,     // For a cycle: another quarter of the ring was fetched.
    input  logic        clear_i,
    input  logic [63:0] launch_cycles_i,
    input  logic        has_sample_room_i,
    output logic [ 3:0] fault_o,          // These three stand until the next submission.
    output logic [39:0] fault_command_o,
    output logic [39:0] fault_other_o,    // It is there by quiet_o.

    // What all cores do together. Only a register or two lie behind each output.
    output logic       has_work_o,              // It is idle, and has descriptors to run.
    input  logic       begin_i,                 // The next cycle is the submission's first.
    output logic       barrier_o,               // One is ready to be passed.
    output logic       barrier_last_o,
    output logic       barrier_within_layer_o,
    input  logic       pass_i,                  // This cycle is the first of what follows it.
    input  logic       awaits_stores_i,         // The barrier waits for an L2.
    input  logic [3:0] refusal_i,               // Unless 0: stops at the barrier with this fault.
    output logic       stopping_o,
    input  logic       stop_i,                  // Start nothing more.
    output logic       quiet_o,                 // It is stopping, and nothing runs.
    input  logic       abandon_i,               // Drop what waits, and be idle.

    output logic                  ar_valid_o,
    input  logic                  ar_ready_i,
    output logic [          63:0] ar_address_o,
    output logic [           7:0] ar_length_o,
    output logic [          15:0] ar_user_o,
    input  logic                  r_valid_i,     // A beat is always taken.
    input  logic [BusBytes*8-1:0] r_data_i,
    input  logic                  r_error_i,

    // A lane for each queue. An offer stands until it is taken, even if the core stops. A unit
    // finishes its commands in order, and says so for a cycle each.
    output logic [   3:0] offer_valid_o,
    input  logic [   3:0] offer_ready_i,
    output logic [4095:0] offer_o,
    input  logic [   3:0] done_i,
    input  logic [  15:0] done_fault_i,
    // verilator lint_off UNUSEDSIGNAL
    input  logic [ 127:0] done_clipped_i,  // Only that of the DMA is counted here.
    // verilator lint_on UNUSEDSIGNAL

    // What the engine makes of this cycle, if it has a MATMUL. With none of these, it is a drain.
    input logic engine_computes_i,
    input logic engine_starves_i,  // A wave is in flight, and it has no tile and could begin one.
    input logic engine_feeds_i,    // It waits for operands from local memory.
    input logic vector_pauses_i,   // The vector unit waits for its port.

    // Two cycles late, as are the units': so is the sample that a barrier takes.
    output logic [systole_spec::CountsBits-1:0] counts_o
);

  localparam int Load = systole_spec::LoadQueue, Compute = systole_spec::ComputeQueue;
  localparam int Store = systole_spec::StoreQueue, Vector = systole_spec::VectorQueue;
  localparam int FewestSlots = systole_spec::ShortestCheckCycles;
  localparam int SlotBits = $clog2(QueueDepth > FewestSlots ? QueueDepth : FewestSlots);
  localparam int Slots = 1 << SlotBits;
  localparam int LocalBits = $clog2(33'(SramBytes) + 33'(AccBytes) + 33'd2);

  logic is_active_q;  // In a submission. Between them, all but the ring is held in reset.
  logic is_launching_q, may_run_q;  // With stopping_o, the phases of one.
  logic halts, runs, stops, is_barrier_q, at_barrier, looks_up;
  logic [63:0] launch_left_q;

  logic has_work, is_fetching, is_fetched, is_checked, is_lost, is_held;
  logic [12:0] fetched_bytes;
  logic [1023:0] descriptor;
  logic [systole_commands_pkg::Ranges*2*LocalBits-1:0] footprint;
  logic [127:0] after;
  logic [63:0] note;
  logic [31:0] place;
  logic [3:0] checked_queue, check_fault;
  logic [39:0] check_tag;
  logic [4*Slots-1:0] conflicts;

  // Of each queue.
  logic [3:0] has_room, pushes, compared, has_next, is_ready, races, is_running, is_stuck;
  logic [3:0] starts, passes, has_offer, takes;
  logic [4*32-1:0] pushed, finished;
  logic [4*SlotBits-1:0] free_slots, wanted_slots;
  logic [4*40-1:0] next_tags, tags;
  logic [4*4-1:0] awaited;
  logic [4*4*Slots-1:0] racing;
  // verilator lint_off UNUSEDSIGNAL
  logic [4*64-1:0] notes;
  logic [3:0] finishes, finished_q;
  // verilator lint_on UNUSEDSIGNAL

  logic [31:0] load_clipped_q, store_clipped_q;
  logic [63:0] clipped, hidden_macs_q;  // The latter is negative.
  logic [systole_spec::CountsBits-1:0] cycle_counts;

  assign runs = may_run_q && !halts;
  assign stops = halts || stop_i || refusal_i != systole_spec::FaultNone;
  assign has_work_o = has_work && !is_active_q;

  // A barrier is not offered to the engine. It starts and finishes as it is passed.
  assign at_barrier = is_ready[Compute] && is_barrier_q;
  assign barrier_o = runs && at_barrier && (barrier_within_layer_o || has_sample_room_i);
  assign barrier_last_o = offer_o[Compute*1024+systole_spec::BarrierLast];
  assign barrier_within_layer_o = offer_o[Compute*1024+systole_spec::BarrierWithinLayer];
  assign passes = 4'(pass_i) << Compute;
  assign starts = runs ? is_ready & ~(4'(at_barrier) << Compute) : '0;
  assign offer_valid_o = is_active_q ? starts | has_offer : '0;
  assign takes = offer_valid_o & offer_ready_i | passes;
  assign finishes = done_i | passes;

  always_ff @(posedge clk_i) begin
    if (is_launching_q) launch_left_q <= launch_left_q - 1'b1;
    if (is_launching_q && launch_left_q == 64'd1) {is_launching_q, may_run_q} <= 2'b01;
    if (is_active_q && stops) {is_launching_q, may_run_q, stopping_o} <= 3'b001;
    quiet_o <= stopping_o && is_running == '0 && !is_fetching && !looks_up;
    if (begin_i) begin
      {is_active_q, launch_left_q} <= {1'b1, launch_cycles_i};
      {is_launching_q, may_run_q} <= launch_cycles_i == '0 ? 2'b01 : 2'b10;
    end
    if (abandon_i || (pass_i && barrier_last_o) || !rst_ni)
      {is_active_q, is_launching_q, may_run_q, stopping_o, quiet_o} <= '0;

    is_barrier_q <= next_tags[Compute*40+:8] == systole_spec::OpBarrier;
    finished_q <= is_active_q ? finishes : '0;
    load_clipped_q <= done_clipped_i[Load*32+:32];
    store_clipped_q <= done_clipped_i[Store*32+:32];
    // A MATMUL whose A and sums fit local memory has fewer MACs than these bits hold.
    hidden_macs_q <= finished_q[Compute] ? 64'd0 - 64'(notes[Compute*64+:2*LocalBits]) : '0;
  end

  always @* begin
    counts_o = cycle_counts;
    counts_o[systole_spec::CountDescriptorBytes+:64] = 64'(fetched_bytes);
    counts_o[systole_spec::CountClippedValues+:64] = clipped;
    counts_o[systole_spec::CountMacs+:64] = hidden_macs_q;
  end

  systole_commands_ring #(
      .BusBytes  (BusBytes),
      .BurstBytes(BurstBytes)
  ) u_ring (
      .clk_i,
      .rst_ni,
      .base_i(ring_base_i),
      .entries_i(ring_entries_i),
      .tail_i(ring_tail_i),
      .head_o(ring_head_o),
      .space_o(ring_space_o),
      .clear_i,
      .drops_i(abandon_i),
      .runs_i(runs),
      .has_work_o(has_work),
      .is_fetching_o(is_fetching),
      .fetched_bytes_o(fetched_bytes),
      .ar_valid_o,
      .ar_ready_i,
      .ar_address_o,
      .ar_length_o,
      .ar_user_o,
      .r_valid_i,
      .r_data_i,
      .r_error_i,
      .valid_o(is_fetched),
      .ready_i(is_checked),
      .descriptor_o(descriptor),
      .is_lost_o(is_lost)
  );

  systole_commands_check #(
      .SramBytes(SramBytes),
      .AccBytes(AccBytes),
      .LocalBits(LocalBits),
      .HasL2(HasL2),
      .HasMma(HasMma),
      .IsSquare(IsSquare),
      .OperandTypes(OperandTypes)
  ) u_check (
      .clk_i,
      .rst_ni(is_active_q && rst_ni),
      .runs_i(runs),
      .valid_i(is_fetched),
      .ready_o(is_checked),
      .descriptor_i(descriptor),
      .is_lost_i(is_lost),
      .queue_o(checked_queue),
      .has_room_i(has_room),
      .pushes_o(pushes),
      .place_o(place),
      .footprint_o(footprint),
      .is_held_o(is_held),
      .fault_o(check_fault),
      .fault_tag_o(check_tag)
  );

  systole_commands_order u_order (
      .clk_i,
      .rst_ni(is_active_q && rst_ni),
      .descriptor_i(descriptor),
      .queue_i(checked_queue),
      .pushes_i(pushes != '0),
      .pushed_i(pushed),
      .after_o(after),
      .note_o(note)
  );

  systole_commands_hazards #(
      .Slots(Slots),
      .LocalBits(LocalBits)
  ) u_hazards (
      .clk_i,
      .rst_ni(is_active_q && rst_ni),
      .pushes_i(pushes),
      .slots_i(free_slots),
      .footprint_i(footprint),
      .compared_o(compared),
      .conflicts_o(conflicts)
  );

  for (genvar queue = 0; queue < 4; queue++) begin : g_queue
    assign free_slots[queue*SlotBits+:SlotBits] = pushed[queue*32+:SlotBits];

    systole_commands_queue #(
        .Depth(QueueDepth),
        .Slots(Slots)
    ) u_queue (
        .clk_i,
        .rst_ni(is_active_q && rst_ni),
        .pushed_o(pushed[queue*32+:32]),
        .finished_o(finished[queue*32+:32]),
        .pushed_i(pushed),
        .finished_i(finished),
        .has_room_o(has_room[queue]),
        .pushes_i(pushes[queue]),
        .descriptor_i(descriptor),
        .place_i(place),
        .after_i(after),
        .note_i(note),
        .compared_i(compared[queue]),
        .conflicts_i(conflicts),
        .has_next_o(has_next[queue]),
        .next_tag_o(next_tags[queue*40+:40]),
        .awaited_o(awaited[queue*4+:4]),
        .is_ready_o(is_ready[queue]),
        .races_o(races[queue]),
        .racing_o(racing[queue*4*Slots+:4*Slots]),
        .starts_i(starts[queue] || passes[queue]),
        .has_offer_o(has_offer[queue]),
        .offer_o(offer_o[queue*1024+:1024]),
        .takes_i(takes[queue]),
        .is_running_o(is_running[queue]),
        .is_stuck_o(is_stuck[queue]),
        .finishes_i(finishes[queue]),
        .looks_up_i(looks_up),
        .slot_i(wanted_slots[queue*SlotBits+:SlotBits]),
        .tag_o(tags[queue*40+:40]),
        .note_o(notes[queue*64+:64])
    );
  end

  systole_commands_faults #(
      .Slots(Slots)
  ) u_faults (
      .clk_i,
      .rst_ni,
      .begins_i(begin_i),
      .listens_i(is_active_q && !stopping_o),
      .check_fault_i(check_fault),
      .check_tag_i(check_tag),
      .check_is_held_i(is_held),
      .refusal_i,
      .done_i,
      .done_fault_i,
      .has_next_i(has_next),
      .next_tags_i(next_tags),
      .awaited_i(awaited),
      .is_stuck_i(is_stuck),
      .races_i(races),
      .racing_i(racing),
      .oldest_slots_i(free_slots),
      .looks_up_o(looks_up),
      .slots_o(wanted_slots),
      .tags_i(tags),
      .halts_o(halts),
      .fault_o,
      .command_o(fault_command_o),
      .other_o(fault_other_o)
  );

  systole_commands_layers #(
      .Depth(QueueDepth)
  ) u_layers (
      .clk_i,
      .rst_ni(is_active_q && rst_ni),
      .samples_i(pass_i && !barrier_within_layer_o),
      .loaded_i(finished_q[Load]),
      .load_clipped_i(load_clipped_q),
      .load_note_i(notes[Load*64+:systole_commands_pkg::LayerBits]),
      .stored_i(finished_q[Store]),
      .store_clipped_i(store_clipped_q),
      .store_note_i(notes[Store*64+:2]),
      .clipped_o(clipped)
  );

  systole_commands_cycles u_cycles (
      .clk_i,
      .rst_ni,
      .is_active_i(is_active_q),
      .is_launching_i(is_launching_q),
      .at_barrier_i(at_barrier),
      .pass_i,
      .awaits_stores_i,
      .engine_computes_i,
      .engine_starves_i,
      .engine_feeds_i,
      .vector_pauses_i,
      .is_running_i({is_running[Vector], is_running[Compute]}),
      .has_next_i({has_next[Vector], has_next[Compute]}),
      .next_places_i({next_tags[Vector*40+8+:32], next_tags[Compute*40+8+:32]}),
      .awaited_i({awaited[Vector*4+:4], awaited[Compute*4+:4]}),
      .next_is_matmul_i(next_tags[Compute*40+:8] == systole_spec::OpMatmul),
      .counts_o(cycle_counts)
  );

endmodule
