// The check of a MATMUL: see systole_step_pkg. X and Y are the columns of B and of A. No engine in
// RTL takes a sparse one, so that has no steps here.
module systole_commands_matmul_steps (
    // verilator lint_off UNUSEDSIGNAL
    input  logic [1023:0] descriptor_i,
    // verilator lint_on UNUSEDSIGNAL
    output logic [   7:0] needs_o,       // A bit for each routine.
    output logic [  63:0] x_o,
    output logic [  63:0] y_o,
    output logic [  63:0] bound_o,

    input  logic [                       2:0] routine_i,
    input  logic [                      31:0] step_i,
    input  logic [                      63:0] x_i,
    input  logic [                      63:0] y_i,
    input  logic [                      63:0] z_i,
    input  logic [                      63:0] x_remainder_i,
    output logic [                      31:0] steps_o,  // Of the routine.
    output logic [systole_step_pkg::Bits-1:0] step_o
);

  localparam logic [2:0] Groups = 3'd0, Blocks = 3'd1, Hidden = 3'd2, Run = 3'd3;
  localparam int Product = systole_step_pkg::Product;
  localparam int Quotient = systole_step_pkg::Quotient;
  localparam logic [2:0] X = systole_step_pkg::X;
  localparam logic [2:0] Y = systole_step_pkg::Y;
  localparam logic [2:0] Z = systole_step_pkg::Z;
  localparam logic [2:0] Written = systole_step_pkg::Written;
  localparam logic [2:0] Read1 = systole_step_pkg::Read1;
  localparam logic [2:0] Read2 = systole_step_pkg::Read2;

  logic [63:0] m, k, groups, a, b, sums;
  logic [31:0] run;
  logic [3:0] nibbles;

  // verilator lint_off UNUSEDSIGNAL
  function automatic logic [63:0] word(input int field);  // By its first bit.
    // verilator lint_on UNUSEDSIGNAL
    word = 64'(descriptor_i[field+:32]);
  endfunction

  always @* begin
    m = word(systole_spec::MatmulM);
    k = word(systole_spec::MatmulK);
    groups = word(systole_spec::MatmulGroups);
    run = descriptor_i[systole_spec::MatmulGroupRun+:32];
    a = word(systole_spec::MatmulA);
    b = word(systole_spec::MatmulB);
    sums = word(systole_spec::MatmulSums);
    nibbles = systole_spec::nibbles_of(descriptor_i[systole_spec::MatmulDtype+:4]);

    x_o = word(systole_spec::MatmulN);
    y_o = k;
    bound_o = descriptor_i[systole_spec::MatmulHiddenMacs+:64];  // It must have so many MACs.
    needs_o = '0;
    needs_o[Groups] = groups != 1;
    needs_o[Blocks] = 1'b1;
    needs_o[Hidden] = bound_o != '0;
    needs_o[Run] = run != 1 && run != k[31:0];
  end

  always @* begin
    step_o = '0;
    case (routine_i)
      Groups: begin
        steps_o = Product;
        if (step_i == 0) step_o = systole_step_pkg::sum(X, 0, groups, x_i);
        if (step_i == 1) step_o = systole_step_pkg::sum(Y, 0, groups, y_i);
      end
      Blocks: begin
        steps_o = 3;
        case (step_i)
          0: step_o = systole_step_pkg::block(Written, sums, m, x_i, systole_step_pkg::Word);
          1: step_o = systole_step_pkg::block(Read1, a, m, y_i, nibbles);
          default: step_o = systole_step_pkg::block(Read2, b, k, x_i, nibbles);
        endcase
      end
      Hidden: begin
        steps_o = Product + 1;
        if (step_i == 0) step_o = systole_step_pkg::sum(Z, 0, m, x_i);
        if (step_i == Product) step_o = systole_step_pkg::at_least(k, z_i);
      end
      default: begin
        steps_o = Quotient + 1;
        if (step_i == 0) step_o = systole_step_pkg::divide(k, run, 0, 0);
        if (step_i == Quotient) step_o = systole_step_pkg::refuse_if(x_remainder_i != '0);
      end
    endcase
  end

endmodule
