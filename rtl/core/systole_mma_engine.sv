// The MMA unit with its sequencer. A MATMUL takes one step of K at a time. In each, a panel of B
// stands still while bands of A and of the sums go by, each as high as a fragment:
//
//   sequencer ─┬─ panel reader ──────────┬─ issue ─ lanes ─┬─ writer
//              └─ (later) band reader ───┘    └─ recent sums ┘
//
// Only the sequencer ever waits. All else follows it by a fixed number of cycles.
module systole_mma_engine #(
    // Those of systole_mma, with one way.
    parameter int Rows = 8,
    parameter int Cols = 8,
    parameter int PipelineCycles = 16,
    parameter int BlockLength = 16,
    parameter int Tf32BlockLength = 8,
    parameter int HasBf16 = 1,
    parameter int KeptBits = 25,
    parameter int ResultBits = 23,
    parameter int NegatedEmin = 133,
    parameter int Fp8BlockLength = 32,
    parameter int Fp8KeptBits = 13,
    parameter int Fp8ResultBits = 13,
    parameter int Fp8AddsLate = 0,
    parameter int RoundsToNearest = 0,
    parameter int Ieee = 0,

    localparam int Ports = systole_core_pkg::mma_ports(Rows * Cols),
    localparam int PanelCols = systole_core_pkg::mma_panel_cols(Rows * Cols)
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic          command_valid_i,
    output logic          command_ready_o,
    input  logic [1023:0] command_i,
    output logic          done_o,

    output logic computes_o,  // What this cycle counts as: see systole_commands.
    output logic starves_o,
    output logic feeds_o,

    // Its own ports to local memory. A's have a byte more than a lane takes, for an odd INT4.
    output logic [             Ports-1:0] a_read_o,
    output logic [          Ports*32-1:0] a_address_o,
    input  logic [         Ports*264-1:0] a_i,
    output logic [             Ports-1:0] b_read_o,
    output logic [          Ports*32-1:0] b_address_o,
    input  logic [Ports*PanelCols*32-1:0] b_i,
    output logic [             Ports-1:0] sums_read_o,
    output logic [          Ports*32-1:0] sums_read_address_o,
    input  logic [Ports*PanelCols*32-1:0] sums_i,
    output logic [             Ports-1:0] sums_write_o,
    output logic [          Ports*32-1:0] sums_write_address_o,
    output logic [       PanelCols*4-1:0] sums_mask_o,           // Of every port.
    output logic [Ports*PanelCols*32-1:0] sums_o,

    output logic [systole_spec::CountsBits-1:0] counts_o
);

  localparam int Lanes = Rows * Cols;
  localparam int ColBits = $clog2(PanelCols);
  localparam int PanelCycles = 64 / Ports, BandCycles = 16 / Ports;  // The most that reads take.
  localparam int FetchCycles = systole_spec::ReadCycles + systole_spec::MmaFeedCycles;
  localparam int WriteBackCycles =
      BandCycles + systole_spec::MmaGatherCycles + systole_spec::WriteCycles;
  // A step has time to write a band and read it again if so many parts issue in between.
  localparam int RoundTripParts = PipelineCycles + WriteBackCycles + BandCycles + FetchCycles;

  // What the sequencer is at. See there.
  logic works, waits, will_issue, maps, ends_matmul, finishes;
  logic begins_panel, begins_turn, is_last_turn, begins_step, goes_on, is_last_band;
  logic has_sums, float_sums;
  logic [31:0] a_address, a_pitch, b_address, b_pitch, sums_address, sums_pitch, mapped, bytes;
  logic [63:0] macs;
  logic [ColBits-1:0] last_col;
  logic [6:0] depth;
  logic [5:0] first_nibble;
  logic [3:0] dtype, last_row;
  logic [1:0] size;
  logic maps_q;

  systole_mma_sequencer #(
      .Ports(Ports),
      .FragmentParts(16 * 8 / Lanes),
      .PanelCols(PanelCols),
      .PipelineCycles(PipelineCycles)
  ) u_sequencer (
      .clk_i,
      .rst_ni,
      .command_valid_i,
      .command_ready_o,
      .command_i,
      .finishes_i(finishes),
      .works_o(works),
      .waits_o(waits),
      .issues_o(will_issue),
      .maps_o(maps),
      .ends_matmul_o(ends_matmul),
      .begins_panel_o(begins_panel),
      .b_address_o(b_address),
      .b_pitch_o(b_pitch),
      .size_o(size),
      .last_col_o(last_col),
      .depth_o(depth),
      .dtype_o(dtype),
      .float_sums_o(float_sums),
      .begins_turn_o(begins_turn),
      .is_last_turn_o(is_last_turn),
      .a_address_o(a_address),
      .a_pitch_o(a_pitch),
      .first_nibble_o(first_nibble),
      .sums_address_o(sums_address),
      .sums_pitch_o(sums_pitch),
      .last_row_o(last_row),
      .has_sums_o(has_sums),
      .begins_step_o(begins_step),
      .goes_on_o(goes_on),
      .is_last_band_o(is_last_band),
      .macs_o(macs),
      .mapped_o(mapped),
      .bytes_o(bytes)
  );

  always_ff @(posedge clk_i) maps_q <= rst_ni && maps;

  always @* begin
    counts_o = '0;
    counts_o[systole_spec::CountMacs+:64] = macs;
    counts_o[systole_spec::CountMappedPes+:64] = 64'(mapped);
    counts_o[systole_spec::CountOfferedPes+:64] = maps_q ? 64'(Lanes) : '0;
    counts_o[systole_spec::CountEngineBytes+:64] = 64'(bytes);
  end

  logic issues, ends_band, has_panel, has_band, has_label;

  systole_mma_progress #(
      .FillCycles(PanelCycles + FetchCycles),
      .PipelineCycles(PipelineCycles),
      .WriteBackCycles(WriteBackCycles)
  ) u_progress (
      .clk_i,
      .rst_ni,
      .is_offered_i(command_valid_i),
      .takes_i(command_valid_i && command_ready_o),
      .works_i(works),
      .waits_i(waits),
      .issues_i(will_issue),
      .ends_matmul_i(ends_matmul),
      .issues_o(issues),
      .finishes_o(finishes),
      .done_o,
      .computes_o,
      .starves_o,
      .feeds_o
  );

  // What goes with the band that issues: where its sums lie, how lanes add to them, and its place.
  localparam int PlaceBits = 64 + 4 + ColBits;
  logic [PlaceBits-1:0] band_place;
  logic [11:0] band_arithmetic;
  logic band_has_sums, band_begins_step, band_goes_on, band_ends_panel;
  logic [PanelCols*256-1:0] panel;
  logic [16*256-1:0] band_a;
  logic [16*PanelCols*32-1:0] band_sums;

  // verilator lint_off PINCONNECTEMPTY
  systole_fifo #(
      .Depth(16),  // No more than two come in the time of 16 rows.
      .Bits (PlaceBits + 16)
  ) u_labels (
      .clk_i,
      .rst_ni,
      .in_valid_i(begins_turn && is_last_turn),
      .in_ready_o(),
      .in_i({sums_address, sums_pitch, last_row, last_col, dtype, float_sums, depth,
             has_sums, begins_step, goes_on, is_last_band}),
      .out_valid_o(has_label),
      .out_ready_i(issues && ends_band),
      .out_o({band_place, band_arithmetic,
              band_has_sums, band_begins_step, band_goes_on, band_ends_panel})
  );
  // verilator lint_on PINCONNECTEMPTY

  systole_mma_panel_reader #(
      .Ports(Ports),
      .PanelCols(PanelCols)
  ) u_panel_reader (
      .clk_i,
      .rst_ni,
      .start_i(begins_panel),
      .address_i(b_address),
      .pitch_i(b_pitch),
      .size_i(size),
      .read_o(b_read_o),
      .address_o(b_address_o),
      .rows_i(b_i),
      .valid_o(has_panel),
      .pop_i(issues && ends_band && band_ends_panel),
      .panel_o(panel)
  );

  systole_mma_band_reader #(
      .Ports(Ports),
      .PanelCols(PanelCols),
      .DelayCycles(PanelCycles - BandCycles)
  ) u_band_reader (
      .clk_i,
      .rst_ni,
      .start_i(begins_turn),
      .a_address_i(a_address),
      .a_pitch_i(a_pitch),
      .first_i(first_nibble),
      .sums_address_i(sums_address),
      .sums_pitch_i(sums_pitch),
      .last_row_i(last_row),
      .is_last_turn_i(is_last_turn),
      .reads_sums_i(has_sums),
      .a_read_o,
      .a_address_o,
      .a_i,
      .sums_read_o,
      .sums_address_o(sums_read_address_o),
      .sums_i,
      .valid_o(has_band),
      .pop_i(issues && ends_band),
      .a_o(band_a),
      .sums_o(band_sums)
  );

  // The part that issues, and in the cycle after the lanes' pins.
  logic [3:0] row;
  logic [ColBits-1:0] col;
  logic in_valid, in_ready, out_valid;
  logic [11:0] arithmetic_q;
  logic [Rows-1:0] row_valid;
  logic [Cols-1:0] col_valid;
  logic [Rows*256-1:0] a;
  logic [Cols*256-1:0] b;
  logic [Lanes*32-1:0] read_sums, c, out;

  systole_mma_issue #(
      .Rows(Rows),
      .Cols(Cols),
      .PanelCols(PanelCols)
  ) u_issue (
      .clk_i,
      .rst_ni,
      .issues_i(issues),
      .last_row_i(band_place[ColBits+:4]),
      .last_col_i(band_place[0+:ColBits]),
      .has_sums_i(band_has_sums),
      .a_i(band_a),
      .b_i(panel),
      .sums_i(band_sums),
      .row_o(row),
      .col_o(col),
      .ends_band_o(ends_band),
      .valid_o(in_valid),
      .row_valid_o(row_valid),
      .col_valid_o(col_valid),
      .a_o(a),
      .b_o(b),
      .c_o(read_sums)
  );

  always_ff @(posedge clk_i) if (issues) arithmetic_q <= band_arithmetic;

  systole_mma_recent_sums #(
      .Bits(Lanes * 32),
      .PipelineCycles(PipelineCycles),
      .Parts(1 << $clog2(16 * PanelCols / Lanes + RoundTripParts))
  ) u_recent_sums (
      .clk_i,
      .rst_ni,
      .issues_i(issues),
      .begins_step_i(band_begins_step && {row, col} == '0),
      .goes_on_i(band_goes_on),
      .read_i(read_sums),
      .sums_o(c),
      .result_i(out)
  );

  // verilator lint_off PINCONNECTEMPTY
  systole_mma #(
      .Rows(Rows),
      .Cols(Cols),
      .Ways(1),
      .PipelineCycles(PipelineCycles),
      .BlockLength(BlockLength),
      .Tf32BlockLength(Tf32BlockLength),
      .HasBf16(HasBf16),
      .KeptBits(KeptBits),
      .ResultBits(ResultBits),
      .NegatedEmin(NegatedEmin),
      .Fp8BlockLength(Fp8BlockLength),
      .Fp8KeptBits(Fp8KeptBits),
      .Fp8ResultBits(Fp8ResultBits),
      .Fp8AddsLate(Fp8AddsLate),
      .RoundsToNearest(RoundsToNearest),
      .Ieee(Ieee)
  ) u_lanes (
      .clk_i,
      .rst_ni,
      .in_valid_i(in_valid),
      .in_ready_o(in_ready),
      .dtype_i(arithmetic_q[11:8]),
      .float_sums_i(arithmetic_q[7]),
      .depth_i(arithmetic_q[6:0]),
      .row_valid_i(row_valid),
      .a_i(a),
      .col_valid_i(col_valid),
      .b_i(b),
      .c_i(c),
      .out_valid_o(out_valid),
      .out_ready_i(1'b1),
      .out_o(out),
      .busy_o()
  );
  // verilator lint_on PINCONNECTEMPTY

  logic has_result;

  systole_mma_writer #(
      .Rows(Rows),
      .Cols(Cols),
      .Ports(Ports),
      .PanelCols(PanelCols),
      .DelayCycles(1 + PipelineCycles)
  ) u_writer (
      .clk_i,
      .rst_ni,
      .issues_i(issues),
      .row_i(row),
      .col_i(col),
      .ends_band_i(ends_band),
      .place_i(band_place),
      .takes_o(has_result),
      .result_i(out),
      .write_o(sums_write_o),
      .address_o(sums_write_address_o),
      .mask_o(sums_mask_o),
      .rows_o(sums_o)
  );

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      begin : operands_come_in_time
        assert (!issues || (has_label && has_panel && has_band));
      end
      begin : the_lanes_keep_their_latency
        assert (in_ready && out_valid == has_result);
      end
    end
  end
`endif

endmodule
