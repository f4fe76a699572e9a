// Reads an index from local memory, and works out where its row lies in the table. That is known
// IndexCycles after the start, and later by each cycle in which the request is not granted.
module systole_walker_look_up (
    input logic clk_i,
    input logic rst_ni,

    input logic [31:0] table_rows_i,
    input logic [63:0] pitch_bytes_i,

    input  logic        start_i,
    input  logic [31:0] address_i,
    output logic        is_busy_o,  // From the cycle after the start.

    output logic        index_request_o,
    input  logic        index_grant_i,
    output logic [31:0] index_address_o,
    input  logic [31:0] index_i,

    // They stay until the next start.
    output logic [63:0] offset_bytes_o,
    output logic        is_stray_o
);

  localparam int Read = systole_spec::ReadCycles;
  localparam int Cycles = Read + systole_spec::MultiplyCycles;

  logic [Cycles:1] since_grant_q;
  logic [32:0] row_q;  // One before the table wraps to beyond its end.
  // verilator lint_off UNUSEDSIGNAL
  logic [31:0] overflow;
  // verilator lint_on UNUSEDSIGNAL

  systole_multiplier #(
      .ABits(64)
  ) u_multiplier (
      .clk_i,
      .a_i(pitch_bytes_i),
      .b_i(row_q[31:0]),
      .c_i(64'd0),
      .result_o({overflow, offset_bytes_o})
  );

  always_ff @(posedge clk_i) begin
    if (start_i) index_address_o <= address_i;
    index_request_o <= start_i || (index_request_o && !index_grant_i);
    since_grant_q <= {since_grant_q[Cycles-1:1], index_request_o && index_grant_i};
    is_busy_o <= start_i || (is_busy_o && !since_grant_q[Cycles]);

    if (since_grant_q[Read]) row_q <= index_i[31] ? {1'b1, index_i} + 33'(table_rows_i) : 33'(index_i);
    is_stray_o <= row_q >= 33'(table_rows_i);

    if (!rst_ni) {index_request_o, since_grant_q, is_busy_o} <= '0;
  end

endmodule
