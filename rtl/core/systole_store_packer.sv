// Packs the results of a STORE's steps densely, and gathers them into the aligned beats of the bus,
// which come two cycles after the step that ends them. Bytes without a strobe are 0.
//
// Local memory takes a window at any address, so there each step is a beat of its own.
module systole_store_packer #(
    parameter int BusBytes  = 64,
    parameter int PortBytes = 256
) (
    input logic clk_i,
    input logic rst_ni,
    input logic [2:0] size_i,

    input logic                   valid_i,
    input logic [PortBytes*8-1:0] results_i,
    input logic [            1:0] shift_i,       // A lane's has 2 ** shift_i nibbles.
    input logic [            9:0] place_i,       // The first byte of the step's first lane.
    input logic [           31:0] address_i,
    input logic [            7:0] bytes_i,
    input logic                   is_on_chip_i,
    input logic                   ends_beat_i,

    output logic                  valid_o,
    output logic [BusBytes*8-1:0] data_o,
    output logic [  BusBytes-1:0] strobes_o,
    output logic [          31:0] local_address_o  // Of the beat's byte 0, if it is on the chip.
);

  localparam int Lanes = PortBytes / 4;
  localparam int LaneBits = $clog2(BusBytes);

  // The bus's width of all lanes' packed results that has a given byte. No step lies in two.
  function automatic logic [BusBytes*8-1:0] packed_around(input logic [9:0] first_byte);
    logic [PortBytes*8-1:0] all;
    all = '0;
    case (shift_i)
      2'd0: for (int unsigned i = 0; i < Lanes; i++) all[i*4+:4] = results_i[i*32+:4];
      2'd1: for (int unsigned i = 0; i < Lanes; i++) all[i*8+:8] = results_i[i*32+:8];
      2'd2: for (int unsigned i = 0; i < Lanes; i++) all[i*16+:16] = results_i[i*32+:16];
      default: all = results_i;
    endcase
    packed_around = (BusBytes * 8)'(all >> {first_byte & ~(10'(BusBytes - 1)), 3'd0});
  endfunction

  function automatic logic [BusBytes-1:0] lanes_below(input logic [8:0] end_lane);
    lanes_below = ~({BusBytes{1'b1}} << end_lane);
  endfunction

  // Packing, and finding the byte lanes.

  logic [9:0] first_byte;
  logic [LaneBits-1:0] from_lane, to_lane;
  logic valid_q, ends_beat_q;
  logic [BusBytes*8-1:0] packed_q;
  logic [LaneBits-1:0] turn_q;  // Lane 0 of the beat takes this byte of those.
  logic [8:0] first_lane_q, end_lane_q, beat_end_lane_q;  // The second counts on past the bus.
  logic [31:0] local_address_q;

  assign first_byte = place_i >> 2'd3 - shift_i;
  assign from_lane = first_byte[LaneBits-1:0];
  assign to_lane = is_on_chip_i ? from_lane : address_i[LaneBits-1:0];

  always_ff @(posedge clk_i) begin
    valid_q <= valid_i && rst_ni;
    if (valid_i) begin
      packed_q <= packed_around(first_byte);
      turn_q <= from_lane - to_lane;
      first_lane_q <= 9'(to_lane);
      end_lane_q <= 9'(to_lane) + 9'(bytes_i);
      beat_end_lane_q <=
          is_on_chip_i ? 9'(BusBytes) : (9'(to_lane) | (9'd1 << size_i) - 1'b1) + 1'b1;
      ends_beat_q <= ends_beat_i || is_on_chip_i;
      local_address_q <= address_i - 32'(from_lane);
    end
  end

  // Gathering.

  logic [BusBytes-1:0] unwrapped, in_this_beat, in_next_beat, held_strobes_q;
  logic [BusBytes*8-1:0] turned, held_q;

  assign unwrapped = lanes_below(end_lane_q) & ~lanes_below(first_lane_q);
  assign in_this_beat = unwrapped & lanes_below(beat_end_lane_q);
  assign in_next_beat = end_lane_q > 9'(BusBytes) ? lanes_below(end_lane_q - 9'(BusBytes)) :
      unwrapped & ~in_this_beat;

  always @* begin
    turned = '0;
    if (valid_q) turned = (BusBytes * 8)'({packed_q, packed_q} >> {turn_q, 3'd0});
  end

  always_ff @(posedge clk_i) begin
    valid_o <= valid_q && ends_beat_q && rst_ni;
    if (valid_q) begin
      for (int unsigned lane = 0; lane < BusBytes; lane++) begin
        if (ends_beat_q)
          data_o[lane*8+:8] <= in_this_beat[lane] ? turned[lane*8+:8] :
              held_strobes_q[lane] ? held_q[lane*8+:8] : '0;
        if (in_this_beat[lane] || in_next_beat[lane]) held_q[lane*8+:8] <= turned[lane*8+:8];
      end
      strobes_o <= held_strobes_q | in_this_beat;
      held_strobes_q <= ends_beat_q ? in_next_beat : held_strobes_q | in_this_beat;
      local_address_o <= local_address_q;
    end
    if (!rst_ni) held_strobes_q <= '0;
  end

endmodule
