// The SRAM and, after it, the accumulator RAM, with their words dealt to the banks in turn. A port
// reaches a window of bytes at any address, up to half the banks wide, and never waits.
module systole_local_memory #(
    parameter int SramBytes = 16384,  // Whole rows of the banks, if there is an accumulator RAM.
    parameter int AccBytes = 0,
    parameter int Banks = 32,
    parameter int WordBytes = 32,
    parameter int DmaBytes = 256,
    parameter int VectorBytes = 64,
    // The engine's ports. Operands lie in the SRAM, and sums in the accumulator RAM if there is one.
    parameter int OperandReads = 2,
    parameter int OperandBytes = 16,
    parameter int SumsReads = 1,
    parameter int SumsWrites = 1,
    parameter int SumsBytes = 16,

    parameter int Reads  = OperandReads + 2 + SumsReads,
    parameter int Writes = 2 + SumsWrites
) (
    input logic clk_i,

    // From the lowest bits up: the operands', the DMA's, the vector unit's and the sums'.
    input  logic [                      Reads-1:0] read_i,
    input  logic [                   Reads*32-1:0] read_address_i,
    output logic [OperandReads*OperandBytes*8-1:0] operands_o,
    output logic [                 DmaBytes*8-1:0] dma_o,
    output logic [              VectorBytes*8-1:0] vector_o,
    output logic [      SumsReads*SumsBytes*8-1:0] sums_o,

    // Likewise, without the operands'.
    input logic [                Writes-1:0] write_i,
    input logic [             Writes*32-1:0] write_address_i,
    input logic [              DmaBytes-1:0] dma_mask_i,
    input logic [            DmaBytes*8-1:0] dma_i,
    input logic [           VectorBytes-1:0] vector_mask_i,
    input logic [         VectorBytes*8-1:0] vector_i,
    input logic [  SumsWrites*SumsBytes-1:0] sums_mask_i,
    input logic [SumsWrites*SumsBytes*8-1:0] sums_i
);

  localparam int WordBits = WordBytes * 8;
  localparam int RowBytes = Banks * WordBytes;
  localparam int SramRows = (SramBytes + RowBytes - 1) / RowBytes;
  localparam int AccRows = (AccBytes + RowBytes - 1) / RowBytes;
  localparam int SramBits = SramRows > 1 ? $clog2(SramRows) : 1;
  localparam int AccBits = AccRows > 1 ? $clog2(AccRows) : 1;
  // The SRAM has the first ports, and the accumulator RAM the last.
  localparam int SramReads = AccRows > 0 ? Reads - SumsReads : Reads;
  localparam int SramWrites = AccRows > 0 ? Writes - SumsWrites : Writes;
  localparam int AccReads = Reads - OperandReads;

  // Of the ports from the DMA's on.
  function automatic int bytes_of(input int port);
    bytes_of = port < 0 ? OperandBytes : port == 0 ? DmaBytes : port == 1 ? VectorBytes : SumsBytes;
  endfunction

  function automatic int lanes_of(input int port);
    lanes_of = 1 << $clog2((bytes_of(port) + 2 * WordBytes - 2) / WordBytes);
  endfunction

  for (genvar port = 0; port < Reads; port++) begin : g_read
    localparam int Place = port - OperandReads;
    localparam int Bits = 8 * bytes_of(Place);
    logic [Banks-1:0] banks, wraps;
    logic [31:0] row, next_row;
    logic [Banks*WordBits-1:0] words;
    logic [Bits-1:0] data;

    systole_read_port #(
        .Banks(Banks),
        .WordBytes(WordBytes),
        .Bytes(Bits / 8),
        .Lanes(lanes_of(Place))
    ) u_port (
        .clk_i,
        .read_i(read_i[port]),
        .address_i(read_address_i[port*32+:32]),
        .data_o(data),
        .banks_o(banks),
        .wraps_o(wraps),
        .row_o(row),
        .next_row_o(next_row),
        .words_i(words)
    );

    if (Place < 0) begin : g_operand
      assign operands_o[port*Bits+:Bits] = data;
    end else if (Place == 0) begin : g_dma
      assign dma_o = data;
    end else if (Place == 1) begin : g_vector
      assign vector_o = data;
    end else begin : g_sums
      assign sums_o[(Place-2)*Bits+:Bits] = data;
    end
  end

  for (genvar port = 0; port < Writes; port++) begin : g_write
    localparam int Bytes = bytes_of(port);
    logic [Banks-1:0] banks, wraps;
    logic [31:0] row, next_row;
    logic [lanes_of(port)*WordBytes-1:0] masks;
    logic [lanes_of(port)*WordBits-1:0] words;
    logic [Bytes-1:0] mask;
    logic [Bytes*8-1:0] data;

    if (port == 0) begin : g_dma
      assign mask = dma_mask_i;
      assign data = dma_i;
    end else if (port == 1) begin : g_vector
      assign mask = vector_mask_i;
      assign data = vector_i;
    end else begin : g_sums
      assign mask = sums_mask_i[(port-2)*Bytes+:Bytes];
      assign data = sums_i[(port-2)*Bytes*8+:Bytes*8];
    end

    systole_write_port #(
        .Banks(Banks),
        .WordBytes(WordBytes),
        .Bytes(Bytes),
        .Lanes(lanes_of(port))
    ) u_port (
        .clk_i,
        .write_i(write_i[port]),
        .address_i(write_address_i[port*32+:32]),
        .mask_i(mask),
        .data_i(data),
        .banks_o(banks),
        .wraps_o(wraps),
        .row_o(row),
        .next_row_o(next_row),
        .masks_o(masks),
        .words_o(words)
    );
  end

  for (genvar bank = 0; bank < Banks; bank++) begin : g_bank
    logic [SramReads-1:0] reads;
    logic [SramReads*SramBits-1:0] read_rows;
    logic [SramReads*WordBits-1:0] read_words;
    logic [SramWrites*WordBytes-1:0] masks;
    logic [SramWrites*SramBits-1:0] write_rows;
    logic [Writes*WordBits-1:0] write_words;

    for (genvar port = 0; port < Reads; port++) begin : g_reader
      logic [31:0] row;
      assign row = g_read[port].wraps[bank] ? g_read[port].next_row : g_read[port].row;
      if (port < SramReads) begin : g_sram
        assign reads[port] = g_read[port].banks[bank] && row < SramRows;
        assign read_rows[port*SramBits+:SramBits] = row[SramBits-1:0];
      end
      if (port < OperandReads || AccRows == 0) begin : g_only_sram
        assign g_read[port].words[bank*WordBits+:WordBits] = read_words[port*WordBits+:WordBits];
      end
    end

    for (genvar port = 0; port < Writes; port++) begin : g_writer
      localparam int Lane = bank % lanes_of(port);
      logic [31:0] row;
      logic [WordBytes-1:0] mask;
      assign row = g_write[port].wraps[bank] ? g_write[port].next_row : g_write[port].row;
      assign mask = g_write[port].banks[bank] ? g_write[port].masks[Lane*WordBytes+:WordBytes] : '0;
      assign write_words[port*WordBits+:WordBits] = g_write[port].words[Lane*WordBits+:WordBits];
      if (port < SramWrites) begin : g_sram
        assign masks[port*WordBytes+:WordBytes] = row < SramRows ? mask : '0;
        assign write_rows[port*SramBits+:SramBits] = row[SramBits-1:0];
      end
    end

    systole_ram #(
        .Words(SramRows),
        .Bits(WordBits),
        .MaskBits(WordBytes),
        .Reads(SramReads),
        .Writes(SramWrites)
    ) u_sram (
        .clk_i,
        .read_i(reads),
        .read_address_i(read_rows),
        .read_data_o(read_words),
        .write_i(masks),
        .write_address_i(write_rows),
        .write_data_i(write_words[SramWrites*WordBits-1:0])
    );

    if (AccRows > 0) begin : g_acc
      logic [AccReads-1:0] acc_reads;
      logic [AccReads*AccBits-1:0] acc_read_rows;
      logic [AccReads*WordBits-1:0] acc_words;
      logic [Writes*WordBytes-1:0] acc_masks;
      logic [Writes*AccBits-1:0] acc_write_rows;

      for (genvar place = 0; place < AccReads; place++) begin : g_acc_reader
        localparam int Port = OperandReads + place;
        logic [31:0] row;
        assign row = g_reader[Port].row - SramRows;
        assign acc_reads[place] = g_read[Port].banks[bank] && row < AccRows;
        assign acc_read_rows[place*AccBits+:AccBits] = row[AccBits-1:0];
        if (Port < SramReads) begin : g_either
          logic from_acc_q;
          always_ff @(posedge clk_i) from_acc_q <= acc_reads[place];
          assign g_read[Port].words[bank*WordBits+:WordBits] =
              from_acc_q ? acc_words[place*WordBits+:WordBits] : read_words[Port*WordBits+:WordBits];
        end else begin : g_only_acc
          assign g_read[Port].words[bank*WordBits+:WordBits] = acc_words[place*WordBits+:WordBits];
        end
      end

      for (genvar port = 0; port < Writes; port++) begin : g_acc_writer
        logic [31:0] row;
        assign row = g_writer[port].row - SramRows;
        assign acc_masks[port*WordBytes+:WordBytes] = row < AccRows ? g_writer[port].mask : '0;
        assign acc_write_rows[port*AccBits+:AccBits] = row[AccBits-1:0];
      end

      systole_ram #(
          .Words(AccRows),
          .Bits(WordBits),
          .MaskBits(WordBytes),
          .Reads(AccReads),
          .Writes(Writes)
      ) u_acc (
          .clk_i,
          .read_i(acc_reads),
          .read_address_i(acc_read_rows),
          .read_data_o(acc_words),
          .write_i(acc_masks),
          .write_address_i(acc_write_rows),
          .write_data_i(write_words)
      );
    end
  end

endmodule
