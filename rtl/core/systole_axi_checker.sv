`ifndef SYNTHESIS
// verilator coverage_off
// Holds one channel of AXI to its handshake, and an address channel also to the rules of a burst.
module systole_axi_checker #(
    parameter int Bits = 1,
    parameter int BusBytes = 0  // Unless 0, the payload ends in {AxSIZE, AxLEN, AxADDR}.
) (
    input logic            clk_i,
    input logic            rst_ni,
    input logic            valid_i,
    input logic            ready_i,
    input logic [Bits-1:0] payload_i
);

  logic waited_q;
  logic [Bits-1:0] payload_q;

  always @(posedge clk_i) begin
    waited_q <= rst_ni && valid_i && !ready_i;
    if (valid_i && !ready_i) payload_q <= payload_i;
    if (rst_ni && waited_q) begin : offer_stands_until_taken
      assert (valid_i && payload_i === payload_q);
    end
  end

  if (BusBytes != 0) begin : g_burst
    int size, beats, first_beat;
    assign size = 32'(payload_i[72+:3]);
    assign beats = 32'(payload_i[64+:8]) + 1;
    assign first_beat = 32'(payload_i[11:0]) >> size;

    always @(posedge clk_i) begin
      if (rst_ni && valid_i) begin
        begin : beat_fits_the_bus
          assert (1 << size <= BusBytes);
        end
        begin : burst_stays_in_its_page
          assert ((first_beat + beats) << size <= systole_spec::AxiPageBytes);
        end
      end
    end
  end

endmodule
// verilator coverage_on
`endif
