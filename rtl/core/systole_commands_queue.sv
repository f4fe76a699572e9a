// One queue. Its commands start in order and finish in order, and several may be running.
module systole_commands_queue #(
    parameter int Depth = 32,
    parameter int Slots = 32   // A command's slot is its number in the queue, modulo this.
) (
    input logic clk_i,
    input logic rst_ni,  // Low between submissions.

    // Counts of commands: this queue's, and those of all four.
    output logic [ 31:0] pushed_o,
    output logic [ 31:0] finished_o,
    input  logic [127:0] pushed_i,
    input  logic [127:0] finished_i,

    // A command is pushed as its check ends, and is queued once its conflicts have followed.
    output logic               has_room_o,
    input  logic               pushes_i,
    input  logic [     1023:0] descriptor_i,
    input  logic [       31:0] place_i,
    input  logic [      127:0] after_i,
    input  logic [       63:0] note_i,
    input  logic               compared_i,
    input  logic [4*Slots-1:0] conflicts_i,

    // The next to start.
    output logic                                     has_next_o,
    output logic [systole_commands_pkg::TagBits-1:0] next_tag_o,
    output logic [                              3:0] awaited_o,
    output logic                                     is_ready_o,
    output logic                                     races_o,     // It would be, but for
    output logic [                      4*Slots-1:0] racing_o,    // the commands in these slots.
    input  logic                                     starts_i,

    // The oldest that its unit has yet to take. It may in the cycle of the start.
    output logic          has_offer_o,  // It started in an earlier cycle.
    output logic [1023:0] offer_o,
    input  logic          takes_i,

    output logic is_running_o,
    output logic is_stuck_o,    // Nothing in it can start until a command finishes.
    input  logic finishes_i,

    // A cycle later: of the command that has finished, or of the one in a slot.
    input  logic                                     looks_up_i,
    input  logic [                $clog2(Slots)-1:0] slot_i,
    output logic [systole_commands_pkg::TagBits-1:0] tag_o,
    output logic [                             63:0] note_o
);

  localparam int SlotBits = $clog2(Slots);
  localparam int CountBits = $clog2(Depth + 1);

  logic [CountBits-1:0] held_q, running_q, offered_q;
  logic [127:0] after, earlier;  // The next command's, as they were pushed with it.
  logic [systole_commands_pkg::TagBits-1:0] tag, next_tag;
  logic [4*Slots-1:0] conflicts, racing;
  logic may_start;
  logic [4:0] unused;  // The FIFOs have room while the queue has, and conflicts come last.

  // The slots of commands from the first up to the last, of which there are no more than Slots.
  function automatic logic [Slots-1:0] slots_between(input logic [31:0] first, beyond);
    slots_between = {Slots{1'b1}} << first[SlotBits-1:0] ^ {Slots{1'b1}} << beyond[SlotBits-1:0];
    if (first[SlotBits] != beyond[SlotBits]) slots_between = ~slots_between;
    if (first >= beyond) slots_between = '0;
  endfunction

  // Those of the next command's conflicts that came before it, and have not finished.
  always @* begin
    racing = '0;
    if (may_start) begin
      for (int queue = 0; queue < 4; queue++) begin
        racing[queue*Slots+:Slots] = conflicts[queue*Slots+:Slots] &
            slots_between(finished_i[queue*32+:32], earlier[queue*32+:32]);
      end
    end
  end

  assign has_room_o = held_q != CountBits'(Depth);
  assign is_running_o = running_q != '0;
  assign is_stuck_o = !is_running_o && (held_q == '0 || awaited_o != '0);
  assign has_offer_o = offered_q != '0;
  assign tag = {place_i, descriptor_i[systole_spec::Opcode+:8]};
  assign next_tag_o = has_next_o ? next_tag : '0;
  assign may_start = has_next_o && awaited_o == '0 && !is_ready_o && !races_o;

  for (genvar queue = 0; queue < 4; queue++) begin : g_other
    assign awaited_o[queue] = has_next_o && finished_i[queue*32+:32] < after[queue*32+:32];
  end

  always_ff @(posedge clk_i) begin
    if (pushes_i) pushed_o <= pushed_o + 1'b1;
    if (finishes_i) finished_o <= finished_o + 1'b1;
    if (pushes_i != finishes_i) held_q <= pushes_i ? held_q + 1'b1 : held_q - 1'b1;
    if (starts_i != finishes_i) running_q <= starts_i ? running_q + 1'b1 : running_q - 1'b1;
    if (starts_i != takes_i) offered_q <= starts_i ? offered_q + 1'b1 : offered_q - 1'b1;
    if (may_start) {is_ready_o, races_o, racing_o} <= {racing == '0, racing != '0, racing};
    if (starts_i) is_ready_o <= 1'b0;
    if (!rst_ni) {pushed_o, finished_o, held_q, running_q, offered_q, is_ready_o, races_o} <= '0;
  end

  systole_fifo #(
      .Depth(Depth),
      .Bits (1024)
  ) u_descriptors (
      .clk_i,
      .rst_ni,
      .in_valid_i(pushes_i),
      .in_ready_o(unused[0]),
      .in_i(descriptor_i),
      .out_valid_o(unused[1]),
      .out_ready_i(takes_i),
      .out_o(offer_o)
  );

  systole_fifo #(
      .Depth(Depth),
      .Bits (systole_commands_pkg::TagBits + 2 * 128)
  ) u_waits (
      .clk_i,
      .rst_ni,
      .in_valid_i(pushes_i),
      .in_ready_o(unused[2]),
      .in_i({tag, pushed_i, after_i}),
      .out_valid_o(unused[3]),
      .out_ready_i(starts_i),
      .out_o({next_tag, earlier, after})
  );

  systole_fifo #(
      .Depth(Depth),
      .Bits (4 * Slots)
  ) u_conflicts (
      .clk_i,
      .rst_ni,
      .in_valid_i(compared_i),
      .in_ready_o(unused[4]),
      .in_i(conflicts_i),
      .out_valid_o(has_next_o),
      .out_ready_i(starts_i),
      .out_o(conflicts)
  );

  systole_ram #(
      .Words(Slots),
      .Bits (64 + systole_commands_pkg::TagBits)
  ) u_notes (
      .clk_i,
      .read_i(finishes_i || looks_up_i),
      .read_address_i(looks_up_i ? slot_i : finished_o[SlotBits-1:0]),
      .read_data_o({note_o, tag_o}),
      .write_i(pushes_i),
      .write_address_i(pushed_o[SlotBits-1:0]),
      .write_data_i({note_i, tag})
  );

`ifndef SYNTHESIS
  always @(posedge clk_i)
    if (rst_ni) begin : a_order
      if (pushes_i) assert (has_room_o);
      if (starts_i) assert (is_ready_o);
      if (takes_i) assert (has_offer_o || starts_i);
      if (finishes_i) assert (running_q > offered_q || takes_i);
    end
`endif

endmodule
