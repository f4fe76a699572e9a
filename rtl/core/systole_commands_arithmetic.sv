// Carries out the steps of a check, one a cycle, and holds what they make. systole_step_pkg says
// what they do, and how soon.
module systole_commands_arithmetic #(
    parameter int LocalBits = 21  // Addresses saturate there, beyond local memory.
) (
    input logic clk_i,

    // A check begins with these, and an empty footprint.
    input logic        begins_i,
    input logic [63:0] x_i,
    input logic [63:0] y_i,
    input logic [63:0] bound_i,

    input logic                              steps_i,
    input logic [systole_step_pkg::Bits-1:0] step_i,

    output logic [3*64-1:0] variables_o,
    output logic [2*64-1:0] quotients_o,
    output logic [2*64-1:0] remainders_o,
    output logic            is_refused_o,

    output logic [systole_commands_pkg::Ranges*2*LocalBits-1:0] footprint_o
);

  localparam int Ranges = systole_commands_pkg::Ranges;
  localparam int NumberBits = 34;  // Of a dividend: a row's number is the sum of two fields.

  // The first stage has the step.
  logic [3:0] operation_q, nibbles_q;
  logic [2:0] target_q;
  logic [63:0] a_q, b_q, c_q;
  logic [2*NumberBits-1:0] dividends;

  // The second has the factors.
  logic [63:0] bytes_q, addend_q;
  logic [31:0] factor_q;

  // The last has the sum.
  logic has_sum, moves_begin, moves_end;
  logic [3:0] operation;
  logic [2:0] target;
  logic [95:0] sum;
  logic [63:0] bound_q;
  logic [LocalBits-1:0] address, last_address_q;

  function automatic logic [63:0] bytes_of(input logic [63:0] elements, input logic [3:0] nibbles);
    case (nibbles)
      4'd1: bytes_of = (elements >> 1) + 64'(elements[0]);
      systole_step_pkg::Byte: bytes_of = elements;
      systole_step_pkg::Word: bytes_of = elements[63:62] != '0 ? '1 : elements << 2;
      default: bytes_of = elements[63] ? '1 : elements << 1;
    endcase
  endfunction

  function automatic logic [LocalBits-1:0] local_address(input logic [95:0] value);
    local_address = value >> LocalBits != '0 ? '1 : value[LocalBits-1:0];
  endfunction

  function automatic logic [63:0] difference(input logic [3:0] kind, input logic [63:0] c, a);
    logic [64:0] less;  // The top bit is the borrow.
    less = {1'b0, c} - {1'b0, a};
    if (kind == systole_step_pkg::Lesser) difference = less[64] ? c : a;
    else difference = kind == systole_step_pkg::Excess && less[64] ? '0 : less[63:0];
  endfunction

  assign dividends = {c_q[NumberBits-1:0], a_q[NumberBits-1:0]};

  for (genvar side = 0; side < 2; side++) begin : g_divider
    logic [NumberBits-1:0] quotient;
    logic [31:0] remainder;

    systole_divider #(
        .Bits(NumberBits)
    ) u_divider (
        .clk_i,
        .start_i(operation_q == systole_step_pkg::Divide),
        .dividend_i(dividends[side*NumberBits+:NumberBits]),
        .divisor_i(b_q[side*32+:32]),
        .quotient_o(quotient),
        .remainder_o(remainder)
    );

    assign quotients_o[side*64+:64]  = 64'(quotient);
    assign remainders_o[side*64+:64] = 64'(remainder);
  end

  systole_multiplier #(
      .ABits(64),
      .BBits(32)
  ) u_multiplier (
      .clk_i,
      .a_i(bytes_q),
      .b_i(factor_q),
      .c_i(addend_q),
      .result_o(sum)
  );

  systole_delay #(
      .Cycles(1 + systole_spec::MultiplyCycles),
      .Bits  (4 + 3)
  ) u_steps (
      .clk_i,
      .rst_ni (!begins_i),
      .valid_i(operation_q != systole_step_pkg::Nothing),
      .value_i({operation_q, target_q}),
      .valid_o(has_sum),
      .value_o({operation, target})
  );

  assign address = local_address(sum);
  assign moves_begin = operation == systole_step_pkg::MoveBegin ||
      (operation == systole_step_pkg::BeginLower && address < last_address_q);
  assign moves_end = operation == systole_step_pkg::Block ||
      operation == systole_step_pkg::MoveEnd ||
      (operation == systole_step_pkg::EndHigher && address > last_address_q);

  always_ff @(posedge clk_i) begin
    operation_q <= systole_step_pkg::Nothing;
    if (steps_i) {operation_q, target_q, nibbles_q, c_q, b_q, a_q} <= step_i;

    if (operation_q != systole_step_pkg::Nothing) begin
      bytes_q  <= bytes_of(a_q, nibbles_q);
      factor_q <= b_q[63:32] != '0 ? '1 : b_q[31:0];
      addend_q <= c_q;
      for (int i = 0; i < 3; i++)
        if (target_q == 3'(i) && operation_q > systole_step_pkg::Sum)
          variables_o[i*64+:64] <= difference(operation_q, c_q, a_q);
      for (int i = 0; i < Ranges; i++) begin
        if (target_q == 3'(i)) begin
          case (operation_q)
            systole_step_pkg::Block:
            footprint_o[2*i*LocalBits+:LocalBits] <= local_address(96'(c_q));
            systole_step_pkg::MoveBegin: addend_q <= 64'(footprint_o[2*i*LocalBits+:LocalBits]);
            systole_step_pkg::MoveEnd: addend_q <= 64'(footprint_o[(2*i+1)*LocalBits+:LocalBits]);
            default: ;
          endcase
        end
      end
    end

    if (has_sum) begin
      last_address_q <= address;
      for (int i = 0; i < 3; i++)
        if (target == 3'(i) && operation == systole_step_pkg::Sum)
          variables_o[i*64+:64] <= sum[95:64] != '0 ? '1 : sum[63:0];
      for (int i = 0; i < Ranges; i++) begin
        if (target == 3'(i) && moves_begin) footprint_o[2*i*LocalBits+:LocalBits] <= address;
        if (target == 3'(i) && moves_end) footprint_o[(2*i+1)*LocalBits+:LocalBits] <= address;
      end
      if (operation == systole_step_pkg::Refuse ||
          (operation == systole_step_pkg::AtLeast && sum < 96'(bound_q)) ||
          (operation == systole_step_pkg::AtMost && sum > 96'(bound_q)))
        is_refused_o <= 1'b1;
    end

    if (begins_i) begin
      variables_o[0+:128] <= {y_i, x_i};
      bound_q <= bound_i;
      footprint_o <= '0;
      is_refused_o <= 1'b0;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i)
    if (begins_i) begin : a_packages_agree  // Yosys lets no package name another.
      assert (systole_step_pkg::Product == systole_spec::MultiplyCycles + 3);
      assert (systole_step_pkg::Quotient == systole_spec::DivideCycles + 2);
      assert (Ranges == 1 + systole_spec::MostVectorOperands);
    end
`endif

endmodule
