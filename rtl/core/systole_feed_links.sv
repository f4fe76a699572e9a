// Finds the latest MATMUL that writes any of the sums from which a new one goes on. With none among
// those that an engine can hold, it names one that is so old that it must have finished.
module systole_feed_links (
    input logic clk_i,
    input logic rst_ni,

    // All but the end stand until the results are there, three cycles later.
    input logic                                    valid_i,
    input logic [systole_feed_pkg::NumberBits-1:0] number_i,
    input logic                                    preloads_i,
    input logic [                            31:0] first_i,     // The addresses of its sums.
    input logic [                            31:0] end_i,
    input logic [                           128:0] cut_i,       // What decides their tiles.

    output logic [systole_feed_pkg::NumberBits-1:0] writer_o,
    output logic                                    is_tile_by_tile_o  // It has the same tiles.
);

  localparam int NumberBits = systole_feed_pkg::NumberBits;
  localparam int PlaceBits = $clog2(systole_spec::EngineMatmuls);
  localparam int Earlier = systole_spec::EngineMatmuls - 1;

  // Of the earlier MATMULs, with the latest in the lowest bits.
  logic [Earlier-1:0] exists_q, overlaps_q;
  logic [Earlier*32-1:0] firsts_q, ends_q;

  logic [2:1] step_q;
  logic [NumberBits-1:0] writer;
  logic [160:0] writers_tiles;

  function automatic logic [NumberBits-1:0] latest_age(input logic [Earlier-1:0] overlaps);
    latest_age = NumberBits'(Earlier + 1);
    for (int age = Earlier; age > 0; age--) if (overlaps[age-1]) latest_age = NumberBits'(age);
  endfunction

  assign writer = number_i - latest_age(overlaps_q);

  systole_ram #(
      .Words(systole_spec::EngineMatmuls),
      .Bits (161)
  ) u_tiles (
      .clk_i,
      .read_i(step_q[1]),
      .read_address_i(writer[PlaceBits-1:0]),
      .read_data_o(writers_tiles),
      .write_i(valid_i),
      .write_address_i(number_i[PlaceBits-1:0]),
      .write_data_i({first_i, cut_i})
  );

  always_ff @(posedge clk_i) begin
    step_q <= {step_q[1], valid_i};
    if (valid_i) begin
      for (int unsigned i = 0; i < Earlier; i++) begin
        overlaps_q[i] <= preloads_i && exists_q[i] && first_i < ends_q[i*32+:32] &&
            firsts_q[i*32+:32] < end_i;
      end
      exists_q <= {exists_q[Earlier-2:0], 1'b1};
      firsts_q <= {firsts_q[(Earlier-1)*32-1:0], first_i};
      ends_q   <= {ends_q[(Earlier-1)*32-1:0], end_i};
    end
    if (step_q[1]) writer_o <= writer;
    if (step_q[2]) is_tile_by_tile_o <= writers_tiles == {first_i, cut_i};
    if (!rst_ni) exists_q <= '0;
  end

endmodule
