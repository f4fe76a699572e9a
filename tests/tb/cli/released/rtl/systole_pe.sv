// One processing element: an accumulator, and the registers that pass A right and B down.
module systole_pe #(
    parameter bit HasInt8 = 1,
    parameter bit HasFp16 = 1,
    parameter bit HasBf16 = 1
) (
    input logic       clk_i,
    input logic       rst_ni,
    input logic       advance_i,
    input logic [1:0] dtype_i,

    input logic [18:0] a_i,       // {last, first, valid, operand}
    input logic [16:0] b_i,       // {valid, operand}
    input logic [31:0] preload_i, // Replaces the sum when `first` arrives.

    output logic [18:0] a_o,
    output logic [16:0] b_o,
    output logic [31:0] sum_o,
    output logic        done_o  // `last` arrived a cycle ago, so sum_o is a result.
);

  localparam int Valid = 16, First = 17, Last = 18;

  logic [18:0] a_q;
  logic [16:0] b_q;
  logic [31:0] sum_q, start;
  logic is_float, is_bf16;

  // Where a datapath is left out these are constants, and synthesis drops its logic.
  assign is_float = (HasFp16 || HasBf16) && (!HasInt8 || dtype_i != systole_pkg::Int8);
  assign is_bf16 = HasBf16 && (!HasFp16 || dtype_i != systole_pkg::Fp16);
  assign start = a_i[First] ? preload_i : sum_q;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      a_q   <= '0;
      b_q   <= '0;
      sum_q <= '0;
    end else if (advance_i) begin
      a_q <= a_i;
      b_q <= b_i;
      if (!(a_i[Valid] && b_i[Valid])) sum_q <= start;
      else if (is_float) sum_q <= systole_pkg::float_mac(is_bf16, a_i[15:0], b_i[15:0], start);
      else sum_q <= systole_pkg::int_mac(a_i[7:0], b_i[7:0], start);
    end
  end

  assign a_o = a_q;
  assign b_o = b_q;
  assign sum_o = sum_q;
  assign done_o = a_q[Last];

endmodule
