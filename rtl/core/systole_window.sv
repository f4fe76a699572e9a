// Where a window of local memory lies in the banks, a cycle after its address.
module systole_window #(
    parameter int Banks = 4,
    parameter int WordBytes = 4,
    parameter int Words = 2  // The most that it touches; no more than Banks.
) (
    input logic        clk_i,
    input logic        valid_i,
    input logic [31:0] address_i,

    output logic [Banks-1:0] banks_o,    // Those that it touches.
    output logic [Banks-1:0] wraps_o,    // Those that have its word in the next row.
    output logic [     31:0] row_o,
    output logic [     31:0] next_row_o
);

  localparam int RowBytes = Banks * WordBytes;

  logic [2*Banks-1:0] touched;  // Of two rows.
  assign touched = (2 * Banks)'({Words{1'b1}}) << address_i / WordBytes % Banks;

  always_ff @(posedge clk_i) begin
    banks_o <= valid_i ? touched[0+:Banks] | touched[Banks+:Banks] : '0;
    if (valid_i) begin
      wraps_o <= touched[Banks+:Banks];
      row_o <= address_i / RowBytes;
      next_row_o <= (address_i + RowBytes) / RowBytes;
    end
  end

endmodule
