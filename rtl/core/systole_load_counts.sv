// What loads add to the counters, two cycles late. A piece's bytes count as its last beat is taken.
module systole_load_counts (
    input logic clk_i,

    input logic        ends_beat_i,
    // verilator lint_off UNUSEDSIGNAL
    input logic [15:0] beat_flags_i,
    // verilator lint_on UNUSEDSIGNAL
    input logic [21:0] piece_bytes_i,

    // These come a cycle after their steps.
    input logic [21:0] scale_operations_i,
    input logic        reads_i,
    input logic        reads_index_i,
    input logic [ 9:0] read_bytes_i,        // Of neither indices nor beats.
    input logic        writes_i,
    input logic [ 9:0] written_bytes_i,

    output logic [systole_spec::CountsBits-1:0] counts_o
);

  localparam int IndexBytes = 4;

  logic ends_piece, was_on_chip_q, was_striped_q, used_bus_q, bus_cycles_q;
  logic [21:0] landed_bytes_q, load_bytes_q, on_chip_bytes_q, scale_operations_q;
  logic [22:0] bank_bytes_q;
  logic [1:0] bank_cycles_q;

  assign ends_piece = ends_beat_i && beat_flags_i[systole_load_pkg::EndsPiece];

  always_ff @(posedge clk_i) begin
    landed_bytes_q <= ends_piece ? piece_bytes_i : '0;
    was_on_chip_q <= ends_piece && beat_flags_i[systole_load_pkg::OnChip];
    was_striped_q <= ends_piece && beat_flags_i[systole_load_pkg::Striped];
    used_bus_q <= ends_beat_i && !beat_flags_i[systole_load_pkg::LiesNowhere] &&
        !beat_flags_i[systole_load_pkg::Prefetches];

    load_bytes_q <= was_on_chip_q || was_striped_q ? '0 : landed_bytes_q;
    on_chip_bytes_q <= was_on_chip_q || was_striped_q ? landed_bytes_q : '0;
    bus_cycles_q <= used_bus_q;
    scale_operations_q <= scale_operations_i;
    bank_cycles_q <= 2'(reads_i) + 2'(writes_i);
    bank_bytes_q <= (was_on_chip_q ? 23'(landed_bytes_q) : '0) + 23'(written_bytes_i) +
        (reads_index_i ? 23'(IndexBytes) : 23'(read_bytes_i));
  end

  always @* begin
    counts_o = '0;
    counts_o[systole_spec::CountLoadBytes+:64] = 64'(load_bytes_q);
    counts_o[systole_spec::CountOnChipBytes+:64] = 64'(on_chip_bytes_q);
    counts_o[systole_spec::CountLoadBusCycles+:64] = 64'(bus_cycles_q);
    counts_o[systole_spec::CountScaleOperations+:64] = 64'(scale_operations_q);
    counts_o[systole_spec::CountBankBusyCycles+:64] = 64'(bank_cycles_q);
    counts_o[systole_spec::CountBankBytes+:64] = 64'(bank_bytes_q);
  end

endmodule
