// Turns runs into the bursts of an AXI address channel, at a step a cycle. A run that is not in
// memory takes a step too. A piece's last burst is on offer two cycles after its last step.
module systole_bursts #(
    // Without this, all runs must be in memory, and each burst comes two cycles after its step.
    // That suits writes, whose data a slave may refuse until it has the address.
    parameter bit HoldsBack = 1
) (
    input logic clk_i,
    input logic rst_ni,
    input logic [2:0] size_i,  // AxSIZE. It changes only between submissions.

    // A run is taken with its last step.
    input  logic        run_valid_i,
    output logic        run_ready_o,
    input  logic        run_is_in_memory_i,
    input  logic [63:0] run_address_i,
    input  logic [20:0] run_bytes_i,         // With 0 it still has a beat.
    input  logic [ 1:0] run_caching_i,
    input  logic        run_ends_piece_i,

    output logic        valid_o,
    input  logic        ready_i,
    output logic [63:0] address_o,
    output logic [ 7:0] length_o,
    output logic [15:0] user_o
);

  localparam int PageBits = $clog2(systole_spec::AxiPageBytes);

  logic [PageBits-1:0] page_mask_q;

  // What is left of a run that goes on in another page.
  logic is_cut_q;
  logic [63:0] rest_address_q;
  logic [20:0] rest_bytes_q;

  // The latest burst. Only later steps can tell whether it is the last of its piece.
  logic holds_q, held_ends_piece_q;
  logic [63:0] held_address_q;
  logic [PageBits:0] held_bytes_q;
  logic [1:0] held_caching_q;

  logic [63:0] address;
  logic [20:0] bytes;
  logic [PageBits-1:0] bytes_after_first, held_last;
  logic is_last, can_offer, can_step, steps, makes_burst, offers;

  assign address = is_cut_q ? rest_address_q : run_address_i;
  assign bytes = is_cut_q ? rest_bytes_q : run_bytes_i;
  assign bytes_after_first = ~address[PageBits-1:0] & page_mask_q;  // In the page.
  assign is_last = !run_is_in_memory_i || bytes <= 21'(bytes_after_first) + 21'd1;

  assign can_offer = !valid_o || ready_i;
  assign can_step = !holds_q || can_offer;
  assign steps = run_valid_i && can_step;
  assign makes_burst = steps && run_is_in_memory_i;
  assign offers = holds_q && can_offer && (!HoldsBack || held_ends_piece_q || makes_burst);
  assign run_ready_o = can_step && is_last;

  assign held_last = held_address_q[PageBits-1:0] + PageBits'(held_bytes_q) - 1'b1;

  always_ff @(posedge clk_i) begin
    page_mask_q <= PageBits'((systole_spec::AxiMostBeats << size_i) - 1);

    if (steps) is_cut_q <= !is_last;
    if (makes_burst) begin
      rest_address_q <= (address | 64'(page_mask_q)) + 1'b1;
      rest_bytes_q <= bytes - 21'(bytes_after_first) - 1'b1;
      held_address_q <= address;
      held_bytes_q <= is_last ? bytes[PageBits:0] : {1'b0, bytes_after_first} + 1'b1;
      held_caching_q <= run_caching_i;
    end
    if (steps) held_ends_piece_q <= is_last && run_ends_piece_i;
    holds_q <= makes_burst || (holds_q && !offers);

    if (offers) begin
      address_o <= held_address_q;
      length_o <= 8'(held_last >> size_i) - 8'(held_address_q[PageBits-1:0] >> size_i);
      if (held_caching_q == systole_core_pkg::CachingPrefetch || held_bytes_q == '0) length_o <= '0;
      user_o[systole_core_pkg::UserBytes+:PageBits+1] <= held_bytes_q;
      user_o[systole_core_pkg::UserEndsPiece] <= held_ends_piece_q;
      user_o[systole_core_pkg::UserCaching+:2] <= held_caching_q;
    end
    valid_o <= offers || !can_offer;

    if (!rst_ni) {is_cut_q, holds_q, valid_o} <= '0;
  end

endmodule
