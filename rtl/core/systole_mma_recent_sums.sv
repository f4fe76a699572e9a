// Keeps the results of a step that is too short for them to go round through local memory, so that
// the next step waits for nothing but the lanes' pipeline. Every step has its parts in one order.
module systole_mma_recent_sums #(
    parameter int Bits = 2048,
    parameter int PipelineCycles = 16,
    parameter int Parts = 64  // A power of two. Steps of fewer are kept.
) (
    input logic clk_i,
    input logic rst_ni,

    input logic issues_i,
    input logic begins_step_i,
    input logic goes_on_i,      // With a step's first part: from the step before.

    // A cycle later.
    input  logic [Bits-1:0] read_i,  // What local memory had.
    output logic [Bits-1:0] sums_o,

    input logic [Bits-1:0] result_i  // And PipelineCycles after that.
);

  localparam int PartBits = $clog2(Parts);

  logic [PartBits:0] count_q;  // Of the step's parts so far. It stops at Parts.
  logic [PartBits-1:0] part, part_q, result_part;
  logic is_kept, is_kept_q, has_result, came_late_q;
  logic [Bits-1:0] kept, late_q;

  assign part = begins_step_i ? '0 : count_q[PartBits-1:0];
  assign is_kept = begins_step_i ? goes_on_i && !count_q[PartBits] : is_kept_q;

  always_ff @(posedge clk_i) begin
    if (issues_i) begin
      if (begins_step_i || !count_q[PartBits]) count_q <= (PartBits + 1)'(part) + 1'b1;
      {part_q, is_kept_q} <= {part, is_kept};
      came_late_q <= has_result && result_part == part;
      if (is_kept) late_q <= result_i;
    end
  end

  systole_delay #(
      .Cycles(1 + PipelineCycles),
      .Bits  (PartBits)
  ) u_parts (
      .clk_i,
      .rst_ni,
      .valid_i(issues_i),
      .value_i(part),
      .valid_o(has_result),
      .value_o(result_part)
  );

  systole_ram #(
      .Words(Parts),
      .Bits (Bits)
  ) u_ram (
      .clk_i,
      .read_i(issues_i && is_kept),
      .read_address_i(part),
      .read_data_o(kept),
      .write_i(has_result),
      .write_address_i(result_part),
      .write_data_i(result_i)
  );

  // The RAM misses the results of this cycle and of the one before.
  always @* begin
    if (!is_kept_q) sums_o = read_i;
    else if (has_result && result_part == part_q) sums_o = result_i;
    else sums_o = came_late_q ? late_q : kept;
  end

endmodule
