// What the array promises, for Yosys and ABC to prove of every sequence of inputs. The first word of
// a label is the kind of promise. Those of the kind `unreached` are false, and show by failing that
// the assumptions leave room for what matters.
module array_properties #(
    parameter int Rows = 2,
    parameter int Cols = 2,
    parameter int FloatStages = 1,
    // No lane is valid, and all preload rows but one are zero. Each tile then gives its preload back.
    parameter bit FollowsTag = 0
) (
    input logic clk_i,
    input logic rst_ni,
    input logic overlap_i,
    input logic in_valid_i,
    input logic first_i,
    input logic last_i,
    input logic [1:0] dtype_i,
    input logic [$clog2(Rows+1)-1:0] depth_i,
    input logic wants_preload_i,
    input logic [Rows-1:0] row_valid_i,
    input logic [Rows*16-1:0] a_i,
    input logic [Cols-1:0] col_valid_i,
    input logic [Cols*16-1:0] b_i,
    input logic preload_valid_i,
    input logic [Cols*32-1:0] preload_i,
    input logic out_ready_i,
    input logic tags_i  // The solver's choice of the row to follow.
);

  localparam int Lap = (Rows + FloatStages - 1) / FloatStages * FloatStages;
  localparam int FifoRows = Rows + Cols + FloatStages;
  localparam int Bits = $clog2(2 * FifoRows + Lap + 2);  // Enough for every count here.
  localparam logic [31:0] Tag = 32'h4000_0000;

  logic in_ready, preload_ready, out_valid, out_last, busy;
  logic [Cols*32-1:0] preload, out;

  // verilator lint_off PINCONNECTEMPTY
  systole_array #(
      .Rows(Rows),
      .Cols(Cols),
      .FloatStages(FloatStages)
  ) dut (
      .clk_i,
      .rst_ni,
      .overlap_i,
      .in_valid_i,
      .in_ready_o(in_ready),
      .first_i,
      .last_i,
      .dtype_i,
      .depth_i,
      .wants_preload_i,
      .row_valid_i(FollowsTag ? '0 : row_valid_i),
      .a_i(FollowsTag ? '0 : a_i),
      .col_valid_i(FollowsTag ? '0 : col_valid_i),
      .b_i(FollowsTag ? '0 : b_i),
      .preload_valid_i,
      .preload_ready_o(preload_ready),
      .preload_i(preload),
      .out_valid_o(out_valid),
      .out_ready_i,
      .out_last_o(out_last),
      .out_o(out),
      .busy_o(busy),
      .sums_o()
  );

  // The books, as anyone at the ports would keep them.

  logic takes_beat, begins, ends, takes_preload, gives_row, is_checked;
  logic was_reset_q = 1'b0;
  logic [1:0] dtype_q;
  logic [Bits-1:0] open_q, preloads_due_q, rows_due_q, out_row_q, preloads_due, rows_still_due;

  assign takes_beat = in_valid_i && in_ready;
  assign begins = takes_beat && first_i;
  assign ends = takes_beat && last_i;
  assign takes_preload = preload_valid_i && preload_ready;
  assign gives_row = out_valid && out_ready_i;
  assign is_checked = was_reset_q && rst_ni;
  assign preloads_due = begins && wants_preload_i ? Bits'(Rows) : preloads_due_q;
  assign rows_still_due = rows_due_q - Bits'(gives_row);

  always_ff @(posedge clk_i) begin
    was_reset_q <= 1'b1;
    if (begins) dtype_q <= dtype_i;
    open_q <= open_q + Bits'(begins) - Bits'(ends);
    preloads_due_q <= preloads_due - Bits'(takes_preload);
    rows_due_q <= rows_still_due + (ends ? Bits'(Rows) : '0);
    if (gives_row) out_row_q <= out_row_q == Bits'(Rows - 1) ? '0 : out_row_q + 1'b1;
    if (!rst_ni) {open_q, preloads_due_q, rows_due_q, out_row_q} <= '0;
  end

  // All that the feeder owes. It may withdraw or change an offer, and reset at any time.
  always @* begin
    assume (was_reset_q || !rst_ni);
    assume (!in_valid_i || dtype_i != 2'd3);
    assume (!in_valid_i || first_i || open_q == '0 || dtype_i == dtype_q);
  end

  // Handshakes.

  logic waited_q;
  logic [Cols*32:0] offered_q;
  always_ff @(posedge clk_i) begin
    waited_q  <= is_checked && out_valid && !out_ready_i;
    offered_q <= {out_last, out};
  end

  always @* begin
    if (is_checked) begin
      holds_valid : assert (!waited_q || out_valid);
      holds_row : assert (!waited_q || {out_last, out} == offered_q);
      tiles_are_open_for_their_beats : assert (!takes_beat || first_i || open_q != '0);
      tiles_fit_the_stages : assert (!begins || open_q < Bits'(dtype_i == 2'd0 ? 1 : FloatStages));
      tiles_are_of_one_type : assert (!begins || open_q == '0 || dtype_i == dtype_q);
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
      preload_valid_i && out_ready_i;
  assign preload_waits = preloads_due_q != '0 && preload_valid_i && !preload_ready;
  assign result_waits = rows_due_q != '0 && !out_valid && (preloads_due_q == '0 || preload_valid_i);

  always_ff @(posedge clk_i) begin
    beat_wait_q <= is_checked && beat_waits ? beat_wait_q + 1'b1 : '0;
    preload_wait_q <= is_checked && preload_waits ? preload_wait_q + 1'b1 : '0;
    result_wait_q <= is_checked && result_waits ? result_wait_q + 1'b1 : '0;
  end

  always @* begin
    if (is_checked) begin
      progress_of_beats : assert (beat_wait_q <= Bits'(Lap + FifoRows + FloatStages));
      progress_of_preloads : assert (preload_wait_q < Bits'(Lap));
      progress_of_results : assert (result_wait_q < Bits'(Lap + Cols + FloatStages));
    end
  end

  // Order. One preload row carries the tag, and so must the one row of results that it becomes.

  logic has_tagged_q, tags_row, tag_is_open_q, tag_has_ended_q, is_turn_of_tag, tag_is_next;
  logic [Bits-1:0] tag_row_q, tag_row;  // In its tile.
  logic [Bits-1:0] tiles_ahead_q, rows_ahead_q;
  logic tags_tile, tag_loads_q;

  assign tags_tile = begins && wants_preload_i && tags_i && !has_tagged_q;
  assign tag_row = tags_tile ? Bits'(a_i[Bits-1:0] % Bits'(Rows)) : tag_row_q;
  assign tags_row = (begins ? tags_tile : tag_loads_q) && preloads_due == Bits'(Rows) - tag_row;
  assign is_turn_of_tag = first_i ? tags_tile : tag_is_open_q && tiles_ahead_q == '0;
  assign tag_is_next = tag_has_ended_q && rows_ahead_q == '0;
  // A row that is not on offer has the tag or not, as it likes.
  assign preload = !FollowsTag ? preload_i : {Cols{(takes_preload ? tags_row : tags_i) ? Tag : 32'd0}};

  always_ff @(posedge clk_i) begin
    tag_row_q <= tag_row;
    if (begins) tag_loads_q <= tags_tile;
    if (tags_tile) has_tagged_q <= 1'b1;
    if (gives_row && tag_is_next) tag_has_ended_q <= 1'b0;
    else if (gives_row && tag_has_ended_q) rows_ahead_q <= rows_ahead_q - 1'b1;
    if (takes_beat && is_turn_of_tag) begin
      {tag_is_open_q, tag_has_ended_q} <= {!last_i, last_i};
      tiles_ahead_q <= open_q - Bits'(!first_i);
      rows_ahead_q <= rows_still_due + tag_row;
    end else if (takes_beat && !first_i && tag_is_open_q) begin
      tiles_ahead_q <= tiles_ahead_q - 1'b1;
    end
    if (!rst_ni) {has_tagged_q, tag_loads_q, tag_is_open_q, tag_has_ended_q} <= '0;
  end

  always @* begin
    if (is_checked && FollowsTag) begin
      order_of_rows : assert (!out_valid || out == {Cols{tag_is_next ? Tag : 32'd0}});
    end
  end

  // What no port shows. Yosys joins these wires to those inside as it flattens the design.

  // verilator lint_off UNDRIVEN
  (* hierconn *) wire [$clog2(FifoRows+1)-1:0] \dut.u_results.credit_q , \dut.u_results.stored_q ;
  (* hierconn *) wire [Rows*Cols*32-1:0] \dut.u_grid.state_q ;
  // verilator lint_on UNDRIVEN
  logic results_meet;

  always @* begin : watch_buses
    logic [Cols-1:0] is_driven;
    logic is_done;
    {results_meet, is_driven} = '0;
    for (int pe = 0; pe < Rows * Cols; pe++) begin
      is_done = \dut.u_grid.state_q [pe*32+2*FloatStages-1];
      results_meet |= is_done && is_driven[pe%Cols];
      is_driven[pe%Cols] |= is_done;
    end
  end

  always @* begin
    if (is_checked) begin
      credits_are_conserved : assert (Bits'(\dut.u_results.credit_q ) + rows_due_q == Bits'(FifoRows));
      credits_cover_the_rows_due : assert (rows_due_q <= Bits'(FifoRows));
      credits_cover_the_rows_stored : assert (Bits'(\dut.u_results.stored_q ) <= rows_due_q);
      bus_has_one_result : assert (!results_meet);
    end
  end

  // The hard cases are within reach.

  logic tag_has_lapped_q, tag_has_shared_q;
  always_ff @(posedge clk_i) begin
    if (tag_loads_q && preloads_due_q != '0 && !preload_valid_i) tag_has_lapped_q <= 1'b1;
    if (tag_is_open_q && open_q == Bits'(FloatStages)) tag_has_shared_q <= 1'b1;
    if (!rst_ni) {tag_has_lapped_q, tag_has_shared_q} <= '0;
  end

  always @* begin
    if (is_checked) begin
      unreached_tag_leaves_a_full_fifo_after_a_lap_and_a_full_wheel :
      assert (!(gives_row && tag_is_next && tag_has_lapped_q && tag_has_shared_q && !busy &&
                rows_due_q > Bits'(FifoRows - Rows)));
    end
  end

endmodule
