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

    // The multiplier of systole_walker, whose product is the row's offset in the table.
    output logic         multiplies_o,
    output logic [159:0] factors_o,

    output logic is_stray_o  // Both stay until the next start.
);

  localparam int Read = systole_spec::ReadCycles;
  localparam int Cycles = Read + systole_spec::MultiplyCycles;

  logic [Cycles:1] since_grant_q;
  logic [32:0] row, row_q;  // One before the table wraps to beyond its end.

  assign row = index_i[31] ? {1'b1, index_i} + 33'(table_rows_i) : 33'(index_i);
  assign multiplies_o = since_grant_q[Read];
  assign factors_o = {pitch_bytes_i, row[31:0], 64'd0};

  always_ff @(posedge clk_i) begin
    if (start_i) index_address_o <= address_i;
    index_request_o <= start_i || (index_request_o && !index_grant_i);
    since_grant_q <= {since_grant_q[Cycles-1:1], index_request_o && index_grant_i};
    is_busy_o <= start_i || (is_busy_o && !since_grant_q[Cycles]);

    if (multiplies_o) row_q <= row;
    is_stray_o <= row_q >= 33'(table_rows_i);

    if (!rst_ni) {index_request_o, since_grant_q, is_busy_o} <= '0;
  end

endmodule
