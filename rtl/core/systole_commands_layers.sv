// Counts clipped values in the sample that they belong to, though the DMA can work ahead of it. A
// LOAD's note is the number of its layer, and a STORE's how many samples later its own count.
module systole_commands_layers #(
    parameter int Depth = 32  // So many barriers a LOAD can pass.
) (
    input logic clk_i,
    input logic rst_ni,  // Low between submissions.

    input logic samples_i,  // A layer begins.

    // A cycle after a command's finish.
    input logic                                       loaded_i,
    input logic [                               31:0] load_clipped_i,
    input logic [systole_commands_pkg::LayerBits-1:0] load_note_i,
    input logic                                       stored_i,
    input logic [                               31:0] store_clipped_i,
    input logic [                                1:0] store_note_i,

    output logic [63:0] clipped_o
);

  localparam int LayerBits = systole_commands_pkg::LayerBits;
  localparam int Due = 1 + systole_spec::MostAhead;

  logic [LayerBits-1:0] layer_q;
  logic [Due*64-1:0] stores_q;  // For this sample, and those after it.

  // Loads finish in the order of their layers. The latest's sum is open, and the others wait.
  logic [LayerBits-1:0] open_layer_q, closed_layer;
  logic [63:0] open_q, closed;
  logic is_open_due, closes, has_closed, is_closed_due, unused;

  assign is_open_due = open_layer_q == layer_q;
  assign is_closed_due = has_closed && closed_layer == layer_q;
  assign closes = loaded_i && load_note_i != open_layer_q;

  systole_fifo #(
      .Depth(Depth),
      .Bits (LayerBits + 64)
  ) u_closed (
      .clk_i,
      .rst_ni,
      .in_valid_i(closes && !is_open_due && open_q != '0),
      .in_ready_o(unused),
      .in_i({open_layer_q, open_q}),
      .out_valid_o(has_closed),
      .out_ready_i(is_closed_due),
      .out_o({closed_layer, closed})
  );

  always_ff @(posedge clk_i) begin
    // No closed layer is the open one.
    clipped_o <= stores_q[0+:64] + (is_open_due ? open_q : is_closed_due ? closed : '0);

    if (is_open_due) open_q <= '0;
    if (loaded_i) begin
      open_layer_q <= load_note_i;
      open_q <= closes || is_open_due ? 64'(load_clipped_i) : open_q + 64'(load_clipped_i);
    end

    // No STORE runs as a barrier is passed.
    stores_q[0+:64] <= stored_i && store_note_i == '0 ? 64'(store_clipped_i) : '0;
    for (int ahead = 1; ahead < Due; ahead++)
      if (stored_i && store_note_i == 2'(ahead))
        stores_q[ahead*64+:64] <= stores_q[ahead*64+:64] + 64'(store_clipped_i);
    if (samples_i) {layer_q, stores_q} <= {layer_q + 1'b1, stores_q >> 64};

    if (!rst_ni) {layer_q, stores_q, open_layer_q, open_q, clipped_o} <= '0;
  end

endmodule
