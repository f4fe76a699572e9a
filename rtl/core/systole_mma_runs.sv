// Where a step of K finds a group's elements in a row of A, in which the groups take turns. Each turn
// reads the step's 64 nibbles as if they all lay around one run, and keeps those from the run's first
// on. A turn that finds no further run repeats the one before.
module systole_mma_runs (
    input logic clk_i,
    input logic rst_ni,

    input logic [31:0] run_i,
    input logic [31:0] skip_i,

    input logic next_i,  // A turn ends, and with it perhaps more.
    input logic ends_band_i,
    input logic ends_step_i,
    input logic ends_matmul_i,

    output logic [31:0] offset_o,  // From the group's first element.
    output logic [ 5:0] first_o
);

  localparam logic [31:0] StepNibbles = 32'd64;

  logic [31:0] start_q;  // Of the run, within the step: negative if it began in an earlier one.
  logic [31:0] step_start_q, step_offset_q;  // As they are in each band's first turn.
  logic [31:0] next_start, start, offset;

  assign next_start = start_q + run_i;
  assign first_o = start_q[31] ? '0 : start_q[5:0];

  always @* begin
    if (!ends_band_i) begin
      {start, offset} = next_start < StepNibbles ? {next_start, offset_o + skip_i} : {start_q, offset_o};
    end else if (!ends_step_i) begin
      {start, offset} = {step_start_q, step_offset_q};
    end else if (ends_matmul_i) begin
      {start, offset} = '0;
    end else if (next_start == StepNibbles) begin
      {start, offset} = {32'b0, offset_o + skip_i + StepNibbles};
    end else begin
      {start, offset} = {start_q - StepNibbles, offset_o + StepNibbles};
    end
  end

  always_ff @(posedge clk_i) begin
    if (next_i) {start_q, offset_o} <= {start, offset};
    if (next_i && ends_band_i) {step_start_q, step_offset_q} <= {start, offset};
    if (!rst_ni) {start_q, offset_o, step_start_q, step_offset_q} <= '0;
  end

endmodule
