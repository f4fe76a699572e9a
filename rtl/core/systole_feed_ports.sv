// Holds the engine's ports together to so many bytes a cycle. A tile whose operands and sums
// take longer than its beats pauses for the difference, from when it could have begun.
module systole_feed_ports #(
    parameter int Rows = 4,
    parameter int Cols = 4,
    parameter int FloatStages = 1,
    parameter int BytesPerCycle = 1  // A power of two.
) (
    input logic clk_i,
    input logic rst_ni,

    // A tile as it leaves the cutter, and as it becomes the wheel's next. Only its sizes count.
    // verilator lint_off UNUSEDSIGNAL
    input logic                              is_cut_i,
    input logic [systole_feed_pkg::Bits-1:0] cut_i,
    input logic                              is_next_i,
    input logic [systole_feed_pkg::Bits-1:0] next_i,
    // verilator lint_on UNUSEDSIGNAL

    input  logic [31+$clog2(FloatStages):0] span_i,         // From its first beat to its last.
    input  logic                            could_begin_i,
    input  logic                            begins_i,
    output logic                            holds_back_o,
    output logic                            pauses_o,
    output logic [                    31:0] cycles_o        // For which it needs the ports.
);

  localparam int RowBits = $clog2(Rows + 1), ColBits = $clog2(Cols + 1);
  localparam int SpanBits = 32 + $clog2(FloatStages);
  localparam int RoundsUp = BytesPerCycle - 1;

  logic [31:0] rows, cols, group_cols, depth, bytes, beat_bytes_q, sums_bytes_q;
  logic [31:0] own_q;  // The cycles that it would take the array alone, with one stage,
  logic [31:0] granted_q;  // and those with its pause so far.
  logic [SpanBits-1:0] taken_q, taken;  // The cycles until earlier tiles have had their own.
  logic is_pausing_q;

  assign rows = 32'(cut_i[systole_feed_pkg::M+:RowBits]);
  assign cols = 32'(cut_i[systole_feed_pkg::N+:ColBits]);
  assign group_cols = 32'(cut_i[systole_feed_pkg::GroupCols+:ColBits]);
  assign depth = next_i[systole_feed_pkg::Depth+:32];
  assign bytes = next_i[systole_feed_pkg::FullBeats+:32] * beat_bytes_q + sums_bytes_q;
  assign taken = taken_q + SpanBits'(own_q) - 1'b1;

  assign holds_back_o = cycles_o > granted_q;
  assign pauses_o = holds_back_o && (is_pausing_q || (could_begin_i && taken_q == '0));

  always_ff @(posedge clk_i) begin
    if (is_cut_i) begin
      beat_bytes_q <= (rows + group_cols) << cut_i[systole_feed_pkg::IsFloat];
      sums_bytes_q <= (rows * cols << (cut_i[systole_feed_pkg::Preloads] ? 3 : 2)) + RoundsUp;
    end
    if (is_next_i) begin
      cycles_o <= bytes >> $clog2(BytesPerCycle);
      own_q <= depth < Rows ? Rows : depth;
      granted_q <= depth < Rows ? Rows : depth;
    end else if (pauses_o) begin
      granted_q <= granted_q + 1'b1;
    end
    is_pausing_q <= pauses_o;

    if (begins_i) taken_q <= taken < span_i ? taken : span_i;
    else if (taken_q != '0) taken_q <= taken_q - 1'b1;
    if (!rst_ni) {cycles_o, granted_q, taken_q} <= '0;
  end

endmodule
