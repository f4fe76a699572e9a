// Assertions on what the MMA unit is given and on what it promises. Not synthesised.
// Blocks give them their names, since Icarus takes no labels.
`ifndef SYNTHESIS
// Coverage waiver: an assertion's failing branch runs only when the design or its driver is wrong.
// verilator coverage_off
module systole_mma_checker #(
    parameter int Rows = 8,
    parameter int Cols = 8,
    parameter int Ways = 1,
    parameter int PipelineCycles = 16,
    parameter int Steps = 12,
    parameter int Registers = 12
) (
    input logic                         clk_i,
    input logic                         rst_ni,
    input logic                         in_valid_i,
    input logic                         in_ready_i,
    input logic [           Ways*4-1:0] dtype_i,
    input logic [             Ways-1:0] type_is_built_i,
    input logic [           Ways*7-1:0] depth_i,
    input logic [        Ways*Rows-1:0] row_valid_i,
    input logic                         out_valid_i,
    input logic                         out_ready_i,
    input logic [Ways*Rows*Cols*32-1:0] out_i,
    input logic                         busy_i
);

  function automatic logic [6:0] depth_of(input logic [3:0] dtype);
    case (dtype)
      systole_mma_pkg::Int4: depth_of = 7'd64;
      systole_mma_pkg::Fp16, systole_mma_pkg::Bf16: depth_of = 7'd16;
      systole_mma_pkg::Tf32: depth_of = 7'd8;
      default: depth_of = 7'd32;
    endcase
  endfunction

  localparam int MostStepsACycle = (Steps + Registers) / (Registers + 1);

  initial begin : registers_are_spread_evenly
    for (int step = MostStepsACycle; step < Steps; step++) begin
      assert (systole_mma_pkg::registers_before(step, Steps, Registers) >
              systole_mma_pkg::registers_before(step - MostStepsACycle, Steps, Registers));
    end
  end

  int owed_q;
  logic out_waited_q;
  logic [Ways*Rows*Cols*32-1:0] out_q;

  always @(posedge clk_i) begin
    out_q <= out_i;
    out_waited_q <= rst_ni && out_valid_i && !out_ready_i;
    if (!rst_ni) owed_q <= 0;
    else owed_q <= owed_q + 32'(in_valid_i && in_ready_i) - 32'(out_valid_i && out_ready_i);
  end

  for (genvar way = 0; way < Ways; way++) begin : g_way
    always @(posedge clk_i) begin
      if (rst_ni && in_valid_i && row_valid_i[way*Rows+:Rows] != '0) begin
        begin : type_is_built
          assert (type_is_built_i[way]);
        end
        begin : depth_fits_the_type
          assert (depth_i[way*7+:7] != '0 && depth_i[way*7+:7] <= depth_of(dtype_i[way*4+:4]));
        end
      end
    end
  end

  always @(posedge clk_i) begin
    if (rst_ni) begin
      begin : every_result_is_owed
        assert (!out_valid_i || owed_q > 0);
      end
      begin : busy_while_results_are_owed
        assert (busy_i == (owed_q > 0));
      end
      begin : ready_while_there_is_credit
        assert (in_ready_i == (owed_q <= PipelineCycles));
      end
      begin : result_holds_until_taken
        assert (!out_waited_q || (out_valid_i && out_i == out_q));
      end
    end
  end

endmodule
// verilator coverage_on
`endif
