// The running counters, and the samples that barriers take of them.
module systole_counters #(
    parameter int Sources = 1,
    parameter bit HasL2   = 0   // Without one, all that the DMA moves is the memory's.
) (
    input logic clk_i,
    input logic rst_ni,

    // verilator lint_off UNUSEDSIGNAL
    input logic [Sources*systole_spec::CountsBits-1:0] counts_i,  // No source counts the memory's bytes.
    // verilator lint_on UNUSEDSIGNAL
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

  logic [Bits-1:0] running, oldest;

  for (genvar counter = 0; counter < Bits; counter = counter + 64) begin : g_counter
    localparam int From =
        !HasL2 && counter == systole_spec::CountDramReadBytes ? systole_spec::CountLoadBytes :
        !HasL2 && counter == systole_spec::CountDramWriteBytes ? systole_spec::CountStoreBytes :
        counter;
    logic [63:0] count_q;

    // Each place is a constant, so that tools drop the sources that never count this.
    for (genvar source = 0; source < Sources; source++) begin : g_source
      logic [63:0] added;
      if (source == 0) begin : g_first
        assign added = counts_i[From+:64];
      end else begin : g_later
        assign added = g_source[source-1].added + counts_i[source*Bits+From+:64];
      end
    end

    assign running[counter+:64] = count_q;
    always_ff @(posedge clk_i) begin
      count_q <= (clears_i || samples_i ? '0 : count_q) + g_source[Sources-1].added;
      if (!rst_ni) count_q <= '0;
    end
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
      .in_i(running),
      .out_valid_o(has_sample_o),
      .out_ready_i(pops_i),
      .out_o(oldest)
  );

  assign count_o = has_sample_o ? oldest[place_i*64+:64] : running[place_i*64+:64];

endmodule
