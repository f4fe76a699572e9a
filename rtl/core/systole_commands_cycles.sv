// Gives each cycle of a submission to compute or to one stall. It does so in the cycle after, when
// the queues show what started and finished in it.
module systole_commands_cycles (
    input logic clk_i,
    input logic rst_ni,

    // Of this cycle.
    input logic is_active_i,
    input logic is_launching_i,
    input logic at_barrier_i,
    input logic pass_i,
    input logic awaits_stores_i,
    input logic engine_computes_i,
    input logic engine_starves_i,
    input logic engine_feeds_i,
    input logic vector_pauses_i,

    // Of the compute queue, and above it the vector queue.
    input logic [ 1:0] is_running_i,
    input logic [ 1:0] has_next_i,
    input logic [63:0] next_places_i,
    input logic [ 7:0] awaited_i,
    input logic        next_is_matmul_i,

    output logic [systole_spec::CountsBits-1:0] counts_o
);

  localparam logic [3:0] Nothing = 4'd0, Compute = 4'd1, Lanes = 4'd2, Launch = 4'd3, Sram = 4'd4;
  localparam logic [3:0] Drain = 4'd5, Load = 4'd6, Store = 4'd7, Command = 4'd8, Barrier = 4'd9;

  logic was_active_q, was_launching_q, was_at_barrier_q, awaited_stores_q;
  logic computed_q, starved_q, fed_q, paused_q;
  logic is_vector_next;
  logic [3:0] awaited;  // By the earlier of the two queues' next commands.
  logic [3:0] wait_cause, kept_q, cause_q;

  assign is_vector_next = has_next_i[1] &&
      (!has_next_i[0] || next_places_i[32+:32] < next_places_i[0+:32]);
  assign awaited = is_vector_next ? awaited_i[4+:4] : awaited_i[0+:4];

  // A command that is about to start still counts as waiting for what it did.
  always @* begin
    if (has_next_i == '0) wait_cause = Command;
    else if (awaited == '0) wait_cause = kept_q;
    else if (awaited[systole_spec::LoadQueue]) wait_cause = Load;
    else if (awaited[systole_spec::ComputeQueue]) wait_cause = Drain;
    else if (awaited[systole_spec::StoreQueue]) wait_cause = Store;
    else wait_cause = Drain;
  end

  always_ff @(posedge clk_i) begin
    {was_active_q, was_launching_q} <= {is_active_i, is_launching_i};
    was_at_barrier_q <= at_barrier_i;
    {computed_q, starved_q, fed_q} <= {engine_computes_i, engine_starves_i, engine_feeds_i};
    {awaited_stores_q, paused_q} <= {awaits_stores_i, vector_pauses_i};
    kept_q <= pass_i ? Command : wait_cause;

    // A wave in flight is compute, unless the engine could take a MATMUL that is held up.
    if (!rst_ni || !was_active_q || !is_active_i) cause_q <= Nothing;
    else if (is_running_i[0] && fed_q) cause_q <= Sram;
    else if (is_running_i[0] && !(starved_q && has_next_i[0] && next_is_matmul_i))
      cause_q <= computed_q || starved_q ? Compute : Drain;
    else if (is_running_i[1]) cause_q <= paused_q ? Sram : Lanes;
    else if (was_launching_q) cause_q <= Launch;
    else if (awaited_stores_q) cause_q <= Store;
    else if (was_at_barrier_q && at_barrier_i) cause_q <= Barrier;
    else cause_q <= wait_cause;
  end

  always @* begin
    counts_o = '0;
    counts_o[systole_spec::CountCycles] = cause_q != Nothing;
    counts_o[systole_spec::CountComputeCycles] = cause_q == Compute || cause_q == Lanes;
    counts_o[systole_spec::CountVectorCycles] = cause_q == Lanes;
    counts_o[systole_spec::CountStallLaunch] = cause_q == Launch;
    counts_o[systole_spec::CountStallSram] = cause_q == Sram;
    counts_o[systole_spec::CountStallDrain] = cause_q == Drain;
    counts_o[systole_spec::CountStallLoad] = cause_q == Load;
    counts_o[systole_spec::CountStallStore] = cause_q == Store;
    counts_o[systole_spec::CountStallCommand] = cause_q == Command;
    counts_o[systole_spec::CountStallBarrier] = cause_q == Barrier;
  end

endmodule
