// Operand types, what travels through the grid, and the INT8 multiply-add.
package systole_pkg;

  // The codes that descriptors carry.
  localparam logic [1:0] Int8 = 2'd0;
  localparam logic [1:0] Fp16 = 2'd1;
  localparam logic [1:0] Bf16 = 2'd2;

  // A lane is a word. B's holds {valid, operand}, and A's a beat's flags above that.
  localparam int Valid = 16;  // The row or column takes part in this beat.
  localparam int IsBf16 = 17;
  localparam int IsFloat = 18;
  localparam int Loads = 19;  // A tile that begins starts from its preload, and not from zero.
  localparam int Last = 20;
  localparam int Live = 21;  // There is a beat. Without it, the other bits mean nothing.

  // sum + a * b, signed and wrapping. The upper half can only go up or down by one, and both are ready
  // before the product is.
  function automatic logic [31:0] int_mac(input logic [7:0] a, input logic [7:0] b,
                                          input logic [31:0] sum);
    logic [31:0] product;
    logic [16:0] low;
    logic [15:0] up, down, moved;
    product = 32'($signed(a)) * 32'($signed(b));
    low = 17'(32'(sum[15:0]) + product);
    up = sum[31:16] + 16'd1;
    down = sum[31:16] - 16'd1;
    moved = (a[7] ^ b[7]) ? down : up;
    int_mac = {low[16] ? moved : sum[31:16], low[15:0]};
  endfunction

endpackage
