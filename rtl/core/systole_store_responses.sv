// Follows the pieces of STOREs from their first step to their last response, in order, and reports
// each command in the cycle after that, with the fault of the first piece that had one.
module systole_store_responses #(
    parameter int Lanes = 64,
    parameter int BurstsInFlight = 16
) (
    input logic clk_i,
    input logic rst_ni,

    output logic has_room_o,
    input  logic begins_piece_i,

    // A step as it leaves the output stage.
    input logic             valid_i,
    input logic [Lanes-1:0] clipped_i,
    input logic             is_stray_i,
    input logic             is_on_chip_i,
    input logic             ends_burst_i,
    input logic             ends_piece_i,
    input logic             ends_command_i,

    input  logic b_valid_i,
    output logic b_ready_o,
    input  logic b_error_i,
    input  logic has_written_piece_i,  // On the chip. That is its response from the next cycle on.

    output logic        done_o,
    output logic [ 3:0] done_fault_o,
    output logic [31:0] done_clipped_o
);

  localparam int PieceBits = $clog2(BurstsInFlight + 1);
  localparam int BurstBits = 21;  // Each nibble of the largest piece could be a burst.

  function automatic logic [7:0] count_of(input logic [Lanes-1:0] flags);
    count_of = '0;
    for (int unsigned lane = 0; lane < Lanes; lane++) count_of = count_of + 8'(flags[lane]);
  endfunction

  // The piece that is being sent. A slave may answer its first bursts before it is whole.

  logic valid_q, is_on_chip_q, ends_burst_q, ends_piece_q, ends_command_q, has_stray_q;
  logic [7:0] step_clipped_q;
  logic [31:0] clipped_q, clipped;  // By its command, so far.
  logic [BurstBits-1:0] sent_q;
  logic is_whole, has_slot;

  assign is_whole = valid_q && ends_piece_q;
  assign clipped = clipped_q + 32'(step_clipped_q);

  always_ff @(posedge clk_i) begin
    valid_q <= valid_i;
    if (valid_i) begin
      step_clipped_q <= clipped_i == '0 ? '0 : count_of(clipped_i);
      is_on_chip_q <= is_on_chip_i;
      ends_burst_q <= ends_burst_i;
      ends_piece_q <= ends_piece_i;
      ends_command_q <= ends_command_i;
    end
    has_stray_q <= (has_stray_q && !is_whole) || (valid_i && is_stray_i);
    if (valid_q) begin
      clipped_q <= ends_command_q ? '0 : clipped;
      sent_q <= ends_piece_q ? '0 : sent_q + BurstBits'(ends_burst_q);
    end
    if (!rst_ni) {valid_q, has_stray_q, clipped_q, sent_q} <= '0;
  end

  // The oldest piece, if it is whole.

  logic has_oldest, oldest_is_on_chip, oldest_has_stray, oldest_ends_command;
  logic [BurstBits-1:0] oldest_last_burst, answered_q;
  logic [31:0] oldest_clipped;
  logic [PieceBits-1:0] in_flight_q, written_q;
  logic has_error_q, answers, retires_sent, retires_written, retires;
  logic [3:0] fault_q, fault;  // Of its command, so far.

  systole_fifo #(
      .Depth(BurstsInFlight),
      .Bits (3 + BurstBits + 32)
  ) u_pieces (
      .clk_i,
      .rst_ni,
      .in_valid_i(is_whole),
      .in_ready_o(has_slot),
      .in_i({is_on_chip_q, has_stray_q, ends_command_q, sent_q, clipped}),
      .out_valid_o(has_oldest),
      .out_ready_i(retires),
      .out_o({
        oldest_is_on_chip, oldest_has_stray, oldest_ends_command, oldest_last_burst, oldest_clipped
      })
  );

  assign has_room_o = in_flight_q != PieceBits'(BurstsInFlight);
  assign b_ready_o = !(has_oldest && oldest_is_on_chip);
  assign answers = b_valid_i && b_ready_o;
  assign retires_sent = answers && has_oldest && answered_q == oldest_last_burst;
  assign retires_written = !b_ready_o && written_q != '0;
  assign retires = retires_sent || retires_written;
  assign fault =
      fault_q != systole_spec::FaultNone ? fault_q :
      oldest_has_stray ? systole_spec::FaultIndex :
      has_error_q || (answers && b_error_i) ? systole_spec::FaultMemory : systole_spec::FaultNone;

  always_ff @(posedge clk_i) begin
    if (begins_piece_i != retires) in_flight_q <= retires ? in_flight_q - 1'b1 : in_flight_q + 1'b1;
    if (has_written_piece_i != retires_written)
      written_q <= retires_written ? written_q - 1'b1 : written_q + 1'b1;
    if (answers) begin
      answered_q  <= retires_sent ? '0 : answered_q + 1'b1;
      has_error_q <= !retires_sent && (has_error_q || b_error_i);
    end

    done_o <= retires && oldest_ends_command;
    if (retires) begin
      fault_q <= oldest_ends_command ? systole_spec::FaultNone : fault;
      done_fault_o <= fault;
      done_clipped_o <= oldest_clipped;
    end

    if (!rst_ni) begin
      {in_flight_q, written_q, answered_q, has_error_q, done_o} <= '0;
      fault_q <= systole_spec::FaultNone;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin : a_piece_has_slot
    if (rst_ni && is_whole) assert (has_slot);
  end
`endif

endmodule
