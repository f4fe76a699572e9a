// What the MMA unit's handshakes promise, labelled as in array_properties.sv. Nothing is assumed of
// the other side. The datapaths never stall, so a delay of one bit stands in for them.
module mma_properties #(
    parameter int PipelineCycles = 4,
    parameter int Registers = 2
) (
    input logic clk_i,
    input logic rst_ni,
    input logic in_valid_i,
    input logic beat_i,
    input logic out_ready_i,
    input logic picks_i      // This beat is the one to follow.
);

  localparam int Bits = $clog2(PipelineCycles + 3);

  logic was_reset_q = 1'b0;
  logic rst_n, in_ready, out_valid, out, busy, takes, gives;
  logic [Registers:0] datapath, datapath_q;

  assign rst_n = was_reset_q && rst_ni;
  assign datapath = {datapath_q, beat_i};
  assign takes = in_valid_i && in_ready;
  assign gives = out_valid && out_ready_i;

  systole_mma_results #(
      .Width(1),
      .PipelineCycles(PipelineCycles),
      .Registers(Registers)
  ) dut (
      .clk_i,
      .rst_ni(rst_n),
      .in_valid_i,
      .in_ready_o(in_ready),
      .result_i(datapath[Registers]),
      .out_valid_o(out_valid),
      .out_ready_i,
      .out_o(out),
      .busy_o(busy)
  );

  logic waited_q, offered_q, has_pick_q, picked_q, pick_is_next, pick_is_ripe;
  logic [Bits-1:0] due_q, ahead_q, age_q;

  assign pick_is_next = has_pick_q && ahead_q == '0;
  assign pick_is_ripe = age_q == Bits'(PipelineCycles);

  always_ff @(posedge clk_i) begin
    was_reset_q <= 1'b1;
    datapath_q <= datapath;
    {waited_q, offered_q} <= {out_valid && !out_ready_i, out};
    due_q <= due_q + Bits'(takes) - Bits'(gives);
    if (!has_pick_q) begin
      {has_pick_q, picked_q} <= {takes && picks_i, beat_i};
      ahead_q <= due_q - Bits'(gives);
      age_q <= 1;
    end else begin
      if (gives) {has_pick_q, ahead_q} <= {!pick_is_next, ahead_q - 1'b1};
      if (!pick_is_ripe) age_q <= age_q + 1'b1;
    end
    if (!rst_n) {waited_q, has_pick_q, due_q} <= '0;
  end

  always @* begin
    if (rst_n) begin
      hold_until_taken : assert (!waited_q || (out_valid && out == offered_q));
      rows_are_asked_for : assert (busy == (due_q != '0) && (busy || !out_valid));
      credits_are_conserved : assert (in_ready == (due_q <= Bits'(PipelineCycles)));
      progress_is_on_time : assert (!pick_is_next || out_valid == pick_is_ripe);
      order_of_results : assert (!(pick_is_next && out_valid) || out == picked_q);
      never_a_pick_leaves_a_full_queue : assert (!(pick_is_next && gives && picked_q && !in_ready));
    end
  end

endmodule
