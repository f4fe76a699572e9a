// Drives ports to local memory through rows that lie a pitch apart, a row a port in every cycle.
// Its inputs stand from the start until the last cycle, in nibbles. The ports follow a cycle later.
module systole_mma_rows #(
    parameter int Ports   = 2,
    parameter int RowBits = 4
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic               start_i,     // Ignored until it is through.
    input  logic [       31:0] address_i,
    input  logic [       31:0] pitch_i,
    input  logic [RowBits-1:0] last_row_i,
    output logic               works_o,
    output logic               ends_o,
    output logic [RowBits-1:0] row_o,       // That of port 0.

    output logic [   Ports-1:0] uses_o,
    output logic [Ports*32-1:0] address_o,  // In bytes.
    output logic [   Ports-1:0] is_odd_o    // The row begins with that byte's high nibble.
);

  logic is_under_way_q;
  logic [Ports*32-1:0] nibble_q;

  assign works_o = start_i || is_under_way_q;
  assign ends_o  = works_o && (row_o | RowBits'(Ports - 1)) >= last_row_i;

  for (genvar port = 0; port < Ports; port++) begin : g_port
    assign {address_o[port*32+:32], is_odd_o[port]} = 33'(nibble_q[port*32+:32]);

    always_ff @(posedge clk_i) begin
      uses_o[port] <= rst_ni && works_o && (port == 0 || (row_o | RowBits'(port)) <= last_row_i);
      if (is_under_way_q) nibble_q[port*32+:32] <= nibble_q[port*32+:32] + pitch_i * Ports;
      else if (start_i) nibble_q[port*32+:32] <= address_i + pitch_i * port;
    end
  end

  always_ff @(posedge clk_i) begin
    if (works_o) row_o <= ends_o ? '0 : row_o + RowBits'(Ports);
    is_under_way_q <= works_o && !ends_o;
    if (!rst_ni) {row_o, is_under_way_q} <= '0;
  end

endmodule
