// What the steps of the store DMA add to the counters, two cycles later.
module systole_store_counts (
    input logic clk_i,
    input logic rst_ni,

    // A step of systole_store_steps, with its command, which stays for another cycle.
    // verilator lint_off UNUSEDSIGNAL
    input logic [1023:0] command_i,
    // verilator lint_on UNUSEDSIGNAL
    input logic          steps_i,
    input logic          reads_sums_i,
    input logic          flushes_i,
    input logic [   9:0] read_bytes_i,
    input logic [   7:0] bytes_i,
    input logic          ends_beat_i,
    input logic          has_tail_i,

    input logic reads_index_i,
    input logic writes_i,

    output logic [systole_spec::CountsBits-1:0] counts_o
);

  logic is_on_chip, is_striped, reads_q;
  logic [7:0] sums_q, bytes_q;
  logic [9:0] read_bytes_q;
  logic [1:0] beats_q;

  logic [7:0] store_bytes_q, on_chip_bytes_q;
  logic [8:0] scale_operations_q;
  logic [9:0] bank_bytes_q;
  logic [1:0] bus_cycles_q, bank_cycles_q;

  assign is_on_chip = command_i[systole_spec::StoreOnChip];
  assign is_striped = command_i[systole_spec::StoreAddress+systole_spec::StripesTagShift+:4] ==
      systole_spec::StripesTag;

  always_ff @(posedge clk_i) begin
    {reads_q, sums_q, bytes_q, read_bytes_q, beats_q} <= '0;
    {store_bytes_q, on_chip_bytes_q, scale_operations_q} <= '0;
    if (rst_ni && reads_index_i) {reads_q, read_bytes_q} <= {1'b1, 10'd4};
    if (rst_ni && steps_i && !flushes_i) begin
      reads_q <= 1'b1;
      read_bytes_q <= read_bytes_i;
      if (reads_sums_i) begin
        sums_q  <= read_bytes_i[9:2];
        bytes_q <= bytes_i;
        beats_q <= 2'(ends_beat_i) + 2'(has_tail_i);
      end
    end

    bank_bytes_q <= read_bytes_q;
    bus_cycles_q <= beats_q;
    bank_cycles_q <= 2'(reads_q) + 2'(writes_i);
    if (reads_q) begin
      if (is_on_chip) bank_bytes_q <= read_bytes_q + 10'(bytes_q);
      if (is_on_chip || is_striped) on_chip_bytes_q <= bytes_q;
      else store_bytes_q <= bytes_q;
      scale_operations_q <= (command_i[systole_spec::StoreScaleCols] ? 9'(sums_q) : '0) +
          (command_i[systole_spec::StoreRowRun+:32] != '0 ? 9'(sums_q) : '0);
    end
  end

  always @* begin
    counts_o = '0;
    counts_o[systole_spec::CountStoreBytes+:64] = 64'(store_bytes_q);
    counts_o[systole_spec::CountOnChipBytes+:64] = 64'(on_chip_bytes_q);
    counts_o[systole_spec::CountScaleOperations+:64] = 64'(scale_operations_q);
    counts_o[systole_spec::CountBankBytes+:64] = 64'(bank_bytes_q);
    counts_o[systole_spec::CountStoreBusCycles+:64] = 64'(bus_cycles_q);
    counts_o[systole_spec::CountBankBusyCycles+:64] = 64'(bank_cycles_q);
  end

endmodule
