// Reads each tile's first chunk of A, and hands the tile on with the last of those reads.
module systole_feed_ahead (
    input logic clk_i,
    input logic rst_ni,

    input  logic                              in_valid_i,
    output logic                              in_ready_o,
    input  logic [systole_feed_pkg::Bits-1:0] in_i,

    output logic                              out_valid_o,
    input  logic                              out_ready_i,
    output logic [systole_feed_pkg::Bits-1:0] out_o,  // Also the tile whose rows it reads.

    output logic                                  read_o,
    output logic [                          31:0] address_o,
    output logic [systole_feed_pkg::LaneBits-1:0] row_o
);

  logic has_tile_q, takes, is_last_row;

  assign out_valid_o = has_tile_q && is_last_row;
  assign in_ready_o = !has_tile_q || (is_last_row && out_ready_i);
  assign takes = in_valid_i && in_ready_o;

  systole_feed_rows u_rows (
      .clk_i,
      .rst_ni,
      .start_i(takes),
      .address_i(in_i[systole_feed_pkg::A+:32]),
      .pitch_i(in_i[systole_feed_pkg::APitch+:32]),
      .rows_i(in_i[systole_feed_pkg::M+:systole_feed_pkg::LaneBits]),
      .valid_o(read_o),
      .address_o,
      .is_last_o(is_last_row)
  );

  always_ff @(posedge clk_i) begin
    if (takes) out_o <= in_i;
    if (takes || read_o) row_o <= takes ? '0 : row_o + 1'b1;
    if (in_ready_o) has_tile_q <= in_valid_i;
    if (!rst_ni) has_tile_q <= 1'b0;
  end

endmodule
