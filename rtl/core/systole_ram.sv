// Every memory of the core is one of these, so this is the module to replace with macros.
//
// A read gives its word in the next cycle, and holds it until the next read. What it gives of bytes
// that are being written is not defined. Of two writes to a byte, that of the higher port stays.
module systole_ram #(
    parameter int Words = 16,
    parameter int Bits = 32,
    parameter int MaskBits = 1,  // A write can leave out each of so many equal parts of its word.
    parameter int Reads = 1,
    parameter int Writes = 1,
    parameter int AddressBits = Words > 1 ? $clog2(Words) : 1
) (
    input logic clk_i,

    input  logic [            Reads-1:0] read_i,
    input  logic [Reads*AddressBits-1:0] read_address_i,
    output logic [       Reads*Bits-1:0] read_data_o,

    input logic [   Writes*MaskBits-1:0] write_i,
    input logic [Writes*AddressBits-1:0] write_address_i,
    input logic [       Writes*Bits-1:0] write_data_i
);

  localparam int PartBits = Bits / MaskBits;

  // The simulation finds local memory by this name.
  logic [Bits-1:0] words_q[Words]  /*verilator public_flat_rd*/;

  // A word as all of this cycle's writes leave it.
  function automatic logic [Bits-1:0] written(input logic [Bits-1:0] word,
                                              input logic [AddressBits-1:0] address);
    written = word;
    for (int unsigned port = 0; port < Writes; port++) begin
      if (write_i[port*MaskBits+:MaskBits] != '0 &&
          write_address_i[port*AddressBits+:AddressBits] == address) begin
        for (int unsigned part = port * MaskBits; part < (port + 1) * MaskBits; part++)
          if (write_i[part])
            written[part%MaskBits*PartBits+:PartBits] = write_data_i[part*PartBits+:PartBits];
      end
    end
  endfunction

  always_ff @(posedge clk_i) begin
    for (int unsigned port = 0; port < Reads; port++)
      if (read_i[port])
        read_data_o[port*Bits+:Bits] <= words_q[read_address_i[port*AddressBits+:AddressBits]];
  end

  for (genvar port = 0; port < Writes; port++) begin : g_write
    logic [AddressBits-1:0] address;
    assign address = write_address_i[port*AddressBits+:AddressBits];
    always @(posedge clk_i)
      if (write_i[port*MaskBits+:MaskBits] != '0)
        words_q[address] <= written(words_q[address], address);
  end

endmodule
