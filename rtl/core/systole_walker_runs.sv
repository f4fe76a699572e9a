// Makes runs of spans: cuts them where a piece ends, and moves those of a look-up to the row that
// their index names. Both sides are registered, so a span's first run comes two cycles after it.
module systole_walker_runs #(
    parameter int BurstBytes = 4096
) (
    input logic clk_i,
    input logic rst_ni,

    // These hold still from the start on.
    input logic        start_i,
    input logic [ 1:0] shift_i,       // An element has 2 ** shift_i nibbles.
    input logic [31:0] cols_i,        // 0 leaves it to the spans to end the pieces.
    input logic        looks_up_i,
    input logic [31:0] table_rows_i,
    input logic [63:0] pitch_bytes_i,

    input  logic        span_valid_i,
    output logic        span_ready_o,
    input  logic [64:0] span_nibble_address_i,
    input  logic [63:0] span_elements_i,
    input  logic [31:0] span_index_address_i,
    input  logic        span_is_padding_i,
    input  logic        span_ends_row_i,
    input  logic        span_ends_piece_i,
    input  logic        span_ends_command_i,

    // The multiplier of systole_walker.
    output logic         multiplies_o,
    output logic [159:0] factors_o,
    input  logic [ 63:0] product_i,

    // As those of systole_walker.
    output logic        index_request_o,
    input  logic        index_grant_i,
    output logic [31:0] index_address_o,
    input  logic [31:0] index_i,
    output logic        run_valid_o,
    input  logic        run_ready_i,
    output logic [63:0] run_address_o,
    output logic        run_is_odd_o,
    output logic [21:0] run_elements_o,
    output logic [20:0] run_bytes_o,
    output logic        run_is_padding_o,
    output logic        run_is_stray_o,
    output logic        run_ends_piece_o,
    output logic        run_ends_command_o
);

  logic has_span, is_padding, ends_row, span_ends_piece, span_ends_command;
  logic [64:0] span_nibble_address, nibble_address;
  logic [63:0] span_elements, address;
  logic [31:0] index_address;
  logic [21:0] elements;
  logic [20:0] bytes;
  logic ends_span, begins_piece, ends_piece, is_odd, is_outside_table, is_stray;
  logic has_room, offers, takes, needs_index, looks_up, is_looking_up;
  logic has_index_q;  // It was read for the run that comes next.

  systole_skid #(
      .Bits(65 + 64 + 32 + 4)
  ) u_spans (
      .clk_i,
      .rst_ni,
      .in_valid_i(span_valid_i),
      .in_ready_o(span_ready_o),
      .in_i({
        span_is_padding_i,
        span_ends_row_i,
        span_ends_piece_i,
        span_ends_command_i,
        span_nibble_address_i,
        span_index_address_i,
        span_elements_i
      }),
      .out_valid_o(has_span),
      .out_ready_i(takes && ends_span),
      .out_o({
        is_padding,
        ends_row,
        span_ends_piece,
        span_ends_command,
        span_nibble_address,
        index_address,
        span_elements
      })
  );

  systole_walker_cutter #(
      .BurstBytes(BurstBytes)
  ) u_cutter (
      .clk_i,
      .start_i,
      .shift_i,
      .cols_i,
      .span_nibble_address_i(span_nibble_address),
      .span_elements_i(span_elements),
      .span_ends_row_i(ends_row),
      .span_ends_piece_i(span_ends_piece),
      .ends_span_o(ends_span),
      .takes_i(takes),
      .nibble_address_o(nibble_address),
      .elements_o(elements),
      .begins_piece_o(begins_piece),
      .ends_piece_o(ends_piece)
  );

  systole_walker_look_up u_look_up (
      .clk_i,
      .rst_ni,
      .table_rows_i,
      .pitch_bytes_i,
      .start_i(looks_up),
      .address_i(index_address),
      .is_busy_o(is_looking_up),
      .index_request_o,
      .index_grant_i,
      .index_address_o,
      .index_i,
      .multiplies_o,
      .factors_o,
      .is_stray_o(is_outside_table)
  );

  // An index is read once all earlier runs are gone.
  assign needs_index =
      looks_up_i && !has_index_q && (begins_piece || index_address != index_address_o);
  assign looks_up = has_span && needs_index && has_room && (!run_valid_o || run_ready_i);
  assign offers = has_span && !needs_index && !is_looking_up;
  assign takes = offers && has_room;

  always_ff @(posedge clk_i) has_index_q <= !start_i && !takes && (has_index_q || looks_up);

  assign is_stray = looks_up_i && is_outside_table;
  assign is_odd = nibble_address[0] && !is_padding;
  assign address =
      is_padding || is_stray ? '0 : nibble_address[64:1] + (looks_up_i ? product_i : '0);
  assign bytes = shift_i != '0 ? 21'(elements << (shift_i - 1'b1)) :
      elements[21:1] + 21'(elements[0] || is_odd);

  systole_skid #(
      .Bits(64 + 22 + 21 + 5)
  ) u_runs (
      .clk_i,
      .rst_ni,
      .in_valid_i(offers),
      .in_ready_o(has_room),
      .in_i({
        is_odd,
        is_padding,
        is_stray,
        ends_piece,
        ends_span && span_ends_command,
        elements,
        bytes,
        address
      }),
      .out_valid_o(run_valid_o),
      .out_ready_i(run_ready_i),
      .out_o({
        run_is_odd_o,
        run_is_padding_o,
        run_is_stray_o,
        run_ends_piece_o,
        run_ends_command_o,
        run_elements_o,
        run_bytes_o,
        run_address_o
      })
  );

endmodule
