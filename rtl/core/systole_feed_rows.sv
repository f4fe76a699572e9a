// The addresses of a tile's rows, one a cycle from the cycle after the start.
module systole_feed_rows (
    input logic clk_i,
    input logic rst_ni,

    input logic                                  start_i,
    input logic [                          31:0] address_i,
    input logic [                          31:0] pitch_i,
    input logic [systole_feed_pkg::LaneBits-1:0] rows_i,

    output logic        valid_o,
    output logic [31:0] address_o,
    output logic        is_last_o   // It stands until the next start.
);

  logic [31:0] pitch_q;
  logic [systole_feed_pkg::LaneBits-1:0] left_q;

  always_ff @(posedge clk_i) begin
    if (start_i) begin
      address_o <= address_i;
      pitch_q <= pitch_i;
      left_q <= rows_i;
      is_last_o <= rows_i == 1;
    end else if (valid_o && !is_last_o) begin
      address_o <= address_o + pitch_q;
      left_q <= left_q - 1'b1;
      is_last_o <= left_q == 2;
    end
    valid_o <= rst_ni && (start_i || (valid_o && !is_last_o));
  end

endmodule
