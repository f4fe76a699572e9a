// The array's pins on a pipe, for tb/cosim/icarus_array.cpp, which defines the macros.
//
// Each line of the file `pins` is one cycle's inputs. It is answered with the outputs before the
// rising edge, and then with the sums after it. A cycle is a microsecond, so that small delays in
// the RTL do no harm.
`timescale 1ns / 1ps
module systole_array_pipe;

  localparam int Rows = `SYSTOLE_ROWS, Cols = `SYSTOLE_COLS;
  localparam int DepthBits = $clog2(Rows + 1);

  logic clk_i, rst_ni, overlap_i, in_valid_i, first_i, last_i, wants_preload_i;
  logic preload_valid_i, out_ready_i;
  logic [1:0] dtype_i;
  logic [DepthBits-1:0] depth_i;
  logic [Rows-1:0] row_valid_i;
  logic [Cols-1:0] col_valid_i;
  logic [Rows*16-1:0] a_i;
  logic [Cols*16-1:0] b_i;
  logic [Cols*32-1:0] preload_i;
  wire in_ready_o, preload_ready_o, out_valid_o, out_last_o, busy_o;
  wire [Cols*32-1:0] out_o;
  wire [Rows*Cols*32-1:0] sums_o;

  systole_array #(`SYSTOLE_PARAMETERS) u_array (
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
      .row_valid_i,
      .a_i,
      .col_valid_i,
      .b_i,
      .preload_valid_i,
      .preload_ready_o,
      .preload_i,
      .out_valid_o,
      .out_ready_i,
      .out_last_o,
      .out_o,
      .busy_o,
      .sums_o
  );

  logic [10+DepthBits+Rows+Cols-1:0] controls;
  int pins;

  initial begin
    if ($test$plusargs("waves")) begin
      $dumpfile("waves.dump");
      $dumpvars(0, u_array);
    end
    pins = $fopen("pins", "r");
    #1;  // So that every process of the RTL is waiting for its inputs.
    while ($fscanf(pins, "%b %h %h %h", controls, a_i, b_i, preload_i) == 4) begin
      clk_i = 1'b0;
      {rst_ni, overlap_i, preload_valid_i, out_ready_i, in_valid_i, first_i, last_i, dtype_i,
       wants_preload_i, depth_i, row_valid_i, col_valid_i} = controls;
      #499;
      $display("@pins %b%b%b%b%b%h", in_ready_o, preload_ready_o, out_valid_o, out_last_o, busy_o,
               out_o);
      clk_i = 1'b1;
      #501;
      $display("@pins %h", sums_o);
      $fflush;
    end
    $finish(0);
  end

endmodule
