// Checks one descriptor at a time, and passes it on with its footprint when its queue has room.
module systole_commands_check #(
    parameter int SramBytes = 1048576,
    parameter int AccBytes = 0,
    parameter int LocalBits = 21,
    parameter bit HasL2 = 0,
    parameter bit HasMma = 0,
    parameter bit IsSquare = 1,
    parameter int OperandTypes = 7
) (
    input logic clk_i,
    input logic rst_ni,  // Low between submissions.
    input logic runs_i,

    input  logic          valid_i,
    output logic          ready_o,       // The check ends.
    input  logic [1023:0] descriptor_i,
    input  logic          is_lost_i,

    output logic [                                         3:0] queue_o,      // A bit for each.
    input  logic [                                         3:0] has_room_i,
    output logic [                                         3:0] pushes_o,
    output logic [                                        31:0] place_o,
    output logic [systole_commands_pkg::Ranges*2*LocalBits-1:0] footprint_o,
    output logic is_held_o,  // It can push nothing more, unless a command finishes.

    // For the cycle after the check's end. A command that is at fault is pushed, but never starts.
    output logic [                              3:0] fault_o,
    output logic [systole_commands_pkg::TagBits-1:0] fault_tag_o
);

  localparam logic [LocalBits-1:0] SramEnd = LocalBits'(SramBytes);
  localparam logic [LocalBits-1:0] AccEnd = SramEnd + LocalBits'(AccBytes);

  logic [7:0] opcode;
  logic [3:0] field_fault;
  logic begins, is_busy, is_done, is_refused, is_lacking, is_command, has_room, has_last_q;

  function automatic logic [1:0] queue_of(input logic [7:0] kind);
    case (kind)
      systole_spec::OpLoad, systole_spec::OpGather: queue_of = 2'(systole_spec::LoadQueue);
      systole_spec::OpStore: queue_of = 2'(systole_spec::StoreQueue);
      systole_spec::OpVector, systole_spec::OpVectorCode, systole_spec::OpConvolve:
      queue_of = 2'(systole_spec::VectorQueue);
      default: queue_of = 2'(systole_spec::ComputeQueue);
    endcase
  endfunction

  // Sums lie in the accumulator space, if there is one, and all else in the SRAM. Nothing that is
  // read is written. A VECTOR reaches both, and its result may have the very range of an operand.
  function automatic logic fits(input logic is_vector, is_matmul, is_store, is_raw);
    logic [LocalBits-1:0] written_begin, written_end, first, beyond;
    logic in_sram, in_acc;
    {written_end, written_begin} = footprint_o[0+:2*LocalBits];
    fits = 1'b1;
    for (int range = 0; range < systole_commands_pkg::Ranges; range++) begin
      {beyond, first} = footprint_o[range*2*LocalBits+:2*LocalBits];
      in_sram = beyond <= SramEnd;
      in_acc = AccBytes == 0 ? in_sram : first >= SramEnd && beyond <= AccEnd;
      if (range == 0) begin
        fits &= (in_sram && !is_matmul) || (in_acc && !is_store);
      end else begin
        fits &= in_sram || (in_acc && (is_vector || (range == 1 && is_store && !is_raw)));
        if (first < written_end && written_begin < beyond)
          fits &= is_vector && first == written_begin && beyond == written_end;
      end
    end
  endfunction

  assign opcode = descriptor_i[systole_spec::Opcode+:8];
  assign begins = runs_i && valid_i && !is_busy && !has_last_q;
  assign is_command = field_fault == systole_spec::FaultNone && !is_refused;
  assign has_room = (has_room_i & queue_o) != '0;
  assign ready_o = runs_i && is_done && (has_room || !is_command);
  assign pushes_o = runs_i && is_done && is_command ? has_room_i & queue_o : '0;
  assign is_held_o = has_last_q || (is_done && is_command && !has_room);

  systole_commands_fields #(
      .HasL2(HasL2),
      .HasMma(HasMma),
      .IsSquare(IsSquare),
      .OperandTypes(OperandTypes)
  ) u_fields (
      .clk_i,
      .begins_i(begins),
      .descriptor_i,
      .is_lost_i,
      .fault_o(field_fault),
      .is_lacking_o(is_lacking)
  );

  systole_commands_footprint #(
      .LocalBits(LocalBits)
  ) u_footprint (
      .clk_i,
      .rst_ni,
      .begins_i(begins),
      .descriptor_i,
      .gives_up_i(field_fault != systole_spec::FaultNone),
      .ends_i(ready_o),
      .is_busy_o(is_busy),
      .is_done_o(is_done),
      .is_refused_o(is_refused),
      .footprint_o
  );

  always_ff @(posedge clk_i) begin
    if (begins) queue_o <= 4'b1 << queue_of(opcode);
    fault_o <= systole_spec::FaultNone;
    if (ready_o) begin
      if (field_fault != systole_spec::FaultNone) fault_o <= field_fault;
      else if (is_refused || is_lacking) fault_o <= systole_spec::FaultField;
      else if (!fits(
              opcode == systole_spec::OpVector,
              opcode == systole_spec::OpMatmul,
              opcode == systole_spec::OpStore,
              descriptor_i[systole_spec::StoreRaw]
          ))
        fault_o <= systole_spec::FaultLocalAddress;
      fault_tag_o <= {place_o, is_command ? opcode : 8'b0};
      place_o <= place_o + 1'b1;
      has_last_q <= opcode == systole_spec::OpBarrier && descriptor_i[systole_spec::BarrierLast];
    end
    if (!rst_ni) {fault_o, place_o, has_last_q} <= '0;
  end

endmodule
