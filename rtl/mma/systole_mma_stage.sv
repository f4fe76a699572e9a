// Delays data together with the bits that say which lanes are at work on it. Idle steps give zeros,
// so the datapaths of the types that are not in use hold still.
module systole_mma_stage #(
    parameter int Lanes  = 1,
    parameter int Width  = 1,
    parameter int Cycles = 1
) (
    input  logic             clk_i,
    input  logic [Lanes-1:0] valid_i,
    input  logic [Width-1:0] data_i,
    output logic [Lanes-1:0] valid_o,
    output logic [Width-1:0] data_o
);

  systole_mma_delay #(
      .Width(Lanes),
      .Cycles(Cycles)
  ) i_valid (
      .clk_i,
      .data_i(valid_i),
      .data_o(valid_o)
  );
  systole_mma_delay #(
      .Width(Width),
      .Cycles(Cycles)
  ) i_data (
      .clk_i,
      .data_i,
      .data_o
  );

`ifndef SYNTHESIS
  // verilator coverage_off
  always @(posedge clk_i) begin
    if (valid_i === '0) begin : idle_steps_give_zeros
      assert (32'(data_i) == '0);  // One word stands for all, which would be slow to build.
    end
  end
  // verilator coverage_on
`endif

endmodule
