// A queue in a RAM. An entry can leave two cycles after it came, and then one can in every cycle.
module systole_fifo #(
    parameter int Depth = 4,  // It holds one more, at its output.
    parameter int Bits = 8
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic            in_valid_i,
    output logic            in_ready_o,
    input  logic [Bits-1:0] in_i,

    output logic            out_valid_o,
    input  logic            out_ready_i,
    output logic [Bits-1:0] out_o
);

  localparam int PlaceBits = Depth > 1 ? $clog2(Depth) : 1;
  localparam int CountBits = $clog2(Depth + 1);

  logic [PlaceBits-1:0] oldest_q, free_q;
  logic [CountBits-1:0] count_q;  // Of those in the RAM.
  logic pushes, reads;

  function automatic logic [PlaceBits-1:0] after(input logic [PlaceBits-1:0] place);
    after = place == PlaceBits'(Depth - 1) ? '0 : place + 1'b1;
  endfunction

  assign in_ready_o = count_q != CountBits'(Depth);
  assign pushes = in_valid_i && in_ready_o;
  assign reads = count_q != '0 && (!out_valid_o || out_ready_i);

  systole_ram #(
      .Words(Depth),
      .Bits (Bits)
  ) u_ram (
      .clk_i,
      .read_i(reads),
      .read_address_i(oldest_q),
      .read_data_o(out_o),
      .write_i(pushes),
      .write_address_i(free_q),
      .write_data_i(in_i)
  );

  always_ff @(posedge clk_i) begin
    if (pushes) free_q <= after(free_q);
    if (reads) oldest_q <= after(oldest_q);
    if (pushes != reads) count_q <= pushes ? count_q + 1'b1 : count_q - 1'b1;
    out_valid_o <= reads || (out_valid_o && !out_ready_i);
    if (!rst_ni) {oldest_q, free_q, count_q, out_valid_o} <= '0;
  end

endmodule
