// Keeps the footprints of the queues' commands, and compares each new one with them all. That takes
// as long as the shortest check, so it keeps up whatever the queues hold.
module systole_commands_hazards #(
    parameter int Slots = 32,  // Of a queue: a power of two, with one or more for each row.
    parameter int LocalBits = 21
) (
    input logic clk_i,
    input logic rst_ni,

    input logic [                                         3:0] pushes_i,
    input logic [                         4*$clog2(Slots)-1:0] slots_i,     // Each queue's next.
    input logic [systole_commands_pkg::Ranges*2*LocalBits-1:0] footprint_i,

    // CompareCycles later: the slots of each queue whose command it must not overtake. The bit of
    // one that holds no earlier command means nothing.
    output logic [        3:0] compared_o,
    output logic [4*Slots-1:0] conflicts_o
);

  localparam int Rows = systole_spec::ShortestCheckCycles;
  localparam int RowBits = $clog2(Rows);
  localparam int SlotBits = $clog2(Slots);
  localparam int Lanes = Slots / Rows;
  localparam int RangeBits = 2 * LocalBits;

  logic [systole_commands_pkg::Ranges*RangeBits-1:0] footprint_q;
  logic [3:0] queue_q;
  logic [RowBits-1:0] row_q;  // The next to be read.
  logic reads, compares_q;

  function automatic logic overlap(input logic [RangeBits-1:0] one, other);
    overlap = one[0+:LocalBits] < other[LocalBits+:LocalBits] &&
        other[0+:LocalBits] < one[LocalBits+:LocalBits];
  endfunction

  assign reads = pushes_i != '0 || row_q != '0;

  always_ff @(posedge clk_i) begin
    if (pushes_i != '0) {footprint_q, queue_q} <= {footprint_i, pushes_i};
    if (reads) row_q <= row_q + 1'b1;
    compares_q <= reads;
    compared_o <= compares_q && row_q == '0 ? queue_q : '0;
    if (!rst_ni) {row_q, compares_q, compared_o} <= '0;
  end

  for (genvar queue = 0; queue < 4; queue++) begin : g_queue
    // Only a VECTOR has many ranges, and it awaits all before it in its own queue.
    localparam int Many = systole_commands_pkg::Ranges, Few = systole_commands_pkg::FewRanges;
    localparam int OldRanges = queue == systole_spec::VectorQueue ? Many : Few;
    localparam int NewRanges = queue == systole_spec::VectorQueue ? Few : Many;
    localparam int Bits = OldRanges * RangeBits;

    logic [SlotBits-1:0] slot;
    logic [Lanes*Bits-1:0] row;
    logic [Slots-1:0] conflicts_q;

    // A queue keeps its order, but all except loads read before the one ahead has written.
    function automatic logic conflicts(input logic [Bits-1:0] old);
      logic reads_result, writes_its;
      {reads_result, writes_its} = '0;
      for (int range = 1; range < NewRanges; range++)
        reads_result |= overlap(footprint_q[range*RangeBits+:RangeBits], old[0+:RangeBits]);
      for (int range = 0; range < OldRanges; range++)
        writes_its |= overlap(footprint_q[0+:RangeBits], old[range*RangeBits+:RangeBits]);
      if (queue_q[queue]) conflicts = reads_result && queue != systole_spec::LoadQueue;
      else conflicts = reads_result || writes_its;
    endfunction

    assign slot = slots_i[queue*SlotBits+:SlotBits];
    assign conflicts_o[queue*Slots+:Slots] = conflicts_q;

    systole_ram #(
        .Words(Rows),
        .Bits(Lanes * Bits),
        .MaskBits(Lanes)
    ) u_footprints (
        .clk_i,
        .read_i(reads),
        .read_address_i(row_q),
        .read_data_o(row),
        .write_i(Lanes'(pushes_i[queue]) << (slot & SlotBits'(Lanes - 1))),
        .write_address_i(slot[SlotBits-1-:RowBits]),
        .write_data_i({Lanes{footprint_i[Bits-1:0]}})
    );

    always_ff @(posedge clk_i)
      if (compares_q) begin
        conflicts_q[0+:Slots-Lanes] <= conflicts_q[Lanes+:Slots-Lanes];
        for (int lane = 0; lane < Lanes; lane++)
          conflicts_q[Slots-Lanes+lane] <= conflicts(row[lane*Bits+:Bits]);
      end
  end

endmodule
