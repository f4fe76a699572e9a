// The address phase of loads: walks a command, asks the memory for its runs, and hands each run on
// to be landed.
//
// A run is handed on with its first address step, and not its last. A slave may take no more
// addresses until its beats are taken, so those must be able to land.
module systole_load_requests #(
    parameter int BurstBytes = 4096,
    parameter int BurstsInFlight = 16
) (
    input logic clk_i,
    input logic rst_ni,
    input logic [2:0] size_i,

    input  logic          command_valid_i,
    output logic          command_ready_o,
    input  logic [1023:0] command_i,

    // As systole_load_decoder has them.
    input logic        is_new_i,  // The command was taken in the cycle before.
    input logic        waits_i,   // It may not take a step yet.
    input logic [15:0] flags_i,
    input logic [ 1:0] width_i,
    input logic [31:0] cols_i,

    output logic        index_request_o,
    input  logic        index_grant_i,
    output logic [31:0] index_address_o,
    input  logic [31:0] index_i,

    output logic        ar_valid_o,
    input  logic        ar_ready_i,
    output logic [63:0] ar_address_o,
    output logic [ 7:0] ar_length_o,
    output logic [15:0] ar_user_o,

    output logic        run_valid_o,
    input  logic        run_ready_i,
    output logic [15:0] run_flags_o,
    output logic [32:0] run_start_o,     // The low bits of its address, in nibbles.
    output logic [ 1:0] run_width_o,
    output logic [21:0] run_elements_o,  // Of a prefetch, its bursts.

    // The oldest piece in flight, from when the memory port may have sent it.
    output logic        piece_valid_o,
    input  logic        piece_ends_i,
    output logic        piece_has_burst_o,
    output logic        piece_has_stray_o,
    output logic [21:0] piece_bytes_o,

    output logic [21:0] scale_operations_o
);

  localparam int PageBits = $clog2(systole_spec::AxiPageBytes);
  localparam int MostBeatsBits = $clog2(systole_spec::AxiMostBeats);
  localparam int CountBits = $clog2(BurstsInFlight + 1);

  logic valid, ready, is_odd, is_padding, is_stray, is_on_chip, ends_piece, ends_command;
  logic [63:0] address;
  logic [21:0] elements;
  logic [20:0] bytes;
  logic [1:0] caching;

  systole_walker #(
      .BurstBytes(BurstBytes)
  ) u_walker (
      .clk_i,
      .rst_ni,
      .command_valid_i,
      .command_ready_o,
      .command_i,
      .index_request_o,
      .index_grant_i,
      .index_address_o,
      .index_i,
      .run_valid_o(valid),
      .run_ready_i(ready),
      .run_address_o(address),
      .run_is_odd_o(is_odd),
      .run_elements_o(elements),
      .run_bytes_o(bytes),
      .run_is_padding_o(is_padding),
      .run_is_stray_o(is_stray),
      .run_is_on_chip_o(is_on_chip),
      .run_caching_o(caching),
      .run_ends_piece_o(ends_piece),
      .run_ends_command_o(ends_command)
  );

  // Address steps.

  logic is_in_run_q, is_in_piece_q;
  logic [CountBits-1:0] in_flight_q;
  logic lies_nowhere, is_in_memory, may_step, bursts_ready, hands_on;

  assign lies_nowhere = is_padding || is_stray;
  assign is_in_memory = !lies_nowhere && !is_on_chip;
  assign run_valid_o = valid && !is_in_run_q && !waits_i &&
      (is_in_piece_q || in_flight_q != CountBits'(BurstsInFlight));
  assign hands_on = run_valid_o && run_ready_i;
  assign may_step = is_in_run_q || hands_on;
  assign ready = may_step && bursts_ready;

  systole_bursts u_bursts (
      .clk_i,
      .rst_ni,
      .size_i,
      .run_valid_i(may_step),
      .run_ready_o(bursts_ready),
      .run_is_in_memory_i(is_in_memory),
      .run_address_i(address),
      .run_bytes_i(bytes),
      .run_caching_i(caching),
      .run_ends_piece_i(ends_piece),
      .valid_o(ar_valid_o),
      .ready_i(ar_ready_i),
      .address_o(ar_address_o),
      .length_o(ar_length_o),
      .user_o(ar_user_o)
  );

  always_ff @(posedge clk_i) begin
    is_in_run_q <= may_step && !bursts_ready;
    if (hands_on) is_in_piece_q <= !ends_piece;
    if ((hands_on && !is_in_piece_q) != piece_ends_i)
      in_flight_q <= piece_ends_i ? in_flight_q - 1'b1 : in_flight_q + 1'b1;
    scale_operations_o <= hands_on && flags_i[systole_load_pkg::HasScales] ? elements : '0;
    if (!rst_ni) {is_in_run_q, is_in_piece_q, in_flight_q} <= '0;
  end

  // The run, as it is to land. A dense block's ends of rows come out wrong, but do not matter.

  logic [31:0] cols_left_q;
  logic [3:0] page_bits_q;
  logic turns, prefetches, copies, is_rightmost;
  logic [20:0] last_in_page;  // Its last byte, from the start of its first page.

  assign turns = flags_i[systole_load_pkg::Turns];
  assign prefetches = flags_i[systole_load_pkg::Prefetches];
  assign copies = !turns && !flags_i[systole_load_pkg::Converts];
  assign is_rightmost = cols_left_q == 32'(elements);
  assign last_in_page = bytes + (21'(address[PageBits-1:0]) & ~({21{1'b1}} << page_bits_q)) - 1'b1;

  always @* begin
    run_flags_o = flags_i;
    run_flags_o[systole_load_pkg::LiesNowhere] = lies_nowhere;
    run_flags_o[systole_load_pkg::EndsRun] = 1'b1;
    run_flags_o[systole_load_pkg::EndsRow] = is_rightmost;
    run_flags_o[systole_load_pkg::EndsBand] = is_rightmost && turns;
    run_flags_o[systole_load_pkg::EndsPiece] = ends_piece;
    run_flags_o[systole_load_pkg::EndsCommand] = ends_command;
  end
  assign run_start_o = lies_nowhere ? '0 : {address[31:0], is_odd};
  assign run_width_o = copies ? '0 : width_i;
  assign run_elements_o = prefetches ? (22'(last_in_page) >> page_bits_q) + 1'b1 :
      copies ? elements << width_i : elements;

  always_ff @(posedge clk_i) begin
    page_bits_q <=
        32'(size_i) + MostBeatsBits < PageBits ? 4'(size_i) + 4'(MostBeatsBits) : 4'(PageBits);
    if (is_new_i) cols_left_q <= cols_i;
    else if (hands_on && (ends_piece || !turns))
      cols_left_q <= is_rightmost ? cols_i : cols_left_q - 32'(elements);
  end

  // Pieces. Each shows when its first beat could, had the memory answered at once.

  logic is_whole_q, has_burst_q, has_stray_q, is_sent, has_room;
  logic [21:0] bytes_q;
  logic [23:0] sent;

  always_ff @(posedge clk_i) begin
    if (hands_on) begin
      has_burst_q <= is_in_memory || (is_in_piece_q && has_burst_q);
      has_stray_q <= is_stray || (is_in_piece_q && has_stray_q);
      bytes_q <= (is_in_piece_q ? bytes_q : '0) + (is_padding || prefetches ? '0 : 22'(bytes));
    end
    is_whole_q <= rst_ni && ready && ends_piece;
  end

  systole_delay #(
      .Cycles(systole_spec::RequestCycles - 2),
      .Bits  (24)
  ) u_sending (
      .clk_i,
      .rst_ni,
      .valid_i(is_whole_q),
      .value_i({has_burst_q, has_stray_q, bytes_q}),
      .valid_o(is_sent),
      .value_o(sent)
  );

  systole_fifo #(
      .Depth(BurstsInFlight),
      .Bits (24)
  ) u_pieces (
      .clk_i,
      .rst_ni,
      .in_valid_i(is_sent),
      .in_ready_o(has_room),
      .in_i(sent),
      .out_valid_o(piece_valid_o),
      .out_ready_i(piece_ends_i),
      .out_o({piece_has_burst_o, piece_has_stray_o, piece_bytes_o})
  );

`ifndef SYNTHESIS
  always @(posedge clk_i) begin : piece_finds_room
    if (rst_ni && is_sent) assert (has_room);
  end
`endif

endmodule
