// A whole core, but for its vector unit. The reset is synchronous, and must last 4 cycles.
module systole_core #(
    // A command line gives even a bit its value in 32.
    // verilator lint_off WIDTH
    parameter int Rows = 4,
    parameter int Cols = 4,
    parameter bit HasInt8 = 1,
    parameter bit HasFp16 = 1,
    parameter bit HasBf16 = 1,
    parameter int FloatStages = 1,
    parameter bit Overlap = 1,
    parameter int EngineBytesPerCycle = 0,  // A power of two, or 0 for no limit.

    // In the array's place: see systole_mma.
    parameter bit HasMma = 0,
    parameter int MmaRows = 8,
    parameter int MmaCols = 8,
    parameter int MmaPipelineCycles = 16,
    parameter int MmaBlockLength = 16,
    parameter int MmaTf32BlockLength = 8,
    parameter int MmaHasBf16 = 1,
    parameter int MmaKeptBits = 25,
    parameter int MmaResultBits = 23,
    parameter int MmaNegatedEmin = 133,
    parameter int MmaFp8BlockLength = 32,
    parameter int MmaFp8KeptBits = 13,
    parameter int MmaFp8ResultBits = 13,
    parameter int MmaFp8AddsLate = 0,
    parameter int MmaRoundsToNearest = 0,
    parameter int MmaIeee = 0,

    // All widths are powers of two.
    parameter int SramBytes = 16384,
    parameter int AccBytes = 0,
    parameter int Banks = 32,
    parameter int WordBytes = 32,
    parameter int BusBytes = 64,
    parameter int BurstBytes = 4096,
    parameter int BurstsInFlight = 16,
    parameter int QueueDepth = 32,
    parameter bit HasL2 = 0
    // verilator lint_on WIDTH
) (
    input logic clk_i,
    input logic rst_ni,

    // Straps, which describe the chip around it.
    input logic [systole_spec::Capabilities*64-1:0] capabilities_i,
    input logic [                             63:0] launch_cycles_i,

    // AXI4-Lite: the registers, with those of its ring where core 0 has them.
    input  logic        s_axil_awvalid_i,
    output logic        s_axil_awready_o,
    input  logic [12:0] s_axil_awaddr_i,
    input  logic        s_axil_wvalid_i,
    output logic        s_axil_wready_o,
    input  logic [63:0] s_axil_wdata_i,
    input  logic [ 7:0] s_axil_wstrb_i,
    output logic        s_axil_bvalid_o,
    input  logic        s_axil_bready_i,
    output logic [ 1:0] s_axil_bresp_o,
    input  logic        s_axil_arvalid_i,
    output logic        s_axil_arready_o,
    input  logic [12:0] s_axil_araddr_i,
    output logic        s_axil_rvalid_o,
    input  logic        s_axil_rready_i,
    output logic [63:0] s_axil_rdata_o,
    output logic [ 1:0] s_axil_rresp_o,
    output logic        irq_o,

    // AXI4: the memory. Every burst is INCR, and systole_core_pkg has the IDs and AxUSER.
    output logic                  m_axi_awvalid_o,
    input  logic                  m_axi_awready_i,
    output logic                  m_axi_awid_o,
    output logic [          63:0] m_axi_awaddr_o,
    output logic [           7:0] m_axi_awlen_o,
    output logic [           2:0] m_axi_awsize_o,
    output logic [           1:0] m_axi_awburst_o,
    output logic [          15:0] m_axi_awuser_o,
    output logic                  m_axi_wvalid_o,
    input  logic                  m_axi_wready_i,
    output logic [BusBytes*8-1:0] m_axi_wdata_o,
    output logic [  BusBytes-1:0] m_axi_wstrb_o,
    output logic                  m_axi_wlast_o,
    input  logic                  m_axi_bvalid_i,
    output logic                  m_axi_bready_o,
    input  logic                  m_axi_bid_i,
    input  logic [           1:0] m_axi_bresp_i,
    output logic                  m_axi_arvalid_o,
    input  logic                  m_axi_arready_i,
    output logic                  m_axi_arid_o,
    output logic [          63:0] m_axi_araddr_o,
    output logic [           7:0] m_axi_arlen_o,
    output logic [           2:0] m_axi_arsize_o,
    output logic [           1:0] m_axi_arburst_o,
    output logic [          15:0] m_axi_aruser_o,
    input  logic                  m_axi_rvalid_i,
    output logic                  m_axi_rready_o,
    input  logic                  m_axi_rid_i,
    input  logic [BusBytes*8-1:0] m_axi_rdata_i,
    input  logic [           1:0] m_axi_rresp_i,
    input  logic                  m_axi_rlast_i,

    // The vector unit: its commands, as systole_commands offers them, and its port to local memory.
    output logic                                    vector_valid_o,
    input  logic                                    vector_ready_i,
    output logic [                          1023:0] vector_command_o,
    input  logic                                    vector_done_i,
    input  logic [                             3:0] vector_fault_i,
    input  logic                                    vector_pauses_i,
    input  logic [systole_spec::CountsBits-1:0] vector_counts_i,
    input  logic                                    vector_read_i,
    input  logic [                            31:0] vector_read_address_i,
    output logic [                  BusBytes*8-1:0] vector_read_data_o,
    input  logic                                    vector_write_i,
    input  logic [                            31:0] vector_write_address_i,
    input  logic [                    BusBytes-1:0] vector_write_mask_i,
    input  logic [                  BusBytes*8-1:0] vector_write_data_i,

    // What all cores do together: see systole_commands. A core on its own has has_work_o on begin_i,
    // barrier_o on pass_i, quiet_o on abandon_i, and 0 on the other inputs.
    // Only a core with a fault of its own says so. After abandon_i, give no begin_i until the host
    // has written every core's `reset` register: the others would go on where they stopped.
    output logic       has_work_o,
    input  logic       begin_i,
    output logic       barrier_o,
    output logic       barrier_last_o,
    output logic       barrier_within_layer_o,
    input  logic       pass_i,
    input  logic       awaits_stores_i,
    input  logic [3:0] refusal_i,
    output logic       stopping_o,
    input  logic       stop_i,
    output logic       quiet_o,
    input  logic       abandon_i
);

  localparam int Load = systole_spec::LoadQueue, Compute = systole_spec::ComputeQueue;
  localparam int Store = systole_spec::StoreQueue, Vector = systole_spec::VectorQueue;
  localparam int CountsBits = systole_spec::CountsBits;
  localparam int HalfRowBytes = Banks * WordBytes / 2;
  localparam int PortBytes = 4 * BusBytes < HalfRowBytes ? 4 * BusBytes : HalfRowBytes;
  localparam int ArrayTypes = 32'(HasInt8) << systole_spec::Int8 |
      32'(HasFp16) << systole_spec::Fp16 | 32'(HasBf16) << systole_spec::Bf16;
  localparam int MmaTypes = 1 << systole_spec::Int8 | 1 << systole_spec::Int4 |
      (MmaBlockLength == 0 ? 0 : 1 << systole_spec::Fp16 | MmaHasBf16 << systole_spec::Bf16 |
       32'(MmaTf32BlockLength != 0) << systole_spec::Tf32) |
      (MmaFp8BlockLength == 0 ? 0 : 1 << systole_spec::E4m3 | 1 << systole_spec::E5m2);
  localparam logic [1:0] Incrementing = 2'd1;

  // The registers.

  logic writes_register, reads_register, has_work, may_begin, resets, clears, ring_space;
  logic has_sample_room, takes_sample, pops_sample, has_sample;
  logic [12:0] register_address;
  logic [63:0] written, read, ring_base, ring_entries, ring_tail, ring_head, count;
  logic [7:0] strobes;
  logic [5:0] counter;
  logic [3:0] fault;
  logic [2:0] size;
  logic [1:0] response;
  logic [39:0] fault_command, fault_other;
  logic [CountsBits-1:0] command_counts, load_counts, store_counts, engine_counts;

  assign s_axil_bresp_o = s_axil_rresp_o;
  assign has_work_o = has_work && may_begin;

  systole_axil u_axil (
      .clk_i,
      .rst_ni,
      .awvalid_i(s_axil_awvalid_i),
      .awready_o(s_axil_awready_o),
      .awaddr_i(s_axil_awaddr_i),
      .wvalid_i(s_axil_wvalid_i),
      .wready_o(s_axil_wready_o),
      .wdata_i(s_axil_wdata_i),
      .wstrb_i(s_axil_wstrb_i),
      .bvalid_o(s_axil_bvalid_o),
      .bready_i(s_axil_bready_i),
      .arvalid_i(s_axil_arvalid_i),
      .arready_o(s_axil_arready_o),
      .araddr_i(s_axil_araddr_i),
      .rvalid_o(s_axil_rvalid_o),
      .rready_i(s_axil_rready_i),
      .rdata_o(s_axil_rdata_o),
      .response_o(s_axil_rresp_o),
      .writes_o(writes_register),
      .reads_o(reads_register),
      .address_o(register_address),
      .data_o(written),
      .strobes_o(strobes),
      .data_i(read),
      .response_i(response)
  );

  systole_registers #(
      .BusBytes(BusBytes)
  ) u_registers (
      .clk_i,
      .rst_ni,
      .writes_i(writes_register),
      .reads_i(reads_register),
      .address_i(register_address),
      .data_i(written),
      .strobes_i(strobes),
      .data_o(read),
      .response_o(response),
      .irq_o,
      .capabilities_i,
      .ring_base_o(ring_base),
      .ring_entries_o(ring_entries),
      .ring_tail_o(ring_tail),
      .ring_head_i(ring_head),
      .ring_space_i(ring_space),
      .size_o(size),
      .may_begin_o(may_begin),
      .begins_i(begin_i),
      .samples_i(pass_i && !barrier_within_layer_o),
      .ends_i(pass_i && barrier_last_o || abandon_i),
      .stops_o(resets),
      .clears_o(clears),
      .fault_i(fault),
      .fault_command_i(fault_command),
      .fault_other_i(fault_other),
      .has_sample_room_o(has_sample_room),
      .takes_sample_o(takes_sample),
      .pops_sample_o(pops_sample),
      .has_sample_i(has_sample),
      .counter_o(counter),
      .count_i(count)
  );

  systole_counters #(
      .Sources(5),
      .HasL2(HasL2)
  ) u_counters (
      .clk_i,
      .rst_ni,
      .counts_i({command_counts, load_counts, store_counts, engine_counts, vector_counts_i}),
      .clears_i(begin_i),
      .samples_i(takes_sample),
      .drops_samples_i(clears),
      .pops_i(pops_sample),
      .has_sample_o(has_sample),
      .place_i(counter),
      .count_o(count)
  );

  // Commands, with a lane for each queue.

  logic [3:0] offer_valid, offer_ready, done;
  logic [4095:0] offer;
  logic [15:0] done_fault;
  logic [127:0] done_clipped;
  logic engine_computes, engine_starves, engine_feeds;
  logic fetch_valid, fetch_ready, fetched_valid, load_valid, load_ready, loaded_valid, loaded_ready;
  logic [87:0] fetch, load;
  logic [BusBytes*8-1:0] beat;
  logic beat_error;

  assign vector_valid_o = offer_valid[Vector];
  assign vector_command_o = offer[Vector*1024+:1024];
  assign {offer_ready[Vector], done[Vector]} = {vector_ready_i, vector_done_i};
  assign {done_fault[Vector*4+:4], done_clipped[Vector*32+:32]} = {vector_fault_i, 32'b0};
  assign {done_fault[Compute*4+:4], done_clipped[Compute*32+:32]} = '0;

  systole_commands #(
      .BusBytes(BusBytes),
      .BurstBytes(BurstBytes),
      .QueueDepth(QueueDepth),
      .SramBytes(SramBytes),
      .AccBytes(AccBytes),
      .HasL2(HasL2),
      .HasMma(HasMma),
      .IsSquare(!HasMma && Rows == Cols),
      .OperandTypes(HasMma ? MmaTypes : ArrayTypes)
  ) u_commands (
      .clk_i,
      .rst_ni,
      .ring_base_i(ring_base),
      .ring_entries_i(ring_entries),
      .ring_tail_i(ring_tail),
      .ring_head_o(ring_head),
      .ring_space_o(ring_space),
      .clear_i(clears),
      .launch_cycles_i,
      .has_sample_room_i(has_sample_room),
      .fault_o(fault),
      .fault_command_o(fault_command),
      .fault_other_o(fault_other),
      .has_work_o(has_work),
      .begin_i,
      .barrier_o,
      .barrier_last_o,
      .barrier_within_layer_o,
      .pass_i,
      .awaits_stores_i,
      .refusal_i,
      .stopping_o,
      .stop_i(stop_i || resets),
      .quiet_o,
      .abandon_i,
      .ar_valid_o(fetch_valid),
      .ar_ready_i(fetch_ready),
      .ar_address_o(fetch[0+:64]),
      .ar_length_o(fetch[64+:8]),
      .ar_user_o(fetch[72+:16]),
      .r_valid_i(fetched_valid),
      .r_data_i(beat),
      .r_error_i(beat_error),
      .offer_valid_o(offer_valid),
      .offer_ready_i(offer_ready),
      .offer_o(offer),
      .done_i(done),
      .done_fault_i(done_fault),
      .done_clipped_i(done_clipped),
      .engine_computes_i(engine_computes),
      .engine_starves_i(engine_starves),
      .engine_feeds_i(engine_feeds),
      .vector_pauses_i,
      .counts_o(command_counts)
  );

  // The DMAs.

  logic load_reads, load_writes, store_reads, store_writes;
  logic [31:0] load_read_address, load_write_address, store_read_address, store_write_address;
  logic [PortBytes-1:0] load_mask, store_mask;
  logic [PortBytes*8-1:0] dma_data, load_data, store_data;

  assign {m_axi_arburst_o, m_axi_awburst_o} = {2{Incrementing}};
  assign {m_axi_awid_o, m_axi_awsize_o} = {systole_core_pkg::DataId, size};

  systole_read_channel #(
      .BusBytes(BusBytes)
  ) u_read_channel (
      .clk_i,
      .rst_ni,
      .fetch_valid_i(fetch_valid),
      .fetch_ready_o(fetch_ready),
      .fetch_i(fetch),
      .load_valid_i(load_valid),
      .load_ready_o(load_ready),
      .load_i(load),
      .load_size_i(size),
      .fetched_valid_o(fetched_valid),
      .loaded_valid_o(loaded_valid),
      .loaded_ready_i(loaded_ready),
      .data_o(beat),
      .error_o(beat_error),
      .arvalid_o(m_axi_arvalid_o),
      .arready_i(m_axi_arready_i),
      .arid_o(m_axi_arid_o),
      .araddress_o({m_axi_aruser_o, m_axi_arlen_o, m_axi_araddr_o}),
      .arsize_o(m_axi_arsize_o),
      .rvalid_i(m_axi_rvalid_i),
      .rready_o(m_axi_rready_o),
      .rid_i(m_axi_rid_i),
      .rdata_i(m_axi_rdata_i),
      .rerror_i(m_axi_rresp_i[1])
  );

  systole_load #(
      .BusBytes(BusBytes),
      .PortBytes(PortBytes),
      .BurstBytes(BurstBytes),
      .BurstsInFlight(BurstsInFlight)
  ) u_load (
      .clk_i,
      .rst_ni,
      .size_i(size),
      .command_valid_i(offer_valid[Load]),
      .command_ready_o(offer_ready[Load]),
      .command_i(offer[Load*1024+:1024]),
      .done_o(done[Load]),
      .done_fault_o(done_fault[Load*4+:4]),
      .done_clipped_o(done_clipped[Load*32+:32]),
      .ar_valid_o(load_valid),
      .ar_ready_i(load_ready),
      .ar_address_o(load[0+:64]),
      .ar_length_o(load[64+:8]),
      .ar_user_o(load[72+:16]),
      .r_valid_i(loaded_valid),
      .r_ready_o(loaded_ready),
      .r_data_i(beat),
      .r_error_i(beat_error),
      .read_o(load_reads),
      .read_address_o(load_read_address),
      .read_data_i(dma_data),
      .write_o(load_writes),
      .write_address_o(load_write_address),
      .write_mask_o(load_mask),
      .write_data_o(load_data),
      .counts_o(load_counts)
  );

  systole_store #(
      .BusBytes(BusBytes),
      .PortBytes(PortBytes),
      .BurstBytes(BurstBytes),
      .BurstsInFlight(BurstsInFlight)
  ) u_store (
      .clk_i,
      .rst_ni,
      .size_i(size),
      .command_valid_i(offer_valid[Store]),
      .command_ready_o(offer_ready[Store]),
      .command_i(offer[Store*1024+:1024]),
      .done_o(done[Store]),
      .done_fault_o(done_fault[Store*4+:4]),
      .done_clipped_o(done_clipped[Store*32+:32]),
      .aw_valid_o(m_axi_awvalid_o),
      .aw_ready_i(m_axi_awready_i),
      .aw_address_o(m_axi_awaddr_o),
      .aw_length_o(m_axi_awlen_o),
      .aw_user_o(m_axi_awuser_o),
      .w_valid_o(m_axi_wvalid_o),
      .w_ready_i(m_axi_wready_i),
      .w_data_o(m_axi_wdata_o),
      .w_strobes_o(m_axi_wstrb_o),
      .w_last_o(m_axi_wlast_o),
      .b_valid_i(m_axi_bvalid_i),
      .b_ready_o(m_axi_bready_o),
      .b_error_i(m_axi_bresp_i[1]),
      .may_read_i(!load_reads),
      .read_o(store_reads),
      .read_address_o(store_read_address),
      .read_data_i(dma_data),
      .may_write_i(!load_writes),
      .write_o(store_writes),
      .write_address_o(store_write_address),
      .write_mask_o(store_mask),
      .write_data_o(store_data),
      .counts_o(store_counts)
  );

  // The engine and local memory.

  localparam int SumsPorts = HasMma ? systole_core_pkg::mma_ports(MmaRows * MmaCols) : 1;
  localparam int SumsBytes = 4 * (HasMma ? systole_core_pkg::mma_panel_cols(MmaRows * MmaCols) : Cols);
  localparam int OperandPorts = HasMma ? 2 * SumsPorts : 3;
  localparam int OperandBytes = HasMma ? SumsBytes : 4 * Rows > 2 * Cols ? 4 * Rows : 2 * Cols;

  logic [OperandPorts-1:0] operand_reads;
  logic [OperandPorts*32-1:0] operand_addresses;
  // verilator lint_off UNUSEDSIGNAL
  logic [OperandPorts*OperandBytes*8-1:0] operands;  // Some of the windows may be narrower.
  // verilator lint_on UNUSEDSIGNAL
  logic [SumsPorts-1:0] sums_reads, sums_writes;
  logic [SumsPorts*32-1:0] sums_read_address, sums_write_address;
  logic [SumsBytes-1:0] sums_mask;
  logic [SumsPorts*SumsBytes*8-1:0] old_sums, new_sums;

  if (HasMma) begin : g_mma
    logic [SumsPorts*264-1:0] a;
    for (genvar port = 0; port < SumsPorts; port++) begin : g_port
      assign a[port*264+:264] = operands[(SumsPorts+port)*OperandBytes*8+:264];
    end

    systole_mma_engine #(
        .Rows(MmaRows),
        .Cols(MmaCols),
        .PipelineCycles(MmaPipelineCycles),
        .BlockLength(MmaBlockLength),
        .Tf32BlockLength(MmaTf32BlockLength),
        .HasBf16(MmaHasBf16),
        .KeptBits(MmaKeptBits),
        .ResultBits(MmaResultBits),
        .NegatedEmin(MmaNegatedEmin),
        .Fp8BlockLength(MmaFp8BlockLength),
        .Fp8KeptBits(MmaFp8KeptBits),
        .Fp8ResultBits(MmaFp8ResultBits),
        .Fp8AddsLate(MmaFp8AddsLate),
        .RoundsToNearest(MmaRoundsToNearest),
        .Ieee(MmaIeee)
    ) u_engine (
        .clk_i,
        .rst_ni,
        .command_valid_i(offer_valid[Compute]),
        .command_ready_o(offer_ready[Compute]),
        .command_i(offer[Compute*1024+:1024]),
        .done_o(done[Compute]),
        .computes_o(engine_computes),
        .starves_o(engine_starves),
        .feeds_o(engine_feeds),
        .a_read_o(operand_reads[SumsPorts+:SumsPorts]),
        .a_address_o(operand_addresses[SumsPorts*32+:SumsPorts*32]),
        .a_i(a),
        .b_read_o(operand_reads[0+:SumsPorts]),
        .b_address_o(operand_addresses[0+:SumsPorts*32]),
        .b_i(operands[0+:SumsPorts*OperandBytes*8]),
        .sums_read_o(sums_reads),
        .sums_read_address_o(sums_read_address),
        .sums_i(old_sums),
        .sums_write_o(sums_writes),
        .sums_write_address_o(sums_write_address),
        .sums_mask_o(sums_mask),
        .sums_o(new_sums),
        .counts_o(engine_counts)
    );
  end else begin : g_array
    systole_array_engine #(
        .Rows(Rows),
        .Cols(Cols),
        .HasInt8(HasInt8),
        .HasFp16(HasFp16),
        .HasBf16(HasBf16),
        .FloatStages(FloatStages),
        .Overlap(Overlap),
        .BytesPerCycle(EngineBytesPerCycle)
    ) u_engine (
        .clk_i,
        .rst_ni,
        .command_valid_i(offer_valid[Compute]),
        .command_ready_o(offer_ready[Compute]),
        .command_i(offer[Compute*1024+:1024]),
        .done_o(done[Compute]),
        .computes_o(engine_computes),
        .starves_o(engine_starves),
        .feeds_o(engine_feeds),
        .a_read_o(operand_reads[0]),
        .a_address_o(operand_addresses[0+:32]),
        .a_i(operands[0+:Rows*32]),
        .b_read_o(operand_reads[1]),
        .b_address_o(operand_addresses[32+:32]),
        .b_i(operands[OperandBytes*8+:Cols*16]),
        .ahead_read_o(operand_reads[2]),
        .ahead_address_o(operand_addresses[64+:32]),
        .ahead_i(operands[2*OperandBytes*8+:Rows*32]),
        .sums_read_o(sums_reads),
        .sums_read_address_o(sums_read_address),
        .sums_i(old_sums),
        .sums_write_o(sums_writes),
        .sums_write_address_o(sums_write_address),
        .sums_mask_o(sums_mask),
        .sums_o(new_sums),
        .counts_o(engine_counts)
    );
  end

  systole_local_memory #(
      .SramBytes(SramBytes),
      .AccBytes(AccBytes),
      .Banks(Banks),
      .WordBytes(WordBytes),
      .DmaBytes(PortBytes),
      .VectorBytes(BusBytes),
      .OperandReads(OperandPorts),
      .OperandBytes(OperandBytes),
      .SumsReads(SumsPorts),
      .SumsWrites(SumsPorts),
      .SumsBytes(SumsBytes)
  ) u_local_memory (
      .clk_i,
      .read_i({sums_reads, vector_read_i, load_reads || store_reads, operand_reads}),
      .read_address_i({
        sums_read_address,
        vector_read_address_i,
        load_reads ? load_read_address : store_read_address,
        operand_addresses
      }),
      .operands_o(operands),
      .dma_o(dma_data),
      .vector_o(vector_read_data_o),
      .sums_o(old_sums),
      .write_i({sums_writes, vector_write_i, load_writes || store_writes} & {SumsPorts + 2{rst_ni}}),
      .write_address_i({
        sums_write_address,
        vector_write_address_i,
        load_writes ? load_write_address : store_write_address
      }),
      .dma_mask_i(load_writes ? load_mask : store_mask),
      .dma_i(load_writes ? load_data : store_data),
      .vector_mask_i(vector_write_mask_i),
      .vector_i(vector_write_data_i),
      .sums_mask_i({SumsPorts{sums_mask}}),
      .sums_i(new_sums)
  );

`ifndef SYNTHESIS
  systole_axi_checker #(.Bits(16 + 75), .BusBytes(BusBytes)) u_aw_checker (
      .clk_i, .rst_ni, .valid_i(m_axi_awvalid_o), .ready_i(m_axi_awready_i),
      .payload_i({m_axi_awuser_o, m_axi_awsize_o, m_axi_awlen_o, m_axi_awaddr_o}));
  systole_axi_checker #(.Bits(9 * BusBytes + 1)) u_w_checker (
      .clk_i, .rst_ni, .valid_i(m_axi_wvalid_o), .ready_i(m_axi_wready_i),
      .payload_i({m_axi_wlast_o, m_axi_wstrb_o, m_axi_wdata_o}));
  systole_axi_checker #(.Bits(3)) u_b_checker (
      .clk_i, .rst_ni, .valid_i(m_axi_bvalid_i), .ready_i(m_axi_bready_o),
      .payload_i({m_axi_bid_i, m_axi_bresp_i}));
  systole_axi_checker #(.Bits(17 + 75), .BusBytes(BusBytes)) u_ar_checker (
      .clk_i, .rst_ni, .valid_i(m_axi_arvalid_o), .ready_i(m_axi_arready_i),
      .payload_i({m_axi_arid_o, m_axi_aruser_o, m_axi_arsize_o, m_axi_arlen_o, m_axi_araddr_o}));
  systole_axi_checker #(.Bits(8 * BusBytes + 4)) u_r_checker (
      .clk_i, .rst_ni, .valid_i(m_axi_rvalid_i), .ready_i(m_axi_rready_o),
      .payload_i({m_axi_rid_i, m_axi_rresp_i, m_axi_rlast_i, m_axi_rdata_i}));
  systole_axi_checker #(.Bits(13)) u_lite_aw_checker (
      .clk_i, .rst_ni, .valid_i(s_axil_awvalid_i), .ready_i(s_axil_awready_o),
      .payload_i(s_axil_awaddr_i));
  systole_axi_checker #(.Bits(72)) u_lite_w_checker (
      .clk_i, .rst_ni, .valid_i(s_axil_wvalid_i), .ready_i(s_axil_wready_o),
      .payload_i({s_axil_wstrb_i, s_axil_wdata_i}));
  systole_axi_checker #(.Bits(2)) u_lite_b_checker (
      .clk_i, .rst_ni, .valid_i(s_axil_bvalid_o), .ready_i(s_axil_bready_i),
      .payload_i(s_axil_bresp_o));
  systole_axi_checker #(.Bits(13)) u_lite_ar_checker (
      .clk_i, .rst_ni, .valid_i(s_axil_arvalid_i), .ready_i(s_axil_arready_o),
      .payload_i(s_axil_araddr_i));
  systole_axi_checker #(.Bits(66)) u_lite_r_checker (
      .clk_i, .rst_ni, .valid_i(s_axil_rvalid_o), .ready_i(s_axil_rready_i),
      .payload_i({s_axil_rresp_o, s_axil_rdata_o}));
`endif

endmodule
