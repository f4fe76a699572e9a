// Knows what a run of a STORE needs beside its sums, and where that lies: the bias, the columns'
// scales and the row's scale, in that order. The first two are kept until the columns change.
module systole_store_sides (
    input logic clk_i,
    input logic rst_ni,

    input logic          start_i,
    // verilator lint_off UNUSEDSIGNAL
    input logic [1023:0] command_i,  // It holds still from the start on.
    // verilator lint_on UNUSEDSIGNAL

    // While it divides to find the first row's scale. Otherwise it needs two cycles from the start.
    output logic is_busy_o,

    // At most one is set.
    output logic        reads_bias_o,
    output logic        reads_col_scales_o,
    output logic        reads_row_scale_o,
    output logic [31:0] address_o,

    input logic        reads_i,     // A window of it is read,
    input logic [ 9:0] bytes_i,     // which has so many of its bytes,
    input logic        is_last_i,   // and is the last.
    input logic        ends_run_i,
    input logic [21:0] run_cols_i
);

  localparam int TimerBits = $clog2(systole_spec::DivideCycles + 1);

  logic [31:0] bias, cols, row_run, first_in_run, quotient, remainder;
  logic adds_bias, scales_cols, scales_rows, divides, ends_row, keeps_cols;
  logic has_started_q;  // A cycle ago.
  logic [TimerBits-1:0] timer_q;
  logic needs_col_scales_q, needs_row_scale_q;
  logic [31:0] first_col_scale_q, bias_q, col_scale_q, row_scale_q;  // Addresses.
  logic [31:0] cols_left_q, in_run_q;

  assign bias = command_i[systole_spec::StoreBias+:32];
  assign cols = command_i[systole_spec::StoreCols+:32];
  assign row_run = command_i[systole_spec::StoreRowRun+:32];
  assign first_in_run = command_i[systole_spec::StoreFirstInRun+:32];
  assign adds_bias = command_i[systole_spec::StoreAddBias];
  assign scales_cols = command_i[systole_spec::StoreScaleCols];
  assign scales_rows = row_run != '0;

  assign divides = start_i && scales_rows && first_in_run >= row_run;
  assign is_busy_o = timer_q != '0;
  assign ends_row = cols_left_q == 32'(run_cols_i);
  assign keeps_cols = cols == 32'(run_cols_i);

  assign reads_col_scales_o = needs_col_scales_q && !reads_bias_o;
  assign reads_row_scale_o = needs_row_scale_q && !needs_col_scales_q && !reads_bias_o;
  assign address_o = reads_bias_o ? bias_q : needs_col_scales_q ? col_scale_q : row_scale_q;

  systole_divider u_divider (
      .clk_i,
      .start_i(divides),
      .dividend_i(first_in_run),
      .divisor_i(row_run),
      .quotient_o(quotient),
      .remainder_o(remainder)
  );

  always_ff @(posedge clk_i) begin
    has_started_q <= start_i;
    if (divides) timer_q <= TimerBits'(systole_spec::DivideCycles);
    else if (is_busy_o) timer_q <= timer_q - 1'b1;

    if (reads_i && reads_bias_o) bias_q <= bias_q + 32'(bytes_i);
    if (reads_i && reads_col_scales_o) col_scale_q <= col_scale_q + 32'(bytes_i);
    if (reads_i && is_last_i) begin
      reads_bias_o <= 1'b0;
      if (reads_col_scales_o) needs_col_scales_q <= 1'b0;
      if (reads_row_scale_o) needs_row_scale_q <= 1'b0;
    end

    if (start_i || ends_run_i) begin
      reads_bias_o <= adds_bias && (start_i || !keeps_cols);
      needs_col_scales_q <= scales_cols && (start_i || !keeps_cols);
      needs_row_scale_q <= scales_rows;
    end

    if (start_i) first_col_scale_q <= bias + (adds_bias ? cols << 2 : '0);
    if (has_started_q || (ends_run_i && ends_row)) begin
      cols_left_q <= cols;
      bias_q <= bias;
      col_scale_q <= first_col_scale_q;
    end else if (ends_run_i) begin
      cols_left_q <= cols_left_q - 32'(run_cols_i);
    end

    if (has_started_q) begin
      row_scale_q <= first_col_scale_q + (scales_cols ? cols << 2 : '0);
      in_run_q <= first_in_run;
    end else if (timer_q == TimerBits'(1)) begin
      row_scale_q <= row_scale_q + (quotient << 2);
      in_run_q <= remainder;
    end else if (ends_run_i && ends_row) begin
      in_run_q <= in_run_q + 1'b1;
      if (in_run_q == row_run - 1'b1) begin
        row_scale_q <= row_scale_q + 32'd4;
        in_run_q <= '0;
      end
    end

    if (!rst_ni) {has_started_q, timer_q} <= '0;
  end

endmodule
