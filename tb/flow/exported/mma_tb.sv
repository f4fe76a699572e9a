// Feeds the MMA unit the beats of the vectors, and checks all results. It keeps to the handshakes
// and assumes no latency, so it runs on a netlist, and on any unit with these ports.
module systole_tb;

  // `systole export` sets these.
  localparam int Rows = 2;
  localparam int Cols = 2;
  localparam int Ways = 1;
  localparam int PipelineCycles = 16;
  localparam int Beats = 1;

  localparam int Patience = 1000 + 8 * PipelineCycles;  // Cycles without a transfer, for a hang.
  localparam int HalfPeriod = 500;
  localparam int SumsBits = Rows * Cols * 32;

  // A line of parts.hex: the type, float sums, the depth, the valid rows and the valid columns.
  localparam int Fields = 5;

  logic [15:0] parts[0:Beats*Ways*Fields-1];
  logic [255:0] a[0:Beats*Ways*Rows-1];
  logic [255:0] b[0:Beats*Ways*Cols-1];
  logic [SumsBits-1:0] c[0:Beats*Ways-1];
  logic [SumsBits-1:0] results[0:Beats*Ways-1];

  logic clk_i, rst_ni, in_valid_i, in_ready_o, out_valid_o, out_ready_i, busy_o;
  logic [Ways*4-1:0] dtype_i;
  logic [Ways-1:0] float_sums_i;
  logic [Ways*7-1:0] depth_i;
  logic [Ways*Rows-1:0] row_valid_i;
  logic [Ways*Cols-1:0] col_valid_i;
  logic [Ways*Rows*256-1:0] a_i;
  logic [Ways*Cols*256-1:0] b_i;
  logic [Ways*SumsBits-1:0] c_i, out_o;

  systole_top dut (.*);

  int fed = 0, finished = 0, cycle = 0, quiet_cycles = 0;
  bit beat_stands = 0, result_stands = 0;  // Offered, and not yet taken.

  task automatic read_vectors;
    string folder;
    if (!$value$plusargs("vectors=%s", folder)) folder = "tb";
    $readmemh({folder, "/parts.hex"}, parts);
    $readmemh({folder, "/a.hex"}, a);
    $readmemh({folder, "/b.hex"}, b);
    $readmemh({folder, "/c.hex"}, c);
    $readmemh({folder, "/results.hex"}, results);
    if ((parts[Beats*Ways*Fields-3] != 0) !== 1'b1)
      $fatal(1, "FAIL: there are no vectors in %s", folder);
  endtask

  task automatic put_beat(input int beat);
    int part;
    logic [Ways*Rows*256-1:0] rows;
    logic [Ways*Cols*256-1:0] cols;
    logic [Ways*SumsBits-1:0] sums;
    logic [Ways*4-1:0] dtypes;
    logic [Ways-1:0] float_sums;
    logic [Ways*7-1:0] depths;
    logic [Ways*Rows-1:0] valid_rows;
    logic [Ways*Cols-1:0] valid_cols;
    for (int way = 0; way < Ways; way++) begin
      part = beat * Ways + way;
      dtypes[way*4+:4] = 4'(parts[part*Fields]);
      float_sums[way] = 1'(parts[part*Fields+1]);
      depths[way*7+:7] = 7'(parts[part*Fields+2]);
      valid_rows[way*Rows+:Rows] = Rows'(parts[part*Fields+3]);
      valid_cols[way*Cols+:Cols] = Cols'(parts[part*Fields+4]);
      for (int i = 0; i < Rows; i++) rows[(way*Rows+i)*256+:256] = a[part*Rows+i];
      for (int j = 0; j < Cols; j++) cols[(way*Cols+j)*256+:256] = b[part*Cols+j];
      sums[way*SumsBits+:SumsBits] = c[part];
    end
    {dtype_i, float_sums_i, depth_i} = {dtypes, float_sums, depths};
    {row_valid_i, col_valid_i} = {valid_rows, valid_cols};
    a_i = rows;
    b_i = cols;
    c_i = sums;
  endtask

  // The first results are left until the unit is full. The second half has bubbles and stalls.
  task automatic drive;
    if (!beat_stands) begin
      if (fed < Beats) put_beat(fed);
      in_valid_i = fed < Beats && (fed < Beats / 2 || cycle % 5 != 0);
    end
    out_ready_i = cycle > PipelineCycles + 4 && (finished < Beats / 2 || cycle % 3 != 0);
  endtask

  // Results are checked in every cycle in which they are on offer.
  task automatic check_results;
    logic [SumsBits-1:0] expected;
    logic [31:0] given;
    if (finished == fed) $fatal(1, "FAIL: cycle %0d has results of no beat", cycle);
    for (int way = 0; way < Ways; way++) begin
      expected = results[finished*Ways+way];
      for (int lane = 0; lane < Rows * Cols; lane++) begin
        given = out_o[way*SumsBits+lane*32+:32];
        if ((given == expected[lane*32+:32]) !== 1'b1) begin
          $fatal(1, "FAIL: cycle %0d, beat %0d, way %0d, lane %0d is %h and should be %h", cycle,
                 finished, way, lane, given, expected[lane*32+:32]);
        end
      end
    end
  endtask

  task automatic note_transfers;
    if (^{in_ready_o, out_valid_o, busy_o} === 1'bx)
      $fatal(1, "FAIL: cycle %0d has an unknown handshake", cycle);
    if (result_stands && !out_valid_o) $fatal(1, "FAIL: cycle %0d withdraws results", cycle);
    if (out_valid_o) check_results;
    result_stands = out_valid_o && !out_ready_i;
    beat_stands   = in_valid_i && !in_ready_o;
    quiet_cycles++;
    if (out_valid_o && out_ready_i) finished++;
    if (in_valid_i && in_ready_o) fed++;
    if ((out_valid_o && out_ready_i) || (in_valid_i && in_ready_o)) quiet_cycles = 0;
    if (quiet_cycles > Patience) $fatal(1, "FAIL: it hangs, after %0d beats", finished);
    cycle++;
  endtask

  // Inputs change while the clock is low, and outputs are read just before it rises.
  task automatic run_cycle;
    #HalfPeriod;
    if (rst_ni) note_transfers;
    clk_i = 1;
    #HalfPeriod clk_i = 0;
  endtask

  initial begin
    read_vectors;
    {clk_i, rst_ni, in_valid_i, out_ready_i} = '0;
    put_beat(0);
    run_cycle;
    rst_ni = 1;
    while (finished < Beats) begin
      drive;
      run_cycle;
    end
    repeat (PipelineCycles + 4) begin  // Nothing more may come.
      drive;
      run_cycle;
    end
    if (busy_o) $fatal(1, "FAIL: busy_o stays high");
    $display("PASS: %0d beats in %0d cycles", Beats, cycle);
    $finish;
  end

endmodule
