// An output-stationary systolic array of Rows x Cols PEs.
//
// A flows right and B flows down. Row i and column j are fed i and j cycles late, so PE(i, j) meets
// element k of a tile i + j + k cycles after its first beat. A tile's results leave a row a cycle
// while the next tile computes. Everything holds still while a result is not taken or a preload row
// is missing. Lane 0 of a vector port is in its lowest bits. The reset is synchronous.
module systole_array #(
    parameter int Rows    = 4,
    parameter int Cols    = 4,
    parameter bit HasInt8 = 1,
    parameter bit HasFp16 = 1,
    parameter bit HasBf16 = 1
) (
    input logic clk_i,
    input logic rst_ni,
    input logic overlap_i, // Low: a tile waits until the wave of the one before has left.

    // A beat is one k of a tile: a column of A and a row of B.
    input  logic                      in_valid_i,
    output logic                      in_ready_o,
    input  logic                      first_i,
    input  logic                      last_i,
    input  logic [               1:0] dtype_i,
    input  logic [$clog2(Rows+1)-1:0] depth_i,          // With first_i: K, or Rows if that is less.
    input  logic                      wants_preload_i,  // With first_i. Low: sums start at zero.
    input  logic [          Rows-1:0] row_valid_i,
    input  logic [       Rows*16-1:0] a_i,              // INT8 lies in a lane's low byte.
    input  logic [          Cols-1:0] col_valid_i,
    input  logic [       Cols*16-1:0] b_i,

    // Rows rows of starting sums for a tile that wants them, the first with its first beat.
    input  logic               preload_valid_i,
    output logic               preload_ready_o,
    input  logic [Cols*32-1:0] preload_i,

    // Rows rows of results for every tile.
    output logic               out_valid_o,
    input  logic               out_ready_i,
    output logic               out_last_o,
    output logic [Cols*32-1:0] out_o,

    output logic                    busy_o,  // A beat is entering, or on its way through the PEs.
    output logic [Rows*Cols*32-1:0] sums_o   // Every accumulator, row-major. For verification.
);

  logic advance, takes_beat, takes_preload;
  logic [1:0] dtype;
  logic [Rows-1:0] row_done;  // In the last column, where no deskew is left to wait for.
  logic [Cols*32-1:0] out_d, out_q;
  logic out_valid_q, out_last_q;

  // What enters PE(i, j) from the left and from above; the last of each leaves the array.
  wire [18:0] a[Rows][Cols+1]  /*verilator split_var*/;
  wire [16:0] b[Rows+1][Cols]  /*verilator split_var*/;
  // Each column's buses. A result passes from its PE down through those below.
  wire [31:0] result[Rows][Cols]  /*verilator split_var*/;
  wire [31:0] preload[Cols]  /*verilator split_var*/;

  systole_pacer #(
      .Rows(Rows),
      .Cols(Cols)
  ) u_pacer (
      .clk_i,
      .rst_ni,
      .overlap_i,
      .in_valid_i,
      .in_ready_o,
      .first_i,
      .last_i,
      .dtype_i,
      .depth_i,
      .wants_preload_i,
      .preload_valid_i,
      .preload_ready_o,
      .result_waits_i(out_valid_q && !out_ready_i),
      .advance_o(advance),
      .dtype_o(dtype),
      .busy_o
  );

  assign takes_beat = in_valid_i && in_ready_o;
  assign takes_preload = preload_valid_i && preload_ready_o;

  // Lanes that take no part carry zeros, so that nothing toggles behind them.
  for (genvar i = 0; i < Rows; i++) begin : g_row_ends
    logic [16:0] operand;
    logic [18:0] unused_a;
    assign operand  = row_valid_i[i] ? {1'b1, a_i[i*16+:16]} : '0;
    assign unused_a = a[i][Cols];

    systole_delay #(
        .Width (19),
        .Cycles(i)
    ) u_skew (
        .clk_i,
        .rst_ni,
        .advance_i(advance),
        .data_i(takes_beat ? {last_i, first_i, operand} : 19'd0),
        .data_o(a[i][0])
    );
  end

  for (genvar j = 0; j < Cols; j++) begin : g_col_ends
    logic [16:0] unused_b;
    assign unused_b = b[Rows][j];

    systole_delay #(
        .Width (17),
        .Cycles(j)
    ) u_skew (
        .clk_i,
        .rst_ni,
        .advance_i(advance),
        .data_i(takes_beat && col_valid_i[j] ? {1'b1, b_i[j*16+:16]} : 17'd0),
        .data_o(b[0][j])
    );

    systole_delay #(
        .Width (32),
        .Cycles(j)
    ) u_preload_skew (
        .clk_i,
        .rst_ni,
        .advance_i(advance),
        .data_i(takes_preload ? preload_i[j*32+:32] : 32'd0),
        .data_o(preload[j])
    );

    systole_delay #(
        .Width (32),
        .Cycles(Cols - 1 - j)
    ) u_deskew (
        .clk_i,
        .rst_ni,
        .advance_i(advance),
        .data_i(result[Rows-1][j]),
        .data_o(out_d[j*32+:32])
    );
  end

  for (genvar i = 0; i < Rows; i++) begin : g_row
    for (genvar j = 0; j < Cols; j++) begin : g_col
      // The corner works on a beat as it enters, before the pacer has latched its type.
      localparam bit IsCorner = i == 0 && j == 0;
      logic [31:0] sum;
      logic done;

      systole_pe #(
          .HasInt8(HasInt8),
          .HasFp16(HasFp16),
          .HasBf16(HasBf16)
      ) u_pe (
          .clk_i,
          .rst_ni,
          .advance_i(advance),
          .dtype_i(IsCorner ? dtype_i : dtype),
          .a_i(a[i][j]),
          .b_i(b[i][j]),
          .preload_i(preload[j]),
          .a_o(a[i][j+1]),
          .b_o(b[i+1][j]),
          .sum_o(sum),
          .done_o(done)
      );

      // The column's mux: at most one of its PEs is done in any cycle.
      if (i == 0) begin : g_top
        assign result[i][j] = done ? sum : '0;
      end else begin : g_below
        assign result[i][j] = result[i-1][j] | (done ? sum : '0);
      end
      assign sums_o[(i*Cols+j)*32+:32] = sum;
      if (j == Cols - 1) begin : g_last
        assign row_done[i] = done;
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      out_valid_q <= 1'b0;
      out_last_q <= 1'b0;
      out_q <= '0;
    end else if (advance) begin
      out_valid_q <= row_done != '0;
      out_last_q <= row_done[Rows-1];
      out_q <= out_d;
    end else if (out_ready_i) begin
      out_valid_q <= 1'b0;  // Taken while the array waits for a preload row.
    end
  end

  assign out_valid_o = out_valid_q;
  assign out_last_o = out_last_q;
  assign out_o = out_q;

`ifndef SYNTHESIS
  systole_checker #(
      .Rows(Rows),
      .Cols(Cols),
      .HasInt8(HasInt8),
      .HasFp16(HasFp16),
      .HasBf16(HasBf16)
  ) u_checker (
      .clk_i,
      .rst_ni,
      .takes_beat_i(takes_beat),
      .first_i,
      .last_i,
      .dtype_i,
      .depth_i,
      .row_done_i(row_done),
      .out_valid_i(out_valid_o),
      .out_ready_i,
      .out_i(out_o)
  );
`endif

endmodule
