// The MMA unit's pins on a pipe, for tb/cosim/icarus_mma.cpp, which defines the macros.
//
// Each line of the file `pins` is one cycle's inputs, way after way. It is answered with the
// outputs before the rising edge, and again after it.
`timescale 1ns / 1ps
module systole_mma_pipe;

  localparam int `SYSTOLE_SHAPE;

  logic clk_i, rst_ni, in_valid_i, out_ready_i;
  logic [Ways*4-1:0] dtype_i;
  logic [Ways-1:0] float_sums_i;
  logic [Ways*7-1:0] depth_i;
  logic [Ways*Rows-1:0] row_valid_i;
  logic [Ways*Cols-1:0] col_valid_i;
  logic [Ways*Rows*256-1:0] a_i;
  logic [Ways*Cols*256-1:0] b_i;
  logic [Ways*Rows*Cols*32-1:0] c_i;
  wire in_ready_o, out_valid_o, busy_o;
  wire [Ways*Rows*Cols*32-1:0] out_o;

  systole_mma #(`SYSTOLE_PARAMETERS) u_mma (
      .clk_i,
      .rst_ni,
      .in_valid_i,
      .in_ready_o,
      .dtype_i,
      .float_sums_i,
      .depth_i,
      .row_valid_i,
      .a_i,
      .col_valid_i,
      .b_i,
      .c_i,
      .out_valid_o,
      .out_ready_i,
      .out_o,
      .busy_o
  );

  logic [2:0] handshakes;
  logic [12+Rows+Cols-1:0] controls;
  logic [Rows*256-1:0] a;
  logic [Cols*256-1:0] b;
  logic [Rows*Cols*32-1:0] c;
  int pins, words;

  initial begin
    if ($test$plusargs("waves")) begin
      $dumpfile("waves.dump");
      $dumpvars(0, u_mma);
    end
    pins = $fopen("pins", "r");
    #1;  // So that every process of the RTL is waiting for its inputs.
    while ($fscanf(pins, "%b", handshakes) == 1) begin
      clk_i = 1'b0;
      {rst_ni, in_valid_i, out_ready_i} = handshakes;
      for (int way = 0; way < Ways; way++) begin
        words = $fscanf(pins, "%b %h %h %h", controls, a, b, c);
        {dtype_i[way*4+:4], float_sums_i[way], depth_i[way*7+:7], row_valid_i[way*Rows+:Rows],
         col_valid_i[way*Cols+:Cols]} = controls;
        a_i[way*Rows*256+:Rows*256] = a;
        b_i[way*Cols*256+:Cols*256] = b;
        c_i[way*Rows*Cols*32+:Rows*Cols*32] = c;
      end
      #499 $display("@pins %b%b%b%h", in_ready_o, out_valid_o, busy_o, out_o);
      clk_i = 1'b1;
      #501 $display("@pins %b%b%b%h", in_ready_o, out_valid_o, busy_o, out_o);
      $fflush;
    end
    $finish(0);
  end

endmodule
