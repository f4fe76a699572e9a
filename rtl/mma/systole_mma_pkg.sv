// Operand types, and where the registers of a datapath lie.
package systole_mma_pkg;

  // The codes that descriptors carry.
  localparam logic [3:0] Int8 = 4'd0;
  localparam logic [3:0] Fp16 = 4'd1;
  localparam logic [3:0] Bf16 = 4'd2;
  localparam logic [3:0] Int4 = 4'd5;
  localparam logic [3:0] Tf32 = 4'd6;
  localparam logic [3:0] E4m3 = 4'd7;
  localparam logic [3:0] E5m2 = 4'd8;

  // A row of A or a column of B, as deep as a fragment.
  localparam int VectorBits = 256;

  // Coverage waiver: these functions run only as the design is elaborated.
  // verilator coverage_off

  // A datapath is a row of steps, each short enough for a cycle. An adder aligns, adds, counts
  // leading zeros and rounds. That of a long block adds in two steps.
  localparam int ShortAdderSteps = 4;
  function automatic int adder_steps(input int terms);
    adder_steps = terms < 16 ? ShortAdderSteps : ShortAdderSteps + 1;
  endfunction

  // Three to unpack, multiply and compare, then an adder for each block, and one for a late c.
  function automatic int float_steps(input int blocks, input int block_length, input int adds_late);
    float_steps = 3 + blocks * adder_steps(block_length) + adds_late * ShortAdderSteps;
  endfunction

  // Four to the integer sum, then two adders for those that go into FP32.
  localparam int IntegerSteps = 12;

  // How many of a datapath's `registers` lie before one of its `steps`. Each step ends in one if
  // there are enough. If not, they are spread evenly, and the queue of results counts as the last.
  function automatic int registers_before(input int step, input int steps, input int registers);
    int spread;
    spread = registers < steps ? step * (registers + 1) / steps : step;
    registers_before = spread < registers ? spread : registers;
  endfunction

  // Bit i says whether step `first` + i ends in a register.
  function automatic int cuts_from(input int first, input int steps, input int registers);
    int cuts, behind, ahead, i;
    cuts = 0;
    for (i = 0; i < 5; i = i + 1) begin
      behind = registers_before(first + i, steps, registers);
      ahead  = registers_before(first + i + 1, steps, registers);
      cuts   = cuts + (ahead - behind << i);
    end
    cuts_from = cuts;
  endfunction
  // verilator coverage_on

endpackage
