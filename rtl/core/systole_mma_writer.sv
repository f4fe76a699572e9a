// Gathers the results of a band's parts, and writes them to local memory row by row. The first
// write is 2 + MmaGatherCycles after the last result, unless bands before it are still being written.
module systole_mma_writer #(
    parameter int Rows = 8,
    parameter int Cols = 8,
    parameter int Ports = 2,
    parameter int PanelCols = 64,
    parameter int DelayCycles = 17,
    parameter int ColBits = $clog2(PanelCols),
    parameter int PlaceBits = 64 + 4 + ColBits,
    parameter int SumsBits = PanelCols * 32  // Of a row.
) (
    input logic clk_i,
    input logic rst_ni,

    // A part, by its corner. Its band's place is {address, pitch, last row, last column}.
    input logic                 issues_i,
    input logic [          3:0] row_i,
    input logic [  ColBits-1:0] col_i,
    input logic                 ends_band_i,
    input logic [PlaceBits-1:0] place_i,

    // DelayCycles later.
    output logic                    takes_o,
    input  logic [Rows*Cols*32-1:0] result_i,

    output logic [         Ports-1:0] write_o,
    output logic [      Ports*32-1:0] address_o,
    output logic [   PanelCols*4-1:0] mask_o,     // Of every port.
    output logic [Ports*SumsBits-1:0] rows_o
);

  localparam int Places = 4;  // As for the bands that are read.

  logic [3:0] part_row;
  logic [ColBits-1:0] part_col;
  logic ends_band;
  logic [PlaceBits-1:0] place;

  systole_delay #(
      .Cycles(DelayCycles),
      .Bits  (4 + ColBits + 1 + PlaceBits)
  ) u_parts (
      .clk_i,
      .rst_ni,
      .valid_i(issues_i),
      .value_i({row_i, col_i, ends_band_i, place_i}),
      .valid_o(takes_o),
      .value_o({part_row, part_col, ends_band, place})
  );

  logic [16*SumsBits-1:0] band_q, band;
  logic [PlaceBits-1:0] place_q;
  logic is_whole_q, has_room, has_band, works, ends;
  logic [31:0] address, pitch;
  logic [3:0] last_row, row;
  logic [ColBits-1:0] last_col;

  always_ff @(posedge clk_i) begin
    is_whole_q <= rst_ni && takes_o && ends_band;
    if (takes_o) begin
      place_q <= place;
      for (int col = 0; col < PanelCols; col += Cols) begin
        if (part_col == ColBits'(col)) begin
          for (int r = 0; r < 16; r++) begin
            if (part_row == 4'(r - r % Rows))
              band_q[r*SumsBits+col*32+:Cols*32] <= result_i[r%Rows*Cols*32+:Cols*32];
          end
        end
      end
    end
  end

  systole_fifo #(
      .Depth(Places),
      .Bits (PlaceBits)
  ) u_places (
      .clk_i,
      .rst_ni,
      .in_valid_i(is_whole_q),
      .in_ready_o(has_room),
      .in_i(place_q),
      .out_valid_o(has_band),
      .out_ready_i(ends),
      .out_o({address, pitch, last_row, last_col})
  );

  // verilator lint_off PINCONNECTEMPTY
  systole_fifo #(
      .Depth(Places),
      .Bits (16 * SumsBits)
  ) u_bands (
      .clk_i,
      .rst_ni,
      .in_valid_i(is_whole_q),
      .in_ready_o(),
      .in_i(band_q),
      .out_valid_o(),
      .out_ready_i(ends),
      .out_o(band)
  );

  systole_mma_rows #(
      .Ports(Ports)
  ) u_rows (
      .clk_i,
      .rst_ni,
      .start_i(has_band),
      .address_i(address),
      .pitch_i(pitch),
      .last_row_i(last_row),
      .works_o(works),
      .ends_o(ends),
      .row_o(row),
      .uses_o(write_o),
      .address_o,
      .is_odd_o()
  );
  // verilator lint_on PINCONNECTEMPTY

  always_ff @(posedge clk_i) begin
    if (works) begin
      rows_o <= band[{row&~4'(Ports-1), (ColBits+5)'(0)}+:Ports*SumsBits];
      mask_o <= {PanelCols * 4{1'b1}} >> {~last_col, 2'b0};
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni && is_whole_q) begin : a_band_has_room
      assert (has_room);
    end
  end
`endif

endmodule
