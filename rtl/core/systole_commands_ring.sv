// Fetches descriptors from the ring, a batch at a time, into a buffer of two batches. What lies
// behind a submission's last barrier stays there for the next.
module systole_commands_ring #(
    parameter int BusBytes   = 64,
    parameter int BurstBytes = 4096
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic [63:0] base_i,
    input  logic [63:0] entries_i,
    input  logic [63:0] tail_i,
    output logic [63:0] head_o,
    output logic        space_o,
    input  logic        clear_i,          // Zeroes the head, and drops.
    input  logic        drops_i,          // Empties the buffer.
    input  logic        runs_i,
    output logic        has_work_o,
    output logic        is_fetching_o,
    output logic [12:0] fetched_bytes_o,  // For a cycle, after a fetch's last beat.

    output logic                  ar_valid_o,
    input  logic                  ar_ready_i,
    output logic [          63:0] ar_address_o,
    output logic [           7:0] ar_length_o,
    output logic [          15:0] ar_user_o,
    input  logic                  r_valid_i,
    input  logic [BusBytes*8-1:0] r_data_i,
    input  logic                  r_error_i,

    output logic          valid_o,
    input  logic          ready_i,
    output logic [1023:0] descriptor_o,
    output logic          is_lost_o      // It could not be fetched.
);

  localparam int Bytes = systole_spec::DescriptorBytes;
  localparam int Shift = $clog2(Bytes);
  localparam int Beats = Bytes / BusBytes;  // Of a descriptor.
  localparam int PageEntries = systole_spec::AxiPageBytes / Bytes;
  localparam int Most = systole_spec::FetchBatch;
  localparam int Batch = BurstBytes / Bytes < Most ? BurstBytes / Bytes : Most;

  // The next fetch, which is worked out in two stages while the one before is under way.
  logic [63:0] requested_q;  // The head, once that one has come.
  logic [63:0] entry, waiting_q, to_end_q, address_q;
  logic [4:0] batch_q;
  logic [1:0] is_planned_q;
  logic knows_entry, knows_quarter, is_waiting_q, is_unsound_q;

  // The fetch that is under way.
  logic [4:0] size_q;
  logic [7:0] beats_left_q;  // After the next.
  logic [1023:0] descriptor;
  logic has_error_q, ends_quarter, has_ended_quarter_q, is_dropped_q;

  logic [5:0] unchecked_q;  // Descriptors in the buffer, or on their way to it.
  logic is_due, requests, refused_q, ends_descriptor, ends_fetch, arrives, has_room, unused;
  logic [63:0] unused_rest;

  function automatic logic [4:0] within_batch(input logic [63:0] count);
    within_batch = count >> $clog2(Batch) == '0 ? count[4:0] : 5'(Batch);
  endfunction

  function automatic logic [4:0] lesser(input logic [4:0] one, input logic [4:0] other);
    lesser = one < other ? one : other;
  endfunction

  assign ends_descriptor = r_valid_i && (beats_left_q & 8'(Beats - 1)) == '0;
  assign ends_fetch = r_valid_i && beats_left_q == '0;
  assign arrives = ends_descriptor && !is_dropped_q;
  assign is_due = runs_i && is_planned_q[1] && is_waiting_q && unchecked_q <= 6'(Most) &&
      (!is_fetching_o || ends_fetch);
  assign requests = is_due && !is_unsound_q;
  assign ar_length_o = 8'(32'(size_q) * Beats - 1);

  always @* begin
    ar_user_o = '0;
    ar_user_o[systole_core_pkg::UserBytes+:13] = 13'(size_q) << Shift;
    ar_user_o[systole_core_pkg::UserEndsPiece] = 1'b1;
    ar_user_o[systole_core_pkg::UserCaching+:2] = systole_core_pkg::CachingBypass;
  end

  systole_commands_modulo u_entry (
      .clk_i,
      .clear_i(clear_i || !rst_ni),
      .count_i(requested_q),
      .modulus_i(entries_i),
      .steps_i(requests),
      .step_i(batch_q),
      .is_known_o(knows_entry),
      .rest_o(entry),
      .wraps_o(unused)
  );

  systole_commands_modulo u_quarter (
      .clk_i,
      .clear_i(clear_i || !rst_ni),
      .count_i(requested_q),
      .modulus_i(entries_i >> 2 | 64'(entries_i[63:2] == '0)),
      .steps_i(arrives),
      .step_i(5'd1),
      .is_known_o(knows_quarter),
      .rest_o(unused_rest),
      .wraps_o(ends_quarter)
  );

  always_ff @(posedge clk_i) begin
    waiting_q <= tail_i - requested_q;
    to_end_q <= entries_i - entry;
    address_q <= base_i + (entry << Shift);
    is_waiting_q <= waiting_q != '0;
    is_unsound_q <= waiting_q > entries_i || address_q[Shift-1:0] != '0;
    batch_q <= lesser(
        lesser(within_batch(waiting_q), within_batch(to_end_q)),
        within_batch(64'(PageEntries) - 64'(address_q[Shift+:$clog2(PageEntries)]))
    );
    is_planned_q <= {is_planned_q[0], 1'b1};
    if (is_due || clear_i || !knows_entry || !knows_quarter) is_planned_q <= '0;

    if (r_valid_i) begin
      beats_left_q <= beats_left_q - 1'b1;
      has_error_q  <= !ends_descriptor && (has_error_q || r_error_i);
    end
    has_ended_quarter_q <= (has_ended_quarter_q || ends_quarter) && !ends_fetch;
    space_o <= (has_ended_quarter_q || ends_quarter) && ends_fetch;
    fetched_bytes_o <= ends_fetch ? 13'(size_q) << Shift : '0;
    if (ends_fetch) {head_o, is_fetching_o, is_dropped_q} <= {requested_q, 2'b0};

    if (ar_ready_i) ar_valid_o <= 1'b0;
    if (requests) begin
      {ar_valid_o, is_fetching_o, ar_address_o, size_q} <= {2'b11, address_q, batch_q};
      beats_left_q <= 8'(32'(batch_q) * Beats - 1);
      requested_q <= requested_q + 64'(batch_q);
    end
    refused_q <= is_due && is_unsound_q;
    unchecked_q <= unchecked_q + (requests ? 6'(batch_q) : 6'(is_due)) - 6'(valid_o && ready_i);
    has_work_o <= unchecked_q != '0 || requested_q != tail_i;

    if (drops_i || clear_i || !rst_ni) {unchecked_q, refused_q} <= '0;
    if (clear_i || !rst_ni) begin
      {head_o, requested_q, has_ended_quarter_q, space_o, has_work_o} <= '0;
      is_dropped_q <= is_fetching_o && !ends_fetch && rst_ni;
    end
    if (!rst_ni) {ar_valid_o, is_fetching_o, has_error_q, is_planned_q, fetched_bytes_o} <= '0;
  end

  if (Beats == 1) begin : g_whole
    assign descriptor = r_data_i;
  end else begin : g_beats
    logic [1023-BusBytes*8:0] earlier_q;
    assign descriptor = {r_data_i, earlier_q};
    always_ff @(posedge clk_i) if (r_valid_i) earlier_q <= descriptor[1023:BusBytes*8];
  end

  systole_fifo #(
      .Depth(2 * Most),
      .Bits (1 + 1024)
  ) u_buffer (
      .clk_i,
      .rst_ni(rst_ni && !drops_i && !clear_i),
      .in_valid_i(arrives || refused_q),
      .in_ready_o(has_room),
      .in_i({refused_q || has_error_q || r_error_i, descriptor}),
      .out_valid_o(valid_o),
      .out_ready_i(ready_i),
      .out_o({is_lost_o, descriptor_o})
  );

`ifndef SYNTHESIS
  always @(posedge clk_i)
    if (rst_ni) begin : a_fetches
      if (r_valid_i) assert (is_fetching_o);
      if (arrives || refused_q) assert (has_room);
    end
`endif

endmodule
