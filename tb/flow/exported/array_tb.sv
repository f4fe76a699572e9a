// Feeds the array the tiles of the vectors, and checks each row that comes out. It keeps to the
// handshakes and assumes no latency, so it runs on a netlist, and on any array with these ports.
module systole_tb;

  // `systole export` sets these.
  localparam int Rows = 2;
  localparam int Cols = 2;
  localparam int FloatStages = 1;
  localparam int Tiles = 1;
  localparam int Beats = 1;
  localparam int Preloads = 1;

  localparam int Patience = 1000 + 8 * (Rows + Cols);  // Cycles without a transfer, for a hang.
  localparam int HalfPeriod = 500;

  // A line of tiles.hex.
  localparam int Dtype = 0;
  localparam int Depth = 1;
  localparam int FirstBeat = 2;  // Its line of beats.hex.
  localparam int WantsPreload = 3;
  localparam int Overlaps = 4;
  localparam int StallChance = 5;  // Out of 256: of a bubble, a late preload row, a result left.
  localparam int PauseCycles = 6;  // For which its first result is not taken.
  localparam int Fields = 7;

  logic [31:0] tiles[0:Tiles*Fields-1];
  logic [19:0] beats[0:Beats*(Rows+Cols)-1];  // The lanes of A, then of B. Bit 16: it is valid.
  logic [31:0] preloads[0:Preloads*Rows*Cols-1];
  logic [31:0] results[0:Tiles*Rows*Cols-1];

  logic clk_i, rst_ni, overlap_i, busy_o;
  logic in_valid_i, in_ready_o, first_i, last_i, wants_preload_i;
  logic [1:0] dtype_i;
  logic [$clog2(Rows+1)-1:0] depth_i;
  logic [Rows-1:0] row_valid_i;
  logic [Cols-1:0] col_valid_i;
  logic [Rows*16-1:0] a_i;
  logic [Cols*16-1:0] b_i;
  logic preload_valid_i, preload_ready_o, out_valid_o, out_ready_i, out_last_o;
  logic [Cols*32-1:0] preload_i, out_o;

  systole_top dut (.*);

  int begun = 0, finished = 0;  // Tiles whose first beat has gone in, and whose last row has left.
  int open_tiles[$];  // The one that has waited longest is first.
  int ended_tiles[$];  // Their results are due, in this order.
  int beats_taken[Tiles];
  int offered = 0;  // The tile whose beat is on offer.
  bit beat_stands = 0, preload_stands = 0, result_stands = 0;  // Offered, and not yet taken.
  bit gives_way = 0;  // A first beat was not taken, so an open tile's must follow.
  int preload_row = 0, preload_rows_due = 0, result_row = 0;
  int cycle = 0, quiet_cycles = 0, paused_cycles = 0, most_open = 0;
  logic [31:0] random_state = 1;

  function automatic int field(input int tile, input int which);
    field = tiles[tile*Fields+which];
  endfunction

  // A generator of its own, so that every simulator sees the same stalls.
  function automatic bit stalls(input int tile);
    random_state = random_state * 1664525 + 1013904223;
    stalls = int'(random_state[31:24]) < field(tile, StallChance);
  endfunction

  function automatic bit may_begin_tile();
    if (begun == Tiles) may_begin_tile = 0;
    else if (open_tiles.size() == 0) may_begin_tile = 1;
    else begin
      may_begin_tile = !gives_way && open_tiles.size() < FloatStages &&
          field(begun, Dtype) != 0 && field(begun, Dtype) == field(open_tiles[0], Dtype);
    end
  endfunction

  task automatic read_vectors;
    string folder;
    if (!$value$plusargs("vectors=%s", folder)) folder = "tb";
    $readmemh({folder, "/tiles.hex"}, tiles);
    $readmemh({folder, "/beats.hex"}, beats);
    $readmemh({folder, "/preloads.hex"}, preloads);
    $readmemh({folder, "/results.hex"}, results);
    if (field(Tiles - 1, Depth) == 0) $fatal(1, "FAIL: there are no vectors in %s", folder);
  endtask

  task automatic offer_beat(input int tile);
    int lane, depth;
    logic [Rows+Cols-1:0] valid;
    logic [(Rows+Cols)*16-1:0] operands;
    offered = tile;
    depth = field(tile, Depth);
    lane = (field(tile, FirstBeat) + beats_taken[tile]) * (Rows + Cols);
    for (int i = 0; i < Rows + Cols; i++) {valid[i], operands[i*16+:16]} = 17'(beats[lane+i]);
    {col_valid_i, row_valid_i, b_i, a_i} = {valid, operands};
    first_i = beats_taken[tile] == 0;
    last_i = beats_taken[tile] == depth - 1;
    dtype_i = 2'(field(tile, Dtype));
    depth_i = $bits(depth_i)'(depth < Rows ? depth : Rows);
    wants_preload_i = field(tile, WantsPreload) != 0;
    if (first_i) overlap_i = field(tile, Overlaps) != 0;
    in_valid_i = !stalls(tile);
  endtask

  task automatic offer_preload_row;
    logic [Cols*32-1:0] row;
    preload_valid_i = 0;
    if (preload_row < Preloads * Rows) begin
      for (int j = 0; j < Cols; j++) row[j*32+:32] = preloads[preload_row*Cols+j];
      preload_i = row;
      preload_valid_i = !stalls(begun == 0 ? 0 : begun - 1);
    end
  endtask

  task automatic drive;
    if (!beat_stands) begin
      if (may_begin_tile()) offer_beat(begun);
      else if (open_tiles.size() > 0) offer_beat(open_tiles[0]);
      else in_valid_i = 0;
    end
    if (!preload_stands) offer_preload_row;
    if (ended_tiles.size() == 0) out_ready_i = 1;
    else if (paused_cycles < field(ended_tiles[0], PauseCycles)) out_ready_i = 0;
    else out_ready_i = !stalls(ended_tiles[0]);
  endtask

  task automatic note_beat;
    beat_stands = in_valid_i && !in_ready_o && !(first_i && open_tiles.size() > 0);
    if (in_valid_i) gives_way = !in_ready_o;
    if (in_valid_i && in_ready_o) begin
      if (first_i) begun++;
      else open_tiles.delete(0);
      if (first_i && wants_preload_i) preload_rows_due += Rows;
      if (last_i) ended_tiles.push_back(offered);
      else open_tiles.push_back(offered);
      beats_taken[offered] += 1;
      if (open_tiles.size() > most_open) most_open = open_tiles.size();
      quiet_cycles = 0;
    end
  endtask

  task automatic note_preload_row;
    preload_stands = preload_valid_i && !preload_ready_o;
    if (preload_valid_i && preload_ready_o) begin
      if (preload_row == preload_rows_due) $fatal(1, "FAIL: a preload row is taken for no tile");
      preload_row++;
      quiet_cycles = 0;
    end
  endtask

  // A row is checked in every cycle in which it is on offer.
  task automatic check_result;
    int tile;
    logic [31:0] expected;
    if (ended_tiles.size() == 0) $fatal(1, "FAIL: cycle %0d has a result of no tile", cycle);
    tile = ended_tiles[0];
    for (int j = 0; j < Cols; j++) begin
      expected = results[(tile*Rows+result_row)*Cols+j];
      if ((out_o[j*32+:32] == expected) !== 1'b1) begin
        $fatal(1, "FAIL: cycle %0d, tile %0d, row %0d, column %0d is %h and should be %h", cycle,
               tile, result_row, j, out_o[j*32+:32], expected);
      end
    end
    if (out_last_o !== (result_row == Rows - 1)) begin
      $fatal(1, "FAIL: cycle %0d, tile %0d, row %0d has the wrong out_last_o", cycle, tile,
             result_row);
    end
  endtask

  task automatic note_result;
    if (result_stands && !out_valid_o) $fatal(1, "FAIL: cycle %0d withdraws a result", cycle);
    result_stands = out_valid_o && !out_ready_i;
    if (out_valid_o) begin
      check_result;
      quiet_cycles = 0;
      paused_cycles++;
      if (out_ready_i) result_row++;
    end
    if (result_row == Rows) begin
      ended_tiles.delete(0);
      finished++;
      result_row = 0;
      paused_cycles = 0;
    end
  endtask

  // Inputs change while the clock is low, and outputs are read just before it rises.
  task automatic run_cycle;
    #HalfPeriod;
    if (rst_ni) begin
      if (^{in_valid_i && in_ready_o, preload_ready_o, out_valid_o, busy_o} === 1'bx) begin
        $fatal(1, "FAIL: cycle %0d has an unknown handshake", cycle);
      end
      note_result;
      note_beat;
      note_preload_row;
      cycle++;
    end
    clk_i = 1;
    #HalfPeriod clk_i = 0;
  endtask

  initial begin
    read_vectors;
    clk_i = 0;
    rst_ni = 0;
    offer_beat(0);
    offer_preload_row;
    {in_valid_i, preload_valid_i, out_ready_i} = '0;
    run_cycle;
    rst_ni = 1;
    while (finished < Tiles) begin
      drive;
      run_cycle;
      quiet_cycles++;
      if (quiet_cycles > Patience) $fatal(1, "FAIL: it hangs, after %0d tiles", finished);
    end
    repeat (2 * (Rows + Cols) + 16) begin  // Nothing more may come.
      drive;
      run_cycle;
    end
    if (busy_o) $fatal(1, "FAIL: busy_o stays high");
    $display("PASS: %0d tiles in %0d cycles, up to %0d open at once", Tiles, cycle, most_open);
    $finish;
  end

endmodule
