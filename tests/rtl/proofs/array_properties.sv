// What the array promises, for Yosys and ABC to prove of every sequence of inputs. The first word of
// a label is the kind of promise. The kind `never` is false: its refutation shows that the
// assumptions leave room for the hard cases.
module array_properties #(
    parameter int Rows = 2,
    parameter int Cols = 2,
    parameter int FloatStages = 1,
    parameter bit IsCalm = 0  // One reset, FP16 alone, overlap, and results that are taken at once.
) (
    input logic                      clk_i,
    input logic                      rst_ni,
    input logic                      overlap_i,
    input logic                      in_valid_i,
    input logic                      first_i,
    input logic                      last_i,
    input logic [               1:0] dtype_i,
    input logic [$clog2(Rows+1)-1:0] depth_i,
    input logic                      wants_preload_i,
    input logic [          Rows-1:0] row_valid_i,
    input logic [       Rows*16-1:0] a_i,
    input logic [          Cols-1:0] col_valid_i,
    input logic [       Cols*16-1:0] b_i,
    input logic                      preload_valid_i,
    input logic [       Cols*32-1:0] preload_i,
    input logic                      out_ready_i,
    input logic [$clog2(Rows+1)-1:0] pick_i            // With a first beat: a row to follow, if any.
);

  localparam int Lap = (Rows + FloatStages - 1) / FloatStages * FloatStages;
  localparam int FifoRows = Rows + Cols + FloatStages;
  localparam int Bits = $clog2(Lap + FifoRows + FloatStages + 2);  // Enough for every count here.
  localparam int Column = Cols - 1;  // Of a row of sums, only this one's lowest bit is followed.

  logic was_reset_q = 1'b0;
  logic rst_n, out_ready, in_ready, preload_ready, out_valid, out_last, busy;
  logic [1:0] dtype;
  logic [Cols*32-1:0] out;

  assign rst_n = was_reset_q && (IsCalm || rst_ni);
  assign out_ready = IsCalm || out_ready_i;
  assign dtype = IsCalm ? systole_pkg::Fp16 : dtype_i;

  systole_array #(
      .Rows(Rows),
      .Cols(Cols),
      .FloatStages(FloatStages)
  ) dut (
      .clk_i,
      .rst_ni(rst_n),
      .overlap_i(IsCalm || overlap_i),
      .in_valid_i,
      .in_ready_o(in_ready),
      .first_i,
      .last_i,
      .dtype_i(dtype),
      .depth_i,
      .wants_preload_i,
      .row_valid_i,
      .a_i,
      .col_valid_i,
      .b_i,
      .preload_valid_i,
      .preload_ready_o(preload_ready),
      .preload_i,
      .out_valid_o(out_valid),
      .out_ready_i(out_ready),
      .out_last_o(out_last),
      .out_o(out),
      .busy_o(busy),
      .sums_o()
  );

  // The books, as anyone at the ports would keep them.

  logic takes_beat, begins, ends, takes_preload, gives_row;
  logic [1:0] dtype_q;
  logic [Bits-1:0] open_q, preloads_due_q, preloads_due, rows_due_q, rows_still_due, out_row_q;

  assign takes_beat = in_valid_i && in_ready;
  assign begins = takes_beat && first_i;
  assign ends = takes_beat && last_i;
  assign takes_preload = preload_valid_i && preload_ready;
  assign gives_row = out_valid && out_ready;
  assign preloads_due = begins && wants_preload_i ? Bits'(Rows) : preloads_due_q;
  assign rows_still_due = rows_due_q - Bits'(gives_row);

  always_ff @(posedge clk_i) begin
    was_reset_q <= 1'b1;
    if (begins) dtype_q <= dtype;
    open_q <= open_q + Bits'(begins) - Bits'(ends);
    preloads_due_q <= preloads_due - Bits'(takes_preload);
    rows_due_q <= rows_still_due + (ends ? Bits'(Rows) : '0);
    if (gives_row) out_row_q <= out_row_q == Bits'(Rows - 1) ? '0 : out_row_q + 1'b1;
    if (!rst_n) {open_q, preloads_due_q, rows_due_q, out_row_q} <= '0;
  end

  // All that the feeder owes. It may withdraw or change an offer, and reset at any time.
  always @* begin
    assume (!in_valid_i || dtype != 2'd3);
    assume (!in_valid_i || first_i || open_q == '0 || dtype == dtype_q);
  end

  // Handshakes.

  logic waited_q;
  logic [1:0] offered_q;

  always_ff @(posedge clk_i) begin
    waited_q  <= rst_n && out_valid && !out_ready;
    offered_q <= {out_last, out[Column*32]};
  end

  always @* begin
    if (rst_n) begin
      hold_until_taken : assert (!waited_q || (out_valid && {out_last, out[Column*32]} == offered_q));
      tiles_are_open_for_their_beats : assert (!takes_beat || first_i || open_q != '0);
      tiles_fit_the_stages :
      assert (!begins || open_q < Bits'(dtype == systole_pkg::Int8 ? 1 : FloatStages));
      tiles_are_of_one_type : assert (!begins || open_q == '0 || dtype == dtype_q);
      rows_are_asked_for : assert (!out_valid || rows_due_q != '0);
      rows_end_with_the_last : assert (!out_valid || out_last == (out_row_q == Bits'(Rows - 1)));
      preloads_are_asked_for : assert (!takes_preload || preloads_due != '0);
      preloads_begin_with_the_tile : assert (!(begins && wants_preload_i) || takes_preload);
      preloads_end_before_the_next : assert (!begins || preloads_due_q == '0);
    end
  end

  // Progress. Each counts the cycles for which the other side has done its part in vain.

  logic beat_waits, preload_waits, result_waits;
  logic [Bits-1:0] beat_wait_q, preload_wait_q, result_wait_q;

  assign beat_waits = in_valid_i && !in_ready && first_i == (open_q == '0) && depth_i != '0 &&
      preload_valid_i && out_ready;
  assign preload_waits = preloads_due_q != '0 && preload_valid_i && !preload_ready;
  assign result_waits = rows_due_q != '0 && !out_valid && (preloads_due_q == '0 || preload_valid_i);

  always_ff @(posedge clk_i) begin
    beat_wait_q <= rst_n && beat_waits ? beat_wait_q + 1'b1 : '0;
    preload_wait_q <= rst_n && preload_waits ? preload_wait_q + 1'b1 : '0;
    result_wait_q <= rst_n && result_waits ? result_wait_q + 1'b1 : '0;
  end

  always @* begin
    if (rst_n) begin
      progress_of_beats : assert (beat_wait_q <= Bits'(Lap + FifoRows + FloatStages));
      progress_of_preloads : assert (preload_wait_q < Bits'(Lap));
      progress_of_results : assert (result_wait_q < Bits'(Lap + Cols + FloatStages));
    end
  end

  // Order. The solver picks any row of any tile. In its place must come its own preload, with each
  // product of its own tile added once: in the lowest bit, their parity.

  logic has_picked_q, pick_loads_q, pick_is_open_q, pick_has_ended_q, parity_q;
  logic picks, is_turn_of_pick, pick_is_next, loads_one, adds_one;
  logic [$clog2(Rows+1)-1:0] row_q, row;
  logic [Bits-1:0] tiles_ahead_q, rows_ahead_q;

  assign picks = begins && pick_i < Rows && !has_picked_q;
  assign row = picks ? pick_i : row_q;
  assign is_turn_of_pick = first_i ? picks : takes_beat && pick_is_open_q && tiles_ahead_q == '0;
  assign pick_is_next = pick_has_ended_q && rows_ahead_q == '0;
  assign loads_one = (begins ? picks : pick_loads_q) && takes_preload &&
      preloads_due == Bits'(Rows) - Bits'(row) && preload_i[Column*32];
  assign adds_one = is_turn_of_pick && row_valid_i[row] && col_valid_i[Column] && a_i[row*16] &&
      b_i[Column*16];

  always_ff @(posedge clk_i) begin
    row_q <= row;
    parity_q <= parity_q ^ loads_one ^ adds_one;
    if (picks) has_picked_q <= 1'b1;
    if (begins) pick_loads_q <= picks;
    if (gives_row && pick_is_next) pick_has_ended_q <= 1'b0;
    else if (gives_row && pick_has_ended_q) rows_ahead_q <= rows_ahead_q - 1'b1;
    if (is_turn_of_pick) begin
      {pick_is_open_q, pick_has_ended_q} <= {!last_i, last_i};
      tiles_ahead_q <= open_q - Bits'(!first_i);
      if (last_i) rows_ahead_q <= rows_still_due + Bits'(row);
    end else if (takes_beat && !first_i && pick_is_open_q) begin
      tiles_ahead_q <= tiles_ahead_q - 1'b1;
    end
    if (!rst_n) begin
      {has_picked_q, pick_loads_q, pick_is_open_q, pick_has_ended_q, parity_q} <= '0;
      {row_q, tiles_ahead_q, rows_ahead_q} <= '0;
    end
  end

  always @* begin
    if (rst_n) order_of_rows : assert (!(out_valid && pick_is_next) || out[Column*32] == parity_q);
  end

  // What no port shows. Yosys joins these wires to those inside as it flattens the design.

  (* hierconn *) wire [$clog2(FifoRows+1)-1:0] \dut.u_results.credit_q ;
  (* hierconn *) wire [$clog2(FifoRows+1)-1:0] \dut.u_results.stored_q ;
  (* hierconn *) wire [Rows-1:0] \dut.u_grid.done ;  // In column 0, which the others follow.
  logic [Bits-1:0] credit, stored;
  logic [Rows-1:0] done;

  assign credit = Bits'(\dut.u_results.credit_q );
  assign stored = Bits'(\dut.u_results.stored_q );
  assign done = \dut.u_grid.done ;

  always @* begin
    if (rst_n) begin
      credits_are_conserved : assert (credit + rows_due_q == Bits'(FifoRows));
      credits_keep_the_fifo_from_overflow : assert (stored <= rows_due_q && rows_due_q <= FifoRows);
      bus_has_one_result : assert ((done & (done - 1'b1)) == '0);
    end
  end

  // The picked row leaves with a one, after a lap in its preload, while every stage had a tile, and
  // from a FIFO that has no credit left, unless the results are taken at once.

  logic has_lapped_q, has_shared_q;

  always_ff @(posedge clk_i) begin
    if (pick_loads_q && preloads_due_q != '0 && !preload_valid_i) has_lapped_q <= 1'b1;
    if (pick_is_open_q && open_q == Bits'(FloatStages)) has_shared_q <= 1'b1;
    if (!rst_n) {has_lapped_q, has_shared_q} <= '0;
  end

  always @* begin
    if (rst_n && gives_row && pick_is_next && parity_q && has_lapped_q && has_shared_q) begin
      never_all_at_once : assert (!IsCalm && (busy || credit >= Bits'(Rows)));
    end
  end

endmodule
