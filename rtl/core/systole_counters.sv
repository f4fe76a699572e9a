// The running counters, and the samples that barriers take of them.
module systole_counters #(
    parameter int Sources = 1,
    parameter bit HasL2   = 0   // Without one, all that the DMA moves is the memory's.
) (
    input logic clk_i,
    input logic rst_ni,

    input logic [Sources*systole_spec::CountsBits-1:0] counts_i,
    input logic                                        clears_i,
    input logic                                        samples_i,  // It clears them too.

    // A sample shows two cycles after it is taken, and the next at once after a pop.
    input  logic        drops_samples_i,
    input  logic        pops_i,
    output logic        has_sample_o,
    input  logic [ 5:0] place_i,
    output logic [63:0] count_o          // Of the oldest sample, or if there is none so far.
);

  localparam int Bits = systole_spec::CountsBits;

  logic [Bits-1:0] running_q, oldest;

  function automatic logic [63:0] added(input int unsigned counter);
    int unsigned from;
    from = counter;
    if (!HasL2 && counter == systole_spec::CountDramReadBytes) from = systole_spec::CountLoadBytes;
    if (!HasL2 && counter == systole_spec::CountDramWriteBytes) from = systole_spec::CountStoreBytes;
    added = '0;
    for (int unsigned source = 0; source < Sources; source++)
      added = added + counts_i[source*Bits+from+:64];
  endfunction

  always_ff @(posedge clk_i) begin
    for (int unsigned counter = 0; counter < Bits; counter += 64)
      running_q[counter+:64] <= (clears_i || samples_i ? '0 : running_q[counter+:64]) + added(counter);
    if (!rst_ni) running_q <= '0;
  end

  // verilator lint_off PINCONNECTEMPTY
  systole_fifo #(
      .Depth(systole_spec::SampleSlots),
      .Bits (Bits)
  ) u_samples (
      .clk_i,
      .rst_ni(rst_ni && !drops_samples_i),
      .in_valid_i(samples_i),
      .in_ready_o(),  // A barrier waits for room.
      .in_i(running_q),
      .out_valid_o(has_sample_o),
      .out_ready_i(pops_i),
      .out_o(oldest)
  );

  assign count_o = has_sample_o ? oldest[place_i*64+:64] : running_q[place_i*64+:64];

endmodule
