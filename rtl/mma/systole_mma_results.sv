// The handshakes, and the queue of results. A beat is taken only while the queue has a place for
// it, so nothing in the datapaths ever stalls. All outputs come from registers alone.
module systole_mma_results #(
    parameter int Width = 32,
    parameter int PipelineCycles = 16,
    parameter int Registers = 12  // In the datapaths. A result waits out the other cycles here.
) (
    input  logic             clk_i,
    input  logic             rst_ni,
    input  logic             in_valid_i,
    output logic             in_ready_o,
    input  logic [Width-1:0] result_i,
    output logic             out_valid_o,
    input  logic             out_ready_i,
    output logic [Width-1:0] out_o,
    output logic             busy_o
);

  // A place is free again in the cycle after its result has left.
  localparam int Places = PipelineCycles + 1;
  localparam int PlaceBits = $clog2(Places);
  localparam int CountBits = $clog2(Places + 1);

  function automatic logic [PlaceBits-1:0] after(input logic [PlaceBits-1:0] place);
    after = place == PlaceBits'(Places - 1) ? '0 : place + 1'b1;
  endfunction

  logic [Width-1:0] queue_q[Places];
  logic [PlaceBits-1:0] head_q, tail_q;
  logic [CountBits-1:0] owed_q, ripe_q;  // Beats whose results have not left; those that may.
  logic [PipelineCycles-1:0] ages, ages_q;  // Bit i: a beat was taken i cycles ago.
  logic takes, gives;

  assign in_ready_o = owed_q != CountBits'(Places);
  assign out_valid_o = ripe_q != '0;
  assign out_o = queue_q[head_q];
  assign busy_o = owed_q != '0;

  assign takes = in_valid_i && in_ready_o;
  assign gives = out_valid_o && out_ready_i;
  assign ages = ages_q | PipelineCycles'(takes);

  always_ff @(posedge clk_i) begin
    if (ages[Registers]) queue_q[tail_q] <= result_i;
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      head_q <= '0;
      tail_q <= '0;
      owed_q <= '0;
      ripe_q <= '0;
      ages_q <= '0;
    end else begin
      if (gives) head_q <= after(head_q);
      if (ages[Registers]) tail_q <= after(tail_q);
      owed_q <= owed_q + CountBits'(takes) - CountBits'(gives);
      ripe_q <= ripe_q + CountBits'(ages[PipelineCycles-1]) - CountBits'(gives);
      ages_q <= ages << 1;
    end
  end

endmodule
