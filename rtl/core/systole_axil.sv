// An AXI4-Lite slave that serves one access at a time, a write before a read. The registers see an
// access for one cycle, and answer in that.
module systole_axil (
    input logic clk_i,
    input logic rst_ni,

    input  logic        awvalid_i,
    output logic        awready_o,
    input  logic [12:0] awaddr_i,
    input  logic        wvalid_i,
    output logic        wready_o,
    input  logic [63:0] wdata_i,
    input  logic [ 7:0] wstrb_i,
    output logic        bvalid_o,
    input  logic        bready_i,
    input  logic        arvalid_i,
    output logic        arready_o,
    input  logic [12:0] araddr_i,
    output logic        rvalid_o,
    input  logic        rready_i,
    output logic [63:0] rdata_o,
    output logic [ 1:0] response_o,  // Of either channel.

    output logic        writes_o,
    output logic        reads_o,
    output logic [12:0] address_o,
    output logic [63:0] data_o,
    output logic [ 7:0] strobes_o,
    input  logic [63:0] data_i,
    input  logic [ 1:0] response_i
);

  logic is_free, has_write;

  // An offer stands until it is taken, so it can be copied a cycle before that.
  assign is_free = !(writes_o || reads_o || bvalid_o || rvalid_o);
  assign has_write = awvalid_i && wvalid_i;
  assign awready_o = writes_o;
  assign wready_o = writes_o;
  assign arready_o = reads_o;

  always_ff @(posedge clk_i) begin
    writes_o <= is_free && has_write;
    reads_o  <= is_free && !has_write && arvalid_i;
    if (is_free) {address_o, data_o, strobes_o} <= {has_write ? awaddr_i : araddr_i, wdata_i, wstrb_i};
    if (writes_o || reads_o) {rdata_o, response_o} <= {data_i, response_i};
    bvalid_o <= writes_o || (bvalid_o && !bready_i);
    rvalid_o <= reads_o || (rvalid_o && !rready_i);
    if (!rst_ni) {writes_o, reads_o, bvalid_o, rvalid_o} <= '0;
  end

endmodule
