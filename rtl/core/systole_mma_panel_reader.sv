// The corner turn for B: reads a panel's rows for one step of K, and queues its columns, each as the
// 256 bits that a lane takes. Rows beyond K and columns beyond N are whatever lies there.
module systole_mma_panel_reader #(
    parameter int Ports = 2,
    parameter int PanelCols = 64
) (
    input logic clk_i,
    input logic rst_ni,

    // These stand while it reads.
    input logic        start_i,
    input logic [31:0] address_i,
    input logic [31:0] pitch_i,
    input logic [ 1:0] size_i,

    output logic [             Ports-1:0] read_o,
    output logic [          Ports*32-1:0] address_o,
    input  logic [Ports*PanelCols*32-1:0] rows_i,

    output logic                     valid_o,
    input  logic                     pop_i,
    output logic [PanelCols*256-1:0] panel_o
);

  // One of 16 rows is here the time of 48 rows early, and another comes in the time of 16.
  localparam int Places = 6;

  logic ends, ends_q, arrives, is_last, is_whole_q, has_room;
  logic [1:0] size_q, size;
  logic [Ports-1:0] reads_odd, is_odd;
  logic [PanelCols*256-1:0] panel_q;

  // verilator lint_off PINCONNECTEMPTY
  systole_mma_rows #(
      .Ports  (Ports),
      .RowBits(6)
  ) u_rows (
      .clk_i,
      .rst_ni,
      .start_i,
      .address_i,
      .pitch_i,
      .last_row_i(6'h3F >> size_i),
      .works_o(),
      .ends_o(ends),
      .row_o(),
      .uses_o(read_o),
      .address_o,
      .is_odd_o(reads_odd)
  );
  // verilator lint_on PINCONNECTEMPTY

  systole_delay #(
      .Cycles(systole_spec::ReadCycles),
      .Bits  (3 + Ports)
  ) u_reads (
      .clk_i,
      .rst_ni,
      .valid_i(read_o[0]),
      .value_i({ends_q, size_q, reads_odd}),
      .valid_o(arrives),
      .value_o({is_last, size, is_odd})
  );

  // Elements enter a column at its top, so that the first ends at its bottom.
  function automatic logic [255:0] grown(input logic [255:0] column, input int col);
    int row;
    grown = column;
    for (int port = 0; port < Ports; port++) begin
      row = port * PanelCols * 32;
      case (size)
        2'd0: grown = {is_odd[port] ? rows_i[row+col*4+4+:4] : rows_i[row+col*4+:4], grown[255:4]};
        2'd1: grown = {rows_i[row+col*8+:8], grown[255:8]};
        2'd2: grown = {rows_i[row+col*16+:16], grown[255:16]};
        default: grown = {rows_i[row+col*32+:32], grown[255:32]};
      endcase
    end
  endfunction

  always_ff @(posedge clk_i) begin
    {ends_q, size_q} <= {ends, size_i};
    is_whole_q <= rst_ni && arrives && is_last;
    if (arrives) begin
      for (int col = 0; col < PanelCols; col++)
        panel_q[col*256+:256] <= grown(panel_q[col*256+:256], col);
    end
  end

  systole_fifo #(
      .Depth(Places),
      .Bits (PanelCols * 256)
  ) u_panels (
      .clk_i,
      .rst_ni,
      .in_valid_i(is_whole_q),
      .in_ready_o(has_room),
      .in_i(panel_q),
      .out_valid_o(valid_o),
      .out_ready_i(pop_i),
      .out_o(panel_o)
  );

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni && is_whole_q) begin : a_panel_has_room
      assert (has_room);
    end
  end
`endif

endmodule
