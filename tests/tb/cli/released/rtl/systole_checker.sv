// Assertions on what the array is given and on what it promises. Not synthesised.
// Blocks give them their names, since Icarus takes no labels.
`ifndef SYNTHESIS
// Coverage waiver: an assertion's failing branch runs only when the design or its driver is wrong.
// verilator coverage_off
module systole_checker #(
    parameter int Rows = 4,
    parameter int Cols = 4,
    parameter bit HasInt8 = 1,
    parameter bit HasFp16 = 1,
    parameter bit HasBf16 = 1
) (
    input logic                      clk_i,
    input logic                      rst_ni,
    input logic                      takes_beat_i,
    input logic                      first_i,
    input logic                      last_i,
    input logic [               1:0] dtype_i,
    input logic [$clog2(Rows+1)-1:0] depth_i,
    input logic [          Rows-1:0] row_done_i,
    input logic                      out_valid_i,
    input logic                      out_ready_i,
    input logic [       Cols*32-1:0] out_i
);

  int beats_left_q;  // Of those that depth_i promised.
  logic in_tile_q, out_waited_q;
  logic [1:0] dtype_q;
  logic [Cols*32-1:0] out_q;
  int beats_left;

  assign beats_left = (first_i ? 32'(depth_i) : beats_left_q) - 1;

  always @(posedge clk_i) begin
    out_q <= out_i;
    out_waited_q <= rst_ni && out_valid_i && !out_ready_i;
    if (!rst_ni) begin
      in_tile_q <= 1'b0;
    end else if (takes_beat_i) begin
      in_tile_q <= !last_i;
      beats_left_q <= beats_left > 0 ? beats_left : 1;
      dtype_q <= dtype_i;
    end
  end

  always @(posedge clk_i) begin
    if (rst_ni && takes_beat_i) begin
      begin : first_begins_each_tile
        assert (first_i == !in_tile_q);
      end
      begin : type_is_built
        assert ((HasInt8 && dtype_i == systole_pkg::Int8) ||
                (HasFp16 && dtype_i == systole_pkg::Fp16) ||
                (HasBf16 && dtype_i == systole_pkg::Bf16));
      end
      begin : type_holds_for_a_tile
        assert (first_i || dtype_i == dtype_q);
      end
      begin : tile_is_as_deep_as_promised
        assert (!last_i || beats_left == 0);
      end
    end
    if (rst_ni) begin
      begin : results_never_meet
        assert ((row_done_i & (row_done_i - 1'b1)) == '0);
      end
      begin : result_holds_until_taken
        assert (!out_waited_q || (out_valid_i && out_i == out_q));
      end
    end
  end

endmodule
// verilator coverage_on
`endif
