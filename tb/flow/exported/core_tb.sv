// A host and a memory around the core. The host follows a script, which has the core run the
// descriptors in the memory. Then every byte of that must be as expected. It keeps to the handshakes
// and assumes no latency, so it runs on a netlist too.
module systole_tb;

  // `systole export` sets these.
  localparam int BusBytes = 8;
  localparam int Counters = 1;
  localparam int FirstLine = 0;  // Where the memory begins, in lines of 128 bytes.
  localparam int MemoryBytes = 128;
  localparam int Steps = 1;
  localparam int Patience = 1000;  // Cycles without a transfer, for a hang.

  localparam int HalfPeriod = 500;
  localparam int ResetCycles = 4;
  localparam logic [63:0] Base = 64'(FirstLine) * 128;

  // A line of host.hex: what to do, to which register, and its value.
  localparam int Fields = 3;
  localparam logic [63:0] Write = 1, Read = 2, AwaitInterrupt = 3;

  logic [63:0] script[0:Steps*Fields-1];
  logic [7:0] memory[0:MemoryBytes-1];
  logic [7:0] expected[0:MemoryBytes-1];

  logic clk_i, rst_ni, irq_o;
  logic s_axil_awvalid_i, s_axil_awready_o, s_axil_wvalid_i, s_axil_wready_o;
  logic s_axil_bvalid_o, s_axil_bready_i, s_axil_arvalid_i, s_axil_arready_o;
  logic s_axil_rvalid_o, s_axil_rready_i;
  logic [12:0] s_axil_awaddr_i, s_axil_araddr_i;
  logic [63:0] s_axil_wdata_i, s_axil_rdata_o;
  logic [7:0] s_axil_wstrb_i;
  logic [1:0] s_axil_bresp_o, s_axil_rresp_o;

  logic m_axi_awvalid_o, m_axi_awready_i, m_axi_awid_o, m_axi_arvalid_o, m_axi_arready_i, m_axi_arid_o;
  logic m_axi_wvalid_o, m_axi_wready_i, m_axi_wlast_o, m_axi_bvalid_i, m_axi_bready_o, m_axi_bid_i;
  logic m_axi_rvalid_i, m_axi_rready_o, m_axi_rid_i, m_axi_rlast_i;
  logic [63:0] m_axi_awaddr_o, m_axi_araddr_o;
  logic [7:0] m_axi_awlen_o, m_axi_arlen_o;
  logic [2:0] m_axi_awsize_o, m_axi_arsize_o;
  logic [1:0] m_axi_awburst_o, m_axi_arburst_o, m_axi_bresp_i, m_axi_rresp_i;
  logic [BusBytes*8-1:0] m_axi_wdata_o, m_axi_rdata_i;
  logic [BusBytes-1:0] m_axi_wstrb_o;

  // verilator lint_off UNUSEDSIGNAL
  // verilator lint_off UNDRIVEN
  logic [15:0] m_axi_awuser_o, m_axi_aruser_o;

  // There is no vector unit here.
  logic vector_valid_o, vector_ready_i, vector_done_i, vector_pauses_i, vector_read_i, vector_write_i;
  logic [1023:0] vector_command_o;
  logic [3:0] vector_fault_i;
  logic [Counters*64-1:0] vector_counts_i;
  logic [31:0] vector_read_address_i, vector_write_address_i;
  logic [BusBytes-1:0] vector_write_mask_i;
  logic [BusBytes*8-1:0] vector_read_data_o, vector_write_data_i;
  assign {vector_ready_i, vector_done_i, vector_pauses_i, vector_read_i, vector_write_i} = '0;
  assign {vector_fault_i, vector_counts_i, vector_read_address_i, vector_write_address_i} = '0;
  assign {vector_write_mask_i, vector_write_data_i} = '0;

  // Only one core of several has these pins. It runs alone here.
  logic has_work_o, barrier_o, barrier_last_o, barrier_within_layer_o, stopping_o, quiet_o;
  logic begin_i, pass_i, abandon_i, awaits_stores_i, stop_i;
  logic [3:0] refusal_i;
  assign {begin_i, pass_i, abandon_i} = {has_work_o, barrier_o, quiet_o};
  assign {awaits_stores_i, stop_i, refusal_i} = '0;
  // verilator lint_on UNDRIVEN
  // verilator lint_on UNUSEDSIGNAL

  systole_top dut (.*);

  int cycle = 0, quiet_cycles = 0;
  logic [31:0] random_state = 1;

  // A generator of its own, so that every simulator sees the same stalls.
  function automatic bit goes_on();
    random_state = random_state * 1664525 + 1013904223;
    goes_on = random_state[31:30] != 0;
  endfunction

  task automatic read_vectors;
    string folder;
    if (!$value$plusargs("vectors=%s", folder)) folder = "tb";
    $readmemh({folder, "/host.hex"}, script);
    $readmemh({folder, "/memory.hex"}, memory);
    $readmemh({folder, "/expected.hex"}, expected);
    if ((script[(Steps-1)*Fields] != 0) !== 1'b1) $fatal(1, "FAIL: there are no vectors in %s", folder);
  endtask

  // The host.

  int step = 0;
  bit step_has_begun = 0;
  bit aw_is_due = 0, w_is_due = 0, ar_is_due = 0;

  task automatic drive_host;
    if (!step_has_begun && step < Steps) begin
      step_has_begun = 1;
      {aw_is_due, w_is_due} = {2{script[step*Fields] == Write}};
      ar_is_due = script[step*Fields] == Read;
      {s_axil_awaddr_i, s_axil_araddr_i} = {2{13'(script[step*Fields+1])}};
      {s_axil_wdata_i, s_axil_wstrb_i} = {script[step*Fields+2], 8'hFF};
    end
    {s_axil_awvalid_i, s_axil_wvalid_i, s_axil_arvalid_i} = {aw_is_due, w_is_due, ar_is_due};
    s_axil_bready_i = goes_on();
    s_axil_rready_i = goes_on();
  endtask

  task automatic end_step(input logic [63:0] action, input logic [1:0] response);
    if (step == Steps || script[step*Fields] != action || aw_is_due || w_is_due || ar_is_due)
      $fatal(1, "FAIL: cycle %0d answers no access to a register", cycle);
    if (response !== 0) $fatal(1, "FAIL: register %h answers with an error", s_axil_araddr_i);
    if (action == Read && (s_axil_rdata_o == s_axil_wdata_i) !== 1'b1) begin
      $fatal(1, "FAIL: register %h is %h and should be %h", s_axil_araddr_i, s_axil_rdata_o,
             s_axil_wdata_i);
    end
    step++;
    {step_has_begun, quiet_cycles} = '0;
  endtask

  task automatic note_host;
    if (s_axil_bvalid_o && s_axil_bready_i) end_step(Write, s_axil_bresp_o);
    else if (s_axil_rvalid_o && s_axil_rready_i) end_step(Read, s_axil_rresp_o);
    else if (irq_o && step < Steps && script[step*Fields] == AwaitInterrupt) end_step(AwaitInterrupt, 0);
    if (s_axil_awready_o) aw_is_due = 0;
    if (s_axil_wready_o) w_is_due = 0;
    if (s_axil_arready_o) ar_is_due = 0;
  endtask

  // The memory. It takes any number of bursts, and serves each channel in order.

  // A beat that is due: where its word of the bus lies in the memory, and then its ID and LAST.
  int read_beats[$], write_beats[$], response_ids[$];
  bit r_stands = 0, b_stands = 0;  // Offered, and not yet taken.

  task automatic take_burst(input bit is_write, input logic id, input logic [63:0] address,
                            input logic [7:0] length, input logic [2:0] size, input logic [1:0] kind);
    logic [63:0] at;
    if ((kind == 1 && 1 << size <= BusBytes && ^{id, address, length} !== 1'bx) !== 1'b1)
      $fatal(1, "FAIL: cycle %0d has a malformed burst", cycle);
    for (int beat = 0; beat <= int'(length); beat++) begin
      at = (address >> size) + 64'(beat) << size;
      if (at >> 12 != address >> 12) $fatal(1, "FAIL: a burst at %h crosses 4 KiB", address);
      if (at - Base >= 64'(MemoryBytes)) $fatal(1, "FAIL: there is no memory at %h", at);
      at = (at - Base) / 64'(BusBytes) << 2 | 64'({id, beat == int'(length)});
      if (is_write) write_beats.push_back(int'(at));
      else read_beats.push_back(int'(at));
    end
  endtask

  task automatic drive_memory;
    int beat;
    logic [BusBytes*8-1:0] word;
    m_axi_awready_i = goes_on();
    m_axi_arready_i = goes_on();
    m_axi_wready_i  = goes_on() & write_beats.size() > 0;
    if (!b_stands) m_axi_bvalid_i = goes_on() & response_ids.size() > 0;
    if (!r_stands) m_axi_rvalid_i = goes_on() & read_beats.size() > 0;
    if (m_axi_bvalid_i) m_axi_bid_i = response_ids[0] != 0;
    if (m_axi_rvalid_i && !r_stands) begin
      beat = read_beats[0];
      for (int i = 0; i < BusBytes; i++) word[i*8+:8] = memory[beat/4*BusBytes+i];
      {m_axi_rdata_i, m_axi_rid_i, m_axi_rlast_i} = {word, beat[1:0]};
    end
  endtask

  task automatic take_write_beat;
    int beat;
    beat = write_beats.pop_front();
    if (m_axi_wlast_o !== beat[0]) $fatal(1, "FAIL: cycle %0d has the wrong WLAST", cycle);
    if (^m_axi_wstrb_o === 1'bx) $fatal(1, "FAIL: cycle %0d has unknown strobes", cycle);
    for (int i = 0; i < BusBytes; i++)
      if (m_axi_wstrb_o[i]) memory[beat/4*BusBytes+i] = m_axi_wdata_o[i*8+:8];
    if (beat[0]) response_ids.push_back(beat & 2);
    quiet_cycles = 0;
  endtask

  task automatic note_memory;
    r_stands = m_axi_rvalid_i && !m_axi_rready_o;
    b_stands = m_axi_bvalid_i && !m_axi_bready_o;
    if (m_axi_rvalid_i && m_axi_rready_o) begin
      read_beats.delete(0);
      quiet_cycles = 0;
    end
    if (m_axi_bvalid_i && m_axi_bready_o) response_ids.delete(0);
    if (m_axi_wvalid_o && m_axi_wready_i) take_write_beat;
    if (m_axi_awvalid_o && m_axi_awready_i)
      take_burst(1, m_axi_awid_o, m_axi_awaddr_o, m_axi_awlen_o, m_axi_awsize_o, m_axi_awburst_o);
    if (m_axi_arvalid_o && m_axi_arready_i)
      take_burst(0, m_axi_arid_o, m_axi_araddr_o, m_axi_arlen_o, m_axi_arsize_o, m_axi_arburst_o);
  endtask

  task automatic check_memory;
    if (read_beats.size() + write_beats.size() + response_ids.size() > 0 || m_axi_wvalid_o)
      $fatal(1, "FAIL: a burst is left unfinished");
    for (int i = 0; i < MemoryBytes; i++) begin
      if ((memory[i] == expected[i]) !== 1'b1)
        $fatal(1, "FAIL: byte %h is %h and should be %h", Base + 64'(i), memory[i], expected[i]);
    end
  endtask

  // Inputs change while the clock is low, and outputs are read just before it rises.
  task automatic run_cycle;
    if (rst_ni) begin
      drive_host;
      drive_memory;
    end
    #HalfPeriod;
    if (rst_ni) begin
      if (^{irq_o, vector_valid_o, s_axil_bvalid_o, s_axil_rvalid_o, m_axi_awvalid_o, m_axi_wvalid_o,
            m_axi_arvalid_o, m_axi_rvalid_i && m_axi_rready_o,
            m_axi_bvalid_i && m_axi_bready_o} === 1'bx)
        $fatal(1, "FAIL: cycle %0d has an unknown handshake", cycle);
      if (vector_valid_o) $fatal(1, "FAIL: cycle %0d has a command for the vector unit", cycle);
      note_host;
      note_memory;
      cycle++;
    end
    clk_i = 1;
    #HalfPeriod clk_i = 0;
  endtask

  initial begin
    read_vectors;
    {clk_i, rst_ni} = '0;
    {s_axil_awvalid_i, s_axil_wvalid_i, s_axil_bready_i, s_axil_arvalid_i, s_axil_rready_i} = '0;
    {m_axi_awready_i, m_axi_wready_i, m_axi_bvalid_i, m_axi_arready_i, m_axi_rvalid_i} = '0;
    {m_axi_bresp_i, m_axi_rresp_i} = '0;
    repeat (ResetCycles) run_cycle;
    rst_ni = 1;
    while (step < Steps) begin
      run_cycle;
      quiet_cycles++;
      if (quiet_cycles > Patience) $fatal(1, "FAIL: it hangs, at step %0d of the host", step);
    end
    repeat (16) run_cycle;  // Nothing more may come.
    if (irq_o) $fatal(1, "FAIL: irq_o stays high");
    check_memory;
    $display("PASS: %0d steps of the host in %0d cycles", Steps, cycle);
    $finish;
  end

endmodule
