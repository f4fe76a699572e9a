// The result FIFO, and the credit for it.
//
// A tile may end only when room for all its rows has been set aside, so the grid never waits. Each
// column writes a row's result a cycle after the column before, which undoes the skew.
module systole_results #(
    parameter int Rows  = 4,
    parameter int Cols  = 4,
    parameter int Depth = 9   // Rows of results. More than Rows.
) (
    input logic clk_i,
    input logic rst_ni,

    output logic has_credit_o,  // For a tile.
    input  logic ends_tile_i,

    input logic               result_valid_i,  // Of column 0.
    input logic [Cols*32-1:0] result_i,

    output logic               out_valid_o,
    input  logic               out_ready_i,
    output logic               out_last_o,
    output logic [Cols*32-1:0] out_o
);

  localparam int PlaceBits = $clog2(Depth);
  localparam int CountBits = $clog2(Depth + 1);

  logic [CountBits-1:0] credit_q;  // Rows that are neither stored nor promised.
  logic [CountBits-1:0] stored_q;  // Whole rows.
  logic [PlaceBits-1:0] read_q;
  logic [$clog2(Rows+1)-1:0] row_q;  // In its tile, of the row that is on offer.
  logic [Cols-1:0] writes, writes_q;  // By column.
  logic gives_row;

  function automatic logic [PlaceBits-1:0] next(input logic [PlaceBits-1:0] place);
    next = place == PlaceBits'(Depth - 1) ? '0 : place + 1'b1;
  endfunction

  assign writes = writes_q << 1 | Cols'(result_valid_i);
  assign has_credit_o = credit_q >= CountBits'(Rows);
  assign out_valid_o = stored_q != '0;
  assign out_last_o = 32'(row_q) == Rows - 1;
  assign gives_row = out_valid_o && out_ready_i;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      credit_q <= CountBits'(Depth);
      {stored_q, read_q, row_q, writes_q} <= '0;
    end else begin
      writes_q <= writes;
      if (ends_tile_i) credit_q <= credit_q + CountBits'(gives_row) - CountBits'(Rows);
      else credit_q <= credit_q + CountBits'(gives_row);
      stored_q <= stored_q + CountBits'(writes[Cols-1]) - CountBits'(gives_row);
      if (gives_row) begin
        read_q <= next(read_q);
        row_q  <= out_last_o ? '0 : row_q + 1'b1;
      end
    end
  end

  for (genvar j = 0; j < Cols; j++) begin : g_col
    logic [31:0] results_q[Depth];
    logic [PlaceBits-1:0] write_q;

    always_ff @(posedge clk_i) begin
      if (writes[j]) begin
        results_q[write_q] <= result_i[j*32+:32];
        write_q <= next(write_q);
      end
      if (!rst_ni) write_q <= '0;
    end
    assign out_o[j*32+:32] = results_q[read_q];
  end

endmodule
