// The data of landing steps, from their issue to local memory. It never stalls.
//
//   shifter ─┬───────────┬─ writer
//            └─ widener ─┘
module systole_load_datapath #(
    parameter int BusBytes   = 16,
    parameter int PortBytes  = 64,
    parameter int BurstBytes = 4096
) (
    input logic clk_i,
    input logic rst_ni,
    input logic [6:0] beat_mask_i,

    input logic                  takes_beat_i,
    input logic                  ends_beat_i,     // No further step takes it.
    input logic [          15:0] beat_flags_i,
    input logic [           6:0] beat_place_i,
    input logic [           1:0] beat_skew_i,
    input logic [           8:0] beat_first_i,
    input logic [BusBytes*8-1:0] r_data_i,

    input logic        step_goes_i,
    input logic        reads_scales_i,
    input logic        reads_bias_i,
    input logic [15:0] step_flags_i,
    input logic [ 7:0] step_first_i,
    input logic [ 1:0] step_width_i,
    input logic [ 8:0] step_elements_i,
    input logic [32:0] step_local_i,
    input logic [ 1:0] step_local_width_i,
    input logic        step_zero_is_odd_i,
    input logic [ 7:0] step_padding_i,
    input logic [11:0] step_types_i,

    input  logic [PortBytes*8-1:0] read_data_i,
    output logic [            9:0] read_bytes_o,     // Of scales, zero points and sums.
    output logic                   write_o,
    output logic [           31:0] write_address_o,
    output logic [  PortBytes-1:0] write_mask_o,
    output logic [PortBytes*8-1:0] write_data_o,
    output logic [            9:0] written_bytes_o,

    output logic        is_due_o,       // In the cycle before a load is done.
    output logic        done_o,
    output logic [31:0] done_clipped_o
);

  localparam int TargetBits = 9 + 2 + 33;  // {elements, their width, their place} in local memory.

  logic is_shifted, converts, is_widened;
  logic [15:0] shifted_flags, widened_flags;
  logic [1:0] shifted_width;
  logic [TargetBits-1:0] shifted_target, widened_target, target;
  logic [PortBytes*8-1:0] shifted, widened;
  logic [PortBytes/4-1:0] clipped;

  assign converts = shifted_flags[systole_load_pkg::Converts];
  assign target = is_widened ? widened_target : shifted_target;

  systole_load_shifter #(
      .BusBytes(BusBytes),
      .PortBytes(PortBytes),
      .BurstBytes(BurstBytes),
      .TagBits(TargetBits)
  ) u_shifter (
      .clk_i,
      .rst_ni,
      .beat_mask_i,
      .takes_beat_i,
      .ends_beat_i,
      .beat_flags_i,
      .beat_place_i,
      .beat_skew_i,
      .beat_first_i,
      .padding_i(step_padding_i),
      .r_data_i,
      .read_data_i(read_data_i[BusBytes*8-1:0]),
      .step_goes_i,
      .step_flags_i,
      .step_first_i,
      .step_width_i,
      .step_tag_i({step_elements_i, step_local_width_i, step_local_i}),
      .valid_o(is_shifted),
      .flags_o(shifted_flags),
      .width_o(shifted_width),
      .tag_o(shifted_target),
      .elements_o(shifted)
  );

  systole_load_widener #(
      .Lanes  (PortBytes / 4),
      .TagBits(TargetBits)
  ) u_widener (
      .clk_i,
      .rst_ni,
      .step_goes_i,
      .reads_scales_i,
      .reads_bias_i,
      .step_flags_i,
      .step_types_i,
      .step_width_i,
      .step_elements_i,
      .step_zero_is_odd_i,
      .read_data_i,
      .read_bytes_o,
      .valid_i(is_shifted && converts),
      .flags_i(shifted_flags),
      .width_i(shifted_width),
      .elements_i(shifted_target[35+:9]),
      .tag_i(shifted_target),
      .data_i(shifted),
      .valid_o(is_widened),
      .flags_o(widened_flags),
      .tag_o(widened_target),
      .results_o(widened),
      .clipped_o(clipped)
  );

  systole_load_writer #(
      .BusBytes(BusBytes),
      .PortBytes(PortBytes)
  ) u_writer (
      .clk_i,
      .rst_ni,
      .valid_i(is_widened || (is_shifted && !converts)),
      .flags_i(is_widened ? widened_flags : shifted_flags),
      .local_i(target[0+:33]),
      .width_i(target[33+:2]),
      .elements_i(target[35+:9]),
      .data_i(shifted),
      .results_i(widened),
      .clipped_i(clipped),
      .write_o,
      .write_address_o,
      .write_mask_o,
      .write_data_o,
      .written_bytes_o,
      .is_due_o,
      .done_o,
      .done_clipped_o
  );

endmodule
