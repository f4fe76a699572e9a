// What a command awaits: the counts that its descriptor names, and those that its kind implies.
module systole_commands_order (
    input logic clk_i,
    input logic rst_ni,  // Low between submissions.

    // verilator lint_off UNUSEDSIGNAL
    input logic [1023:0] descriptor_i,
    // verilator lint_on UNUSEDSIGNAL
    input logic [   3:0] queue_i,       // Its bit is set.
    input logic          pushes_i,
    input logic [ 127:0] pushed_i,      // So many commands of each queue came before it.

    // These follow the descriptor by three cycles, which is less than any check.
    output logic [127:0] after_o,
    output logic [ 63:0] note_o    // For its finish: hidden MACs, or see systole_commands_layers.
);

  localparam int Load = systole_spec::LoadQueue, Compute = systole_spec::ComputeQueue;
  localparam int Store = systole_spec::StoreQueue, Vector = systole_spec::VectorQueue;

  logic [7:0] opcode;
  logic [127:0] named, implied_q;
  logic [31:0] through_barrier_q;  // The compute queue's count, up to its latest barrier.
  logic [systole_commands_pkg::LayerBits-1:0] layer_q;

  assign opcode = descriptor_i[systole_spec::Opcode+:8];
  assign named[Load*32+:32] = descriptor_i[systole_spec::AfterLoads+:32];
  assign named[Compute*32+:32] = descriptor_i[systole_spec::AfterComputes+:32];
  assign named[Store*32+:32] = descriptor_i[systole_spec::AfterStores+:32];
  assign named[Vector*32+:32] = descriptor_i[systole_spec::AfterVectors+:32];

  always_ff @(posedge clk_i) begin
    note_o <= '0;
    if (queue_i[Load]) note_o <= 64'(layer_q);
    if (queue_i[Store]) note_o <= 64'(descriptor_i[systole_spec::StoreAhead+:8]);
    if (queue_i[Compute] && opcode != systole_spec::OpBarrier)
      note_o <= descriptor_i[systole_spec::MatmulHiddenMacs+:64];

    implied_q <= opcode == systole_spec::OpBarrier ? pushed_i : '0;
    if (queue_i[Store] || queue_i[Vector]) implied_q[Compute*32+:32] <= through_barrier_q;
    if (queue_i[Vector]) implied_q[Vector*32+:32] <= pushed_i[Vector*32+:32];
    for (int at = 0; at < 128; at += 32)
      after_o[at+:32] <= named[at+:32] > implied_q[at+:32] ? named[at+:32] : implied_q[at+:32];

    if (pushes_i && opcode == systole_spec::OpBarrier) begin
      through_barrier_q <= pushed_i[Compute*32+:32] + 1'b1;
      if (!descriptor_i[systole_spec::BarrierWithinLayer]) layer_q <= layer_q + 1'b1;
    end
    if (!rst_ni) {through_barrier_q, layer_q} <= '0;
  end

endmodule
