// The registers, the doorbell and the interrupt. An access is to a whole register or to either half.
module systole_registers #(
    parameter int BusBytes = 64
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic        writes_i,
    input  logic        reads_i,
    input  logic [12:0] address_i,
    input  logic [63:0] data_i,
    input  logic [ 7:0] strobes_i,
    output logic [63:0] data_o,
    output logic [ 1:0] response_o,
    output logic        irq_o,

    input  logic [systole_spec::Capabilities*64-1:0] capabilities_i,
    output logic [                             63:0] ring_base_o,
    output logic [                             63:0] ring_entries_o,
    output logic [                             63:0] ring_tail_o,
    input  logic [                             63:0] ring_head_i,
    input  logic                                     ring_space_i,
    output logic [                              2:0] size_o,          // Of this submission's beats.

    // The course of a submission.
    output logic        may_begin_o,
    input  logic        begins_i,
    input  logic        samples_i,        // A barrier that takes one is passed.
    input  logic        ends_i,           // The last is, or the submission is abandoned.
    output logic        stops_o,          // For a reset,
    output logic        clears_o,         // which is done once it has ended.
    input  logic [ 3:0] fault_i,
    input  logic [39:0] fault_command_i,
    input  logic [39:0] fault_other_i,

    output logic        has_sample_room_o,
    output logic        takes_sample_o,
    output logic        pops_sample_o,
    input  logic        has_sample_i,
    output logic [ 5:0] counter_o,
    input  logic [63:0] count_i
);

  localparam logic [1:0] Okay = 2'd0, SlaveError = 2'd2, DecodeError = 2'd3;

  logic [1:0] status_q;
  logic [3:0] irq_status_q, irq_enable_q, raised;
  logic [63:0] dma_limit_q;
  // A barrier's counts take two cycles to arrive, and its sample two more to show.
  logic [2:0] sampling_q, ending_q;
  logic [6:0] samples_q;
  logic [2:0] clearing_q;  // The command processor needs a moment to see that its ring is empty.
  logic has_latch_q;  // The high half that belongs to the low half last read.
  logic [12:0] latch_address_q;
  logic [31:0] latch_q;

  logic [12:0] offset, capability, counter;
  logic exists, is_readable, is_writable, has_low, has_high, acts, is_faulted;
  logic [63:0] value;

  function automatic logic [63:0] with_halves(input logic [63:0] present);
    with_halves = {has_high ? data_i[63:32] : present[63:32], has_low ? data_i[31:0] : present[31:0]};
  endfunction

  // The limit, rounded down to a power of two from 4 to the bus's width.
  function automatic logic [2:0] size_within(input logic [63:0] limit);
    size_within = 3'd2;
    for (int unsigned size = 3; size <= $clog2(BusBytes); size++)
      if (limit == '0 || limit >> size != '0) size_within = 3'(size);
  endfunction

  assign offset = {address_i[12:3], 3'b0};
  assign capability = (offset - systole_spec::RegCapabilities) >> 3;
  assign counter = (offset - systole_spec::RegCounters) >> 3;
  assign counter_o = counter[5:0];
  assign is_faulted = status_q == systole_spec::StatusFaulted;

  always @* begin
    {exists, is_readable, is_writable, value} = {3'b110, 64'b0};
    case (offset)
      systole_spec::RegId: value = systole_spec::DeviceId;
      systole_spec::RegStatus: value = 64'(status_q);
      systole_spec::RegSamples: value = 64'(samples_q);
      systole_spec::RegFault: value = is_faulted ? 64'(fault_i) : '0;
      systole_spec::RegFaultCommand: value = is_faulted ? 64'(fault_command_i) : '0;
      systole_spec::RegFaultOther: value = is_faulted ? 64'(fault_other_i) : '0;
      systole_spec::RegFaultCore: value = '0;
      systole_spec::RegRingHead: value = ring_head_i;
      systole_spec::RegIrqStatus: {is_writable, value} = {1'b1, 64'(irq_status_q)};
      systole_spec::RegIrqEnable: {is_writable, value} = {1'b1, 64'(irq_enable_q)};
      systole_spec::RegDmaLimit: {is_writable, value} = {1'b1, dma_limit_q};
      systole_spec::RegRingBase: {is_writable, value} = {1'b1, ring_base_o};
      systole_spec::RegRingEntries: {is_writable, value} = {1'b1, ring_entries_o};
      systole_spec::RegDoorbell: {is_writable, value} = {1'b1, ring_tail_o};
      systole_spec::RegReset, systole_spec::RegSamplePop: {is_readable, is_writable} = 2'b01;
      default: begin
        if (capability < 13'(systole_spec::Capabilities)) value = capabilities_i[capability*64+:64];
        else if (counter < 13'(systole_spec::Counters)) value = count_i;
        else exists = 1'b0;
      end
    endcase
  end

  assign has_low = strobes_i[3:0] == 4'hf;
  assign has_high = strobes_i[7:4] == 4'hf;
  assign response_o = !exists || address_i[1:0] != '0 ? DecodeError :
      (reads_i ? is_readable : is_writable && strobes_i == {{4{has_high}}, {4{has_low}}}) ? Okay :
      SlaveError;
  assign acts = writes_i && response_o == Okay;
  assign data_o = {has_latch_q && latch_address_q == address_i ? latch_q : value[63:32], value[31:0]};

  // Only the ring's place and size have a high half to set, so nothing acts twice.
  function automatic logic sets(input logic [12:0] register);
    sets = acts && has_low && offset == register;
  endfunction

  assign irq_o = (irq_status_q & irq_enable_q) != '0;
  assign clears_o = stops_o && status_q != systole_spec::StatusRunning && !begins_i;
  assign may_begin_o = status_q == systole_spec::StatusIdle && !stops_o && clearing_q == '0;
  assign takes_sample_o = sampling_q[1];
  assign pops_sample_o = acts && has_low && offset == systole_spec::RegSamplePop && has_sample_i;
  assign has_sample_room_o = samples_q + 7'(sampling_q != '0) < 7'(systole_spec::SampleSlots);
  assign raised = (sampling_q[2] ? systole_spec::IrqSample : '0) |
      (ring_space_i ? systole_spec::IrqRingSpace : '0) |
      (!ending_q[2] || stops_o ? '0 :
       fault_i == systole_spec::FaultNone ? systole_spec::IrqDone : systole_spec::IrqFault);

  always_ff @(posedge clk_i) begin
    if (reads_i || writes_i) begin
      has_latch_q <= reads_i && !address_i[2];
      {latch_address_q, latch_q} <= {offset | 13'd4, value[63:32]};
    end
    if (acts && offset == systole_spec::RegRingBase) ring_base_o <= with_halves(ring_base_o);
    if (acts && offset == systole_spec::RegRingEntries) ring_entries_o <= with_halves(ring_entries_o);
    if (sets(systole_spec::RegIrqEnable)) irq_enable_q <= data_i[3:0];
    if (sets(systole_spec::RegDmaLimit)) dma_limit_q <= with_halves('0);
    if (sets(systole_spec::RegDoorbell)) begin  // It only rises, so its low half carries by itself.
      ring_tail_o <= with_halves({ring_tail_o[63:32] + 32'(data_i[31:0] < ring_tail_o[31:0]), 32'b0});
    end
    irq_status_q <= irq_status_q & ~(sets(systole_spec::RegIrqStatus) ? data_i[3:0] : '0) | raised;

    sampling_q <= {sampling_q[1:0], samples_i};
    ending_q <= {ending_q[1:0], ends_i};
    samples_q <= samples_q + 7'(sampling_q[2]) - 7'(pops_sample_o);
    if (begins_i) {status_q, size_o} <= {systole_spec::StatusRunning, size_within(dma_limit_q)};
    else if (ending_q[2])
      status_q <= fault_i == systole_spec::FaultNone ? systole_spec::StatusIdle :
          systole_spec::StatusFaulted;

    stops_o <= sets(systole_spec::RegReset) || (stops_o && !clears_o);
    clearing_q <= {clearing_q[1:0], clears_o};
    if (clears_o || !rst_ni) begin
      status_q <= systole_spec::StatusIdle;
      {irq_status_q, ring_tail_o, samples_q, sampling_q, ending_q} <= '0;
    end
    if (!rst_ni) begin
      {irq_enable_q, dma_limit_q, ring_base_o, ring_entries_o} <= '0;
      {stops_o, clearing_q, has_latch_q, size_o} <= '0;
    end
  end

endmodule
