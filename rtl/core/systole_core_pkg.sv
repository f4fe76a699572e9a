// What the parts of the core agree on, beyond the tables in systole_spec.
package systole_core_pkg;

  // AxUSER, which a slave may ignore. It lets one serve a piece as a whole, and to the byte.
  localparam int UserBytes = 0;  // 13 bits: those of the burst that are wanted.
  localparam int UserEndsPiece = 13;
  localparam int UserCaching = 14;  // 2 bits.
  localparam int UserBits = 16;
  localparam logic [1:0] CachingUsual = 2'd0;
  localparam logic [1:0] CachingScratch = 2'd1;
  localparam logic [1:0] CachingPrefetch = 2'd2;  // One beat comes back, whatever the bytes.
  localparam logic [1:0] CachingBypass = 2'd3;

  localparam logic FetchId = 1'b0;
  localparam logic DataId = 1'b1;  // One for all loads and stores, so that each keep their order.

  // The logarithm of an element's 1, 2, 4 or 8 nibbles.
  function automatic logic [1:0] shift_of(input logic [3:0] nibbles);
    shift_of = {nibbles >= 4'd4, nibbles == 4'd2 || nibbles == 4'd8};
  endfunction

endpackage
