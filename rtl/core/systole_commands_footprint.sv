// Runs the routines that a descriptor needs, a step a cycle, and so works out its footprint.
module systole_commands_footprint #(
    parameter int LocalBits = 21
) (
    input logic clk_i,
    input logic rst_ni,

    input logic          begins_i,
    input logic [1023:0] descriptor_i,  // It stands until the check ends.
    input logic          gives_up_i,    // Leaves out all further steps.
    input logic          ends_i,

    output logic is_busy_o,
    output logic is_done_o,     // Until the check ends. What follows is then whole.
    output logic is_refused_o,  // A step found a field at fault.
    output logic [systole_commands_pkg::Ranges*2*LocalBits-1:0] footprint_o
);

  localparam int Bits = systole_step_pkg::Bits;
  localparam int Transfer = 0, Gather = 1, Matmul = 2, Vector = 3;  // Kinds of descriptor.

  logic [1:0] kind, kind_q;
  logic has_routines, has_step;
  logic is_settling_q;  // Only results are still to come.
  logic [7:0] left_q, later;  // Routines, with and without the one that runs.
  logic [2:0] routine_q;
  logic [6:0] step_q;

  // What each kind gives.
  logic [4*8-1:0] needs;
  logic [4*64-1:0] first_x, first_y, bound;
  logic [4*32-1:0] steps;
  logic [Bits-1:0] transfer_step, gather_step, matmul_step, vector_step;

  logic [63:0] x, y, z, x_quotient, y_quotient, x_remainder, y_remainder;

  task automatic run_first(input logic [7:0] routines);
    left_q <= routines;
    step_q <= '0;
    for (int routine = 7; routine >= 0; routine--) if (routines[routine]) routine_q <= 3'(routine);
  endtask

  always @* begin
    has_routines = 1'b1;
    case (descriptor_i[systole_spec::Opcode+:8])
      systole_spec::OpLoad, systole_spec::OpStore: kind = 2'(Transfer);
      systole_spec::OpGather: kind = 2'(Gather);
      systole_spec::OpMatmul: kind = 2'(Matmul);
      systole_spec::OpVector, systole_spec::OpConvolve: kind = 2'(Vector);
      default: {kind, has_routines} = '0;
    endcase
  end

  assign later = left_q & (left_q - 1'b1);
  assign has_step = is_busy_o && !is_settling_q && left_q != '0 && !gives_up_i;

  // A descriptor with no routine still takes a step's time, which the search for hazards needs.
  always_ff @(posedge clk_i) begin
    if (begins_i) begin
      {is_busy_o, is_settling_q, kind_q} <= {2'b10, kind};
      run_first(has_routines ? needs[kind*8+:8] : '0);
    end else if (is_busy_o && !is_done_o) begin
      step_q <= step_q + 1'b1;
      if (is_settling_q) begin
        is_done_o <= step_q == 7'(systole_step_pkg::Product - 2);
      end else if (!has_step || 32'(step_q) == steps[kind_q*32+:32] - 1) begin
        run_first(later);
        is_settling_q <= !has_step || later == '0;
      end
    end
    if (ends_i || !rst_ni) {is_busy_o, is_done_o} <= '0;
  end

  systole_commands_transfer_steps u_transfer (
      .clk_i,
      .descriptor_i,
      .needs_o(needs[Transfer*8+:8]),
      .x_o(first_x[Transfer*64+:64]),
      .y_o(first_y[Transfer*64+:64]),
      .routine_i(routine_q),
      .step_i(32'(step_q)),
      .x_i(x),
      .y_i(y),
      .z_i(z),
      .x_quotient_i(x_quotient),
      .y_quotient_i(y_quotient),
      .x_remainder_i(x_remainder),
      .y_remainder_i(y_remainder),
      .steps_o(steps[Transfer*32+:32]),
      .step_o(transfer_step)
  );

  systole_commands_gather_steps u_gather (
      .descriptor_i,
      .needs_o(needs[Gather*8+:8]),
      .x_o(first_x[Gather*64+:64]),
      .y_o(first_y[Gather*64+:64]),
      .bound_o(bound[Gather*64+:64]),
      .routine_i(routine_q),
      .step_i(32'(step_q)),
      .x_i(x),
      .y_i(y),
      .z_i(z),
      .x_quotient_i(x_quotient),
      .y_quotient_i(y_quotient),
      .x_remainder_i(x_remainder),
      .y_remainder_i(y_remainder),
      .steps_o(steps[Gather*32+:32]),
      .step_o(gather_step)
  );

  systole_commands_matmul_steps u_matmul (
      .descriptor_i,
      .needs_o(needs[Matmul*8+:8]),
      .x_o(first_x[Matmul*64+:64]),
      .y_o(first_y[Matmul*64+:64]),
      .bound_o(bound[Matmul*64+:64]),
      .routine_i(routine_q),
      .step_i(32'(step_q)),
      .x_i(x),
      .y_i(y),
      .z_i(z),
      .x_remainder_i(x_remainder),
      .steps_o(steps[Matmul*32+:32]),
      .step_o(matmul_step)
  );

  systole_commands_vector_steps u_vector (
      .descriptor_i,
      .needs_o(needs[Vector*8+:8]),
      .bound_o(bound[Vector*64+:64]),
      .routine_i(routine_q),
      .step_i(32'(step_q)),
      .x_i(x),
      .y_i(y),
      .z_i(z),
      .steps_o(steps[Vector*32+:32]),
      .step_o(vector_step)
  );

  assign {bound[Transfer*64+:64], first_x[Vector*64+:64], first_y[Vector*64+:64]} = '0;

  systole_commands_arithmetic #(
      .LocalBits(LocalBits)
  ) u_arithmetic (
      .clk_i,
      .begins_i,
      .x_i(first_x[kind*64+:64]),
      .y_i(first_y[kind*64+:64]),
      .bound_i(bound[kind*64+:64]),
      .steps_i(has_step),
      .step_i(kind_q[1] ? (kind_q[0] ? vector_step : matmul_step) :
                          (kind_q[0] ? gather_step : transfer_step)),
      .variables_o({z, y, x}),
      .quotients_o({y_quotient, x_quotient}),
      .remainders_o({y_remainder, x_remainder}),
      .is_refused_o,
      .footprint_o
  );

endmodule
