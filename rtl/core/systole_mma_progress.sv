// Follows the sequencer by as much as the lanes do: says when they issue, what each of their cycles
// counts as, and when a MATMUL finishes.
module systole_mma_progress #(
    parameter int FillCycles = 40,
    parameter int PipelineCycles = 16,
    parameter int WriteBackCycles = 12
) (
    input logic clk_i,
    input logic rst_ni,

    input logic is_offered_i,
    input logic takes_i,

    // The sequencer's.
    input logic works_i,
    input logic waits_i,
    input logic issues_i,
    input logic ends_matmul_i,

    output logic issues_o,    // The lanes take a part in the next cycle.
    output logic finishes_o,  // So too for done_o.
    output logic done_o,
    output logic computes_o,
    output logic starves_o,
    output logic feeds_o
);

  localparam int TailCycles = PipelineCycles + WriteBackCycles;
  localparam int CountBits = $clog2(FillCycles / systole_spec::MmaSetupCycles + 4);

  logic will_work, will_wait, will_issue, will_end;
  logic waits_q, issues_q;
  logic [TailCycles:0] ended_q;  // Bit i: a MATMUL's last cycle on the lanes was i cycles ago.
  logic [CountBits-1:0] coming_q;  // MATMULs that were taken, and have yet to have that cycle.
  logic has_next;

  systole_delay #(
      .Cycles(FillCycles - 1),
      .Bits  (3)
  ) u_fill (
      .clk_i,
      .rst_ni,
      .valid_i(works_i),
      .value_i({waits_i, issues_i, ends_matmul_i}),
      .valid_o(will_work),
      .value_o({will_wait, will_issue, will_end})
  );

  assign issues_o = will_work && will_issue;
  assign finishes_o = ended_q[TailCycles];

  assign has_next = is_offered_i || coming_q != '0;
  assign starves_o = !has_next && ended_q[PipelineCycles:1] != '0;
  assign computes_o = issues_q || starves_o;
  assign feeds_o = has_next && !issues_q && !waits_q;

  always_ff @(posedge clk_i) begin
    {issues_q, waits_q} <= {issues_o, will_work && will_wait};
    ended_q <= {ended_q[TailCycles-1:0], will_work && will_end};
    done_o <= finishes_o;
    if (takes_i != ended_q[0]) coming_q <= takes_i ? coming_q + 1'b1 : coming_q - 1'b1;
    if (!rst_ni) {issues_q, waits_q, ended_q, done_o, coming_q} <= '0;
  end

endmodule
